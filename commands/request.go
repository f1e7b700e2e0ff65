package commands

// A Request is a command as a client sent it.
type Request struct {
	Args [][]byte
	Cmd  *Command // nil if Resolve refused it, with Err
	Err  error
}

// Size is the bytes of the request's arguments, with room for their lengths.
func (r *Request) Size() int { return SizeOf(r.Args) + 4*len(r.Args) }

// SizeOf adds up the lengths of the arguments.
func SizeOf(args [][]byte) (size int) {
	for _, arg := range args {
		size += len(arg)
	}
	return size
}
