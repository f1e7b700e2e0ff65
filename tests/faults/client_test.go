package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/corral-cache/corral/tests/faults/model"
	"github.com/corral-cache/corral/tests/harness"
)

// A client sends commands to one node, and records each in the history. Its
// methods return a reply as the model has it, or "" if there was none.
type client struct {
	id      int
	node    *harness.Node
	history *history
	dice    *rand.Rand
	timeout time.Duration
	conn    *harness.Conn
}

// A fate is what a client knows of a command.
type fate int

const (
	answered  fate = iota
	refused        // it was not applied, and is left out so that any effect shows
	uncertain      // it may be applied at any later time
)

type answer struct {
	harness.Reply
	fate fate
}

func (c *client) hangUp() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// exchange sends commands in one write, and returns an answer for each.
func (c *client) exchange(lines ...string) []answer {
	answers, began := make([]answer, len(lines)), c.history.now()
	if c.conn == nil {
		conn, err := c.node.Connect()
		if err != nil {
			for i := range answers {
				answers[i].fate = refused
			}
			c.history.fail(c.node, began, err.Error())
			return answers
		}
		c.conn, conn.Timeout = conn, c.timeout
	}
	for _, line := range lines {
		var args []any
		for _, word := range model.Parse(line) {
			args = append(args, word)
		}
		c.conn.Queue(args...)
	}
	err, troubled := c.conn.Flush(), false
	for i := range answers {
		a := &answers[i]
		if err == nil {
			a.Reply, err = c.conn.Receive()
		}
		switch {
		case err != nil || errorCode(a.Reply) == "UNCERTAIN":
			a.fate, troubled = uncertain, true
		case errorCode(a.Reply) == "CLUSTERDOWN" || errorCode(a.Reply) == "LOADING":
			a.fate, troubled = refused, true
		}
	}
	if troubled {
		c.history.fail(c.node, began, fmt.Sprint(lines, answers, err))
		c.hangUp()
	}
	return answers
}

func errorCode(r harness.Reply) (code string) {
	if r.Err() != nil {
		code, _, _ = strings.Cut(r.Text, " ")
	}
	return code
}

// brief cuts from a reply what the model does not predict.
func brief(command model.Command, r harness.Reply) string {
	switch {
	case r.Err() != nil:
		return "-" + errorCode(r)
	case strings.HasPrefix(command[0], "PREFIX."):
		return "OK"
	case command[0] == "PEEK":
		return fmt.Sprint(r.Items[:2])
	case command[0] != "GETORLOCK" || command[1] != "unfilled":
		return r.String()
	case r.Items[0].Text == "ABSENT":
		return "ABSENT"
	}
	return "PASSED"
}

// record adds commands that ran as one step to the history.
func (c *client) record(o object, called time.Duration, f fate, lines []string, replies ...harness.Reply) (last string) {
	var op model.Op
	for i, line := range lines {
		if op.Commands = append(op.Commands, model.Parse(line)); f == answered {
			last = brief(op.Commands[i], replies[i])
			op.Replies = append(op.Replies, last)
		}
	}
	if f == refused {
		return last
	}
	c.history.add(o, c.id, called, op)
	shared, others := share(o, op)
	for _, other := range others {
		c.history.add(other, c.id, called, shared)
	}
	return last
}

func (c *client) do(o object, line string) string { return c.pipeline(o, line) }

// read is do for a command that changes nothing, and so is of no interest
// without its answer.
func (c *client) read(o object, line string) string {
	called := c.history.now()
	if a := c.exchange(line)[0]; a.fate == answered {
		return c.record(o, called, answered, []string{line}, a.Reply)
	}
	return ""
}

func (c *client) pipeline(o object, lines ...string) (last string) {
	called := c.history.now()
	for i, a := range c.exchange(lines...) {
		last = c.record(o, called, a.fate, lines[i:i+1], a.Reply)
	}
	return last
}

func (c *client) exec(lines []string) answer {
	return c.exchange(append(append([]string{"MULTI"}, lines...), "EXEC")...)[len(lines)+1]
}

func (c *client) transact(o object, lines ...string) {
	called := c.history.now()
	if a := c.exec(lines); errorCode(a.Reply) != "EXECABORT" {
		c.record(o, called, a.fate, lines, a.Items...)
	}
}

// transactIfUnchanged watches and reads a key, and after a pause runs a command
// on the condition that the key has not changed.
func (c *client) transactIfUnchanged(o object, key, line string) {
	watch := c.exchange("WATCH "+key, "GET "+key)
	if c.conn == nil {
		return
	}
	time.Sleep(upTo(c.dice, maxPause))
	called := c.history.now()
	if a := c.exec([]string{line}); !a.Null && errorCode(a.Reply) != "EXECABORT" {
		c.record(o, called, a.fate, []string{"WATCH " + key + " " + watch[1].Text, line}, append([]harness.Reply{watch[0].Reply}, a.Items...)...)
	}
}
