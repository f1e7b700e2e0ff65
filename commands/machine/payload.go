package machine

import (
	"encoding/binary"

	"github.com/corral-cache/corral/commands/spare"
)

// A payload is a Write's bytes in the log. It starts with its kind. A client's
// goes on with its database and its protocol version, a byte each, and then:
//
//	commands     each command: a count, and that many strings
//	watch        a count, and that many keys
//	transaction  a count, and that many watches (database, token, key); commands
//	option       a name and a value
//	purge        a byte of bits; a count, and that many keys
//
// Before that may come the kind rights, and a string with the caller's name and rules.
//
// Numbers are varints, and a string is its length and its bytes. Reading past the
// end gives zeros, so that no payload can crash a node.
type payload []byte

const (
	commandsPayload = iota + 1
	watchPayload
	transactionPayload
	upkeepPayload
	optionPayload
	purgePayload
	rightsPayload
)

// Size is about the length of the Write's payload, once it is Encoded.
func (w Write) Size() int {
	size := len(w.Payload)
	for i := range w.requests {
		size += w.requests[i].Size()
	}
	return size
}

// steersEviction reports whether the Write evicts, or can change the limit or the policy.
func (w Write) steersEviction() bool {
	p := payload(w.Payload)
	kind := p.byte()
	return kind == upkeepPayload || kind == optionPayload
}

// Encoded returns the Write with all of it in Payload, for a log.
func (w Write) Encoded() Write {
	if len(w.requests) == 0 {
		return w
	}
	p := &w.Result.session.payload
	*p = spare.Grow(w.Payload, w.Size())
	for i := range w.requests {
		p.putArgs(w.requests[i].Args)
	}
	w.Payload, w.requests = *p, nil
	return w
}

func (p *payload) putUint(n uint64) { *p = binary.AppendUvarint(*p, n) }

func (p *payload) putBytes(b []byte) {
	p.putUint(uint64(len(b)))
	*p = append(*p, b...)
}

func (p *payload) putArgs(args [][]byte) {
	b := binary.AppendUvarint(*p, uint64(len(args)))
	for _, arg := range args {
		b = append(binary.AppendUvarint(b, uint64(len(arg))), arg...)
	}
	*p = b
}

func (p *payload) byte() byte { return byte(p.uint()) }

func (p *payload) uint() uint64 {
	if b := *p; len(b) > 0 && b[0] < 0x80 {
		*p = b[1:]
		return uint64(b[0])
	}
	n, size := binary.Uvarint(*p)
	if size <= 0 {
		*p = nil
		return 0
	}
	*p = (*p)[size:]
	return n
}

func (p *payload) bytes() []byte {
	n := p.uint()
	n = min(n, uint64(len(*p)))
	b := (*p)[:n:n]
	*p = (*p)[n:]
	return b
}

// args is on the path of every write, so it keeps its place in a register and has
// the short lengths inline.
func (p *payload) args(args [][]byte) [][]byte {
	count := p.uint()
	b, at := *p, 0
	for ; count > 0 && at < len(b); count-- {
		size := uint64(b[at])
		at++
		if size >= 0x80 {
			rest := b[at-1:]
			size = rest.uint()
			at = len(b) - len(rest)
		}
		end := at + int(min(size, uint64(len(b)-at)))
		args, at = append(args, b[at:end:end]), end
	}
	*p = b[at:]
	return args
}
