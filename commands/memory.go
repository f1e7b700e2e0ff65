package commands

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/corral-cache/corral/cachestore"
)

// The options that CONFIG SET stores. While one is set, it overrides every member's flag.
const (
	LimitOption  = "maxmemory"        // a number of bytes
	PolicyOption = "maxmemory-policy" // a cachestore.Policy's name
)

// MinMemory is the smallest memory limit.
const MinMemory = 1_000_000

// Memory is what a member has room for, or the least of that over a cluster.
type Memory struct {
	// Limit is --maxmemory or its default, and 0 for none.
	Limit int64
	// Capacity is the most that CONFIG SET may give the member, if that is over Limit.
	Capacity int64
}

// Most is the highest limit that m can hold, or 0 for any.
func (m Memory) Most() int64 { return max(m.Limit, m.Capacity) }

// Least returns what both have room for.
func (m Memory) Least(other Memory) Memory {
	return Memory{Limit: lowerLimit(m.Limit, other.Limit), Capacity: lowerLimit(m.Most(), other.Most())}
}

// lowerLimit returns the lower of two limits, of which 0 is none.
func lowerLimit(a, b int64) int64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// LimitIn returns the limit that m gives a store: that of CONFIG SET as far as m can
// hold it, and otherwise its own.
func (m Memory) LimitIn(store *cachestore.Store) int64 {
	if text := store.Option(LimitOption); text != "" {
		configured, _ := strconv.ParseInt(text, 10, 64) // the server wrote it
		return lowerLimit(configured, m.Most())
	}
	return m.Limit
}

// CheckLimit refuses a member's limit if it would cut the store to less than half, since
// that is more likely a slip than a wish.
func CheckLimit(store *cachestore.Store, limit int64) error {
	if limit == 0 || limit >= store.Used()/2 || limit >= store.Settings.MaxMemory && store.Settings.MaxMemory != 0 {
		return nil
	}
	return fmt.Errorf("a memory limit of %s is under half of the data: correct --maxmemory. "+
		"To shrink on purpose, first send CONFIG SET maxmemory %d to the running cluster, or to a lone node that was started with its old limit",
		FormatSize(limit), limit)
}

// ParseLimit reads a memory limit, or 0, in Redis's units: m is a million bytes, and mb is a MiB.
func ParseLimit(text string) (bytes int64, valid bool) {
	units := strings.NewReplacer("kb", "kib", "mb", "mib", "gb", "gib", "tb", "tib")
	size, err := humanize.ParseBytes(units.Replace(strings.ToLower(text)))
	return int64(size), err == nil && (size == 0 || size >= MinMemory) && size <= math.MaxInt64/2
}

// FormatSize writes a number of bytes for a person.
func FormatSize(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
