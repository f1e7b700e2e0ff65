//go:build external

package clients_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/clients"
)

// gathering is how long a case lets more callers arrive. Those who are later still pass.
const gathering = 300 * time.Millisecond

func (t *trial) herd() {
	open := t.serveLater("v")
	finish := t.begin(50)
	t.awaitQuery()
	t.until("a waiter to park", func() bool { return t.node.Count("blocked_clients") > 0 })
	time.Sleep(gathering)
	open()
	finish("v")
	assert.Equal(t, 1, t.origin.Queries())
	assert.InDelta(t, 600, t.ask("TTL", t.stored()).Int(), 90)
}

// There are more waits than a package has connections for them, or a pool has by default.
func (t *trial) manyWaits() {
	var ends []func()
	for range 12 {
		held := t.withKey(clients.NewName())
		name := held.learnName()
		token := t.ask("GETORLOCK", name, "LOCK", "1h").Items[2].Text
		held.serve("late")
		ends = append(ends, func() { t.ask("UNLOCK", name, token) })
		finish := held.begin(1)
		defer finish("late")
	}
	time.Sleep(gathering)
	t.serve("v")
	t.expect("v")
	t.expectCached("v")
	for _, end := range ends {
		end()
	}
}

func (t *trial) slowLoad() {
	const lock = 5 * time.Second // a busy machine may stall the holder for seconds
	t.request.Config.Name = "short lock"
	t.request.Config.LockMS = int(lock.Milliseconds())
	open := t.serveLater("v")
	finish := t.begin(2)
	t.awaitQuery()
	time.Sleep(lock + time.Second/2)
	assert.Equal(t, "LOADING", t.ask("PEEK", t.stored()).Items[0].Text)
	open()
	finish("v")
	assert.Equal(t, 1, t.origin.Queries())
}

func (t *trial) deadHolder() {
	t.ask("GETORLOCK", t.learnName(), "LOCK", "1s")
	t.serve("v")
	t.begin(3)("v")
	assert.Equal(t, 1, t.origin.Queries())
}

func (t *trial) values() {
	for _, value := range []string{"", "\x00\r\n\"é€😀\\ ", strings.Repeat("long ", 40_000)} {
		one := t.withKey(clients.NewName())
		one.serve(value)
		one.expect(value)
		one.expectCached(value)
	}
}

func (t *trial) missingRow() {
	t.answerWith(func([]string) clients.Row { return clients.Row{Values: map[string]*string{t.key: nil}} })
	t.expect(clients.Missing)
	t.expectCached(clients.Missing)
	t.change("delete")
	t.serve("inserted")
	t.expect("inserted")
}

func (t *trial) badValue() {
	t.ask("SET", t.learnName(), "\xff\x00garbage")
	t.expectOneLoad(4)
}

// expectOneLoad has callers gather behind one query, and its value cached.
func (t *trial) expectOneLoad(callers int) {
	open := t.serveLater("v")
	finish := t.begin(callers)
	t.awaitQuery()
	time.Sleep(gathering)
	open()
	finish("v")
	assert.Equal(t, 1, t.origin.Queries())
	t.expectCached("v")
}

// The ttl really passes, since some frameworks also keep an expiry inside the value.
func (t *trial) staleValue() {
	t.needs(clients.Stale)
	t.request.TTL = 1
	t.request.Stale = 60
	t.serve("old")
	t.expect("old")
	name := t.stored()
	old := t.ask("GET", name).Text
	time.Sleep(time.Second + gathering)

	open := t.serveLater("new")
	finish := t.begin(1)
	t.awaitQuery()
	t.expectCached("old")
	if t.app.Has(clients.Background) {
		finish("old")
	} else {
		defer finish("new")
	}
	open()
	t.until("the refresh to be stored", func() bool { return t.ask("GET", name).Text != old })
	assert.Equal(t, 1, t.origin.Queries())
	t.expect("new")
}

func (t *trial) failedRefresh() {
	t.needs(clients.Stale)
	t.request.Stale = 60
	t.serve("old")
	t.expect("old")
	t.ask("INVALIDATE", t.stored())
	t.throw("failure")
	t.expect("old")
	t.awaitQuery()
	t.expect("old")
}

func (t *trial) jitter() {
	t.needs(clients.Jitter)
	t.request.Jitter = 600
	t.serve("v")
	var ttls []int64
	for range 6 {
		one := t.withKey(clients.NewName())
		one.expect("v")
		ttls = append(ttls, t.ask("TTL", one.stored()).Int())
	}
	assert.Greater(t, slices.Min(ttls), int64(500))
	assert.Greater(t, slices.Max(ttls), int64(610))
	assert.LessOrEqual(t, slices.Max(ttls), int64(1200))
}

func (t *trial) batch() {
	t.needs(clients.Batch)
	t.serve("cached")
	t.expect("cached")
	found, missing := clients.NewName(), clients.NewName()
	t.answerWith(func(keys []string) clients.Row {
		assert.ElementsMatch(t, []string{found, missing}, keys)
		row := clients.Found([]string{found}, "loaded")
		row.Values[missing] = nil
		return row
	})
	t.request.Op = "fetch_many"
	t.request.Keys = []string{found, t.key, missing}
	for process := range clients.Processes {
		answer := t.app.DoOn(process, t.request)
		assert.Equal(t, "cached", answer.Outcome(t.key))
		assert.Equal(t, "loaded", answer.Outcome(found))
		assert.Equal(t, clients.Missing, answer.Outcome(missing))
	}
	assert.Equal(t, 1, t.origin.Queries())
}

func (t *trial) racingDelete() { t.race(nil, func() { t.change("delete") }) }

// race has a write land during a load. The loader gets its value, and nobody else does.
func (t *trial) race(lateTags []string, write func()) {
	t.answerWith(func(keys []string) clients.Row {
		write()
		return taggedRow(keys, "old", lateTags)
	})
	t.expect("old")
	t.serve("new")
	require.Equal(t, "new", t.fetchOn(1))
}

func taggedRow(keys []string, value string, tags []string) clients.Row {
	row := clients.Found(keys, value)
	row.Tags = tags
	return row
}

func (t *trial) givenTags() {
	t.needs(clients.Tags)
	tag := clients.NewName()
	t.request.Tags = []string{tag}
	t.checkTag(tag, nil)
}

func (t *trial) lateTags() {
	t.needs(clients.LateTags)
	tag := clients.NewName()
	t.checkTag(tag, []string{tag})
}

func (t *trial) checkTag(tag string, lateTags []string) {
	t.answerWith(func(keys []string) clients.Row { return taggedRow(keys, "first", lateTags) })
	t.expect("first")
	t.change("delete_tags", clients.NewName())
	t.expectCached("first")
	t.change("delete_tags", tag)
	t.race(lateTags, func() { t.change("delete_tags", tag) })
}

// servePage gives the trial a new origin, whose loader fetches part inside itself.
func (t *trial) servePage(part *trial) {
	t.answerWith(func(keys []string) clients.Row {
		row := clients.Found(keys, "page of ")
		row.Inner = &part.request
		return row
	})
}

// The page holds the guard's only place, so the part must borrow it.
func (t *trial) nestedFetch() {
	before, _, _ := strings.Cut(t.learnName(), t.key)
	t.ask("GUARD.SET", before+t.key, "MAXLOADS", 1)
	page, part := t.withKey(t.key+"page"), t.withKey(t.key+"part")
	part.serve("part")
	page.servePage(part)
	page.expect("page of part")
	page.expectCached("page of part")
	part.expectCached("part")
}

// The first page loads the part, and the second finds it cached.
func (t *trial) nestedTags() {
	t.needs(clients.NestedTags)
	var lateTags []string
	tag := clients.NewName()
	if t.app.Has(clients.Tags) {
		t.request.Tags = []string{tag}
	}
	if t.app.Has(clients.LateTags) { // which a hit can learn only from the server
		tag = clients.NewName()
		lateTags = []string{tag}
	}
	pages := []*trial{t.withKey(clients.NewName()), t.withKey(clients.NewName())}
	for version := range 2 {
		part := fmt.Sprint("part ", version)
		t.answerWith(func(keys []string) clients.Row { return taggedRow(keys, part, lateTags) })
		for _, page := range pages {
			page.request.Tags = nil
			page.servePage(t)
			page.expect("page of " + part)
			page.expectCached("page of " + part)
		}
		assert.Equal(t, 1, t.origin.Queries())
		t.change("delete_tags", tag)
	}
}
