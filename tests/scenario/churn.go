package scenario

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/tests/harness"
)

const (
	churnersPerNode = 2
	churnPause      = 100 * time.Millisecond
	roundsPerConn   = 10
)

// A Churn is a paced load that keeps making every kind of state under new names,
// and leaves it to expire or be evicted. Its connections last a second.
type Churn struct {
	// Commands counts those that were answered without an error.
	Commands atomic.Int64

	t       harness.T
	serial  atomic.Int64
	running sync.WaitGroup
	cancel  context.CancelFunc
}

// StartChurn starts the load on nodes, which may then come and go. An error reply
// that a failover does not explain fails the test.
func StartChurn(t harness.T, nodes []*harness.Node) *Churn {
	ctx, cancel := context.WithCancel(context.Background())
	c := &Churn{t: t, cancel: cancel}
	for i := range churnersPerNode * len(nodes) {
		c.running.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(churnPause) {
				c.visit(nodes[i%len(nodes)])
			}
		})
	}
	t.Cleanup(c.Stop)
	return c
}

// Stop ends the load.
func (c *Churn) Stop() {
	c.cancel()
	c.running.Wait()
}

// visit works on one connection. Beside it, another leaves in the middle of something.
func (c *Churn) visit(n *harness.Node) {
	conn, err := n.Connect()
	if err != nil {
		return
	}
	defer conn.Close()
	if idler, err := n.Connect(); err == nil {
		defer idler.Close()
		_, _ = idler.Write([]byte(idling(c.serial.Add(1))))
	}
	for range roundsPerConn {
		id := c.serial.Add(1)
		replies := c.send(conn, making(id))
		if replies == nil || c.send(conn, reporting(id, replies[0], replies[1])) == nil {
			return
		}
		time.Sleep(churnPause)
	}
}

// send returns nil if the connection or the cluster has failed.
func (c *Churn) send(conn *harness.Conn, script string) (replies []harness.Reply) {
	lines := strings.Split(script, "\n")
	if _, err := conn.Write([]byte(script + "\n")); err != nil {
		return nil
	}
	for _, line := range lines {
		reply, err := conn.Receive()
		switch code, _, _ := strings.Cut(reply.String(), " "); {
		case err != nil || code == "-CLUSTERDOWN" || code == "-UNCERTAIN" || code == "-LOADING":
			return nil
		case reply.Err() == nil:
			c.Commands.Add(1)
		case code != "-ORIGINDOWN" && !strings.Contains(reply.Text, "no such build"):
			c.t.Errorf("%.80s: %v", line, reply)
		}
		replies = append(replies, reply)
	}
	return replies
}

// named puts an id for each # of a script, and for each @ one of 50 that come round again.
func named(id int64, script string) string {
	return strings.NewReplacer("#", fmt.Sprint(id), "@", fmt.Sprint(id%50)).Replace(script)
}

func making(id int64) string {
	return named(id, `GETORLOCK row:# LOCK 2s ID call#
BF.REBUILD BEGIN rebuilt:@ 0.01 1000
SETLOGICAL evicted:# `+strings.Repeat("x", rand.IntN(24<<10)+1)+` 1h STALE 1s
SET brief:# v PX 3000
SETLOGICAL logical:# v 1s STALE 5s
INVALIDATE logical:#
GETORLOCK logical:# LOCK 1s
MULTI
HSET hash:# a 1 b #
SADD set:# a b #
ZADD sorted:# 1 a 2 #
RPUSH list:# a b #
SETBIT bits:# 5000 1
EXPIRE hash:# 5
EXPIRE set:# 5
EXPIRE sorted:# 5
EXPIRE list:# 5
EXPIRE bits:# 5
EXEC
LPUSH queue #
LTRIM queue 0 999
BF.ADD filter:@ #
EXPIRE filter:@ 20 NX
GUARD.SET guarded:@: MAXLOADS 5 RATE 50 BREAKER 3 FILTER filter:@
GETORLOCK guarded:@:# LOCK 1s
EVAL "return redis.call('set', KEYS[1], @, 'ex', 5)" 1 scripted:#
PUBLISH news:# hello
MGET evicted:# brief:# never:#
SCAN 0`)
}

// reporting ends a round's load and rebuild in each of the ways, or abandons them.
func reporting(id int64, load, build harness.Reply) string {
	endings := []string{
		"FILL row:# $token v 10s STALE 10s JITTER 10%",
		"FILLABSENT row:# $token 10s",
		"UNLOCK row:# $token FAILED down",
		"DEL row:# rebuilt:@",
		"GUARD.DEL guarded:@:",
		"BF.REBUILD ADD rebuilt:@ $build a #\nBF.REBUILD COMMIT rebuilt:@ $build",
	}
	script := named(id, endings[rand.IntN(len(endings))])
	return strings.NewReplacer("$token", load.Items[2].Text, "$build", build.Text).Replace(script)
}

func idling(id int64) string {
	scripts := []string{
		"SUBSCRIBE news:#\nPSUBSCRIBE *:#\n",
		"HELLO 3\nCLIENT TRACKING ON\nMGET queue:# brief:#\nLLEN queue\n",
		"HELLO 3\nCLIENT TRACKING ON BCAST PREFIX brief:\n",
		"BLPOP empty:# 0\n",
		"GETORLOCK awaited LOCK 5s WAIT 30s\n",
		"WATCH watched:#\nMULTI\nSET watched:# v\n",
		"SET unfinished:# ",
	}
	return named(id, scripts[rand.IntN(len(scripts))])
}
