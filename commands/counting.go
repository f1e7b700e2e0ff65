package commands

import (
	"strings"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands/meter"
)

// Handlers tell the session's meter what a command came to. Only the node that the
// client called has the session, so only that node counts.

func (c *Call) metered() bool { return meter.On && c.Client != nil }

func (c *Call) mark() (mark meter.Mark) {
	if c.metered() {
		mark = c.Client.Meter.Mark
	}
	return mark
}

func (c *Call) note(n meter.Note, key []byte) {
	if c.metered() {
		n.DB, n.Hash = uint8(c.db.Index()), c.db.Hash(key)
		c.Client.Meter.Add(n, key)
	}
}

func (c *Call) sample(key []byte) { c.Client.Meter.Sample(c.db.Index(), c.db.Hash(key), key) }

// passHit and passHitReply count nearly every hit, and are small enough to be
// inlined. Where they return false, countRead or countDecision must follow.
func (c *Call) passHit() bool { return !c.metered() || c.Client.Meter.Pass(&c.Client.Meter.Hits) }

func (c *Call) passHitReply() bool {
	return !c.metered() || c.Client.Meter.Pass(&c.Client.Meter.HitReplies)
}

// countRead counts a plain read. If it found nothing, that is noted as miss.
func (c *Call) countRead(key []byte, found bool, miss meter.Kind) {
	if !c.metered() {
		return
	}
	m := &c.Client.Meter
	if found {
		m.Hits++
	} else {
		c.note(meter.Note{Kind: miss}, key)
	}
	if m.Due() {
		c.sample(key)
	}
}

// countLookup counts what Call.read found, unless that was only to change it.
func (c *Call) countLookup(key []byte, found bool) {
	if c.Cmd.Is(Reads) {
		c.countRead(key, found, meter.NoKey)
	} else if c.Cmd.Name == "getex" {
		c.countRead(key, found, meter.Miss)
	}
}

// countDecision counts GETORLOCK, or a plain read that a guard had a say in. The
// error is the one that came with the decision.
func (c *Call) countDecision(kind meter.Kind, key []byte, d *cachestore.Decision, err error) {
	if !c.metered() {
		return
	}
	m := &c.Client.Meter
	if d.Status == cachestore.Hit && err == nil {
		m.HitReplies++
	} else if err == nil || d.Cause != cachestore.NoCause {
		c.note(decisionNote(kind, d, err), key)
	}
	if m.Due() {
		c.sample(key)
	}
}

func decisionNote(kind meter.Kind, d *cachestore.Decision, err error) meter.Note {
	return meter.Note{Kind: kind, Status: d.Status, Cause: d.Cause, Granted: d.Granted, Trouble: err != nil, N: 1}
}

// countCheck counts a question to a filter that exists.
func (c *Call) countCheck(filter []byte, rejected bool) {
	if c.metered() {
		c.Client.Meter.Check(c.db.Index(), filter, rejected)
	}
}

// checked counts, and returns, the answer of the filter that is the command's key.
func (c *Call) checked(passed bool) bool {
	c.countCheck(c.Args[1], !passed)
	return passed
}

func (c *Call) countFailure(cmd *Command, err error) {
	if c.metered() {
		c.Client.CountError(meter.Error, cmd, err)
	}
}

// CountError counts an error reply, as meter.Error or meter.Rejection. The command
// is nil if it is not known.
func (s *Client) CountError(kind meter.Kind, cmd *Command, err error) {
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
	s.Meter.Add(n, []byte(code))
}
