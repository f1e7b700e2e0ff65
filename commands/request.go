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

// Same reports whether two requests are one command with the same arguments.
func (r *Request) Same(other *Request) bool {
	return r.Cmd == other.Cmd && slices.EqualFunc(r.Args[1:], other.Args[1:], bytes.Equal)
}

// SizeOf adds up the lengths of the arguments.
func SizeOf(args [][]byte) (size int) {
	for _, arg := range args {
		size += len(arg)
	}
	return size
}
