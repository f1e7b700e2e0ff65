package machine

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// A handler's panic is recovered and logged, and a rig fails on that log line.

// fuzzMemory keeps what an input can store small, and brings eviction into play.
const fuzzMemory = 1 << 20

// everyKind leaves state of every kind behind, a program for each.
func everyKind() []string {
	return []string{
		"set k:1 v ex 100\nsetlogical k:2 v 1 stale 60 jitter 5%\nselect 3\nincr x",
		"hset k:1 a 1 b 2\nsadd k:2 1 2\nsadd k:3 a b\nzadd k:4 1 a 2 b\nrpush x a b c",
		"getorlock k:1 id a\ngetorlock k:2\nfillabsent k:2 $\ngetorlock k:3\nunlock k:3 $ failed down",
		"bf.reserve x 0.01 2\nbf.madd x 1 2 3\nbf.rebuild begin x 0.1 4",
		"guard.set k: filter x match [0-9]+ maxloads 2 rate 5 breaker 1 auto\ngetorlock k:1\nunlock k:1 $ failed",
		"script load return(1)\neval return(redis.call('incr',KEYS[1])) 1 x",
	}
}

// invented returns programs that together call every command.
func invented() (programs []string) {
	in, table := &inventor{Rand: rand.New(rand.NewPCG(1, 0)), tokens: []string{"$"}}, commands.NewTable(Families())
	for _, cmd := range table.All {
		if cmd.Run != nil {
			words := in.arguments(strings.Split(cmd.Name, "|"), commands.ParseUsage(cmd.Args))
			programs = append(programs, in.pick(everyKind()...)+"\n"+strings.Join(words, " "))
		}
	}
	return programs
}

var lastToken = regexp.MustCompile(`\d{16}`)

// play runs a program: a command on each line, in which "$" is the last token
// granted. Each command takes the way that the server would give it.
func (r *rig) play(program string) {
	token := "0"
	for line := range strings.SplitSeq(program, "\n") {
		words := strings.Split(strings.ReplaceAll(line, " $", " "+token), " ")
		r.now = r.now.Add(20 * time.Millisecond)
		r.session.Out.Truncate(0)
		req := r.request(words...)
		if answered, _ := r.session.Read([]commands.Request{req}, r.now, commands.View{}); answered == 0 && req.Cmd != nil {
			if granted := lastToken.FindString(r.do(words...)); granted != "" {
				token = granted
			}
			r.session.Follow(&r.session.result)
		}
	}
}

// requireRestorable fails on a state that would stop a node at its next start.
func (r *rig) requireRestorable(t *testing.T) {
	twin := newRig(t, Options{})
	require.NoError(t, twin.Restore(bytes.NewReader(r.saved(t))))
	require.Equal(t, r.Digest(), twin.Digest())
	require.Equal(t, r.store.Used(), twin.store.Used())
}

func FuzzCommands(f *testing.F) {
	for _, program := range invented() {
		f.Add(program)
	}
	f.Fuzz(func(t *testing.T, program string) {
		r := newRig(t, Options{MaxMemory: fuzzMemory})
		r.play(program)
		r.requireRestorable(t)
	})
}

func FuzzPayload(f *testing.F) {
	r := newRig(f, Options{MaxMemory: fuzzMemory})
	set := []commands.Request{r.request("set", "k:1", "v"), r.request("lpop", "x")}
	f.Add(bytes.Clone(r.session.Pack(set).Encoded().Payload))
	f.Add(bytes.Clone(r.session.PackWatch([][]byte{[]byte("x")}).Payload))
	f.Add(bytes.Clone(r.session.PackTransaction([]Watch{{0, "x", 1}}, set).Encoded().Payload))
	f.Add(bytes.Clone(r.session.PackOption("name", "value").Payload))
	f.Add([]byte{upkeepPayload, settingsStep, 100, 1, expireStep, 0, 0, 1, 'x', evictStep, 0, 1, 3, 'k', ':', '1'})
	f.Fuzz(func(t *testing.T, payload []byte) {
		r := newRig(t, Options{MaxMemory: fuzzMemory})
		r.play("rpush x a\ngetorlock k:1\nguard.set k: maxloads 1")
		// An unknown kind is refused, which is all right here.
		_ = r.Apply(Stamp{Micros: r.now.UnixMicro(), Seed: 1, Rules: rules.Latest}, []Write{{Payload: payload}})
		r.requireRestorable(t)
	})
}

func FuzzSnapshot(f *testing.F) {
	for _, program := range everyKind() {
		r := newRig(f, Options{})
		r.play(program)
		f.Add(r.saved(f))
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		r := newRig(t, Options{MaxMemory: fuzzMemory})
		if r.Restore(bytes.NewReader(saved)) != nil {
			return
		}
		r.requireRestorable(t)
		r.play("hgetall k:1\nsmembers k:2\nspop k:3\nzpopmin k:4\nlpop x\nbf.add x 9\ngetorlock k:1\ngetorlock k:2\nguard.list\nkeys *")
	})
}
