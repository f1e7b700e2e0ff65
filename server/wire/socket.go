package wire

import (
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corral-cache/corral/commands/signal"
)

const (
	maxBacklog   = 256 << 20 // of one connection
	maxBacklogs  = 512 << 20 // of all; past it, each is held to smallBacklog
	smallBacklog = 64 << 10
	backlogChunk = 256 << 10
	// stallTime is how long a client may read nothing while it is over its backlog.
	stallTime = 5 * time.Second
)

var errStalled = errors.New("the client does not read its replies")

// A Stream is a TCP connection, or one to a Unix socket.
type Stream interface {
	net.Conn
	syscall.Conn
}

// A socket is a Stream whose Write does not wait for the client. Many
// clients send a whole pipeline before they read, and would deadlock with a server
// that stopped reading until its replies were taken. What the kernel will not take
// goes to a backlog, which a second goroutine sends.
type socket struct {
	Stream
	raw   syscall.RawConn
	quota *Quota

	// The callbacks of raw are made once, since a closure for each call would allocate.
	tryUnsent, tryRead func(fd uintptr) bool
	unsent, space      []byte
	read               int
	readErr            syscall.Errno

	mu       sync.Mutex
	backlog  []parcel
	size     int
	err      error
	progress signal.Wakeup
}

// A parcel is a part of a backlog.
type parcel struct {
	unsent []byte
	loan   []byte // the shared bytes that unsent is the end of, or nil if it is a copy
}

func newSocket(nc Stream, a *Quota) *socket {
	s := &socket{Stream: nc, quota: a, progress: signal.NewWakeup()}
	s.raw, _ = nc.SyscallConn() // it fails only on a nil connection
	s.tryUnsent = func(fd uintptr) bool {
		n, _ := rawWrite(fd, s.unsent) // an error comes again in send
		s.unsent = s.unsent[n:]
		return true
	}
	s.tryRead = func(fd uintptr) bool {
		s.read, s.readErr = rawRead(fd, s.space)
		return s.readErr != syscall.EAGAIN
	}
	return s
}

func (s *socket) Read(b []byte) (int, error) {
	s.space = b
	err := s.raw.Read(s.tryRead)
	s.space = nil
	switch {
	case err != nil:
		return 0, err
	case s.readErr != 0:
		return 0, s.readErr
	case s.read == 0:
		return 0, io.EOF
	}
	return s.read, nil
}

func (s *socket) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waitUntil(s.hasRoom)
	if s.err != nil {
		return 0, s.err
	}
	s.unsent = b
	idle := s.size == 0
	if idle {
		s.err = s.raw.Write(s.tryUnsent)
	}
	if len(s.unsent) > 0 && s.err == nil {
		for chunk := range slices.Chunk(s.unsent, backlogChunk) {
			s.backlog = append(s.backlog, parcel{unsent: slices.Clone(chunk)})
		}
		s.grow(len(s.unsent))
		if idle {
			go s.send()
		}
	}
	s.unsent = nil
	return len(b), s.err
}

// Offer sends as much of the pieces as the kernel takes in one call, and returns how many
// bytes that was. Each further call would cost as much as copying 100 kB.
func (s *socket) Offer(pieces [][]byte, size int) int {
	if size > backlogChunk {
		defer largeSends.Enter().Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	sent := 0
	if s.size == 0 && s.err == nil {
		s.err = s.raw.Write(func(fd uintptr) bool {
			sent, _ = unix.Writev(int(fd), pieces) // an error comes again in Write
			return true
		})
	}
	return max(sent, 0)
}

// Borrow puts the rest of a loan into the backlog without a copy, if there is room. So any
// number of clients can be slow to read one value, at the cost of that value.
func (s *socket) Borrow(loan, rest []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil || s.size+len(rest) >= maxBacklog || !s.quota.takeLoan(loan) {
		return false
	}
	if s.size == 0 {
		go s.send()
	}
	s.backlog = append(s.backlog, parcel{rest, loan})
	s.size += len(rest)
	return true
}

func (s *socket) grow(n int) {
	s.size += n
	s.quota.used.Add(int64(n))
}

func (s *socket) hasRoom() bool {
	return s.size < smallBacklog || s.size < maxBacklog && s.quota.used.Load() < s.quota.limit
}

// waitUntil waits, with s.mu held, for as long as the client keeps reading.
func (s *socket) waitUntil(done func() bool) {
	for s.err == nil && !done() {
		s.mu.Unlock()
		select {
		case <-s.progress:
			s.mu.Lock()
		case <-time.After(stallTime):
			s.mu.Lock()
			s.err = errStalled
		}
	}
}

func (s *socket) send() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.size > 0 {
		unsent := s.backlog[0].unsent
		chunk := unsent[:min(len(unsent), backlogChunk)]
		if s.err == nil {
			s.mu.Unlock()
			err := s.writeChunk(chunk)
			s.mu.Lock()
			s.err = errors.Join(s.err, err)
		}
		s.advance(len(chunk))
		s.progress.Send()
	}
}

// advance takes n bytes off the first parcel.
func (s *socket) advance(n int) {
	first := &s.backlog[0]
	first.unsent = first.unsent[n:]
	s.size -= n
	if first.loan == nil {
		s.quota.Release(n)
	}
	if len(first.unsent) > 0 {
		return
	}
	if first.loan != nil {
		s.quota.releaseLoan(first.loan)
	}
	*first = parcel{}
	s.backlog = s.backlog[1:]
}

// Backlog is the bytes that the client has yet to take.
func (c *Conn) Backlog() int {
	s := c.socket
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

// Close sends the backlog first.
func (s *socket) Close() error {
	s.mu.Lock()
	s.waitUntil(func() bool { return s.size == 0 })
	s.mu.Unlock()
	return s.Stream.Close()
}

// SetWriteDeadline does nothing. TLS sets one on closing, which would cut the
// backlog short.
func (s *socket) SetWriteDeadline(time.Time) error { return nil }
