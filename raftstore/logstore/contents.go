package logstore

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
)

const contentsFile = "contents"

// The contents say which segments make up the log, and hold the rest of its state. Their
// file is JSON and its checksum. It is replaced as a whole, which commits every edit.
type contents struct {
	Edits    uint64            `json:"edits"`
	Records  map[string][]byte `json:"records"`
	First    uint64            `json:"first"` // entries before this one have been dropped
	Segments []*segment        `json:"segments"`
	// Growing says that the last segment may hold more entries than are counted here.
	Growing bool `json:"growing"`
}

func (c *contents) write(f folder) error {
	text, _ := json.Marshal(c)
	return f.replace(contentsFile, binary.BigEndian.AppendUint32(text, crc32.Checksum(text, castagnoli)))
}

func (c *contents) read(f folder) error {
	file, err := f.fs.Open(f.path(contentsFile))
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	end := len(data) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(data[end:]) != crc32.Checksum(data[:end], castagnoli) || json.Unmarshal(data[:end], c) != nil {
		return fmt.Errorf("%w: the file %q fails its checksum", errLost, contentsFile)
	}
	return nil
}
