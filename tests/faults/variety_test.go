package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/corral-cache/corral/tests/harness"
)

// varietyScript reads, draws a random number and writes, so that each node must run it alike.
const varietyScript = `
local n = redis.call('HINCRBY', KEYS[1], 'runs', 1)
redis.call('ZADD', KEYS[2], math.random(1000), n % 50)
redis.call('HSET', KEYS[1], 'last', redis.call('ZRANDMEMBER', KEYS[2]), 'at', redis.call('TIME')[2])
return n`

// A variety is load that the model does not know: guards, AUTO, collections and scripts.
// It is judged by the nodes' equal digests at the end, and none of its commands may get ERR.
type variety struct {
	t        *testing.T
	answered atomic.Int64
}

// varietyCommands are kinds of command. Each # stands for a number, and each % for one of a few.
func varietyCommands() [][]string {
	return [][]string{
		{
			"GUARD.SET v:row: MAXLOADS 2 RATE 20 BREAKER 3", "GUARD.SET v:row: MATCH [0-9]{1,2} MAXLOADS 4",
			"GUARD.SET v:*:1 MAXLOADS 1", "GUARD.DEL v:*:1", "GUARD.DEL v:row:", "GUARD.SET v:plain: AUTO HOLD 30ms EVICT FIRST",
		},
		{"GETORLOCK v:row:# LOCK 80ms", "GETORLOCK v:row:% LOCK 80ms WAIT 20ms", "INVALIDATE v:row:%"},
		{"GET v:plain:%", "MGET v:plain:% v:plain:%", "SET v:plain:% # PX 60", "DEL v:plain:%"},
		{
			"HSET v:hash:% # # # #", "HDEL v:hash:% #", "HINCRBY v:hash:% # 1", "PEXPIRE v:hash:% 1#",
			"SADD v:set:% # # # x#", "SPOP v:set:%", "SUNIONSTORE v:set:% v:set:% v:set:%",
			"RPUSH v:list:% # #", "LMOVE v:list:% v:list:% LEFT RIGHT", "BLPOP v:list:% 0.02", "LTRIM v:list:% 0 #",
			"ZADD v:rank:% # # # #", "ZINCRBY v:rank:% 0.1 #", "ZPOPMIN v:rank:%", "COPY v:rank:% v:saved:% REPLACE",
		},
		{"EVAL script 2 v:runs v:rank:%"},
	}
}

func varietyCommand(dice *rand.Rand) (args []any) {
	line := oneOf(dice, oneOf(dice, varietyCommands()...)...)
	draw := func(mark string, choices int) {
		for strings.Contains(line, mark) {
			line = strings.Replace(line, mark, fmt.Sprint(dice.IntN(choices)), 1)
		}
	}
	draw("#", 200)
	draw("%", 3)
	for word := range strings.FieldsSeq(line) {
		args = append(args, word)
	}
	if args[0] == "EVAL" {
		args[1] = varietyScript
	}
	return args
}

// start gives a node one more client.
func (v *variety) start(crew *crew, n *harness.Node, dice *rand.Rand) {
	crew.Go(func() {
		for crew.rest(redialPause) {
			if conn, err := n.Connect(); err == nil {
				conn.Timeout = writerTimeout
				v.use(crew, conn, dice)
				conn.Close()
			}
		}
	})
}

// use sends commands until one is lost to a fault.
func (v *variety) use(crew *crew, conn *harness.Conn, dice *rand.Rand) {
	for crew.rest(upTo(dice, maxPause)) {
		args := varietyCommand(dice)
		reply, answered := v.call(conn, args...)
		if answered && args[0] == "GETORLOCK" && (reply.Items[0].Text == "LOAD" || reply.Items[0].Text == "REFRESH") {
			key, token := args[1], reply.Items[2].Text
			_, answered = v.call(conn, oneOf(dice, []any{"FILL", key, token, "row", "90ms"}, []any{"UNLOCK", key, token, "FAILED"})...)
		}
		if !answered {
			return
		}
	}
}

func (v *variety) call(conn *harness.Conn, args ...any) (reply harness.Reply, answered bool) {
	reply, err := conn.Call(args...)
	if err != nil {
		return reply, false
	}
	if reply.Err() != nil {
		assert.NotContains(v.t, []string{"ERR", "WRONGTYPE"}, errorCode(reply), "%v: %s", args, reply.Text)
		return reply, false
	}
	v.answered.Add(1)
	return reply, true
}
