//go:build external

package pushes

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A script's lines are commands. Those that start with > come from a second client.
var scripts = map[string]string{
	"subscriptions": `UNSUBSCRIBE; PUNSUBSCRIBE; SUNSUBSCRIBE; SUBSCRIBE; SUBSCRIBE a b a; PSUBSCRIBE a*; SSUBSCRIBE a
		>PUBLISH a 1; >PUBLISH ab 2; >SPUBLISH a 3; >PUBLISH none 4; PING; PING x; PING x y; GET k; CLIENT GETNAME; NOSUCH
		>PUBSUB CHANNELS a; >PUBSUB CHANNELS a b; >PUBSUB NUMSUB a z; >PUBSUB NUMSUB; >PUBSUB NUMPAT; >PUBSUB SHARDCHANNELS; >PUBSUB SHARDNUMSUB a
		UNSUBSCRIBE z b; UNSUBSCRIBE; UNSUBSCRIBE; SUNSUBSCRIBE; RESET; >PUBLISH a 5; PING`,
	"settings": `CONFIG GET notify-keyspace-events; CONFIG SET notify-keyspace-events Q; CONFIG SET notify-keyspace-events EKzl$; CONFIG GET notify-keyspace-events
		CONFIG SET notify-keyspace-events Kg$lshzxetd; CONFIG GET notify-keyspace-events; CONFIG REWRITE
		CLIENT UNBLOCK 99999; CLIENT UNBLOCK x; CLIENT UNBLOCK 1 WHY; CLIENT NO-TOUCH OFF; CLIENT NO-TOUCH x; SHUTDOWN ABORT; SHUTDOWN x; BGSAVE x`,
	"notifications": `>CONFIG SET notify-keyspace-events KEA; PSUBSCRIBE __key*
		>SET k 1; >SET k 1 EX 100; >SET k 1 NX; >SETEX k 100 1; >INCR k; >DECRBY k 2; >INCRBYFLOAT k 1; >APPEND k 1; >SETRANGE k 0 2; >GETSET k 1
		>EXPIRE k 100; >PERSIST k; >GETEX k EX 100; >GETEX k PERSIST; >RENAME k l; >COPY l k; >MOVE l 1; >GETDEL k; >DEL k; >MSET k 1 l 2; >EXPIRE k -1; >UNLINK l
		>SETBIT b 1 1; >BITOP NOT c b; >BITFIELD b SET u8 0 1
		>HSET h a 1; >HINCRBY h a 1; >HINCRBYFLOAT h a 1; >HSETNX h b 1; >HDEL h a b
		>SADD s 1 2; >SADD s 1; >SUNIONSTORE t s; >SREM s 2; >SMOVE s u 1; >SPOP u; >SINTERSTORE t s
		>ZADD z 1 a 2 b 3 c; >ZINCRBY z 1 a; >ZUNIONSTORE y 1 z; >ZRANGESTORE y z 0 0; >ZPOPMIN y; >ZREM z a; >ZREMRANGEBYSCORE z 0 9
		>RPUSH q 1 2 3; >LSET q 0 4; >LINSERT q BEFORE 4 5; >SORT q STORE r; >LREM q 0 5; >LTRIM q 0 1; >LMOVE q r LEFT RIGHT; >BRPOP q 0; >FLUSHALL
		>CONFIG SET notify-keyspace-events Eg; >SET k 1; >RENAME k l; >SADD s 1; >SREM s 1`,
	"tracking options": `CLIENT GETREDIR; CLIENT TRACKINGINFO; CLIENT CACHING YES; CLIENT TRACKING MAYBE; CLIENT TRACKING ON WHY; CLIENT TRACKING ON PREFIX
		CLIENT TRACKING ON PREFIX a; CLIENT TRACKING ON BCAST OPTIN; CLIENT TRACKING ON OPTIN OPTOUT; CLIENT TRACKING ON REDIRECT 99999; CLIENT TRACKING ON REDIRECT x
		CLIENT TRACKING ON BCAST PREFIX a PREFIX ab; CLIENT TRACKING ON BCAST PREFIX b PREFIX a NOLOOP; CLIENT TRACKINGINFO
		CLIENT TRACKING ON BCAST PREFIX bc; CLIENT TRACKING ON BCAST PREFIX c; CLIENT TRACKING ON; CLIENT TRACKINGINFO; CLIENT TRACKING OFF
		CLIENT TRACKING ON BCAST; CLIENT TRACKINGINFO; CLIENT TRACKING OFF; CLIENT TRACKING ON OPTIN; CLIENT TRACKING ON OPTOUT
		CLIENT CACHING NO; CLIENT CACHING x; CLIENT CACHING YES; CLIENT TRACKINGINFO; CLIENT GETREDIR; RESET; CLIENT TRACKINGINFO`,
	"invalidations": `CLIENT TRACKING ON; MGET a b; HGETALL h; >MSET a 1 b 2; >SET a 2; >HSET h f 1; GET a; SET a 3; GET none; >DEL none
		TTL b; >EXPIRE b 100; EXISTS b; >RENAME b c; >FLUSHALL; CLIENT TRACKING OFF; CLIENT TRACKING ON BCAST PREFIX a; >SET ab 1; >SET b 1; DEL ab; >FLUSHDB`,
}

func TestBytesAreThoseOfRedis(t *testing.T) {
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			corral, redis := startAlone(t), harness.StartRedis(t, harness.Redis7)
			for _, protocol := range []int{2, 3} {
				want, got := play(redis, protocol, script), play(corral.Server, protocol, script)
				require.Equal(t, want, got, "in RESP%d", protocol)
			}
		})
	}
}

// play returns, for each command, all that the first client has got by the end of it.
func play(server *harness.Server, protocol int, script string) (transcript []string) {
	conn, other := server.Dial(), server.Dial()
	defer conn.Do("RESET")
	other.Do("FLUSHALL")
	conn.Do("HELLO", protocol)
	for _, line := range strings.FieldsFunc(script, func(r rune) bool { return r == ';' || r == '\n' }) {
		text, fromOther := strings.CutPrefix(strings.TrimSpace(line), ">")
		var args []any
		for word := range strings.FieldsSeq(text) {
			args = append(args, word)
		}
		entry := []string{text}
		if fromOther {
			entry = append(entry, other.Do(args...).Raw)
		} else {
			conn.Send(args...)
		}
		// Redis sends some pushes only at the end of a turn of its loop.
		for range 2 {
			for reply := conn.Do("PING", "fence"); !strings.Contains(reply.Raw, "fence"); reply = conn.Next() {
				entry = append(entry, reply.Raw)
			}
		}
		transcript = append(transcript, strings.Join(entry, " | "))
	}
	return transcript
}
