// Package moving has the data and the independent check for the tests and the benchmark
// of corral copy.
package moving

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Key returns the name of one of the keys of Fill.
func Key(i int) string { return "key:" + strconv.Itoa(i) }

// write returns a command that suits the type of a key: of ten, six are strings, and there
// is one of each collection.
func write(i, version int) []any {
	args := []any{[]string{"HSET", "SADD", "ZADD", "RPUSH", "SET"}[min(i%10, 4)], Key(i)}
	if args[0] == "SET" {
		return append(args, fmt.Sprintf("%0100d", i+version))
	}
	for n := range 5 {
		if i%10 == 0 || i%10 == 2 {
			args = append(args, float64(i+n)/7) // a field, or a score
		}
		args = append(args, fmt.Sprintf("element-%d-%d", version, n))
	}
	return args
}

// Fill writes keys of all types. A third of them have a deadline.
func Fill(conn *harness.Conn, keys int) {
	conn.Each(keys, func(i int) []any { return write(i, 0) }, nil)
	conn.Each(keys/3, func(i int) []any { return []any{"PEXPIRE", Key(3 * i), 3_600_000 + i} }, nil)
}

// Churn writes to the keys of Fill, at up to 10,000 commands a second, until it is stopped.
// It changes, deletes and refreshes them, and lets some expire.
func Churn(t harness.T, conn *harness.Conn, keys int) (stop func()) {
	random, stopping, done := rand.New(rand.NewPCG(19, 0)), make(chan struct{}), make(chan error)
	change := func(int) []any {
		switch i := random.IntN(keys); random.IntN(6) {
		case 0:
			return []any{"DEL", Key(i)}
		case 1:
			return []any{"EXPIRE", Key(i), 7200}
		case 2:
			return []any{"SET", "brief:" + strconv.Itoa(i%200), i, "PX", 1 + random.IntN(40)}
		default:
			return write(i, random.IntN(1000))
		}
	}
	go func() {
		var err error
		for err == nil {
			select {
			case <-stopping:
				close(done)
				return
			case <-time.After(5 * time.Millisecond):
				err = conn.Pipeline(50, change, nil)
			}
		}
		done <- err
	}()
	return func() {
		close(stopping)
		require.NoError(t, <-done)
	}
}

// Contents reads the selected database with commands that the copier does not use. It leaves
// out the keys of Churn that are about to expire.
func Contents(conn *harness.Conn) map[string]string {
	var keys []string
	for _, key := range conn.Do("KEYS", "*").Items {
		if !strings.HasPrefix(key.Text, "brief:") {
			keys = append(keys, key.Text)
		}
	}
	types, contents := make([]string, len(keys)), make(map[string]string, len(keys))
	conn.Each(len(keys), func(i int) []any { return []any{"TYPE", keys[i]} }, func(i int, r harness.Reply) { types[i] = r.Text })
	conn.Each(len(keys), func(i int) []any { return readAll(types[i], keys[i]) }, func(i int, r harness.Reply) {
		contents[keys[i]] = types[i] + " " + canonical(types[i], r)
	})
	conn.Each(len(keys), func(i int) []any { return []any{"PEXPIRETIME", keys[i]} }, func(i int, r harness.Reply) {
		contents[keys[i]] += " until " + r.Text
	})
	return contents
}

func readAll(kind, key string) []any {
	switch kind {
	case "hash":
		return []any{"HGETALL", key}
	case "set":
		return []any{"SMEMBERS", key}
	case "zset":
		return []any{"ZRANGEBYSCORE", key, "-inf", "+inf", "WITHSCORES"}
	case "list":
		return []any{"SORT_RO", key, "BY", "nosort"}
	case "string":
		return []any{"GET", key}
	}
	return []any{"BF.INFO", key}
}

func canonical(kind string, r harness.Reply) string {
	var parts []string
	for i, item := range r.Items {
		switch {
		case kind == "zset" && i%2 == 1:
			score, _ := strconv.ParseFloat(item.Text, 64)
			parts = append(parts, fmt.Sprint(score+0))
		case kind == "hash" && i%2 == 1:
			parts[len(parts)-1] += "=" + item.Text
		default:
			parts = append(parts, item.Text)
		}
	}
	if kind == "hash" || kind == "set" {
		slices.Sort(parts)
	}
	return r.Text + strings.Join(parts, "|")
}

// RequireEqual compares some databases of two servers, and names the first key that differs.
func RequireEqual(t harness.T, source, target *harness.Server, databases ...int) {
	t.Helper()
	from, to := source.Dial(), target.Dial()
	for _, db := range databases {
		from.Expect("OK", "SELECT", db)
		to.Expect("OK", "SELECT", db)
		want, got := Contents(from), Contents(to)
		require.NotEmpty(t, want)
		for key, content := range want {
			if got[key] != content {
				t.Fatalf("%.50q in database %d is %.200q, and should be %.200q", key, db, got[key], content)
			}
		}
		require.Equal(t, len(want), len(got), "the keys of database %d", db)
	}
}

// Copier starts corral copy.
func Copier(t harness.T, source, target *harness.Server, flags ...string) *harness.Process {
	return harness.Spawn(t, append([]string{harness.Binary(t), "copy", "redis://" + source.Addr, "redis://" + target.Addr}, flags...)...)
}

// Follower starts corral copy --follow, and waits until its first pass is over.
func Follower(t harness.T, source, target *harness.Server, flags ...string) *harness.Process {
	copier := Copier(t, source, target, append(flags, "--follow")...)
	copier.WaitLog("Following changes")
	return copier
}
