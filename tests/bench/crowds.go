package main

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/tests/harness"
)

// eachServer prints a row for each deployment of Corral, and one for Redis. Clients use the
// first of the nodes.
func (b *bench) eachServer(t table, measure func(b *bench, nodes []*harness.Node) []any) {
	for _, d := range deployments() {
		if name := "Corral, " + d.name; b.wants(name) {
			b.scope(func(b *bench) { t.row(append([]any{name}, measure(b, d.start(b, "--maxmemory", "2GiB"))...)...) })
		}
	}
	if redis := peerKinds()[0]; b.wants(redis.name) {
		b.scope(func(b *bench) {
			t.row(append([]any{redis.name}, measure(b, []*harness.Node{{Server: b.peer(redis).Server}})...)...)
		})
	}
}

// All ask before any reads. A follower's clients are waiters for a load, and the others send GET.
func benchHotValue(b *bench) {
	value := strings.Repeat("v", 5_000_000)
	b.eachServer(b.table("Server", "Clients for 5 MB", "Time", "Resident memory"), func(b *bench, nodes []*harness.Node) []any {
		node, waiting := nodes[0], len(nodes) > 1
		first, conns := node.Dial(), node.DialMany(b, b.size(pick(waiting, 10_000, 9000)))
		ask := []any{"GET", "hot"}
		var token string
		if waiting {
			ask = []any{"GETORLOCK", "hot", "WAIT", "1m"}
			token = first.Do("GETORLOCK", "hot", "LOCK", "1m").Items[2].Text
		} else {
			first.Expect("OK", "SET", "hot", value)
		}
		stop := watchRSS(node.Server)
		took := timed(func() {
			for _, conn := range conns {
				conn.Send(ask...)
			}
			if waiting {
				first.WaitInfo("blocked_clients", len(conns))
				first.Expect("1", "FILL", "hot", token, value, ttl)
			}
			require.NoError(b, readAtOnce(conns, []byte(first.Do(ask...).Raw)))
		})
		return []any{fmt.Sprint(len(conns), " with ", ask[0]), took, mebibytes(slices.Max(stop()))}
	})
}

// readAtOnce has every connection read the same reply. One after another, they would leave
// more unread than the kernel has memory for.
func readAtOnce(conns []*harness.Conn, reply []byte) error {
	var readers errgroup.Group
	for _, conn := range conns {
		readers.Go(func() error {
			got := make([]byte, 64<<10)
			for want := range slices.Chunk(reply, len(got)) {
				_ = conn.SetReadDeadline(time.Now().Add(2 * time.Minute))
				if _, err := io.ReadFull(conn.TCPConn, got[:len(want)]); err != nil {
					return err
				}
				if !bytes.Equal(got[:len(want)], want) {
					return fmt.Errorf("a reply has %.50q in place of %.50q", got, want)
				}
			}
			return nil
		})
	}
	return readers.Wait()
}

func benchWorkers(b *bench) {
	workers := b.size(10_000)
	b.eachServer(b.table("Server", "Workers in BLPOP", "All served after", "Commits"), func(b *bench, nodes []*harness.Node) []any {
		node := nodes[0]
		producer, conns, push := node.Dial(), node.DialMany(b, workers), []any{"RPUSH", "jobs"}
		for i, conn := range conns {
			conn.Send("BLPOP", "jobs", 0)
			push = append(push, i)
		}
		producer.WaitInfo("blocked_clients", workers)
		commits := func() int {
			if len(nodes) == 1 {
				return 0
			}
			return int(producer.Count("raft_applied"))
		}
		before := commits()
		took := timed(func() {
			producer.Do(push...)
			for _, conn := range conns {
				require.Len(b, conn.Next().Items, 2)
			}
		})
		return []any{workers, took, commits() - before}
	})
}

// The burst is measured without listeners too, since a read waits for the writes before it.
func benchBroadcast(b *bench) {
	t := b.table("Server", "Listeners", "SETs", "Time", "Worst read")
	for _, audience := range []struct {
		name            string
		listeners, sets int
		listen          []any
	}{
		{"200 with BCAST", 200, 300_000, []any{"CLIENT", "TRACKING", "ON", "BCAST"}},
		{"200 for keyspace events", 200, 50_000, []any{"SUBSCRIBE", "__keyevent@0__:set"}},
		{"None", 0, 300_000, nil},
	} {
		keys := newKeyspace(b.size(audience.sets), 100)
		b.eachServer(t, func(b *bench, nodes []*harness.Node) []any {
			if slices.Contains(audience.listen, "SUBSCRIBE") {
				nodes[0].Dial().Expect("OK", "CONFIG", "SET", "notify-keyspace-events", "E$")
			}
			for _, conn := range nodes[0].DialMany(b, audience.listeners) {
				conn.Do("HELLO", 3)
				require.NoError(b, conn.Do(audience.listen...).Err())
				b.drain(conn)
			}
			stop := b.watchReads(nodes[:1])
			took := timed(func() { b.writeAll(nodes[len(nodes)-1], keys.keys, func(i int) []any { return keys.set(i).args }) })
			time.Sleep(took / 2) // pushes are still going out
			worst := stop()[0]
			require.Greater(b, int(nodes[0].Count("connected_clients")), audience.listeners)
			return []any{audience.name, keys.keys, took, worst}
		})
	}
}

// drain has another process read all that conn is sent. In this one, the timed reader would
// queue behind that work.
func (b *bench) drain(conn *harness.Conn) {
	socket, err := conn.File()
	require.NoError(b, err)
	defer socket.Close()
	cat := exec.Command("cat")
	cat.Stdin = socket
	require.NoError(b, cat.Start())
	b.Cleanup(func() {
		_ = cat.Process.Kill()
		_ = cat.Wait()
	})
}

// Another client writes meanwhile, since a writer that waits is what holds readers up.
func benchKeys(b *bench) {
	keys := newKeyspace(b.size(2_000_000), 10)
	b.eachServer(b.table("Server", "Keys", "KEYS takes", "Worst read"), func(b *bench, nodes []*harness.Node) []any {
		b.writeAll(nodes[0], keys.keys, func(i int) []any { return keys.set(i).args })
		conn, stopWrites, stop := nodes[0].Dial(), b.writeAtRate(nodes[0], 10e6), b.watchReads(nodes[:1])
		took := timed(func() { require.Len(b, conn.Do("KEYS", "*00").Items, keys.keys/100) })
		worst := stop()[0]
		stopWrites()
		return []any{keys.keys, took, worst}
	})
}

func benchCostlyWrites(b *bench) {
	const script = "local n = 0 for i = 1, 3e7 do n = n + i end return redis.call('INCR', 'runs')"
	clients := b.size(20)
	b.eachServer(b.table("Server", "Long scripts at once", "Time", "Worst read"), func(b *bench, nodes []*harness.Node) []any {
		conns, stop := nodes[0].DialMany(b, clients), b.watchReads(nodes)
		took := timed(func() {
			for _, conn := range conns {
				conn.Send("EVAL", script, 0)
			}
			for _, conn := range conns {
				require.NoError(b, conn.Next().Err())
			}
		})
		return []any{clients, took, slices.Max(stop())}
	})
}
