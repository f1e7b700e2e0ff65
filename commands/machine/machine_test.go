package machine

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// A rig drives a machine by hand, on a clock of its own.
type rig struct {
	*Machine
	t       testing.TB
	session *Session
	now     time.Time
	log     bytes.Buffer
}

func newRig(t testing.TB, options Options) *rig {
	r := &rig{t: t, now: time.Unix(2e9, 0)}
	options.Log = slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelError}))
	r.Machine = New(options)
	r.session = r.NewSession(nil)
	t.Cleanup(func() {
		r.Close()
		require.Empty(t, r.log.String(), "a handler panicked")
	})
	return r
}

func (r *rig) apply(stamp Stamp, writes []Write) { require.NoError(r.t, r.Apply(stamp, writes)) }

func (r *rig) request(words ...string) commands.Request {
	var req commands.Request
	for _, word := range words {
		req.Args = append(req.Args, []byte(word))
	}
	req.Cmd, req.Err = r.Table.Resolve(req.Args)
	return req
}

// entry returns the next log entry as the leader would make it, with this command last.
func (r *rig) entry(seed uint64, words ...string) (Stamp, []Write) {
	return r.entryOf(seed, []commands.Request{r.request(words...)})
}

func (r *rig) entryOf(seed uint64, reqs []commands.Request) (Stamp, []Write) {
	w := r.session.Pack(reqs)
	writes := []Write{w}
	if upkeep := r.Upkeep(Facts{r.now, w.Size(), r.Memory()}); upkeep != nil {
		writes = []Write{{Payload: upkeep}, w}
	}
	return Stamp{Micros: r.now.UnixMicro(), Seed: seed, Rules: rules.Latest}, writes
}

func (r *rig) do(words ...string) string {
	stamp, writes := r.entry(1, words...)
	r.apply(stamp, writes)
	return string(writes[len(writes)-1].Result.Replies)
}

// An inventor makes up commands from their usage lines.
type inventor struct {
	*rand.Rand
	tokens []string
}

func (in *inventor) pick(from ...string) string { return from[in.IntN(len(from))] }

func (in *inventor) command(table *commands.Table) []string {
	for {
		cmd := table.All[in.IntN(len(table.All))]
		if rare := strings.HasPrefix(cmd.Name, "flush"); cmd.Run != nil && (!rare || in.IntN(10) == 0) {
			return in.arguments(strings.Split(cmd.Name, "|"), commands.ParseUsage(cmd.Args))
		}
	}
}

func (in *inventor) arguments(words []string, all []commands.Argument) []string {
	for _, arg := range all {
		times := 1
		if slices.Contains(arg.Flags, "multiple") {
			times += in.IntN(3)
		}
		if slices.Contains(arg.Flags, "optional") && in.IntN(3) > 0 {
			times = 0
		}
		for range times {
			words = in.argument(words, arg)
		}
	}
	return words
}

func (in *inventor) argument(words []string, arg commands.Argument) []string {
	if arg.Token != "" {
		words = append(words, arg.Token)
	}
	switch {
	case arg.Type == "pure-token":
		return words
	case arg.Type == "block":
		return in.arguments(words, arg.Parts)
	case arg.Type == "oneof":
		return in.argument(words, arg.Parts[in.IntN(len(arg.Parts))])
	case arg.Type == "key" || slices.Contains([]string{"filter", "source", "destination", "newkey"}, arg.Name):
		return append(words, in.pick("k:1", "k:2", "k:3", "k:4", "k:a", "j:1", "j:2", "x"))
	case arg.Name == "prefix":
		return append(words, in.pick("k:", "k", "j:"))
	case arg.Name == "token" && len(in.tokens) > 0:
		return append(words, in.pick(in.tokens[max(len(in.tokens)-4, 0):]...))
	case arg.Name == "value" && in.IntN(20) == 0:
		return append(words, strings.Repeat("long", 5000))
	}
	return append(words, in.pick("0", "1", "1", "1", "2", "2", "3", "10", "-1", "0.01", "a", ""))
}

var tokenPattern = regexp.MustCompile(`\$16\r\n(\d{16})`)

// sharedReplies returns those of a pipeline's replies that are the same on every node.
func sharedReplies(reqs []commands.Request, result *Result) (replies []string) {
	start := 0
	for i, outcome := range result.Outcomes {
		if cmd := reqs[i].Cmd; cmd == nil || !cmd.Is(commands.NoScript) {
			replies = append(replies, fmt.Sprintf("%.40q: %s", reqs[i].Args, result.Replies[start:outcome.End]))
		}
		start = outcome.End
	}
	return replies
}

// A follower gets the leader's entries, of single commands and of pipelines. It is now and
// then restored from a snapshot that was written while the leader moved on.
func TestAReplicaRestoredMidwayRepliesAndEndsAlike(t *testing.T) {
	for seed := range uint64(3) {
		in := &inventor{Rand: rand.New(rand.NewPCG(seed, 0))}
		leader, follower := newRig(t, Options{MaxMemory: 1 << 20}), newRig(t, Options{})
		for range 30 {
			snapshot := leader.Snapshot()
			var replay []func()
			for range 300 {
				leader.now = leader.now.Add(time.Duration(in.IntN(40)) * time.Millisecond)
				reqs := make([]commands.Request, 1+in.IntN(2)*in.IntN(6))
				for i := range reqs {
					reqs[i] = leader.request(in.command(leader.Table)...)
				}
				stamp, writes := leader.entryOf(in.Uint64(), reqs)
				leader.apply(stamp, writes)
				last := &writes[len(writes)-1]
				replies := sharedReplies(reqs, last.Result)
				for _, token := range tokenPattern.FindAllStringSubmatch(string(last.Result.Replies), -1) {
					in.tokens = append(in.tokens, token[1])
				}
				*last = Write{Payload: slices.Clone(last.Encoded().Payload), Result: new(Result)}
				replay = append(replay, func() {
					follower.apply(stamp, writes)
					require.Equal(t, replies, sharedReplies(reqs, last.Result), "seed %d", seed)
				})
			}
			var saved bytes.Buffer
			_, err := snapshot.WriteTo(&saved)
			snapshot.Release()
			require.NoError(t, err)
			require.NoError(t, follower.Restore(&saved))
			require.NotEqual(t, leader.Digest(), follower.Digest())
			for _, step := range replay {
				step()
			}
			require.Equal(t, leader.Digest(), follower.Digest(), "seed %d", seed)
			require.Equal(t, leader.Checksum(), follower.Checksum(), "seed %d", seed)
			require.Equal(t, leader.store.Used(), follower.store.Used(), "seed %d", seed)
		}
	}
}

func TestACutSnapshotChangesNothing(t *testing.T) {
	r := newRig(t, Options{})
	r.do("SET", "k", "v")
	r.do("GETORLOCK", "other")
	r.do("GUARD.SET", "p:", "MATCH", "[0-9]+")
	var saved bytes.Buffer
	snapshot := r.Snapshot()
	_, err := snapshot.WriteTo(&saved)
	snapshot.Release()
	require.NoError(t, err)
	r.do("SET", "k", "later")
	for n := range saved.Len() {
		require.Error(t, r.Restore(bytes.NewReader(saved.Bytes()[:n])))
	}
	require.Equal(t, "$5\r\nlater\r\n", r.do("GET", "k"))
}

func TestTimeAndTokensNeverGoBack(t *testing.T) {
	r := newRig(t, Options{})
	r.do("SET", "k", "v", "PX", "10")
	r.now = r.now.Add(time.Second)
	require.Contains(t, r.do("GETORLOCK", "a"), "2000000001000000")
	r.now = r.now.Add(-time.Hour)
	require.Contains(t, r.do("GETORLOCK", "k"), "LOAD\r\n$-1\r\n$16\r\n2000000001000001")
}

func TestAHitAllocatesNothing(t *testing.T) {
	r := newRig(t, Options{})
	r.do("GUARD.SET", "k", "MAXLOADS", "1")
	r.do("SETLOGICAL", "k", "v", "60")
	reqs := []commands.Request{r.request("GET", "k"), r.request("GETORLOCK", "k", "LOCK", "10s", "WAIT", "500ms", "ID", "call"), r.request("GET", "miss")}
	require.Zero(t, testing.AllocsPerRun(100, func() {
		r.session.Out.Truncate(0)
		_, _ = r.session.Read(reqs, r.now, commands.View{})
	}))
	require.Equal(t, "$1\r\nv\r\n*3\r\n$3\r\nHIT\r\n$1\r\nv\r\n$-1\r\n$-1\r\n", string(r.session.Out.Buf))
}

func TestAScanVisitsEachKeyOnceWhileTheTableGrows(t *testing.T) {
	r := newRig(t, Options{})
	const held = 2000
	for i := range held {
		r.do("SET", fmt.Sprint("old:", i), "v")
	}
	seen := map[string]int{}
	for cursor, added := "0", 0; ; {
		lines := strings.Fields(r.do("SCAN", cursor, "MATCH", "old:*", "COUNT", "100"))
		for i := 5; i < len(lines); i += 2 {
			seen[lines[i]]++
			require.Equal(t, 1, seen[lines[i]])
		}
		for range 100 {
			added++
			r.do("SET", fmt.Sprint("new:", added), "v")
		}
		cursor = lines[2]
		if cursor == "0" {
			break
		}
	}
	require.Len(t, seen, held)
}

func TestARunStopsBeforeItsRepliesPileUp(t *testing.T) {
	r := newRig(t, Options{})
	var reqs []commands.Request
	for i := range 5 {
		r.do("SETRANGE", fmt.Sprint(i), fmt.Sprint(rules.TurnReplies/2), "x")
		reqs = append(reqs, r.request("GETDEL", fmt.Sprint(i)))
	}
	w := r.session.Pack(reqs)
	r.apply(Stamp{}, []Write{w})
	require.Len(t, w.Result.Outcomes, 2)
	require.Equal(t, ":3\r\n", r.do("DBSIZE"), "what was not delivered is still there")
}

func TestAWriteThatCannotFitEvictsNothing(t *testing.T) {
	r := newRig(t, Options{MaxMemory: 1 << 20})
	for i := range 1000 {
		r.do("SET", fmt.Sprint(i), "v", "EX", "60")
	}
	require.Contains(t, r.do("SET", "big", strings.Repeat("x", 1<<20), "EX", "60"), "-OOM")
	require.Equal(t, ":1000\r\n", r.do("DBSIZE"))
}
