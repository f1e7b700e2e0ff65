package model

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/anishathalye/porcupine"
)

// Counters is the model of two numbers that start at 0, in keys that end in ":0"
// and ":1". They show a write that is applied twice, or half a transaction.
//
// Its "WATCH key n" opens a transaction that ran after its client had watched the
// key and then read n. The numbers only grow, so the key must still hold n.
func Counters() porcupine.Model { return of(counters{}) }

type counters [2]uint64

func (n counters) Age(Span) []counters { return []counters{n} }

func (n counters) Equal(other counters) bool { return n == other }

func (n counters) Do(c Command, _ string, _ Span) []outcome[counters] {
	of := func(key string) *uint64 { return &n[number(key[strings.LastIndex(key, ":")+1:])] }
	switch counter := of(c[1]); c[0] {
	case "GET":
		return only(n, strconv.FormatUint(*counter, 10))
	case "MGET":
		return only(n, fmt.Sprintf("[%d %d]", *counter, *of(c[2])))
	case "INCRBY":
		*counter += number(c[2])
		return only(n, strconv.FormatUint(*counter, 10))
	case "WATCH":
		if *counter != number(c[2]) {
			return nil
		}
		return only(n, "OK")
	}
	panic("counters have no " + c[0])
}
