package machine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
)

// under applies commands, which are separated by semicolons, and returns the last reply.
func (r *rig) under(t *testing.T, version rules.Version, lines string) (reply string) {
	t.Helper()
	for line := range strings.SplitSeq(lines, ";") {
		stamp, writes := r.entry(1, strings.Fields(line)...)
		stamp.Rules = version
		require.NoError(t, r.Apply(stamp, writes))
		reply = string(writes[len(writes)-1].Result.Replies)
	}
	return reply
}

func (r *rig) holdsACopy() (evictable bool) {
	r.View(func(db *cachestore.Txn) { evictable = db.Store().Unevictable() < db.Store().Used() })
	return evictable
}

// Each case is what rules 1 applied, a bar, and what rules 2 did after them.
func TestWhatIsACopy(t *testing.T) {
	const first = "GUARD.SET k EVICT FIRST;"
	for history, want := range map[string]bool{
		"PING | SETLOGICAL k 1 1h":                              true,
		"PING | SETLOGICAL k 1 1h; EXPIRE k 60":                 true,
		"PING | SETLOGICAL k 1 1h; EXPIRE k 60; PERSIST k":      true,
		"PING | SETLOGICAL k 1 1h; INVALIDATE k":                true,
		"PING | SETLOGICAL k 1 1h; RENAME k j; MOVE j 1":        true,
		"PING | SETLOGICAL k 1 1h; SET k 2 KEEPTTL":             false,
		"PING | SETLOGICAL k 1 1h; INCR k":                      false,
		"PING | SETLOGICAL k 1 1h; APPEND k x":                  false,
		"PING | SETEX k 60 v":                                   false,
		"PING | SETEX k 60 v; INVALIDATE k":                     false,
		"PING | SETBIT k 1 1; EXPIRE k 60":                      false,
		"PING | GUARD.SET k AUTO; SETEX k 60 v":                 false,
		"PING | GUARD.SET k EVICT NEVER; SETLOGICAL k 1 1h":     false,
		"PING | SETEX j 60 v; " + first + "RENAME j k":          true,
		"PING | " + first + "SETEX k 60 v; RENAME k j":          false,
		"PING | " + first + "SADD k a; EXPIRE k 60":             true,
		"PING | " + first + "SADD k a; EXPIRE k 60; PERSIST k":  false,
		"PING | " + first + "SETEX k 60 v; SETRANGE k 20000 x":  true,
		"PING | " + first + "SETEX k 60 v; GUARD.SET k RATE 5":  false,
		"PING | " + first + "SETEX kk 60 v; GUARD.SET kk AUTO":  true,
		"PING | " + first + "SETEX k 60 v; SWAPDB 0 1":          false,
		"PING | SETEX k 60 v; MOVE k 1;" + first + "SWAPDB 0 1": true,
		"PING | " + first + "BF.ADD k a; EXPIRE k 60":           false,
		"PING | " + first + "SET k mine NX PX 30000":            false,
		"PING | " + first + "SETNX k mine; EXPIRE k 30":         false,
		"PING | " + first + "SET k v NX EX 300":                 true,

		"PING | SETEX t:1:k 60 v; GUARD.SET t:*: EVICT FIRST":                                                      true,
		"PING | GUARD.SET t:*: EVICT FIRST; GUARD.SET t:1:k RATE 5; SETEX t:1:k 60 v":                              true,
		"PING | GUARD.SET t:*: EVICT FIRST; SETEX t:1:k 60 v; GUARD.SET t:1: EVICT NEVER":                          false,
		"PING | GUARD.SET t:*: EVICT FIRST; SETEX t:1:k 60 v; GUARD.DEL t:*:":                                      false,
		"PING | GUARD.SET t: EVICT FIRST; GUARD.SET t:1 EVICT NEVER; SETEX t:1:k 60 v; GUARD.SET t:*: EVICT FIRST": true,

		"SETEX k 60 v | PING":                    true,
		"SETEX k 60 v | EXPIRE k 90":             true,
		"SETEX k 60 v | PERSIST k; EXPIRE k 90":  false,
		"SETEX k 60 v | SETEX k 60 v":            false,
		"SET k v NX EX 300 | PING":               false,
		"SET k v | EXPIRE k 60":                  false,
		"SET k v | INVALIDATE k":                 false,
		"SET k v; INVALIDATE k | PING":           true,
		"GUARD.SET k AUTO; SETEX k 60 v | PING":  true,
		"HSET k f v; EXPIRE k 60 | EXPIRE k 120": false,
	} {
		r := newRig(t, Options{MaxMemory: 1 << 20})
		old, recent, _ := strings.Cut(history, "|")
		r.under(t, rules.V1, old)
		require.NotRegexp(t, "^-", r.under(t, rules.V2, recent), history)
		assert.Equal(t, want, r.holdsACopy(), history)
		assert.Equal(t, want, r.restored(t).holdsACopy(), "restored: %s", history)
	}
}

func TestRules1KnowNothingOfTheNewEviction(t *testing.T) {
	r := newRig(t, Options{MaxMemory: 1 << 20, Evict: cachestore.EvictTTL})
	require.Contains(t, r.under(t, rules.V1, "GUARD.SET k EVICT FIRST"), "needs rules 2")
	require.NotContains(t, r.under(t, rules.V1, "GUARD.SET k BOGUS"), "EVICT")
	require.Equal(t, "-"+cachestore.ErrOOM.Error()+"\r\n", r.under(t, rules.V1, "SETRANGE k 2000000 x"))
	require.Equal(t, cachestore.EvictCache, r.store.Settings.Evict)

	require.Contains(t, r.under(t, rules.V2, "PING; SETRANGE k 2000000 x"), "CONFIG SET maxmemory")
	require.Equal(t, cachestore.EvictTTL, r.store.Settings.Evict)
}

func TestAnUnknownPolicyStopsTheNode(t *testing.T) {
	step := Write{Payload: []byte{upkeepPayload, settingsStep, 0, byte(cachestore.LastPolicy + 1)}}
	var unknown *rules.UnknownError
	require.ErrorAs(t, newRig(t, Options{}).Apply(Stamp{Rules: rules.Latest}, []Write{step}), &unknown)
}

func TestTheTagsOfMarkersDoNotPushValuesOut(t *testing.T) {
	r := newRig(t, Options{MaxMemory: 2 << 20})
	const values = 1500
	for i := range values {
		r.do("SETLOGICAL", fmt.Sprint("value:", i), strings.Repeat("v", 1000), "1h")
	}
	for i := range 5000 {
		key := fmt.Sprint("junk:", i)
		token := tokenPattern.FindStringSubmatch(r.do("GETORLOCK", key))[1]
		require.Equal(t, ":1\r\n", r.do("FILLABSENT", key, token, "1h", "TAG", key+strings.Repeat("x", 300)))
	}
	require.Equal(t, fmt.Sprintf(":%d\r\n", values), r.do("DBSIZE"))
}
