package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"
	"unique"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/redcon"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/tests/harness"
)

// A request is a command and its right reply in RESP2. Where the reply varies,
// want is just its beginning, such as ":".
type request struct {
	args []any
	want string
}

// A workload makes the i-th request of an endless series.
type workload func(i int, random *rand.Rand) request

// A shape is how a workload is sent: on each connection, depth requests go out
// together, and the next when all are answered.
type shape struct{ conns, depth int }

// pipelined is the usual shape.
func pipelined(depth int) shape { return shape{conns: 50, depth: depth} }

// A tape holds this many requests, or fewer if they are large, and then repeats.
const (
	tapeRequests = 1 << 18
	tapeBytes    = 64 << 20
)

// A batch is one write and the replies to it.
type batch struct {
	wire  []byte
	wants []string
}

// record encodes a workload beforehand, so that sending costs less than serving.
// The trailer ends every batch.
func record(work workload, depth int, trailer []request) (tape []batch) {
	random := rand.New(rand.NewPCG(1, 2))
	var wire []byte
	for i, size := 0, 0; i < tapeRequests && size < tapeBytes; size += len(wire) {
		requests := make([]request, depth, depth+len(trailer))
		for j := range requests {
			requests[j] = work(i, random)
			i++
		}
		wire = wire[:0]
		var wants []string
		for _, r := range append(requests, trailer...) {
			wire = harness.AppendCommand(wire, r.args...)
			wants = append(wants, unique.Make(r.want).Value()) // one copy stays in the CPU's cache
		}
		tape = append(tape, batch{slices.Clone(wire), wants})
	}
	return tape
}

// A player sends a tape to one target.
type player struct {
	tape  []batch
	next  atomic.Int64
	conns []*harness.Conn
}

// play sends batches for a time, and returns how long each took.
func (b *bench) play(p *player, duration time.Duration) []time.Duration {
	var group errgroup.Group
	end := time.Now().Add(duration)
	latencies := make([][]time.Duration, len(p.conns))
	for i, conn := range p.conns {
		require.NoError(b, conn.SetDeadline(end.Add(harness.Patience)))
		group.Go(func() (err error) {
			latencies[i], err = p.playOn(conn.TCPConn, end)
			return err
		})
	}
	require.NoError(b, group.Wait())
	return slices.Concat(latencies...)
}

func (p *player) playOn(conn io.ReadWriter, end time.Time) (latencies []time.Duration, err error) {
	replies := checker{source: conn}
	for start := time.Now(); start.Before(end); {
		batch := p.tape[int(p.next.Add(1))%len(p.tape)]
		if _, err := conn.Write(batch.wire); err != nil {
			return nil, err
		}
		if err := replies.check(batch.wants); err != nil {
			return nil, err
		}
		now := time.Now()
		latencies, start = append(latencies, now.Sub(start)), now
	}
	return latencies, nil
}

// A checker reads replies and compares them with the right ones.
type checker struct {
	source io.Reader
	buf    []byte
}

func (c *checker) check(wants []string) error {
	c.buf = c.buf[:0]
	for at := 0; len(wants) > 0; {
		size, err := match(c.buf[at:], wants[0])
		if size > 0 {
			at, wants = at+size, wants[1:]
		} else if err == nil {
			err = c.fill()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) fill() error {
	c.buf = slices.Grow(c.buf, 512)
	n, err := c.source.Read(c.buf[len(c.buf):cap(c.buf)])
	c.buf = c.buf[:len(c.buf)+n]
	return err
}

// match returns the length of the reply that starts data, or 0 if some of it is
// still to come.
func match(data []byte, want string) (int, error) {
	// Of a large value that arrives in pieces, only the head is compared each time.
	common := pick(len(data) < len(want), min(len(data), 32), len(want))
	switch {
	case string(data[:common]) != want[:common]:
		return 0, fmt.Errorf("the reply is %.200q, not %.200q", data, want)
	case len(data) < len(want):
		return 0, nil
	case want[len(want)-1] == '\n':
		return len(want), nil
	}
	size, _ := redcon.ReadNextRESP(data)
	return size, nil
}
