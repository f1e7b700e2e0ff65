package commands

import (
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands/meter"
)

// Handlers tell the client's meter what a command came to. Only the node that the
// client called has the Client, so only that node counts.

func (c *Call) metered() bool { return meter.On && c.Client != nil }

// Mark returns the state of the meter, to which it can be rewound.
func (c *Call) Mark() (mark meter.Mark) {
	if c.metered() {
		mark = c.Client.Meter.Mark
	}
	return mark
}

// Note counts an event on key.
func (c *Call) Note(n meter.Note, key []byte) {
	if c.metered() {
		n.DB, n.Hash = uint8(c.DB.Index()), c.DB.Hash(key)
		c.Client.Meter.Add(n, key)
	}
}

func (c *Call) sample(key []byte) { c.Client.Meter.Sample(c.DB.Index(), c.DB.Hash(key), key) }

// PassHit counts nearly every hit, and is small enough to be inlined. Where it returns
// false, CountRead must follow.
func (c *Call) PassHit() bool { return !c.metered() || c.Client.Meter.Pass(&c.Client.Meter.Hits) }

// PassHitReply is PassHit for GETORLOCK, and comes before CountDecision.
func (c *Call) PassHitReply() bool {
	return !c.metered() || c.Client.Meter.Pass(&c.Client.Meter.HitReplies)
}

// CountRead counts a plain read. If it found nothing, that is noted as miss.
func (c *Call) CountRead(key []byte, found bool, miss meter.Kind) {
	if !c.metered() {
		return
	}
	m := &c.Client.Meter
	if found {
		m.Hits++
	} else {
		c.Note(meter.Note{Kind: miss}, key)
	}
	if m.Due() {
		c.sample(key)
	}
}

// countLookup counts what Lookup found, unless that was only to change it.
func (c *Call) countLookup(key []byte, found bool) {
	if c.Cmd.Is(Reads) {
		c.CountRead(key, found, meter.NoKey)
	} else if c.Cmd.Name == "getex" {
		c.CountRead(key, found, meter.Miss)
	}
}

// CountDecision counts GETORLOCK, or a plain read that a guard had a say in. The
// error is the one that came with the decision.
func (c *Call) CountDecision(kind meter.Kind, key []byte, d *cachestore.Decision, err error) {
	c.CountAsk(kind, key, nil, d, err)
}

// Caller describes the client as one who asks for key, under an ID that may be empty.
func (c *Call) Caller(key, id []byte) meter.Caller {
	caller := meter.Caller{Tally: c.DB.Guards().TallyOf(key)}
	if len(id) > 0 {
		caller.ID = xxh3.Hash(id)
	}
	return caller
}

// CountAsk is CountDecision for a call that may have an ID.
func (c *Call) CountAsk(kind meter.Kind, key, id []byte, d *cachestore.Decision, err error) {
	if !c.metered() {
		return
	}
	m := &c.Client.Meter
	if d.Status == cachestore.Hit && err == nil {
		m.HitReplies++
	} else if err == nil || d.Cause != cachestore.NoCause {
		note := DecisionNote(kind, d, err)
		note.Caller = c.Caller(key, id)
		c.Note(note, key)
	}
	if m.Due() {
		c.sample(key)
	}
}

// DecisionNote describes one decision to the meter.
func DecisionNote(kind meter.Kind, d *cachestore.Decision, err error) meter.Note {
	return meter.Note{Kind: kind, Status: d.Status, Cause: d.Cause, Granted: d.Granted, Trouble: err != nil, N: 1}
}

// CountCheck counts a question to a filter that exists.
func (c *Call) CountCheck(filter []byte, rejected bool) {
	if c.metered() {
		c.Client.Meter.Check(c.DB.Index(), filter, rejected)
	}
}

// Checked counts, and returns, the answer of the filter that is the command's key.
func (c *Call) Checked(passed bool) bool {
	c.CountCheck(c.Args[1], !passed)
	return passed
}

func (c *Call) countFailure(cmd *Command, err error) {
	if c.metered() {
		c.Client.CountError(meter.Error, cmd, err)
	}
}

// CountError counts an error reply, as meter.Error or meter.Rejection. The command
// is nil if it is not known.
func (c *Client) CountError(kind meter.Kind, cmd *Command, err error) {
	const maxCode = 32
	if !meter.On {
		return
	}
	n := meter.Note{Kind: kind, N: -1}
	if cmd != nil {
		n.N = int64(cmd.ID)
	}
	code, _, _ := strings.Cut(err.Error(), " ")
	if code == "" || len(code) > maxCode || strings.ContainsFunc(code, func(r rune) bool { return r < 'A' || r > 'Z' }) {
		code = "ERR" // a script may fail with any text
	}
	c.Meter.Add(n, []byte(code))
}
