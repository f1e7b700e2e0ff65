package table

import (
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
)

// The arena holds records outside the Go heap. Each size class is one dense
// array, spread over pages: a freed record leaves a hole, and compaction moves
// the class's last record into it. So memory does not fragment, and what is
// freed goes back to the system.
type arena struct {
	pages   []*page // by number; nil where one was unmapped
	classes []class // nil until the first record
	holed   []uint8 // the classes that have had a hole since compaction
}

type class struct {
	pages   []*page
	count   int // records, holes included
	touched int // the highest count since memory was last given back
	holes   []ref
	holed   bool
}

type page struct {
	mem     []byte
	number  int
	class   uint8
	ordinal int // its place among the class's pages
	hints
}

// hints speed up this node's searches of a page, and are not replicated. A writer widens them.
// Expired and Near narrow them beside readers, under their Group's lock.
type hints struct {
	// No record that starts in a block has a deadline before the block's entry
	// here, so a sweep reads only the blocks where something may have expired.
	earliest [blocksPerPage]int64
	// No record that starts in a strip is in a tier that is missing from the strip's entry
	// here, or from the page's, so eviction passes quickly over what it may not take. Strips
	// are short, so that this holds even where one record in a hundred may go.
	strips [stripsPerPage]stripHint
	tiers  Tiers
}

// A ref is a page's number and an offset in it, in units of 8 bytes.
type ref uint64

const (
	pageSize   = 2 << 20
	blockSize  = 8 << 10
	stripSize  = 1 << 10
	offsetBits = 18
	refBits    = 36
	classCount = 97

	blocksPerPage = pageSize / blockSize
	stripsPerPage = pageSize / stripSize
)

// Classes are 8 bytes apart up to 256, then eight to each doubling.
func classOf(size int) uint8 {
	if size <= 256 {
		return uint8((size + 7) / 8)
	}
	shift := bits.Len(uint(size-1)) - 4
	return uint8(8*shift + (size-1)>>shift - 15)
}

func classSize(c uint8) int {
	if c <= 32 {
		return int(c) * 8
	}
	return (int(c-33)%8 + 9) << ((c-33)/8 + 5)
}

func (r ref) offset() int { return int(r&(1<<offsetBits-1)) * 8 }

func (p *page) ref(offset int) ref { return ref(p.number<<offsetBits | offset/8) }

func (a *arena) page(r ref) *page { return a.pages[r>>offsetBits] }

func (a *arena) at(r ref) record { return a.page(r).mem[r.offset():] }

func (a *arena) nth(c uint8, n int) ref {
	size := classSize(c)
	perPage := pageSize / size
	return a.classes[c].pages[n/perPage].ref(n % perPage * size)
}

func (a *arena) position(r ref) int {
	p := a.page(r)
	size := classSize(p.class)
	return p.ordinal*(pageSize/size) + r.offset()/size
}

func (a *arena) alloc(c uint8) ref {
	if a.classes == nil {
		a.classes = make([]class, classCount)
	}
	cl := &a.classes[c]
	if last := len(cl.holes) - 1; last >= 0 {
		r := cl.holes[last]
		cl.holes = cl.holes[:last]
		return r
	}
	if cl.count == len(cl.pages)*(pageSize/classSize(c)) {
		a.addPage(c)
	}
	cl.count++
	cl.touched = max(cl.touched, cl.count)
	r := a.nth(c, cl.count-1)
	a.at(r)[classAt] = c
	return r
}

func (a *arena) addPage(c uint8) {
	cl := &a.classes[c]
	p := &page{mem: mapPage(), number: slices.Index(a.pages, nil), class: c, ordinal: len(cl.pages)}
	if p.number < 0 {
		p.number, a.pages = len(a.pages), append(a.pages, nil)
	}
	for i := range p.earliest {
		p.earliest[i] = math.MaxInt64
	}
	if p.ordinal > 0 {
		// It can take the system 10 ms to find a huge page. Should this one have been
		// unmapped by then, the advice does no harm.
		go makeHuge(cl.pages[p.ordinal-1].mem)
	}
	a.pages[p.number], cl.pages = p, append(cl.pages, p)
}

func (a *arena) free(r ref) {
	rec := a.at(r)
	rec[kindAt] = byte(object.None)
	cl := &a.classes[rec[classAt]]
	if !cl.holed {
		cl.holed, a.holed = true, append(a.holed, rec[classAt])
	}
	cl.holes = append(cl.holes, r)
}

// watch makes eviction find a record that has changed, and the next sweep after its deadline.
func (a *arena) watch(r ref, rec record, tier Tier) {
	p, block := a.page(r), r.offset()/blockSize
	p.noteTier(r.offset(), tier)
	if deadline := rec.deadline(); deadline != 0 {
		p.earliest[block] = min(p.earliest[block], deadline)
	}
}

// compact closes every hole; move must copy the record and update the index.
// It returns the bytes that the holes took.
func (a *arena) compact(move func(from, to ref)) (freed int) {
	for _, c := range a.holed {
		cl := &a.classes[c]
		live := cl.count - len(cl.holes)
		freed += len(cl.holes) * classSize(c)
		for _, hole := range cl.holes {
			if a.position(hole) >= live {
				continue
			}
			for cl.count--; a.at(a.nth(c, cl.count)).kind() == object.None; {
				cl.count--
			}
			move(a.nth(c, cl.count), hole)
		}
		if cap(cl.holes) > 1<<14 {
			cl.holes = nil
		}
		cl.count, cl.holes, cl.holed = live, cl.holes[:0], false
		if a.idle(c) >= maxClassIdle {
			a.trim(c)
		}
	}
	a.holed = a.holed[:0]
	return freed
}

// block yields the records that start in one block of a page.
func (a *arena) block(p *page, n int) iter.Seq[record] {
	return a.between(p, n*blockSize, (n+1)*blockSize)
}

// between yields the records that start at or after one offset of a page, and before another.
func (a *arena) between(p *page, from, to int) iter.Seq[record] {
	return func(yield func(record) bool) {
		size := classSize(p.class)
		perPage := pageSize / size
		end := min(min(a.classes[p.class].count-p.ordinal*perPage, perPage)*size, to)
		for at := (from + size - 1) / size * size; at < end; at += size {
			if rec := record(p.mem[at:]); rec.kind() != object.None && !yield(rec) {
				return
			}
		}
	}
}

func (a *arena) release() {
	for _, p := range a.pages {
		if p != nil {
			unmap(p.mem)
		}
	}
	*a = arena{}
}
