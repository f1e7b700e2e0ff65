package logstore

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/hashicorp/raft"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A segment is a run of entries at the start of a file. Each is a header and its data.
//
// The rest of the file holds zeros, or what an earlier segment left. None of that can pass
// for an entry, since each segment starts its checksums from a random salt of its own.
type segment struct {
	File  string `json:"file"`
	Salt  uint32 `json:"salt"`
	First uint64 `json:"first"`
	Count uint64 `json:"count"`

	offsets []int64 // of the entries; nil until they are needed
}

// A header is the checksum of all that follows, the data's size, the index, the term and the type.
type header [4 + 4 + 8 + 8 + 1]byte

// maxData is far above the size of an entry. It keeps a damaged header from costing much memory.
const maxData = 16 << 20

const bufferSize = 64 << 10

func (s *segment) sum(h *header, data []byte) uint32 {
	return crc32.Update(crc32.Update(s.Salt, castagnoli, h[4:]), castagnoli, data)
}

func (s *segment) encode(h *header, log *raft.Log) {
	binary.BigEndian.PutUint32(h[4:], uint32(len(log.Data)))
	binary.BigEndian.PutUint64(h[8:], log.Index)
	binary.BigEndian.PutUint64(h[16:], log.Term)
	h[24] = byte(log.Type)
	binary.BigEndian.PutUint32(h[:], s.sum(h, log.Data))
}

// decode reads the entry with that index, into buffer if it fits.
func (s *segment) decode(r io.Reader, index uint64, buffer []byte) (raft.Log, error) {
	var h header
	if _, err := io.ReadFull(r, h[:]); err != nil {
		return raft.Log{}, asLoss(err)
	}
	size := int(binary.BigEndian.Uint32(h[4:]))
	if binary.BigEndian.Uint64(h[8:]) != index || size > maxData {
		return raft.Log{}, errLost
	}
	data := slices.Grow(buffer[:0], size)[:size]
	if _, err := io.ReadFull(r, data); err != nil {
		return raft.Log{}, asLoss(err)
	}
	if binary.BigEndian.Uint32(h[:]) != s.sum(&h, data) {
		return raft.Log{}, errLost
	}
	return raft.Log{Index: index, Term: binary.BigEndian.Uint64(h[16:]), Type: raft.LogType(h[24]), Data: data}, nil
}

// asLoss tells a file that is missing or too short from one that cannot be read.
func asLoss(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, fs.ErrNotExist) {
		return errLost
	}
	return err
}

// readAt returns the entry that starts at an offset.
func (s *segment) readAt(file io.ReaderAt, offset int64, index uint64) (raft.Log, error) {
	return s.decode(io.NewSectionReader(file, offset, math.MaxInt64), index, nil)
}

// scan returns the offsets of the entries up to the first that is not whole.
func (s *segment) scan(file io.ReaderAt) ([]int64, error) {
	r := bufio.NewReaderSize(io.NewSectionReader(file, 0, math.MaxInt64), bufferSize)
	offsets := []int64{}
	var buffer []byte
	for offset := int64(0); ; offset += int64(len(header{}) + len(buffer)) {
		log, err := s.decode(r, s.First+uint64(len(offsets)), buffer)
		if errors.Is(err, errLost) {
			return offsets, nil
		} else if err != nil {
			return nil, err
		}
		offsets, buffer = append(offsets, offset), log.Data
	}
}
