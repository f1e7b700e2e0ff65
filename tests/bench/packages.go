package main

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/clients"
	"github.com/corral-cache/corral/tests/harness"
)

// A side is an application's package on Corral, or its framework's own store on Redis.
type side struct {
	*bench
	app    *clients.Run
	config clients.Config
}

// A packageTask is measured on both sides. Its prepare warms a side up, and returns one run.
type packageTask struct {
	name    string
	needs   []clients.Ability
	prepare func(side) func() time.Duration
}

// -rows chooses the languages.
func benchPackages(b *bench) {
	configs := []clients.Config{
		{Name: "corral", Addr: b.corral(harness.Options{Memory: true}).Addr},
		{Name: "native", Addr: harness.StartRedis(b, harness.Redis8).Addr, Native: true},
	}
	t := b.table("Language", "Application", "Time for", "Package on Corral", "Own store on Redis", "Corral is faster by")
	for _, language := range slices.Sorted(maps.Keys(clients.Languages)) {
		if !b.wants(language) {
			continue
		}
		for _, app := range clients.Languages[language](b) {
			if app.Has(clients.Native) {
				b.scope(func(b *bench) { b.compareStores(t, language, clients.Start(b, app), configs) })
			}
		}
	}
}

func (b *bench) compareStores(t table, language string, app *clients.Run, configs []clients.Config) {
	for _, task := range []packageTask{
		{"a hit", nil, func(s side) func() time.Duration { return s.hits() }},
		{"a hit with 3 tags", []clients.Ability{clients.Tags, clients.NativeTags}, func(s side) func() time.Duration { return s.hits("a", "b", "c") }},
		{"the last of 50 waiters", []clients.Ability{clients.NativeLock}, side.herds},
	} {
		if !app.Has(task.needs...) {
			continue
		}
		onCorral := task.prepare(side{b, app, configs[0]})
		onRedis := task.prepare(side{b, app, configs[1]})
		var corral, redis []time.Duration
		for range b.runs {
			corral = append(corral, onCorral())
			redis = append(redis, onRedis())
		}
		ours, theirs := quantile(corral, 0.5), quantile(redis, 0.5)
		t.row(language, app.Name, task.name, ours, theirs, times(float64(theirs)/float64(ours)))
	}
}

// hits times a loop of hits on a value of 100 bytes, inside one process.
func (s side) hits(tags ...string) func() time.Duration {
	origin := clients.NewOrigin(s, func(keys []string) clients.Row { return clients.Found(keys, strings.Repeat("v", 100)) })
	request := clients.Request{Config: s.config, Op: "time", Keys: []string{clients.NewName()}, Origin: origin.URL, TTL: 3600, Tags: tags, Count: 200}
	run := func() time.Duration {
		answer := s.app.Do(request)
		require.Zero(s, answer.Error)
		require.Equal(s, 1, origin.Queries())
		each := time.Duration(answer.Seconds * float64(time.Second) / float64(request.Count))
		request.Count = 1 + int(s.duration/5/each) // for the next run
		return each
	}
	for range 4 { // compilers warm up
		run()
	}
	return run
}

// herds times a herd from the origin's answer to the last caller's.
func (s side) herds() func() time.Duration {
	var answered atomic.Pointer[time.Time]
	origin := clients.NewOrigin(s, func(keys []string) clients.Row {
		time.Sleep(300*time.Millisecond + rand.N(100*time.Millisecond)) // out of step with those who poll
		answered.Store(new(time.Now()))
		return clients.Found(keys, "v")
	})
	run := func() time.Duration {
		key := clients.NewName()
		answers := s.app.Herd(50, clients.Request{Config: s.config, Op: "fetch", Keys: []string{key}, Origin: origin.URL, TTL: 3600, Lock: true})
		ended := time.Now()
		for _, answer := range answers {
			require.Equal(s, "v", answer.Outcome(key))
		}
		return ended.Sub(*answered.Load())
	}
	run() // starts threads, connections and PHP's processes
	return run
}
