// Package model says what the manual allows a cluster to answer, in a form that
// Porcupine can check a history against. It imports nothing of the server.
//
// It knows of no node and no log: each key is one object that takes one step at
// a time. It leaves out what takes a minute, such as the end of a lapsed token.
package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// A Command is the words that a client sent.
type Command []string

// Parse splits a command at its spaces.
func Parse(line string) Command { return strings.Fields(line) }

func (c Command) has(keyword string) bool { return slices.Contains(c, keyword) }

// option returns the word after a keyword, or "".
func (c Command) option(keyword string) string {
	if i := slices.Index(c, keyword); i >= 0 {
		return c[i+1]
	}
	return ""
}

// An Op is one atomic step: a command, or those of a transaction.
type Op struct {
	Commands []Command
	// Replies are as harness.Reply prints them, with an error cut to its code.
	// They are nil if the client never learnt the outcome.
	Replies []string
	// During bounds what the cluster's clock can have shown at the step.
	During Span
}

func (op Op) String() string {
	if op.Replies == nil {
		return fmt.Sprint(op.Commands, " -> ?")
	}
	return fmt.Sprint(op.Commands, " -> ", strings.Join(op.Replies, " "))
}

// An object is the state of a key, or of a few that are used together.
type object[S any] interface {
	// Age returns each state that time can have led to.
	Age(now Span) []S
	// Do returns each way in which a command can go. It takes from seen, which
	// is the real reply or "", only a token, since no model can predict one.
	Do(c Command, seen string, now Span) []outcome[S]
	Equal(S) bool
}

type outcome[S any] struct {
	state S
	reply string
}

func only[S any](state S, reply string) []outcome[S] { return []outcome[S]{{state, reply}} }

// of makes the model of an object from its first state. An operation's Input is an Op,
// and its Output is not used.
func of[S object[S]](first S) porcupine.Model {
	m := porcupine.NondeterministicModel{
		Init:              func() []any { return []any{first} },
		Step:              func(state, op, _ any) []any { return step(state.(S), op.(Op)) },
		Equal:             func(a, b any) bool { return a.(S).Equal(b.(S)) },
		DescribeOperation: func(op, _ any) string { return op.(Op).String() },
		DescribeState:     func(state any) string { return fmt.Sprintf("%+v", state) },
	}
	return m.ToModel()
}

func step[S object[S]](before S, op Op) (after []any) {
	states := before.Age(op.During)
	for i, command := range op.Commands {
		var seen string
		if op.Replies != nil {
			seen = op.Replies[i]
		}
		var next []S
		for _, state := range states {
			for _, o := range state.Do(command, seen, op.During) {
				if op.Replies == nil || o.reply == seen {
					next = append(next, o.state)
				}
			}
		}
		states = next
	}
	if op.Replies == nil {
		states = append(states, before) // it may never have run
	}
	for _, state := range states {
		after = append(after, state)
	}
	return after
}

func number(word string) uint64 {
	n, _ := strconv.ParseUint(word, 10, 64)
	return n
}

func duration(word string) time.Duration {
	d, _ := time.ParseDuration(word)
	return d
}

func bit(b bool) string {
	if b {
		return "1"
	}
	return "0"
}
