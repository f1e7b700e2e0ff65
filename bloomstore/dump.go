package bloomstore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"iter"

	"github.com/zeebo/xxh3"

	"github.com/corral-cache/corral/cachestore/object"
)

// A dump is a filter cut into chunks. Each chunk is a header, some of the filter's words, and
// a checksum of both. The header of the last also has a digest of all the words. So a filter
// that changed between two chunks is refused, as is a dump with a chunk missing: either
// would rule out items that exist.

// DumpWords is how many words a chunk holds, unless it is the last: 16 MiB.
const DumpWords = 2 << 20

// dumpFormat starts every chunk. Logs hold chunks, so their layout must never change.
const dumpFormat = 0x3146424c52524f43 // "CORRLBF1"

// The reasons for refusing a chunk.
var (
	ErrNotAChunk = errors.New("the data is damaged, or is not from Corral's BF.SCANDUMP; rebuild a filter of RedisBloom with corral bloom load")
	ErrNotBegun  = errors.New("the chunk belongs to no dump that is being loaded; start again from the first")
	ErrTornDump  = errors.New("a chunk is missing, or the filter changed while it was dumped or loaded; dump it again")
)

type chunkHeader struct {
	Format uint64
	Spec   Spec
	Count  int64
	Reason Reason
	Layers uint16
	Start  int64 // the place of the first word, counted over all layers
	Digest uint64
}

// Dump returns the chunk of at most limit words that starts at a word, and the place after
// it. Past the end there is no chunk. With a doubt, a complete filter is dumped as incomplete.
func (f *Filter) Dump(start, limit int64, doubt Reason) (chunk []byte, end int64) {
	total := f.Words()
	if start < 0 || start >= total {
		return nil, 0
	}
	end = min(start+limit, total)
	header := chunkHeader{Format: dumpFormat, Spec: f.spec, Count: f.count, Reason: cmp.Or(f.reason, doubt), Layers: uint16(len(f.layers)), Start: start}
	if end == total {
		header.Digest = f.digest()
	}
	chunk = make([]byte, 0, int64(binary.Size(header))+8*(end-start+1))
	chunk, _ = binary.Append(chunk, binary.LittleEndian, header) // its size is fixed
	for l, span := range f.spans(start, end) {
		for _, word := range l.bloom.BitSet().Words()[span.from:span.to] {
			chunk = binary.LittleEndian.AppendUint64(chunk, word)
		}
	}
	return binary.LittleEndian.AppendUint64(chunk, xxh3.Hash(chunk)), end
}

// Words returns the length of a dump.
func (f *Filter) Words() (total int64) {
	for i := range f.layers {
		total += int64(f.layers[i].words)
	}
	return total
}

// A span is some of one layer's words.
type span struct{ from, to int64 }

// spans yields the layers that hold the filter's words from start to end.
func (f *Filter) spans(start, end int64) iter.Seq2[*layer, span] {
	return func(yield func(*layer, span) bool) {
		var first int64
		for i := range f.layers {
			l := &f.layers[i]
			s := span{max(start-first, 0), min(end-first, int64(l.words))}
			if s.from < s.to && !yield(l, s) {
				return
			}
			first += int64(l.words)
		}
	}
}

func (f *Filter) digest() uint64 {
	hash := xxh3.New()
	e := object.NewEncoder(hash)
	for i := range f.layers {
		f.layers[i].encode(e)
	}
	_ = e.Flush() // a hash takes all that it is given
	return hash.Sum64()
}

// A Chunk is a part of a dump that has been checked.
type Chunk struct {
	header chunkHeader
	words  []byte
	total  int64 // the words of the whole filter
	size   int64 // and its bytes
}

// ParseChunk checks what Dump returned. The Chunk points into data.
func ParseChunk(data []byte) (c Chunk, err error) {
	body, sum := data[:max(len(data)-8, 0)], data[max(len(data)-8, 0):]
	n, err := binary.Decode(body, binary.LittleEndian, &c.header)
	if err != nil || !bytes.Equal(sum, binary.LittleEndian.AppendUint64(nil, xxh3.Hash(body))) {
		return c, ErrNotAChunk
	}
	c.words = body[n:]
	if !c.measure() || len(c.words) == 0 || len(c.words)%8 != 0 || c.header.Start < 0 || c.header.Start >= c.total || c.End() > c.total {
		return c, ErrNotAChunk
	}
	return c, nil
}

// measure sizes the filter that the header describes, and reports whether there can be one.
func (c *Chunk) measure() bool {
	h := &c.header
	if h.Format != dumpFormat || h.Spec.Validate() != nil || h.Reason >= reasons {
		return false
	}
	if h.Layers < 1 || h.Layers > MaxLayers || h.Layers > 1 && h.Spec.Expansion == 0 {
		return false
	}
	var full, capacity int64
	for i := range int(h.Layers) {
		s := h.Spec.shape(i)
		full = capacity
		capacity += s.capacity
		c.total += int64(s.words)
		c.size += s.size()
	}
	return c.size <= MaxSize && full <= h.Count && h.Count <= capacity
}

// End returns the place after the chunk, as Dump did.
func (c *Chunk) End() int64 { return c.header.Start + int64(len(c.words)/8) }

// IsFirst reports whether the chunk starts its dump.
func (c *Chunk) IsFirst() bool { return c.header.Start == 0 }

// IsLast reports whether the chunk ends its dump.
func (c *Chunk) IsLast() bool { return c.End() == c.total }

// FilterSize returns the bytes of the filter that the chunk is a part of.
func (c *Chunk) FilterSize() int64 { return c.size }

// NewFilter returns a filter to load the chunk's dump into, unless it would take more than
// room bytes. It is incomplete until the last chunk is in.
func (c *Chunk) NewFilter(room int64) (*Filter, error) {
	if c.size > room {
		return nil, ErrNoMemory
	}
	f := &Filter{spec: c.header.Spec, count: c.header.Count, reason: Unloaded}
	for range c.header.Layers {
		if err := f.grow(room); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Load copies a chunk into a filter that came from NewFilter.
func (f *Filter) Load(c *Chunk) error {
	if f.spec != c.header.Spec || len(f.layers) != int(c.header.Layers) {
		return ErrTornDump
	}
	rest := c.words
	for l, span := range f.spans(c.header.Start, c.End()) {
		words := l.edit(span)
		for i := range words {
			words[i] = binary.LittleEndian.Uint64(rest[8*i:])
		}
		rest = rest[8*len(words):]
	}
	if !c.IsLast() {
		return nil
	}
	if f.digest() != c.header.Digest {
		return ErrTornDump
	}
	f.count = c.header.Count
	f.reason = c.header.Reason
	return nil
}
