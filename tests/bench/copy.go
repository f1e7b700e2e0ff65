package main

import (
	"regexp"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/moving"
)

// Six keys in ten are strings of 100 bytes, and the rest are collections of five elements.
// Every server is in memory, and nothing is pinned. DUMP and RESTORE verify nothing, and would
// lose writes, so they have none. Each row is one run. A short one checks the copier's
// verification by reading both servers itself.
func benchCopy(b *bench) {
	keys := b.size(1_000_000)
	t := b.table("From", "To", "By", "Keys", "Copy", "Verification")
	for _, kind := range peerKinds() {
		if !b.wants(kind.name) {
			continue
		}
		b.scope(func(b *bench) {
			source := b.peer(kind)
			moving.Fill(source.Dial(), keys)
			newPeer := func(b *bench) target { return b.peer(kind) }
			newNode := func(b *bench) target { return b.corral(harness.Options{Memory: true}) }
			b.scope(func(b *bench) {
				to := newPeer(b)
				took := timed(func() { dumpAndRestore(b, source.Dial(), to.Dial()) })
				to.Dial().Expect(strconv.Itoa(keys), "DBSIZE")
				t.row(source.name, to.name, "SCAN, DUMP, RESTORE", keys, took, "none")
			})
			b.scope(func(b *bench) {
				to := newNode(b)
				copied, verified := b.phases(moving.Copier(b, source.Server, to.Server))
				to.Dial().Expect(strconv.Itoa(keys), "DBSIZE")
				t.row(source.name, to.name, "corral copy", keys, copied, verified)
			})
			from := source
			for _, start := range []func(*bench) target{newNode, newPeer} {
				to := start(b)
				stop := moving.Churn(b, from.Dial(), keys)
				copier := moving.Follower(b, from.Server, to.Server)
				stop()
				copier.Terminate()
				copied, verified := b.phases(copier)
				t.row(from.name, to.name, "corral copy --follow, under writes", keys, copied, verified)
				if b.short {
					moving.RequireEqual(b, from.Server, to.Server, 0)
				}
				from = to
			}
		})
	}
}

// phases returns the times that a copier reports, once it has succeeded.
func (b *bench) phases(copier *harness.Process) (copied, verified time.Duration) {
	require.Zero(b, copier.Wait(), copier.Log())
	took := func(verb string) time.Duration {
		found := regexp.MustCompile(verb + ` \S+ keys in ([0-9.m]+s)`).FindStringSubmatch(copier.Log())
		require.NotNil(b, found, copier.Log())
		d, err := time.ParseDuration(found[1])
		require.NoError(b, err)
		return d
	}
	return took("Copied"), took("Verified")
}

// dumpAndRestore pipelines 1,000 keys at a time, and reads the next while the target works.
func dumpAndRestore(b *bench, from, to *harness.Conn) {
	owed := 0
	for cursor := "0"; cursor != "" || owed > 0; {
		var restores [][]any
		if cursor != "" {
			page := from.Do("SCAN", cursor, "COUNT", 1000)
			cursor = pick(page.Items[0].Text == "0", "", page.Items[0].Text)
			for _, key := range page.Items[1].Items {
				from.Queue("PEXPIRETIME", key.Text)
				from.Queue("DUMP", key.Text)
			}
			require.NoError(b, from.Flush())
			for _, key := range page.Items[1].Items {
				deadline := from.Next().Text
				restores = append(restores, []any{"RESTORE", key.Text, pick(deadline == "-1", "0", deadline), from.Next().Text, "ABSTTL", "REPLACE"})
			}
		}
		for ; owed > 0; owed-- {
			require.NoError(b, to.Next().Err())
		}
		for _, restore := range restores {
			to.Queue(restore...)
		}
		owed = len(restores)
		require.NoError(b, to.Flush())
	}
}
