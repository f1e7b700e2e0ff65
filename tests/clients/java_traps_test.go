//go:build external

package clients_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/clients"
)

// springSuite runs an application on Lettuce with the starter's default, by which a caller runs the refresh.
func springSuite(t *testing.T, app clients.App) suite {
	app.Args = slices.DeleteFunc(slices.Clone(app.Args), func(arg string) bool { return strings.Contains(arg, "background-refresh") })
	app.Lacks = append(slices.Clone(app.Lacks), clients.Background)
	return newSuite(t, javaQuickStart(app))
}

// springTraps are the cases that are particular to Spring. Each way to declare a cached
// method also goes through the suite's cases for one key.
func springTraps() suiteCases {
	cases := suiteCases{
		"unless": (*trial).springUnless, "bare get": (*trial).springBareGet, "two caches": (*trial).springTwoCaches,
		"put": (*trial).springPut, "all entries": (*trial).springAllEntries, "layered": (*trial).springLayered,
		"unserializable": (*trial).springUnserializable, "unsubscribed": (*trial).springUnsubscribed,
		"transactions": (*trial).springTransactions, "switch back": (*trial).springSwitchBack,
		"background": (*trial).springBackground, "invalidate": (*trial).springInvalidate, "customizer": (*trial).springCustomizer,
	}
	for _, method := range []string{"sync", "optional", "callable", "future", "syncFuture", "mono", "syncMono", "flux"} {
		cases[method] = func(t *trial) {
			t.springCall(method)
			steps := []func(*trial){
				(*trial).springHerd, (*trial).missingRow, (*trial).failure, (*trial).ordinaryError, (*trial).springRefresh,
				(*trial).racingDelete, (*trial).lateTags, (*trial).nestedFetch, (*trial).nestedTags,
			}
			if method == "flux" {
				steps = steps[:len(steps)-2] // its part would be read as a Mono
			}
			for _, step := range steps {
				step(t.withKey(clients.NewName()))
			}
		}
	}
	return cases
}

func (t *trial) springCall(method string) { t.springSet("method", method) }

func (t *trial) springSet(name string, value any) {
	extra := map[string]any{}
	maps.Copy(extra, t.request.Extra)
	extra[name] = value
	t.request.Extra = extra
}

func (t *trial) springDo(op string) {
	request := t.request
	request.Op = op
	require.Zero(t, t.app.Do(request).Error)
}

func (t *trial) springState(cache string) string {
	return t.ask("PEEK", cache+"::"+t.key).Items[0].Text
}

func (t *trial) springHerd() { t.expectOneLoad(6) }

// A failed refresh gives its caller the old value, and a good one the new.
func (t *trial) springRefresh() {
	t.serve("old")
	t.expect("old")
	t.ask("SETLOGICAL", t.stored(), t.ask("GET", t.stored()).Text, "1ms", "STALE", "1h")
	t.until("the value to be stale", func() bool { return t.springState("rows") == "STALE" })
	t.throw("failure")
	t.expect("old")
	assert.Equal(t, 1, t.origin.Queries())
	t.serve("new")
	t.until("the back-off to end", func() bool { return t.fetchOn(0) == "new" })
	t.expectCached("new")
}

// The waiters in one process share a missing row that is not stored, once a load has begun after they came.
func (t *trial) springUnless() {
	t.springCall("unless")
	t.answerWith(func([]string) clients.Row {
		time.Sleep(gathering)
		return clients.Row{}
	})
	t.begin(20)(clients.Missing)
	assert.Less(t, t.origin.Queries(), 15)
	assert.Equal(t, "MISS", t.springState("rows"))
	t.serve("inserted")
	t.expect("inserted")
	t.expectCached("inserted")
}

func (t *trial) springBareGet() {
	t.serve("v")
	t.springCall("get")
	t.expect(clients.Missing)
	assert.Empty(t, t.listed(), "a lock")
	t.springCall("plain")
	t.expect("v")
	t.springCall("get")
	t.expectCached("v")
}

func (t *trial) springTwoCaches() {
	t.springCall("twoCaches")
	t.springHerd()
	t.until("both caches to be filled", func() bool { return t.springState("front")+t.springState("rows") == "HITHIT" })

	t.ask("DEL", "front::"+t.key)
	t.expectCached("v")
	assert.Equal(t, "MISS", t.springState("front"), "as in Spring, a hit in the second cache leaves the first alone")

	t.ask("DEL", "rows::"+t.key)
	t.race(nil, func() { t.ask("DEL", "front::"+t.key, "rows::"+t.key) })
}

// A put during a load wins.
func (t *trial) springPut() {
	writer := t.withKey(t.key)
	writer.springCall("put")
	writer.serve("written")
	t.answerWith(func(keys []string) clients.Row {
		assert.Equal(t, "written", writer.fetchOn(1))
		return clients.Found(keys, "old")
	})
	t.expect("old")
	t.expectCached("written")
	assert.InDelta(t, 600, t.ask("TTL", t.stored()).Int(), 90)
}

// The prefix is plain text, and the deletion fences a load that has stored nothing yet.
func (t *trial) springAllEntries() {
	t.request.Config.Prefix = "[a]:"
	t.ask("SET", "a:rows::other", "kept")
	t.serve("first")
	t.expect("first")
	t.springDo("delete_all")
	t.race(nil, func() { t.springDo("delete_all") })
	assert.Equal(t, "kept", t.ask("GET", "a:rows::other").Text)
	assert.Contains(t, t.ask("INFO", "commandstats").Text, "cmdstat_prefix.del")
}

func (t *trial) springLayered() {
	t.springCall("layered")
	t.springHerd()
}

func (t *trial) springUnserializable() {
	t.springCall("unserializable")
	t.serve("v")
	t.expect("v")
	assert.Equal(t, "MISS", t.springState("rows"))
}

func (t *trial) springUnsubscribed() {
	t.springCall("unsubscribed")
	t.serve("v")
	require.Zero(t, t.app.Do(t.request).Error)
	time.Sleep(gathering)
	assert.Empty(t, t.listed(), "a lock")
}

// The application fetches twice in one transaction, and must not wait for itself.
func (t *trial) springTransactions() {
	t.springSet("properties", map[string]string{"app.transactional": "true"})
	t.serve("v")
	t.springSet("transaction", "rollback")
	t.expect("vv")
	assert.Equal(t, "MISS", t.springState("rows"))
	t.springSet("transaction", "commit")
	t.expect("vv")
	assert.Equal(t, "HIT", t.springState("rows"))

	// The second query comes after the first has returned, and before the commit.
	t.ask("DEL", t.stored())
	t.answerWith(func(keys []string) clients.Row {
		if t.origin.Queries() == 2 {
			t.ask("DEL", "rows::"+t.key)
		}
		return clients.Found(keys, "old")
	})
	t.expect("oldold")
	assert.Equal(t, "MISS", t.springState("rows"))
}

// Values and missing rows are read back in both directions.
func (t *trial) springSwitchBack() {
	for _, native := range []bool{false, true} {
		for _, value := range []string{"v", clients.Missing} {
			one := t.withKey(clients.NewName())
			one.answerWith(func(keys []string) clients.Row {
				if value == clients.Missing {
					return clients.Row{}
				}
				return clients.Found(keys, value)
			})
			one.request.Config.Native = native
			one.expect(value)
			one.until("the value to be stored", func() bool { return one.springState("rows") == "HIT" })
			one.request.Config.Native = !native
			one.expect(value)
			assert.Equal(t, 1, one.origin.Queries())
		}
	}
}

func (t *trial) springBackground() {
	t.springSet("properties", map[string]string{"corral.cache.caches.rows.background-refresh": "true", "corral.cache.stale": "1h"})
	for _, method := range []string{"plain", "sync", "future", "mono", "batch"} {
		one := t.withKey(clients.NewName())
		one.springCall(method)
		if method == "batch" {
			one.request.Op = "fetch_many"
		}
		one.serve("old")
		one.expect("old")
		one.springDo("invalidate")
		open := one.serveLater("new")
		one.expect("old")
		open()
		one.until("the refresh to be stored", func() bool { return one.springState("rows") == "HIT" })
		one.expect("new")
		assert.Equal(t, 1, one.origin.Queries(), method)
	}
}

func (t *trial) springInvalidate() {
	t.request.Config.Prefix = "[a]:tagged:"
	t.request.Tags = []string{t.key}
	t.serve("old")
	t.expect("old")
	assert.Equal(t, "[[a]:tagged:"+t.key+"]", t.ask("TAG.LIST", t.stored()).String())
	t.springDo("invalidate_tags")
	assert.Equal(t, "STALE", t.springState("[a]:tagged:rows"))
}

// The customizer sets a prefix, a serializer and time-to-idle.
func (t *trial) springCustomizer() {
	t.springSet("properties", map[string]string{"app.customized": "true"})
	name := "custom/rows/" + t.key
	t.serve("as text")
	t.expect("as text")
	assert.Equal(t, "as text", t.ask("GET", name).Text)
	t.ask("EXPIRE", name, 300)
	t.expect("as text")
	assert.Greater(t, t.ask("TTL", name).Int(), int64(300))
	assert.Equal(t, 1, t.origin.Queries())
}
