//go:build !race

package table

import "golang.org/x/sys/unix"

// A page that is filling uses small pages, so that only what is written is
// resident. A full one becomes a huge page, which saves a TLB miss on each hit.
// Both are advice, which an old kernel may refuse.

func keepSmall(mem []byte) { _ = unix.Madvise(mem, unix.MADV_NOHUGEPAGE) }

func makeHuge(mem []byte) {
	_ = unix.Madvise(mem, unix.MADV_HUGEPAGE)
	_ = unix.Madvise(mem, unix.MADV_COLLAPSE)
}
