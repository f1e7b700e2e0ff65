package server

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
)

const maxLabel = 1024 // a client's name, or its library's

// A profile is what other connections can see of this one.
type profile struct {
	mu                        sync.Mutex
	name, libName, libVersion string
	created, active           time.Time
	db, protocol              int
	command                   *commands.Command
	modes                     modes
}

// modes are the part of a profile that only the server's own commands change.
type modes struct {
	subscriptions   [topics]int
	tracker         *tracker
	broadcast       bool
	redirect        int64
	multi, readOnly bool
}

func (p *profile) noteModes(c *conn) {
	m := modes{tracker: c.tracking.tracker, redirect: c.tracking.redirectID(), multi: c.tx.open, readOnly: c.readOnly}
	m.broadcast = m.tracker != nil && m.tracker.broadcast
	for kind, names := range c.subscriptions.names {
		m.subscriptions[kind] = len(names)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.modes, p.protocol = m, c.protocol()
}

func (m *modes) subscribed() bool { return m.subscriptions != [topics]int{} }

func (m *modes) flags(blocked bool) string {
	return cmp.Or(strings.Join(traits(
		trait{m.subscribed(), "P"}, trait{m.multi, "x"}, trait{blocked, "b"}, trait{m.tracker != nil, "t"},
		trait{m.tracker != nil && m.tracker.broken.Load(), "R"}, trait{m.broadcast, "B"}, trait{m.readOnly, "r"},
	), ""), "N")
}

// note is called by the connection's own goroutine.
func (p *profile) note(c *conn, last *commands.Command) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active, p.db, p.protocol, p.command = c.batch.arrived, c.session.DB, c.protocol(), last
}

const clientNames = "Client names"

func checkLabel(value []byte, what string) error {
	if bytes.ContainsFunc(value, func(r rune) bool { return r < '!' || r > '~' }) {
		return commands.Error("ERR " + what + " cannot contain spaces, newlines or special characters.")
	}
	if len(value) > maxLabel {
		return fmt.Errorf("ERR %s cannot be longer than %d bytes", what, maxLabel)
	}
	return nil
}

func (p *profile) set(field *string, value []byte, what string) error {
	if err := checkLabel(value, what); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	*field = string(value)
	return nil
}

func (c *conn) setName(name []byte) error {
	return c.profile.set(&c.profile.name, name, clientNames)
}

func (c *conn) line() string {
	backlog, p := c.socket.Backlog(), &c.profile
	p.mu.Lock()
	defer p.mu.Unlock()
	command := "NULL"
	if p.command != nil {
		command = p.command.Name
	}
	m := &p.modes
	return fmt.Sprintf("id=%d addr=%s laddr=%s name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d omem=%d cmd=%s user=default redir=%d resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.socket.RemoteAddr(), c.socket.LocalAddr(), p.name, time.Since(p.created)/time.Second, time.Since(p.active)/time.Second,
		m.flags(c.srv.waiting.Has(parked{c})), p.db, m.subscriptions[channels], m.subscriptions[patterns], m.subscriptions[shardChannels],
		backlog, command, m.redirect, max(p.protocol, 2), p.libName, p.libVersion)
}
