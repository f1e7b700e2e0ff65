package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A table prints Markdown, a row at a time.
type table struct{}

// table prints a header. A blank line follows the table when the scope ends.
func (b *bench) table(columns ...any) table {
	var t table
	t.row(columns...)
	fmt.Println(strings.Repeat("| --- ", len(columns)) + "|")
	b.Cleanup(func() { fmt.Println() })
	return t
}

func (table) row(cells ...any) {
	fmt.Println(sentence(strings.Repeat("| %v ", len(cells))+"|", cells...))
}

// sentence is Sprintf for %v, with commas in whole numbers and durations to three
// figures.
func sentence(format string, values ...any) string {
	shown := slices.Clone(values)
	for i, value := range values {
		switch value := value.(type) {
		case int:
			shown[i] = humanize.Comma(int64(value))
		case time.Duration:
			shown[i] = threeFigures(value)
		}
	}
	return fmt.Sprintf(format, shown...)
}

func threeFigures(d time.Duration) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", d.Seconds()), 64)
	value, prefix := humanize.ComputeSI(rounded)
	return fmt.Sprintf("%.3g %ss", value, prefix)
}

func times(ratio float64) string   { return fmt.Sprintf("%.2fx", ratio) }
func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// quantile returns the value that a share q of the values do not exceed. It
// sorts them.
func quantile[V cmp.Ordered](values []V, q float64) V {
	slices.Sort(values)
	return values[min(len(values)-1, int(q*float64(len(values))))]
}

// medianOf returns the median of one field of some results.
func medianOf[R any, V cmp.Ordered](results []R, field func(R) V) V {
	values := make([]V, len(results))
	for i, r := range results {
		values[i] = field(r)
	}
	return quantile(values, 0.5)
}
