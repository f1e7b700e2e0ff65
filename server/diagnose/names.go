package diagnose

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/meter"
)

// A long name is shown by this many characters of its start and of its end.
const shownHead, shownTail = 48, 24

// Legible shows a name to a person. Text in any script stays as it is, and what is invisible is
// escaped. A long name loses its middle, and gets a number that tells it from those like it.
func Legible(name string) string {
	letters := strings.Split(name, "")
	if len(letters) <= shownHead+shownTail+len(" #0000") {
		return escaped(name)
	}
	return cut(letters[:shownHead], letters[len(letters)-shownTail:], uint64(crc32.ChecksumIEEE([]byte(name))))
}

func cut(head, tail []string, hash uint64) string {
	return fmt.Sprintf("%s #%04x", escaped(strings.Join(head, "")+"…"+strings.Join(tail, "")), hash&0xffff)
}

func escaped(name string) string {
	if name == "" || !commands.IsPrintable(name) || strings.ContainsAny(name, `" `) {
		return strconv.Quote(name)
	}
	return name
}

// LegibleKey is Legible for a key that the meter may have cut.
func LegibleKey(machine *machine.Machine, id ID, key string) string {
	if whole, ok := wholeKey(machine, id, key); ok {
		return Legible(whole)
	}
	return cut(strings.Split(key, "")[:shownHead], nil, id.Hash)
}

// wholeKey finds a key that the meter may have cut, if it is held or being loaded.
func wholeKey(machine *machine.Machine, id ID, start string) (whole string, found bool) {
	const scannedLoads = 2000
	if len(start) < meter.MaxKey {
		return start, true
	}
	machine.View(func(view *cachestore.Txn) {
		db := view.In(id.DB)
		try := func(key []byte, _ *cachestore.Item) {
			if db.Hash(key) == id.Hash && strings.HasPrefix(string(key), start) {
				whole, found = string(key), true
			}
		}
		db.Scan(id.Hash, 1, try)
		for _, load := range db.Loads().Running(scannedLoads) {
			try(load.Key, nil)
		}
	})
	return whole, found
}
