package commands

import (
	"bytes"
	"strings"

	"github.com/corral-cache/corral/commands/meter"
)

// A script's commands are told to its client's meter, for INFO, MONITOR and ACL LOG. The meter
// is rewound when a script has to run again, so each of them is told of once.

// countFailure counts the error that one of the script's commands last had, unless the script
// ends with that very error, which is then counted as its reply.
func (h *scripting) countFailure(scriptError string) {
	if h.failure != nil && !strings.HasPrefix(scriptError, h.failure.Error()) {
		h.call.countFailure(nil, h.failure)
	}
	h.failure = nil
}

// countEnd counts an error that a script has returned as its reply. Reply counts one that stopped it.
func (h *scripting) countEnd(cmd *Command, reply []byte, err error) {
	switch {
	case err != nil:
		h.countFailure(err.Error())
	case bytes.HasPrefix(reply, []byte("-")):
		text := strings.TrimSpace(string(reply[1:]))
		h.countFailure(text)
		h.call.countFailure(cmd, Error(text))
	default:
		h.countFailure("")
	}
}

func (c *Call) monitored() bool {
	return c.metered() && c.Client.Monitors != nil && c.Client.Monitors.Load() > 0
}

// NoteScript marks where a script's commands begin, so that MONITOR can show them after it.
func (c *Call) NoteScript() {
	if c.monitored() {
		c.Client.Meter.Add(meter.Note{Kind: meter.ScriptBegan}, nil)
	}
}

func (c *Call) noteScripted(cmd *Command, args [][]byte) {
	if c.monitored() {
		c.Client.Meter.AddWhole(meter.Note{Kind: meter.Scripted, DB: uint8(c.DB.Index())}, cmd.AppendTrace(nil, args))
	}
}

func (c *Call) noteDenial(d *Denial) {
	if c.metered() {
		c.Client.Meter.Add(meter.Note{Kind: meter.Denied, N: int64(d.Unmet.Of)}, []byte(d.Object()))
	}
}
