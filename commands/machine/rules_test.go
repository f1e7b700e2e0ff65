package machine

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
)

func TestNothingUnknownIsSkipped(t *testing.T) {
	for what, payload := range map[string][]byte{
		"a payload of kind 99":      {99, 0, 2},
		"an upkeep step of kind 99": {upkeepPayload, 99},
	} {
		err := newRig(t, Options{}).Apply(Stamp{Rules: rules.Latest}, []Write{{Payload: payload}})
		assert.ErrorContains(t, err, what+" is unknown to this version of Corral")
	}
	assert.ErrorContains(t, newRig(t, Options{}).Apply(Stamp{Rules: rules.Latest + 1}, nil), "of the rules is unknown")
}

// after applies one entry of these commands to an empty machine.
func after(t *testing.T, version rules.Version, lines string) (*rig, *Result) {
	r := newRig(t, Options{})
	w := r.session.Pack(r.requests(lines))
	require.NoError(t, r.Apply(Stamp{Micros: 1, Seed: 1, Rules: version}, []Write{w}))
	return r, w.Result
}

func TestACommandsRandomNumbersDoNotDependOnEarlierDraws(t *testing.T) {
	pick := func(version rules.Version, before string) string {
		_, result := after(t, version, "SADD s 1 2 3 4 5 6 7 8 9, SRANDMEMBER s "+before+", SRANDMEMBER s -20")
		return string(result.Replies[result.Outcomes[1].End:])
	}
	assert.Equal(t, pick(rules.V2, "-1"), pick(rules.V2, "-7"))
	assert.NotEqual(t, pick(rules.V1, "-1"), pick(rules.V1, "-7"))
}

func TestATurnDoesNotDependOnHowRepliesAreEncoded(t *testing.T) {
	r := newRig(t, Options{})
	r.fillEach(1000)
	var turns []int
	for _, resp3 := range []bool{false, true} {
		r.session.Out.RESP3 = resp3
		w := r.session.Pack(r.requests(strings.Repeat("HGETALL hash,", 999) + "PING"))
		require.NoError(t, r.Apply(Stamp{Rules: rules.V2}, []Write{w}))
		turns = append(turns, len(w.Result.Outcomes))
	}
	assert.Less(t, turns[0], 1000)
	assert.Equal(t, turns[0], turns[1])
}

func TestTheChecksumTellsDifferentChangesApart(t *testing.T) {
	seen := map[uint64]string{}
	for _, lines := range []string{
		"GET a", "SET a 1", "SET a 2", "SET b 1", "SET a 1 PX 5", "SET a 1 PX 6", "SET a 1, PEXPIRE a 7", "SET a 1, PEXPIRE a 8", "SET a 1, DEL a",
		"HSET a f 1", "HSET a f 2", "ZADD a 1 m", "ZADD a 2 m", "RPUSH a 1, LSET a 0 2", "RPUSH a 1, LSET a 0 3", "SETLOGICAL a 1 5", "SETLOGICAL a 1 6",
		"GETORLOCK a LOCK 1s", "GETORLOCK a LOCK 2s", "SETRANGE a 0 x", "SETRANGE a 0 y", "BF.ADD a 1", "BF.ADD a 2",
	} {
		r, _ := after(t, rules.V2, lines)
		twin, _ := after(t, rules.V2, lines)
		assert.Equal(t, r.Checksum(), twin.Checksum(), lines)
		assert.Empty(t, seen[r.Checksum()], "%s has the same checksum", lines)
		seen[r.Checksum()] = lines
	}
}
