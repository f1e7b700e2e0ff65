package mysql

import (
	"slices"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// maxHeld bounds the changes that are held for all XA transactions. Past it, a
// transaction keeps only the names of its tables, and they are cleared as a whole.
const maxHeld = 100_000

// xaTransactions holds the changes of two-phase transactions. Their rows are logged when they
// are prepared, and are visible only after an XA COMMIT, which may come much later.
type xaTransactions struct {
	current  *xaTransaction
	prepared []*xaTransaction // the oldest first
	held     int
}

type xaTransaction struct {
	id       string
	start    source.Position
	events   []source.Event
	replaced []*mapping.Table
}

func (x *xaTransactions) begin(at source.Position) { x.current = &xaTransaction{start: at} }

func (x *xaTransactions) name(id string) {
	if x.current != nil {
		x.current.id = id
	}
}

// hold reports whether the event belongs to an XA transaction, which then keeps it.
func (x *xaTransactions) hold(e source.Event) bool {
	t := x.current
	switch {
	case t == nil:
		return false
	case x.held < maxHeld:
		t.events = append(t.events, e)
		x.held++
	case !slices.Contains(t.replaced, e.Table):
		t.replaced = append(t.replaced, e.Table)
	}
	return true
}

// prepare ends the current transaction. It returns its events if that also commits it.
func (x *xaTransactions) prepare(commits bool) []source.Event {
	t := x.current
	x.current = nil
	if t == nil {
		return nil
	}
	x.prepared = append(x.prepared, t) // even if it has no events, so that its commit is known to be harmless
	if commits {
		return x.take(t.id)
	}
	return nil
}

// find returns the place of a prepared transaction, or -1.
func (x *xaTransactions) find(id string) int {
	return slices.IndexFunc(x.prepared, func(t *xaTransaction) bool { return t.id == id })
}

// take forgets a prepared transaction, and returns its events.
func (x *xaTransactions) take(id string) []source.Event {
	i := x.find(id)
	if i < 0 {
		return nil
	}
	t := x.prepared[i]
	x.prepared = slices.Delete(x.prepared, i, i+1)
	x.held -= len(t.events)
	for _, table := range t.replaced {
		t.events = append(t.events, source.Event{Kind: source.Replaced, Table: table})
	}
	return t.events
}

// oldest returns where a later stream must start to find the prepared transactions, or else now.
func (x *xaTransactions) oldest(now source.Position) source.Position {
	if len(x.prepared) > 0 {
		return x.prepared[0].start
	}
	return now
}
