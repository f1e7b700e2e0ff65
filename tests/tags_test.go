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
		"list pages that race TAG.DEL":        func(s site) { racingPages(s, "TAG.DEL", "MISS", "") },
		"list pages that race TAG.INVALIDATE": func(s site) { racingPages(s, "TAG.INVALIDATE", "STALE", "old") },
		"a tag that is always invalidated":    func(s site) { alwaysInvalidated(s, []any{"TAG.INVALIDATE", "row"}, "TAG", "row") },
		"a large tag":                         largeTag,
	})
}

// racingPages has 200 pages read their rows. One row of each is then updated, before any page
// has said which rows it shows. No page may be served as fresh until it has been loaded again.
func racingPages(s site, invalidate, status, kept string) {
	const pages = 200
	loaders := harness.DialMany(s, pages, s.addrs...)
	page := func(i int) string { return fmt.Sprint("page:", i) }
	row := func(i int) string { return fmt.Sprint("row:", i) }
	tokens := make([]string, pages)
	lockAll := func() {
		for i, loader := range loaders {
			loader.Send("GETORLOCK", page(i), "LOCK", "10m")
		}
		for i, loader := range loaders {
			tokens[i] = loader.Next().Items[2].Text
		}
	}
	fillAll := func(value string) map[string]int {
		for i, loader := range loaders {
			loader.Send("FILL", page(i), tokens[i], value, "1h", "STALE", "1h", "TAG", "list", "TAG", row(i))
		}
		return scenario.Tally(loaders)
	}
	expectAll := func(status, value string) {
		s.conn.Each(pages, func(i int) []any { return []any{"PEEK", page(i)} }, func(i int, reply harness.Reply) {
			require.Equal(s, status+" "+value, reply.Items[0].Text+" "+reply.Items[1].Text, page(i))
		})
	}

	lockAll()
	s.conn.Each(pages, func(i int) []any { return []any{invalidate, row(i)} }, nil)
	require.Equal(s, map[string]int{"0": pages}, fillAll("old"))
	expectAll(status, kept)

	lockAll()
	require.Equal(s, map[string]int{"1": pages}, fillAll("new"))
	expectAll("HIT", "new")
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
