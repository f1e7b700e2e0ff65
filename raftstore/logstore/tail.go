package logstore

import (
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands/spare"
)

const (
	// Zeros fill a write's last block. The system would otherwise read the rest of that
	// block from the disk, unless it still had the file's earlier content in memory.
	blockSize = 4 << 10
	// More zeros go behind a small write that makes a file longer. A sync costs far less when
	// the file has its blocks already, and this way few of them have to record new ones.
	smallWrite = 64 << 10
	growthStep = 256 << 10
	// entriesAtOnce keeps the buffer of one write to about 1 MiB.
	entriesAtOnce = 4
)

// A tail writes the last segment.
type tail struct {
	segment  *segment
	file     vfs.File
	header   header
	end      int64 // of the entries
	fileSize int64
}

func openTail(f folder, s *segment) (*tail, error) {
	file, err := f.fs.OpenReadWrite(f.path(s.File), vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() == 0 {
		err = f.sync() // before the contents name the new file
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &tail{segment: s, file: file, fileSize: info.Size()}, nil
}

// write appends entries to the file, and where each starts to offsets.
func (t *tail) write(logs []*raft.Log, offsets []int64) (_ []int64, err error) {
	for some := range slices.Chunk(logs, entriesAtOnce) {
		if err == nil {
			offsets, err = t.writeAtOnce(some, offsets)
		}
	}
	return offsets, err
}

func (t *tail) writeAtOnce(logs []*raft.Log, offsets []int64) ([]int64, error) {
	start := t.end
	for _, log := range logs {
		offsets = append(offsets, t.end)
		t.end += int64(len(t.header) + len(log.Data))
	}
	padded := (t.end + blockSize - 1) / blockSize * blockSize
	if padded > t.fileSize && t.end-start < smallWrite {
		padded += growthStep
	}
	t.fileSize = max(t.fileSize, padded)

	buffer := spare.Take(int(padded - start))
	defer spare.Give(buffer)
	for _, log := range logs {
		t.segment.encode(&t.header, log)
		buffer = append(append(buffer, t.header[:]...), log.Data...)
	}
	buffer = append(buffer, make([]byte, padded-t.end)...)
	_, err := t.file.WriteAt(buffer, start)
	return offsets, err
}
