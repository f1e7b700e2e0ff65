package server

import (
	"fmt"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
)

// trace shows a run of commands, which began in a database, to the clients of MONITOR. As in
// Redis, the operator's commands are left out.
func (c *conn) trace(reqs []commands.Request, db int) {
	var lines []byte
	now, addr, notes := time.Now(), c.Addr(), c.session.Meter.Notes()
	begin := func(db int, from string) {
		lines = fmt.Appendf(lines, "+%d.%06d [%d %s]", now.Unix(), now.Nanosecond()/1000, db, from)
	}
	for _, req := range reqs {
		if req.Cmd == nil || req.Cmd.IsAdmin() {
			continue
		}
		db = databaseAfter(req, db)
		begin(db, addr)
		lines = append(req.Cmd.AppendTrace(lines, req.Args), "\r\n"...)
		if !req.Cmd.RunsScript() {
			continue
		}
		var scripted []meter.Note
		scripted, notes = nextScript(notes)
		for i := range scripted {
			if note := &scripted[i]; note.Kind == meter.Scripted {
				begin(int(note.DB), "lua")
				lines = append(append(lines, c.session.Meter.Key(note)...), "\r\n"...)
			}
		}
	}
	if lines != nil {
		c.port.hub.Trace(lines)
	}
}

func databaseAfter(req commands.Request, db int) int {
	if req.Cmd.Name != "select" {
		return db
	}
	if chosen, err := commands.ParseInt(req.Args[1]); err == nil && chosen >= 0 && chosen < cachestore.Databases {
		return int(chosen)
	}
	return db
}

// nextScript cuts the notes where the second script in them begins.
func nextScript(notes []meter.Note) (first, rest []meter.Note) {
	begun := false
	for i := range notes {
		if notes[i].Kind != meter.ScriptBegan {
			continue
		}
		if begun {
			return notes[:i], notes[i:]
		}
		begun = true
	}
	return notes, nil
}
