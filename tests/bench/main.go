// Bench measures Corral beside Redis, Valkey and memcached, and prints Markdown
// tables. It needs Linux, two cores, and "tests/external.sh install".
//
//	go run ./tests/bench [flags] [scenario...]
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/corral-cache/corral/tests/fleet"
)

// settings are the flags that every scenario obeys.
type settings struct {
	short    bool
	runs     int
	duration time.Duration
	soak     time.Duration
	rows     *regexp.Regexp
}

func main() {
	fleet.ServeIfWorker(libraries())
	s := settings{rows: regexp.MustCompile("")}
	flag.BoolVar(&s.short, "short", false, "a quick look: smaller sizes, and one short run unless -runs or -time is given")
	flag.IntVar(&s.runs, "runs", 0, "runs of each server, of which the median is shown (default 5)")
	flag.DurationVar(&s.duration, "time", 0, "length of one run (default 1s)")
	flag.DurationVar(&s.soak, "soak", 30*time.Minute, "length of the soak")
	flag.TextVar(s.rows, "rows", s.rows, "measure only the rows whose first column matches this `regexp`")
	flag.Usage = usage
	flag.Parse()
	if s.runs <= 0 {
		s.runs = pick(s.short, 1, 5)
	}
	if s.duration <= 0 {
		s.duration = pick(s.short, 400*time.Millisecond, time.Second)
	}

	failed := false
	for _, chosen := range choose(flag.Args()) {
		fmt.Printf("## %s\n\n", chosen.about)
		if !(&bench{settings: s}).execute(chosen.run) {
			fmt.Fprintf(os.Stderr, "%s failed\n", chosen.name)
			failed = true
		}
	}
	if failed {
		os.Exit(1)
	}
}

// onlyByName are the scenarios that take too long to run by default.
var onlyByName = []string{"soak", "feed-large"}

// choose returns the named scenarios or, if none is named, the default ones.
func choose(names []string) (chosen []benchmark) {
	all := benchmarks()
	for _, name := range names {
		i := slices.IndexFunc(all, func(b benchmark) bool { return b.name == name })
		if i < 0 {
			fmt.Fprintf(os.Stderr, "there is no scenario %q\n", name)
			usage()
			os.Exit(2)
		}
		chosen = append(chosen, all[i])
	}
	return pick(len(names) == 0, slices.DeleteFunc(all, func(b benchmark) bool { return slices.Contains(onlyByName, b.name) }), chosen)
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: go run ./tests/bench [flags] [scenario...]\n\nFlags:")
	flag.PrintDefaults()
	fmt.Fprintf(os.Stderr, "\nScenarios (default all but %s):\n", strings.Join(onlyByName, " and "))
	for _, b := range benchmarks() {
		fmt.Fprintf(os.Stderr, "  %-18s %s\n", b.name, b.about)
	}
}

func pick[V any](condition bool, yes, no V) V {
	if condition {
		return yes
	}
	return no
}
