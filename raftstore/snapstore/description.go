package snapstore

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// A file is the content, its description as JSON, and a footer: the description's
// length and its CRC-32C, four bytes each and little-endian.
const (
	footerSize     = 8
	maxDescription = 1 << 20
	bufferSize     = 256 << 10
)

var errDamaged = errors.New("it is damaged or cut short")

type description struct {
	Index        uint64        `json:"index"`
	Term         uint64        `json:"term"`
	Servers      []raft.Server `json:"servers"`
	ServersIndex uint64        `json:"servers_index"`
	Size         int64         `json:"size"`
	Sum          uint32        `json:"sum"`
}

func addToSum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

func (d *description) meta() *raft.SnapshotMeta {
	if d.Index == 0 {
		return new(raft.SnapshotMeta)
	}
	return &raft.SnapshotMeta{
		Version: raft.SnapshotVersionMax, ID: idOf(d.Index), Index: d.Index, Term: d.Term, Size: d.Size,
		Configuration: raft.Configuration{Servers: d.Servers}, ConfigurationIndex: d.ServersIndex,
	}
}

// encode returns all that follows the content.
func (d *description) encode() []byte {
	text, _ := json.Marshal(d)
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(text, uint32(len(text))), addToSum(0, text))
}

func readDescription(f vfs.File) (*description, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	tail := make([]byte, min(info.Size(), maxDescription))
	if len(tail) < footerSize {
		return nil, errDamaged
	}
	if _, err := f.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return nil, err
	}
	text, footer := tail[:len(tail)-footerSize], tail[len(tail)-footerSize:]
	text = text[len(text)-int(min(binary.LittleEndian.Uint32(footer), uint32(len(text)))):]
	d := new(description)
	if addToSum(0, text) != binary.LittleEndian.Uint32(footer[4:]) || json.Unmarshal(text, d) != nil {
		return nil, errDamaged
	}
	return d, nil
}

func (d *description) verify(f io.ReaderAt) error {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err := io.CopyBuffer(sum, io.NewSectionReader(f, 0, d.Size), make([]byte, bufferSize))
	if err == nil && (size != d.Size || sum.Sum32() != d.Sum) {
		return errDamaged
	}
	return err
}
