package feed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// A bookmark is what Corral keeps as a feed's position. It says for which tables, as they were
// then mapped and shaped, every change before a place in a log has been applied.
type bookmark struct {
	log    string
	at     source.Position
	tables []string // a digest of each
}

const bookmarkFormat = "%s %x.%x.%x %s"

// voidBookmark takes the place of one after which the log lacks changes.
const voidBookmark = "void"

func digest(table *mapping.Table, catalog *source.Catalog) string {
	found := catalog.Tables[table]
	return fmt.Sprintf("%014x", xxh3.HashString(fmt.Sprint(table.Rules(), found.Kinds, found.Shape))>>8)
}

// newBookmark returns a bookmark for all the tables, which has yet to be given its place.
func newBookmark(catalog *source.Catalog) bookmark {
	b := bookmark{log: catalog.Log}
	for table := range catalog.Tables {
		b.tables = append(b.tables, digest(table, catalog))
	}
	slices.Sort(b.tables)
	return b
}

func parseBookmark(text string) (b bookmark, ok bool) {
	var tables string
	_, err := fmt.Sscanf(text, bookmarkFormat, &b.log, &b.at.Offset, &b.at.Stamp, &b.at.Applied, &tables)
	b.tables = strings.Split(tables, ",")
	return b, err == nil
}

func (b bookmark) String() string {
	return fmt.Sprintf(bookmarkFormat, b.log, b.at.Offset, b.at.Stamp, b.at.Applied, strings.Join(b.tables, ","))
}

// lacks returns those of the tables that are new, or that have another mapping or shape now.
func (b bookmark) lacks(tables []*mapping.Table, catalog *source.Catalog) []*mapping.Table {
	return slices.DeleteFunc(slices.Clone(tables), func(table *mapping.Table) bool {
		return slices.Contains(b.tables, digest(table, catalog))
	})
}
