package entry

import (
	"encoding/binary"

	"github.com/corral-cache/corral/commands/machine"
)

// A Batch is the writes that one node had pending at one moment. Its origin
// and sequence number identify it however often it is sent. The leader's own
// decisions have origin 0.
type Batch struct {
	Origin, Seq uint64
	payloads    []byte
}

// EncodeBatch returns a batch of copies of the writes. It starts in buffer.
func EncodeBatch(buffer []byte, origin, seq uint64, writes []machine.Write) Rope {
	buffer = binary.LittleEndian.AppendUint64(buffer[:0], origin)
	buffer = binary.LittleEndian.AppendUint64(buffer, seq)
	data := Rope{binary.LittleEndian.AppendUint32(buffer, uint32(len(writes)))}
	for _, w := range writes {
		var length [PayloadHeader]byte
		payload := w.Encoded().Payload
		binary.LittleEndian.PutUint32(length[:], uint32(len(payload)))
		data = data.Append(length[:]).Append(payload)
	}
	return data
}

// cutBatch decodes the batch at the start of data, and returns what follows it.
func cutBatch(data []byte) (batch Batch, rest []byte, err error) {
	if len(data) < BatchHeader {
		return Batch{}, nil, errMalformed
	}
	rest = data[BatchHeader:]
	for range binary.LittleEndian.Uint32(data[16:]) {
		if len(rest) < PayloadHeader || uint64(binary.LittleEndian.Uint32(rest)) > uint64(len(rest)-PayloadHeader) {
			return Batch{}, nil, errMalformed
		}
		_, rest = cutPayload(rest)
	}
	return Batch{
		Origin:   binary.LittleEndian.Uint64(data),
		Seq:      binary.LittleEndian.Uint64(data[8:]),
		payloads: data[BatchHeader : len(data)-len(rest)],
	}, rest, nil
}

func cutPayload(data []byte) (payload, rest []byte) {
	end := PayloadHeader + int(binary.LittleEndian.Uint32(data))
	return data[PayloadHeader:end:end], data[end:]
}

// AppendWrites appends the batch's writes, without results, to dst.
func (b Batch) AppendWrites(dst []machine.Write) []machine.Write {
	for rest := b.payloads; len(rest) > 0; {
		var payload []byte
		payload, rest = cutPayload(rest)
		dst = append(dst, machine.Write{Payload: payload})
	}
	return dst
}
