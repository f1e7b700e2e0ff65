package logstore

import (
	"bufio"
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// zeros go behind a small write that makes a file longer. A sync costs far less when the
// file has its blocks already, and this way few of them have to record new ones.
var zeros [256 << 10]byte

// A tail writes the last segment.
type tail struct {
	segment  *segment
	file     vfs.File
	buffer   *bufio.Writer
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
	return &tail{segment: s, file: file, buffer: bufio.NewWriterSize(io.NewOffsetWriter(file, 0), bufferSize), fileSize: info.Size()}, nil
}

// write appends entries to the file, and where each starts to offsets.
func (t *tail) write(logs []*raft.Log, offsets []int64) ([]int64, error) {
	start := t.end
	for _, log := range logs {
		t.segment.encode(&t.header, log)
		_, _ = t.buffer.Write(t.header[:]) // Flush repeats an error
		_, _ = t.buffer.Write(log.Data)
		offsets = append(offsets, t.end)
		t.end += int64(len(t.header) + len(log.Data))
	}
	err := t.buffer.Flush()
	if err == nil && t.end > t.fileSize && t.end-start < bufferSize {
		_, err = t.file.WriteAt(zeros[:], t.end)
		t.fileSize = t.end + int64(len(zeros))
	}
	return offsets, err
}
