//go:build external

// Package clients_test holds one suite that every client package must pass.
package clients_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/clients"
	"github.com/corral-cache/corral/tests/harness"
)

// suiteCases are the cases of one stage, by name.
type suiteCases map[string]func(*trial)

// conform runs the whole suite. The cases mostly wait, so those of a stage run at once,
// whatever -parallel says. The two large herds have a stage each, to need fewer processes.
func conform(t *testing.T, app clients.App) {
	s := newSuite(t, app)
	var slowest sync.WaitGroup
	defer slowest.Wait()
	slowest.Go(func() { s.stage(t, suiteCases{"frozen leader": (*trial).frozenLeader}) })
	s.stage(t, suiteCases{"herd": (*trial).herd})
	s.stage(t, suiteCases{
		"many waits": (*trial).manyWaits, "slow load": (*trial).slowLoad, "dead holder": (*trial).deadHolder,
		"values": (*trial).values, "missing row": (*trial).missingRow, "bad value": (*trial).badValue,
		"stale value": (*trial).staleValue, "failed refresh": (*trial).failedRefresh, "jitter": (*trial).jitter,
		"batch": (*trial).batch, "racing delete": (*trial).racingDelete,
		"tags": (*trial).givenTags, "late tags": (*trial).lateTags,
		"nested fetch": (*trial).nestedFetch, "nested tags": (*trial).nestedTags,
		"failure": (*trial).failure, "ordinary error": (*trial).ordinaryError,
		"full memory": (*trial).fullMemory, "outage": (*trial).outage, "secure": (*trial).secure,
	})
	s.stage(t, suiteCases{"killed leader": (*trial).killedLeader})
}

// herdOnly is the short check of an application that was installed in another way.
func herdOnly(t *testing.T, app clients.App) {
	newSuite(t, app).stage(t, suiteCases{"herd": (*trial).herd})
}

// A suite is what the cases of one application share.
type suite struct {
	app    *clients.Run
	node   *harness.Node
	config clients.Config
}

func newSuite(t *testing.T, app clients.App) suite {
	s := suite{app: clients.Start(t, app), node: harness.StartNode(t, harness.Options{Memory: true})}
	// On a busy machine the default timeouts could pass, and the origin be asked twice.
	s.config = clients.Config{Name: "main", Addr: s.node.Addr, LockMS: 20_000, ReplyTimeoutMS: 20_000}
	warm := s.newTrial(t)
	warm.serve("warm")
	for _, answer := range s.app.Herd(clients.Processes, warm.request) {
		require.Equal(t, "warm", answer.Outcome(warm.key))
	}
	return s
}

func (s suite) stage(t *testing.T, cases suiteCases) {
	var wg sync.WaitGroup
	for name, run := range cases {
		wg.Go(func() { t.Run(name, func(t *testing.T) { run(s.newTrial(t)) }) })
	}
	wg.Wait()
}

// A trial is one case, with a key and an origin of its own.
type trial struct {
	*testing.T
	app     *clients.Run
	node    *harness.Node
	origin  *clients.Origin
	key     string
	request clients.Request // the fetch of key
}

func (s suite) newTrial(t *testing.T) *trial {
	key := clients.NewName()
	request := clients.Request{Config: s.config, Op: "fetch", Keys: []string{key}, TTL: 600}
	return &trial{T: t, app: s.app, node: s.node, key: key, request: request}
}

// withKey returns a copy of the trial that fetches another key.
func (t *trial) withKey(key string) *trial {
	other := *t
	other.key = key
	other.request.Keys = []string{key}
	return &other
}

func (t *trial) needs(abilities ...clients.Ability) {
	if !t.app.Has(abilities...) {
		t.Skipf("the framework has no place for %v", abilities)
	}
}

// answerWith gives the trial a new origin.
func (t *trial) answerWith(query func(keys []string) clients.Row) {
	t.origin = clients.NewOrigin(t, query)
	t.request.Origin = t.origin.URL
}

// serve gives the trial a new origin, in which every key has this value.
func (t *trial) serve(value string) {
	t.answerWith(func(keys []string) clients.Row { return clients.Found(keys, value) })
}

// serveLater is serve for an origin that holds its answers back until open is called.
func (t *trial) serveLater(value string) (open func()) {
	opened := make(chan struct{})
	t.answerWith(func(keys []string) clients.Row {
		<-opened
		return clients.Found(keys, value)
	})
	open = sync.OnceFunc(func() { close(opened) })
	t.Cleanup(open)
	return open
}

// throw gives the trial a new origin, whose loaders throw an exception of this kind.
func (t *trial) throw(kind string) {
	t.answerWith(func([]string) clients.Row { return clients.Row{Throw: kind, Text: "secret"} })
}

func (t *trial) fetchOn(process int) string { return t.app.DoOn(process, t.request).Outcome(t.key) }

func (t *trial) expect(want string) {
	t.Helper()
	require.Equal(t, want, t.fetchOn(0))
}

// expectCached requires that another process gets the value without a query.
func (t *trial) expectCached(want string) {
	t.Helper()
	before := t.origin.Queries()
	require.Equal(t, want, t.fetchOn(1))
	require.Equal(t, before, t.origin.Queries(), "queries")
}

// begin starts a herd of n. The result waits for it, and checks that all have got want.
func (t *trial) begin(n int) (finish func(want string)) {
	answers := make(chan []clients.Answer, 1)
	request := t.request
	go func() { answers <- t.app.Herd(n, request) }()
	return func(want string) {
		t.Helper()
		outcomes := map[string]int{}
		for _, answer := range <-answers {
			outcomes[answer.Outcome(request.Keys[0])]++
		}
		assert.Equal(t, map[string]int{want: n}, outcomes)
	}
}

// change sends a delete or a delete_tags through another process than expect uses.
func (t *trial) change(op string, tags ...string) {
	request := clients.Request{Config: t.request.Config, Op: op, Keys: t.request.Keys, Tags: tags}
	assert.Zero(t, t.app.DoOn(1, request).Error)
}

func (t *trial) awaitQuery() {
	t.Helper()
	t.until("a query", func() bool { return t.origin.Queries() > 0 })
}

func (t *trial) until(what string, done func() bool) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		if !done() {
			return errors.New("it has not come")
		}
		return nil
	})
}

// ask sends the trial's node a command that must succeed.
func (t *trial) ask(args ...any) harness.Reply {
	t.Helper()
	conn := t.node.Dial()
	defer conn.Close()
	reply := conn.Do(args...)
	require.NoError(t, reply.Err())
	return reply
}

func (t *trial) listed() []harness.Reply { return t.ask("KEYS", "*"+t.key+"*").Items }

// stored returns the name under which the application has stored the key.
func (t *trial) stored() string {
	t.Helper()
	names := t.listed()
	require.Len(t, names, 1, "stored keys")
	return names[0].Text
}

// learnName is stored for a key that is to stay missing.
func (t *trial) learnName() string {
	t.Helper()
	t.serve("first")
	t.expect("first")
	name := t.stored()
	t.ask("DEL", name)
	return name
}

// awaitCaching fetches new keys through each process, which must all succeed, until it stores one.
func (t *trial) awaitCaching() {
	t.Helper()
	t.serve("v")
	for process := range clients.Processes {
		t.until(fmt.Sprint("process ", process, " to use the cache"), func() bool {
			probe := t.withKey(clients.NewName())
			require.Equal(t, "v", probe.fetchOn(process))
			return len(probe.listed()) > 0
		})
	}
}
