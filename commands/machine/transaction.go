package machine

import (
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/commands"
)

// A Watch is one key under a client's WATCH.
type Watch struct {
	DB    int
	Key   string
	Token uint64
}

// PackWatch makes a Write that starts to watch keys. Its Result has the reply and,
// unless that is an error, the Token for each key's Watch.
func (s *Session) PackWatch(keys [][]byte) Write {
	s.begin(watchPayload)
	s.payload.putArgs(keys)
	return s.finish(nil)
}

// PackTransaction makes a Write that ends the watches and, unless one of their
// keys has changed, runs the commands.
func (s *Session) PackTransaction(watches []Watch, reqs []commands.Request) Write {
	s.begin(transactionPayload)
	s.payload.putUint(uint64(len(watches)))
	for _, w := range watches {
		s.payload.putUint(uint64(w.DB))
		s.payload.putUint(w.Token)
		s.payload.putBytes([]byte(w.Key))
	}
	return s.finish(reqs)
}

func (m *Machine) applyWatch(p payload, result *Result) {
	c, keys := &m.writer.call, p.args(nil)
	for i, key := range keys {
		keys[i] = key[:min(len(key), table.MaxKey)] // Resolve has refused longer ones
	}
	var err error
	result.Token, err = c.DB.Watches().Watch(keys)
	if err != nil {
		c.Fail(err)
	} else {
		c.OK()
	}
}

// unwatch reads and ends a transaction's watches, and reports whether it may run.
func (m *Machine) unwatch(p *payload, result *Result) bool {
	for n := p.uint(); n > 0 && len(*p) > 0; n-- {
		db, token := int(p.uint()%cachestore.Databases), p.uint()
		if !m.writer.call.DB.In(db).Watches().Unwatch(p.bytes(), token) {
			result.Aborted = true
		}
	}
	return !result.Aborted
}
