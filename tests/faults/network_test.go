package faults

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A link is the proxy for the connections that one node opens to another.
type link struct {
	from, to          *harness.Node
	listener          net.Listener
	requests, replies flow

	mu    sync.Mutex
	open  context.Context // done at the next reset
	sever context.CancelFunc
}

// A flow is one direction of a link.
type flow struct {
	mu    sync.Mutex
	delay time.Duration
	held  chan struct{} // closed when the flow resumes; nil while it runs
	limit int           // if not 0, a connection breaks rather than carry more packets than this
}

func newLink(t *testing.T, from, to *harness.Node) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &link{from: from, to: to, listener: listener}
	l.open, l.sever = context.WithCancel(context.Background())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go l.carry(conn)
		}
	}()
	return l
}

func (l *link) close() {
	l.listener.Close()
	l.reset()
}

// reset closes the link's connections, and loses what they were carrying.
func (l *link) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sever()
	l.open, l.sever = context.WithCancel(context.Background())
}

func (l *link) carry(caller net.Conn) {
	defer caller.Close()
	l.mu.Lock()
	ctx, cancel := context.WithCancel(l.open)
	l.mu.Unlock()
	defer cancel()
	called, err := net.Dial("tcp", l.to.PeerAddr)
	if err != nil {
		return
	}
	defer called.Close()
	go func() { l.requests.pump(ctx, caller, called); cancel() }()
	go func() { l.replies.pump(ctx, called, caller); cancel() }()
	<-ctx.Done()
}

type packet struct {
	data []byte // empty at the end of the stream, which is held up like the rest
	read time.Time
}

func (f *flow) pump(ctx context.Context, from, to net.Conn) {
	packets := make(chan packet, 256)
	go func() {
		for buffer, n := make([]byte, 16<<10), 1; n > 0; {
			n, _ = from.Read(buffer)
			select {
			case packets <- packet{append([]byte(nil), buffer[:n]...), time.Now()}:
			case <-ctx.Done():
				return
			}
		}
	}()
	for carried := 0; ; carried++ {
		select {
		case p := <-packets:
			if !f.await(ctx, p, carried) || len(p.data) == 0 {
				return
			}
			if _, err := to.Write(p.data); err != nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// await reports, once a packet is due, whether its connection is still open.
func (f *flow) await(ctx context.Context, p packet, carried int) bool {
	f.mu.Lock()
	delay, held, broken := f.delay, f.held, f.limit != 0 && carried >= f.limit
	f.mu.Unlock()
	time.Sleep(time.Until(p.read.Add(delay)))
	if held != nil {
		select {
		case <-held:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil && !broken
}

// hold stops the flow in silence. As with TCP across a partition, what was sent
// arrives late, if the connection lasts.
func (f *flow) hold() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held == nil {
		f.held = make(chan struct{})
	}
}

func (f *flow) slow(delay time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.delay = delay
}

func (f *flow) breakAfter(packets int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.limit = packets
}

func (f *flow) resume() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held != nil {
		close(f.held)
	}
	f.delay, f.held, f.limit = 0, nil, 0
}
