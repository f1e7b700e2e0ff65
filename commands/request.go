package commands

import (
	"bytes"
	"slices"
)

// A Request is a command as a client sent it.
type Request struct {
	Args [][]byte
	Cmd  *Command // nil if Resolve refused it, with Err
	Err  error
}

// Size is the bytes of the request's arguments, with room for their lengths.
func (r *Request) Size() int { return SizeOf(r.Args) + 4*len(r.Args) }

// Holds reports whether the command is known, and has that flag.
func (r *Request) Holds() bool { return r.Cmd != nil && r.Cmd.Is(Holds) }

// HeldWith reports whether two requests may be held together, as neither can be the write
// that the other waits for. They must be identical, or only read the same key, as the HMGET
// and HGET do that .NET sends in one pipeline.
func (r *Request) HeldWith(other *Request) bool {
	if r.readsOneKey() && other.readsOneKey() {
		return bytes.Equal(r.Args[1], other.Args[1])
	}
	return r.Holds() && r.Cmd == other.Cmd && slices.EqualFunc(r.Args[1:], other.Args[1:], bytes.Equal)
}

func (r *Request) readsOneKey() bool {
	return r.Holds() && r.Cmd.Is(Reads) && r.Cmd.Keys == OneKey && len(r.Args) > 1
}

// SizeOf adds up the lengths of the arguments.
func SizeOf(args [][]byte) (size int) {
	for _, arg := range args {
		size += len(arg)
	}
	return size
}
