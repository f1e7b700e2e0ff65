package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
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

// A turn is what a connection does over and over: it sends a batch, and checks the
// replies. Many connections take it at once.
type turn func(*checker) error

// replay sends the batches of a tape, in order.
func replay(tape []batch) turn {
	var next atomic.Int64
	return func(c *checker) error {
		batch := tape[int(next.Add(1))%len(tape)]
		return c.exchange(batch.wire, batch.wants)
	}
}

// play has every connection take turns for a time, and returns how long each took.
func (b *bench) play(take turn, conns []*harness.Conn, duration time.Duration) []time.Duration {
	var group errgroup.Group
	end := time.Now().Add(duration)
	latencies := make([][]time.Duration, len(conns))
	for i, conn := range conns {
		require.NoError(b, conn.SetDeadline(end.Add(harness.Patience)))
		group.Go(func() (err error) {
			latencies[i], err = playOn(&checker{conn: conn.Stream}, take, end)
			return err
		})
	}
	require.NoError(b, group.Wait())
	return slices.Concat(latencies...)
}

func playOn(c *checker, take turn, end time.Time) (latencies []time.Duration, err error) {
	for start := time.Now(); start.Before(end); {
		if err := take(c); err != nil {
			return nil, err
		}
		now := time.Now()
		latencies, start = append(latencies, now.Sub(start)), now
	}
	return latencies, nil
}

// A checker sends requests, and compares the replies with the right ones.
type checker struct {
	conn io.ReadWriter
	buf  []byte // the latest replies
	wire []byte // room for a turn that makes up its requests
}

func (c *checker) exchange(wire []byte, wants []string) error {
	if _, err := c.conn.Write(wire); err != nil {
		return err
	}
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
	n, err := c.conn.Read(c.buf[len(c.buf):cap(c.buf)])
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
	case strings.HasSuffix(want, "\n"):
		return len(want), nil
	}
	size, _ := redcon.ReadNextRESP(data)
	return size, nil
}
