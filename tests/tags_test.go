package tests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func TestTags(t *testing.T) {
	everywhere(t, cases{
		"list pages that race TAG.DEL":        func(s site) { racingPages(s, "TAG.DEL", "MISS") },
		"list pages that race TAG.INVALIDATE": func(s site) { racingPages(s, "TAG.INVALIDATE", "STALE") },
		"a tag that is always invalidated":    func(s site) { alwaysInvalidated(s, []any{"TAG.INVALIDATE", "row"}, "TAG", "row") },
		"a large tag":                         largeTag,
	})
}

// racingPages has 200 pages read their rows. One row of each is then updated, before any page
// has said which rows it shows. No page may be served as fresh until it has been loaded again.
func racingPages(s site, invalidate, status string) {
	const pages = 200
	loaders := harness.DialMany(s, pages, s.addrs...)
	page := func(i int) string { return fmt.Sprint("page:", i) }
	row := func(i int) string { return fmt.Sprint("row:", i) }
	fill := func(i int, token, value string) []any {
		return []any{"FILL", page(i), token, value, "1h", "STALE", "1h", "TAG", "list", "TAG", row(i)}
	}
	tokens := make([]string, pages)
	for i, loader := range loaders {
		tokens[i] = scenario.Grant(s, loader, page(i), "LOCK", "10m")
	}
	s.conn.Each(pages, func(i int) []any { return []any{invalidate, row(i)} }, nil)
	for i, loader := range loaders {
		loader.Expect("0", fill(i, tokens[i], "the old price")...)
		require.Equal(s, status, s.conn.Do("PEEK", page(i)).Items[0].Text)
		loader.Expect("1", fill(i, loader.Do("GETORLOCK", page(i)).Items[2].Text, "the new price")...)
		s.conn.Expect("[HIT the new price nil]", "GETORLOCK", page(i))
	}
}

func largeTag(s site) {
	const keys = 10_000
	s.conn.Each(keys, func(i int) []any { return []any{"SETLOGICAL", i, "v", "1h", "TAG", "large"} }, nil)
	readers := harness.DialMany(s, len(s.addrs), s.addrs...)
	s.conn.Expect("OK", "TAG.DEL", "large")
	for _, reader := range readers {
		reader.Expect("[]", "KEYS", "*")
	}
	harness.Eventually(s, "the keys to be reclaimed", func() error {
		if left := s.conn.Do("DBSIZE").Int(); left > 0 {
			return fmt.Errorf("%d are left", left)
		}
		return nil
	})
}
