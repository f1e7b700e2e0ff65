package incident

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A crowd is the shop's readers. They write HTTP on bare connections, since
// http.Client would take more of the machine than the shop does.
type crowd []net.Conn

func gather(t harness.T, addr string, readers int) (c crowd) {
	for range readers {
		conn, err := net.Dial("tcp", addr)
		require.NoError(t, err)
		c = append(c, conn)
	}
	return c
}

func (c crowd) leave() {
	for _, conn := range c {
		conn.Close()
	}
}

// read has each reader ask once a second, at a moment of its own. One who is
// still waiting at that moment skips its turn.
func (c crowd) read(i Incident, mode Mode, start time.Time, duration time.Duration) Result {
	var (
		result    = Result{Readers: len(c)}
		latencies []time.Duration
		mu        sync.Mutex
		wg        sync.WaitGroup
	)
	for n, conn := range c {
		wg.Go(func() {
			rng, replies := rand.New(rand.NewPCG(1, uint64(n))), bufio.NewReaderSize(conn, 512)
			for turn := time.Second * time.Duration(n) / time.Duration(len(c)); turn < duration; {
				time.Sleep(turn - time.Since(start))
				id := i.id(rng, turn)
				right := ask(conn, replies, mode, id)
				latency := time.Since(start) - turn
				turn += latency.Truncate(time.Second) + time.Second

				mu.Lock()
				latencies = append(latencies, latency)
				if id > products {
					result.Unknown++
				}
				if !right {
					result.Errors++
				}
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	slices.Sort(latencies)
	result.Requests, result.P99 = len(latencies), latencies[len(latencies)*99/100]
	return result
}

// ask reports whether the shop gave the right answer for an id.
func ask(conn net.Conn, replies *bufio.Reader, mode Mode, id int) bool {
	_ = conn.SetDeadline(time.Now().Add(harness.Patience)) // a broken connection also fails the read
	fmt.Fprintf(conn, "GET /%s/products/%d HTTP/1.1\r\nHost: shop\r\n\r\n", mode, id)
	response, err := http.ReadResponse(replies, nil)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if id > products {
		return response.StatusCode == http.StatusNotFound
	}
	return err == nil && bytes.Contains(body, fmt.Appendf(nil, `"name":"Product %d"`, id))
}
