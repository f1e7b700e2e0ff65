package machine

import (
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/resp"
	"github.com/corral-cache/corral/commands/spare"
)

// A Session is one client's way into the machine. It reads by itself, and packs
// the client's writes for a driver.
type Session struct {
	commands.Client
	// Out gathers the replies.
	Out *resp.Writer
	DB  int

	machine *Machine
	call    commands.Call
	payload payload
	result  Result
	// followed counts the packed commands that have another behind them, and so are not held.
	followed int
}

// NewSession returns a session on database 0, in RESP2.
func (m *Machine) NewSession(owner any) *Session {
	s := &Session{Client: commands.Client{Owner: owner}, machine: m}
	s.call.Host, s.call.Client, s.Out = &m.Host, &s.Client, &s.call.Writer
	s.call.DB.Local, s.call.DB.Rand, s.call.DB.Checked = true, rand.New(freeRandom{}), s.call.CountCheck
	return s
}

// client is nil for the Result of a write from another node, which has no session.
func (s *Session) client() *commands.Client {
	if s == nil {
		return nil
	}
	return &s.Client
}

// flushSize is how many bytes of replies make Read stop, so that they can be sent.
const flushSize = 128 << 10

// Read answers requests until it comes to one that is not a read. It returns how many it
// answered, and what the next one needs.
func (s *Session) Read(reqs []commands.Request, now time.Time, view commands.View) (int, commands.Next) {
	n, next := s.read(reqs, now, view, false)
	for n == 0 && next == commands.NeedsTurn {
		runtime.Gosched()
		n, next = s.read(reqs, now, view, false)
	}
	s.call.Listing = commands.Listing{}
	return n, next
}

// ReadAll answers a transaction of reads, in one step, and returns where each reply ends.
// Unless they are all Answered, none is.
func (s *Session) ReadAll(reqs []commands.Request, now time.Time, view commands.View) (*Result, commands.Next) {
	out, db, mark := s.Out.Buf, s.DB, s.Meter.Mark
	s.resetResult()
	s.Out.Buf = s.result.Replies
	_, next := s.read(reqs, now, view, true)
	if next != commands.Answered {
		s.Meter.Rewind(mark)
	}
	s.result.Replies, s.result.db = s.Out.Buf, s.DB
	s.Out.Buf, s.DB = out, db
	return &s.result, next
}

func (s *Session) read(reqs []commands.Request, now time.Time, view commands.View, atomic bool) (n int, next commands.Next) {
	c, m := &s.call, s.machine
	c.View, c.Atomic, c.ClockMicros = view, atomic, now.UnixMicro()
	m.mu.RLock()
	defer m.mu.RUnlock()
	lane := m.lanes.Enter()
	defer lane.Unlock()
	c.DB.Open(m.store, s.DB)
	c.DB.Now = m.store.Now()
	if !view.AtLogTime {
		c.DB.Now = max(c.DB.Now, c.ClockMicros/1000)
	}
	c.BeginTurn()

	var found hints
	for first, warmed := 0, 0; n < len(reqs) && (atomic || c.Len() < flushSize) && !c.TurnIsOver(); n++ {
		req := &reqs[n]
		if req.Cmd == nil || !req.Cmd.Is(commands.Reads|commands.MayWrite|commands.Stateless) && (n > 0 || !req.Cmd.Is(commands.Holds)) {
			break
		}
		if n == warmed {
			first, warmed = n, n+warm(c, reqs[n:], &found)
		}
		c.DB.Hint = found[n-first]
		start, mark := len(c.Buf), s.Meter.Mark
		next = s.readOne(req)
		if next != commands.Answered {
			c.Truncate(start)
			s.Meter.Rewind(mark)
			break
		}
		if atomic {
			s.result.Outcomes = append(s.result.Outcomes, Outcome{End: len(c.Buf)})
		}
	}
	s.DB = c.DB.Index()
	c.EndRead()
	return n, next
}

func (s *Session) readOne(req *commands.Request) commands.Next {
	c := &s.call
	if s.machine.Loading() && !req.Cmd.Is(commands.Stateless) {
		return commands.NeedsData
	}
	if c.View.CutOff() && !req.Cmd.Is(commands.Fallback|commands.Stateless) {
		return commands.NeedsQuorum
	}
	start := len(c.Buf)
	next := c.Reply(req.Cmd, req.Args)
	hasRead := next == commands.Answered || next == commands.Waits || next == commands.NeedsTurn
	if hasRead && c.View.Current() && !c.View.AtLogTime && c.DB.Early() {
		return commands.NeedsTick
	}
	if next == commands.Waits {
		c.Wait.Reply = string(c.Buf[start:])
	}
	return next
}

// Wait returns what the command waits for, after Read has stopped with Waits.
func (s *Session) Wait() commands.Wait { return s.call.Wait }

// Pack makes a Write of commands. It is good for as long as they are, and until
// the session's next one.
func (s *Session) Pack(reqs []commands.Request) Write {
	s.begin(commandsPayload)
	s.followed = len(reqs)
	for s.followed > 0 && reqs[s.followed-1].HeldWith(&reqs[len(reqs)-1]) {
		s.followed--
	}
	return s.finish(reqs)
}

func (s *Session) begin(kind byte) {
	version := byte(2)
	if s.Out.RESP3 {
		version = 3
	}
	s.payload = append(s.payload[:0], kind, byte(s.DB), version)
}

func (s *Session) finish(reqs []commands.Request) Write {
	s.packRights(reqs)
	s.resetResult()
	return Write{Payload: s.payload, Result: &s.result, requests: reqs}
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

// PackOption makes a Write that sets one of the cluster's options. It has no reply.
func (s *Session) PackOption(name, value string) Write {
	s.begin(optionPayload)
	s.payload.putBytes([]byte(name))
	s.payload.putBytes([]byte(value))
	return s.finish(nil)
}
