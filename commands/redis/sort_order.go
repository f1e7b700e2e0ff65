package redis

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// A sortItem stands for an element. It is small, and its score settles most
// comparisons, so that sorting seldom has to fetch a text.
type sortItem struct {
	score float64
	place int // where the element was, which breaks ties in either direction
}

// sort returns the elements that LIMIT selects, in order.
func (q *sortQuery) sort(c *commands.Call, elements [][]byte) ([][]byte, error) {
	items, texts, err := q.weigh(c, elements)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(items, func(a, b sortItem) int {
		order := cmp.Compare(a.score, b.score)
		if order == 0 {
			order = bytes.Compare(texts[a.place], texts[b.place])
		}
		if q.descending {
			order = -order
		}
		return cmp.Or(order, a.place-b.place)
	})
	skip, n := window(len(items), q.offset, q.limit)
	sorted := make([][]byte, n)
	for i := range sorted {
		sorted[i] = elements[items[skip+i].place]
	}
	return sorted, nil
}

// weigh gives each element a score, and the text that orders those of one score.
func (q *sortQuery) weigh(c *commands.Call, elements [][]byte) (items []sortItem, texts [][]byte, err error) {
	items, texts = make([]sortItem, len(elements)), elements
	if q.alpha && q.by != nil {
		texts = make([][]byte, len(elements))
	}
	size := 0 // BY can name one long value again and again
	for i, text := range elements {
		ok := true
		items[i].place = i
		if q.by != nil {
			text, ok = q.lookUp(c, q.by, text)
		}
		c.Worked(rules.RankSteps + len(text)/rules.BytesCopied)
		size += len(q.space) + len(text)
		if size > MaxString {
			return nil, nil, commands.Error("ERR the values to sort by are over the limit of 512 MiB")
		}
		if !q.alpha {
			items[i].score, ok, _ = parseLooseDouble(text)
			if !ok {
				return nil, nil, commands.Error("ERR One or more scores can't be converted into double")
			}
		} else {
			texts[i] = text
			if !ok {
				items[i].score = -1 // before any text
			}
		}
	}
	if q.alpha {
		scoreTexts(items, texts)
	}
	return items, texts, nil
}

// scoreTexts adds to each score the first six bytes in which the texts can differ,
// as a number, so that a lower score means an earlier text.
func scoreTexts(items []sortItem, texts [][]byte) {
	shared := sharedPrefix(texts)
	for i, text := range texts {
		var head int64
		for j, b := range text[shared:min(shared+6, len(text))] {
			head |= int64(b) << (40 - 8*j)
		}
		items[i].score += float64(head)
	}
}

func sharedPrefix(texts [][]byte) (n int) {
	for i, text := range texts {
		if i == 0 {
			n = len(text)
		} else if !bytes.HasPrefix(text, texts[0][:n]) {
			for n = 0; n < len(text) && text[n] == texts[0][n]; {
				n++
			}
		}
	}
	return n
}
