package commands

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/commands/resp"
	"github.com/corral-cache/corral/commands/spare"
)

// A Request is a command as a client sent it.
type Request struct {
	Args [][]byte
	Cmd  *Command // nil if Resolve refused it, with Err
	Err  error
}

// Size is the bytes of the request's arguments, with room for their lengths.
func (r *Request) Size() int { return sizeOf(r.Args) + 4*len(r.Args) }

// A Session is one client's way into the machine. It reads by itself, and packs
// the client's writes for a driver.
type Session struct {
	// Out gathers the replies.
	Out *resp.Writer
	DB  int
	// Owner is passed on to the Observer with this client's changes.
	Owner any
	// Track, if set, is told each key that the client reads, with the machine
	// still locked so that no change can slip in between.
	Track func(db int, key []byte)
	// Meter has what the client's commands came to, until the server collects it.
	Meter meter.Meter

	call    Call
	tokens  []token
	pruneAt int
	payload payload
	result  Result
}

// NewSession returns a session on database 0, in RESP2.
func (m *Machine) NewSession(owner any) *Session {
	s := &Session{Owner: owner}
	s.call.machine, s.call.session, s.Out = m, s, &s.call.Writer
	s.call.db.Local, s.call.db.Rand, s.call.db.Checked = true, rand.New(freeRandom{}), s.call.countCheck
	return s
}

// Trust says how far a node's state can be relied on for a read.
type Trust uint8

// The levels of trust, best first.
const (
	// Confirmed state holds every write that was acknowledged before the read arrived.
	Confirmed Trust = iota
	// Ticked is Confirmed, and the log's time has just been moved on.
	Ticked
	// Lagging state may be behind, which the client has said that it accepts.
	Lagging
	// Unconfirmed is Lagging, after a failed attempt to confirm.
	Unconfirmed
	// Cut is the state of a node without quorum.
	Cut
	// LongCut is Cut for so long that no value may be served.
	LongCut
)

// Reasons, besides ErrNeedsLog and ErrClusterDown, for which Read stops.
var (
	// ErrNeedsTick means that a deadline has passed by this node's clock and not
	// yet by the log's.
	ErrNeedsTick = errors.New("the log's time is behind")
	// ErrNeedsConfirm means that a Lagging read has come to a guard's decision, and
	// is to be run again as Confirmed or Unconfirmed.
	ErrNeedsConfirm = errors.New("the node may be behind")
	// ErrWaits means that the command would rather wait; Session.Wait says for what.
	ErrWaits = errors.New("the command waits")
)

// flushSize is how many bytes of replies make Read stop, so that they can be sent.
const flushSize = 128 << 10

// Read answers requests until it comes to one that is not a read, and returns how
// many it answered. An error says what the next one needs.
func (s *Session) Read(reqs []Request, now time.Time, trust Trust) (int, error) {
	return s.read(reqs, now, trust, false)
}

// ReadAll answers a transaction of reads, in one step, and returns where each
// reply ends. If it fails it has answered none.
func (s *Session) ReadAll(reqs []Request, now time.Time, trust Trust) (*Result, error) {
	out, db, mark := s.Out.Buf, s.DB, s.Meter.Mark
	s.resetResult()
	s.Out.Buf = s.result.Replies
	_, err := s.read(reqs, now, trust, true)
	if err != nil {
		s.Meter.Rewind(mark)
	}
	s.result.Replies, s.result.db = s.Out.Buf, s.DB
	s.Out.Buf, s.DB = out, db
	return &s.result, err
}

func (s *Session) read(reqs []Request, now time.Time, trust Trust, atomic bool) (n int, err error) {
	c, m := &s.call, s.call.machine
	c.trust, c.atomic, c.micros = trust, atomic, now.UnixMicro()
	c.beginTurn()
	m.mu.RLock()
	defer m.mu.RUnlock()
	lane := m.lanes.enter()
	defer lane.Unlock()
	c.db.Open(m.store, s.DB)
	if c.db.Now = m.store.Now(); trust != Ticked {
		c.db.Now = max(c.db.Now, c.micros/1000)
	}
	var found hints
	for first, warmed := 0, 0; n < len(reqs) && (atomic || c.Len() < flushSize) && !c.turnIsOver(); n++ {
		req := &reqs[n]
		if req.Cmd == nil || !req.Cmd.Is(Reads|MayWrite|Stateless) {
			break
		}
		if n == warmed {
			first, warmed = n, n+c.warm(reqs[n:], &found)
		}
		c.db.Hint = found[n-first]
		start, mark := len(c.Buf), s.Meter.Mark
		if err = s.readOne(req); err != nil {
			c.Truncate(start)
			s.Meter.Rewind(mark)
			break
		}
		if atomic {
			s.result.Outcomes = append(s.result.Outcomes, Outcome{End: len(c.Buf)})
		}
	}
	s.DB, c.lastFilter = c.db.Index(), foundFilter{}
	return n, err
}

func (s *Session) readOne(req *Request) error {
	c := &s.call
	if c.Cut() && !req.Cmd.Is(Fallback|Stateless) {
		return ErrClusterDown
	}
	start := len(c.Buf)
	err := c.reply(req.Cmd, req.Args)
	switch {
	case err != nil && (errors.Is(err, ErrNeedsLog) || errors.Is(err, ErrNeedsConfirm) || errors.Is(err, ErrClusterDown)):
		return err
	case c.trust == Confirmed && c.db.Early():
		return ErrNeedsTick
	case err == nil && c.wait.Keys != nil:
		c.wait.Reply = string(c.Buf[start:])
		return ErrWaits
	}
	return nil
}

// Pack makes a Write of commands. It is good for as long as they are, and until
// the session's next one.
func (s *Session) Pack(reqs []Request) Write {
	s.begin(commandsPayload)
	return s.finish(reqs)
}

func (s *Session) begin(kind byte) {
	version := byte(2)
	if s.Out.RESP3 {
		version = 3
	}
	s.payload = append(s.payload[:0], kind, byte(s.DB), version)
}

func (s *Session) finish(reqs []Request) Write {
	s.resetResult()
	return Write{s.payload, &s.result, reqs}
}

func (s *Session) resetResult() {
	s.result = Result{Replies: s.result.Replies[:0], Outcomes: s.result.Outcomes[:0], session: s, db: s.DB}
}

// Follow takes over the database that a Write or ReadAll ended in.
func (s *Session) Follow(r *Result) { s.DB = r.db }

// Trim lets go of buffers that a large command has left behind.
func (s *Session) Trim() {
	if cap(s.payload) > keptPayload {
		spare.Give(s.payload)
		s.payload = nil
	}
	if cap(s.result.Replies) > keptBuffer {
		s.result = Result{}
	}
	s.call.Args = nil
}
