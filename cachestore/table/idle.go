package table

import (
	"os"
	"slices"
)

// A class that has shrunk keeps some idle memory past its last record, since it is likely to
// grow again, and a system call is dear. But sixteen databases can use over a thousand
// classes, so their sum is bounded too.
const (
	maxClassIdle = 256 << 10
	// A group may keep the greater of these: so many bytes, or a share of its Usage.
	groupIdle      = 4 << 20
	groupIdleShare = 32
	// The sum is taken each time that records of so many bytes have gone.
	idleCheckEvery = 1 << 20
)

// idle returns the bytes past a class's last record that are still resident.
func (a *arena) idle(c uint8) int {
	cl := &a.classes[c]
	return (cl.touched - cl.count) * classSize(c)
}

// trim gives back the memory past a class's last record.
func (a *arena) trim(c uint8) {
	cl, size := &a.classes[c], classSize(c)
	perPage := pageSize / size
	last := cl.count / perPage
	for _, p := range cl.pages[last+1:] {
		unmap(p.mem)
		a.pages[p.number] = nil
	}
	cl.pages = slices.Delete(cl.pages, last+1, len(cl.pages))
	mem := cl.pages[last].mem
	if cl.touched >= (last+1)*perPage {
		keepSmall(mem) // it has been full, and the system would make it a huge page again
	}
	cl.touched = cl.count
	unit := os.Getpagesize()
	if keep := (cl.count%perPage*size + unit - 1) / unit * unit; keep < pageSize {
		discard(mem[keep:])
	}
}

// limitIdle trims every class, if together they keep too much.
func (g *Group) limitIdle() {
	if g.shrunk < idleCheckEvery {
		return
	}
	g.shrunk = 0
	if g.idle() <= max(groupIdle, g.Total()/groupIdleShare) {
		return
	}
	for a, c := range g.idleClasses {
		a.trim(c)
	}
}

func (g *Group) idle() (bytes int64) {
	for a, c := range g.idleClasses {
		bytes += int64(a.idle(c))
	}
	return bytes
}

func (g *Group) idleClasses(yield func(*arena, uint8) bool) {
	for _, t := range g.tables {
		for c := uint8(0); len(t.arena.pages) > 0 && c < classCount; c++ {
			if t.arena.idle(c) > 0 && !yield(&t.arena, c) {
				return
			}
		}
	}
}
