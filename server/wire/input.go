package wire

import (
	"math/bits"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/spare"
	"github.com/corral-cache/corral/server/frame"
)

const (
	// A read buffer starts small, and doubles while the client keeps filling it.
	// Only what is beyond the usual size counts against the server's quota.
	firstInput = 1 << 10
	usualInput = 64 << 10
	maxInputs  = 1 << 30
	// A command may claim to be longer than it is. So a buffer grows at once to no more
	// than maxGrowth times what has arrived.
	maxGrowth = 16
	// maxInputPause keeps a sender that has stopped from holding its share for ever.
	maxInputPause = 10 * time.Second

	// MaxBatch is how many commands are parsed at once.
	MaxBatch = 1024

	// ErrInputsFull says that Quotas.Inputs is used up.
	ErrInputsFull   = frame.Error("commands that are still arriving have reached the server's limit of 1 GiB")
	errInputAhead   = frame.Error("more than 64 MiB was sent behind a command that is waiting")
	errInputStalled = frame.Error("a large command stopped arriving for 10 s")
	errInputNotAuth = frame.Error("unauthenticated bulk length")
)

// Input is a connection's unanswered bytes. Commands are parsed in place.
type Input struct {
	buf    []byte // up to what has been received
	parsed int
	filled bool // the last read filled the buffer
	parser frame.Parser
	Err    error // why no more can be parsed
	quota  *Quota

	args     [][]byte
	requests []commands.Request
}

// Size returns the bytes that the buffer holds, and those that it has room for.
func (in *Input) Size() (used, free int) { return len(in.buf), cap(in.buf) - len(in.buf) }

// restart returns an empty batch, once nothing refers to the one before.
func (in *Input) restart() []commands.Request {
	if cap(in.buf) > usualInput || cap(in.args) > 8*MaxBatch {
		in.args, in.requests = nil, nil // they would keep a large buffer alive
	}
	in.args = in.args[:0]
	return in.requests[:0]
}

// keep remembers a batch's array for the next one.
func (in *Input) keep(batch []commands.Request) {
	if cap(batch) > cap(in.requests) {
		in.requests = batch
	}
}

// next returns the next whole command, or nil.
func (in *Input) next() [][]byte {
	for in.Err == nil && in.parsed < len(in.buf) {
		start, size := len(in.args), 0
		in.args, size, in.Err = in.parser.Next(in.buf[in.parsed:], in.args)
		if size == 0 {
			break
		}
		in.parsed += size
		if len(in.args) > start {
			return in.args[start:len(in.args):len(in.args)]
		}
	}
	return nil
}

// Head returns the first n arguments of the command that could not be parsed, or nil.
func (in *Input) Head(n int) [][]byte { return frame.Head(in.buf[in.parsed:], n) }

// Space returns room to read into, or sets Err. While parsed commands are in use,
// their bytes must stay where they are.
func (in *Input) Space(inUse, authed bool) []byte {
	rest, size := in.buf[in.parsed:], max(cap(in.buf), firstInput)
	switch {
	case len(rest) >= frame.MaxFrame:
		in.Err = errInputAhead
	case len(rest) >= usualInput && !authed:
		in.Err = errInputNotAuth
	case len(rest) == size && size >= usualInput:
		in.move(max(2*size, min(in.parser.Needs()+firstInput, maxGrowth*size, frame.MaxFrame)), inUse)
	case len(rest) == size || in.filled && size < usualInput:
		in.move(2*size, inUse)
	case size > usualInput && len(rest) < usualInput:
		in.move(usualInput, inUse)
	case len(in.buf) == cap(in.buf) && (inUse || in.buf == nil):
		in.move(size, inUse)
	case !inUse && in.parsed > 0:
		in.buf, in.parsed = append(in.buf[:0], rest...), 0
	}
	if in.Err != nil {
		return nil
	}
	return in.buf[len(in.buf):cap(in.buf)]
}

// move takes what has yet to be parsed to a buffer of at least this size.
func (in *Input) move(size int, inUse bool) {
	old, size := in.buf, 1<<bits.Len(uint(size-1))
	if !in.quota.Take(max(size-usualInput, 0)) {
		in.Err = ErrInputsFull
		return
	}
	in.quota.Release(max(cap(old)-usualInput, 0))
	in.buf, in.parsed, in.filled = append(spare.Take(size), old[in.parsed:]...)[:len(old)-in.parsed:size], 0, false
	if !inUse {
		spare.Give(old)
	}
}

// Extend adds the n bytes that were read into Space.
func (in *Input) Extend(n int) {
	in.buf = in.buf[:len(in.buf)+n]
	in.filled = len(in.buf) == cap(in.buf)
}

// release throws away all that has been received.
func (in *Input) release() {
	in.parsed, in.Err = len(in.buf), nil
	if cap(in.buf) > usualInput {
		in.move(usualInput, false)
	}
}
