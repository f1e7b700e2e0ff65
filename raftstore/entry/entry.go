// Package entry is the format of Raft log entries.
//
//	entry    = rules kind body
//	writes   = micros:8 seed:8 batch*
//	shifted  = micros:8 seed:8 offset:8 batch*
//	batch    = origin:8 seq:8 count:4 (length:4 payload)*
//	member   = JSON
//	fragment = id:8 offset:8 total:8 bytes
//
// Numbers are little-endian. The first byte is the version of the rules by which the
// entry is applied. Members' records and fragments have not changed since rules 1.
// Writes are shifted while the log's time has an offset from the time of day, which it
// never has under rules 1.
package entry

import (
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
)

// The kinds of entry.
const (
	kindWrites = iota + 1
	kindMember
	kindFragment
	kindShifted
)

const (
	entryHeader = 2
	stampSize   = 16
	offsetSize  = 8
)

// These are the bytes before a batch's first write, and before each payload.
const (
	BatchHeader   = 20
	PayloadHeader = 4
)

var errMalformed = errors.New("malformed log entry")

// An Entry is a decoded log entry: a member's record, or stamped writes.
type Entry struct {
	Member  *Member
	Stamp   machine.Stamp
	Batches []Batch
}

// A Member is what the whole cluster must know of one node.
type Member struct {
	ID           string `json:"id"`
	Addr         string `json:"addr"`
	SentinelAddr string `json:"sentinel_addr"`
	// These are a commands.Memory. Peers send the record as gob, which needs the field's
	// name and place to be those of release 0.1.0.
	MaxMemory int64 `json:"max_memory"`
	Capacity  int64 `json:"capacity,omitempty"`
}

// Memory is what the member has room for.
func (m Member) Memory() commands.Memory {
	return commands.Memory{Limit: m.MaxMemory, Capacity: m.Capacity}
}

// SetMemory is the reverse of Memory.
func (m *Member) SetMemory(memory commands.Memory) {
	m.MaxMemory, m.Capacity = memory.Limit, memory.Capacity
}

// EncodeMember returns the entry that records m.
func EncodeMember(m Member) Rope {
	body, _ := json.Marshal(m)
	return Rope{{byte(rules.V1), kindMember}, body}
}

// EncodeWrites returns the entry that holds the encoded batches, whose pieces
// it shares.
func EncodeWrites(stamp machine.Stamp, batches ...Rope) Rope {
	head := append(make([]byte, 0, entryHeader+stampSize+offsetSize), byte(stamp.Rules), kindWrites)
	head = binary.LittleEndian.AppendUint64(head, uint64(stamp.Micros))
	head = binary.LittleEndian.AppendUint64(head, stamp.Seed)
	if stamp.Offset != 0 {
		head[1] = kindShifted
		head = binary.LittleEndian.AppendUint64(head, uint64(stamp.Offset))
	}
	data := append(make(Rope, 0, 1+len(batches)), head)
	for _, batch := range batches {
		data = append(data, batch...)
	}
	return data
}

// Decode reads a whole entry into e, whose batches then alias data.
func (e *Entry) Decode(data []byte) error {
	clear(e.Batches)
	*e = Entry{Batches: e.Batches[:0]}
	if len(data) < entryHeader || data[0] == 0 {
		return errMalformed
	}
	version := rules.Version(data[0])
	if err := version.Check(); err != nil {
		return err
	}
	switch kind, body := data[1], data[entryHeader:]; {
	case kind == kindMember:
		e.Member = new(Member)
		return json.Unmarshal(body, e.Member)
	case kind == kindWrites && len(body) >= stampSize, kind == kindShifted && len(body) >= stampSize+offsetSize:
		e.Stamp = machine.Stamp{Micros: int64(binary.LittleEndian.Uint64(body)), Seed: binary.LittleEndian.Uint64(body[8:]), Rules: version}
		body = body[stampSize:]
		if kind == kindShifted {
			e.Stamp.Offset, body = int64(binary.LittleEndian.Uint64(body)), body[offsetSize:]
		}
		return e.decodeBatches(body)
	case kind > kindShifted:
		return rules.Unknown("an entry of kind %d", kind)
	}
	return errMalformed
}

func (e *Entry) decodeBatches(data []byte) error {
	for len(data) > 0 {
		batch, rest, err := cutBatch(data)
		if err != nil {
			return err
		}
		e.Batches, data = append(e.Batches, batch), rest
	}
	return nil
}
