package bloomstore

import (
	"slices"
	"sync"
	"weak"

	"github.com/corral-cache/corral/cachestore/object"
)

// A snapshot needs a filter's bits as they were when it began. A copy would double the
// filter's memory, and so would a copy of each page that changes, since adds fall everywhere.
// So the writer goes on setting bits in place and notes which, and the snapshot clears those
// in what it reads.

// A frozen is what has changed in a layer since it was frozen, as far as a snapshot has yet
// to read it. The snapshot holds it and the layer only refers to it weakly, so the notes end
// even if the snapshot is abandoned.
type frozen struct {
	mu     sync.Mutex // guards the rest, and the layer's words between the writer and the snapshot
	words  []uint64
	read   int // the chunks that the snapshot has read
	chunks []changes
}

// changes are those to one chunk of words: the bits that have been set or, once that takes
// less memory, the words as they were.
type changes struct {
	set []uint16
	was *[chunkWords]uint64
}

const (
	chunkBits = 64 * chunkWords
	maxNoted  = 4 * chunkWords
)

// Freeze implements [object.Freezer].
func (f *Filter) Freeze() object.Value { return f.freeze() }

func (f *Filter) freeze() *Filter {
	state := *f
	state.layers = slices.Clone(f.layers)
	for i := range f.layers {
		l := &f.layers[i]
		state.layers[i].frozen = &frozen{words: l.bloom.BitSet().Words(), chunks: make([]changes, l.words/chunkWords+1)}
		l.watcher = weak.Make(state.layers[i].frozen)
	}
	return &state
}

// Freeze implements [object.Freezer].
func (b *Build) Freeze() object.Value { return &Build{ID: b.ID, Filter: b.Filter.freeze()} }

// set sets a bit of the layer.
func (f *frozen) set(bit uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	word, mask := &f.words[bit/64], uint64(1)<<(bit%64)
	n := int(bit / chunkBits)
	if c := &f.chunks[n]; *word&mask == 0 && n >= f.read && c.was == nil {
		c.set = append(c.set, uint16(bit%chunkBits))
		if len(c.set) == maxNoted {
			f.keep(n)
		}
	}
	*word |= mask
}

// release lets the writer change the words of a span without a note.
func (f *frozen) release(s span) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for n := max(int(s.from/chunkWords), f.read); int64(n)*chunkWords < s.to; n++ {
		f.keep(n)
	}
}

// keep saves a chunk as it was.
func (f *frozen) keep(n int) {
	if f.chunks[n].was == nil {
		was := new([chunkWords]uint64)
		f.restore(n, was)
		f.chunks[n] = changes{was: was}
	}
}

// restore fills words with a chunk as it was.
func (f *frozen) restore(n int, words *[chunkWords]uint64) {
	c := &f.chunks[n]
	if c.was != nil {
		*words = *c.was
		return
	}
	copy(words[:], f.words[n*chunkWords:])
	for _, bit := range c.set {
		words[bit/64] &^= 1 << (bit % 64)
	}
}

// all yields the chunks as they were, and forgets their changes.
func (f *frozen) all(yield func([]uint64) bool) {
	var words [chunkWords]uint64
	for left := len(f.words); left > 0; left -= chunkWords {
		f.mu.Lock()
		f.restore(f.read, &words)
		f.chunks[f.read] = changes{}
		f.read++
		f.mu.Unlock()
		if !yield(words[:min(left, chunkWords)]) {
			return
		}
	}
}
