package main

import "github.com/corral-cache/corral/tests/harness"

// A bench is to a scenario what *testing.T is to a test.
type bench struct {
	harness.Program
	settings
	cores string // where servers are started; empty for anywhere
}

// execute runs a scenario and its cleanups, and reports whether it passed.
func (b *bench) execute(run func(*bench)) bool { return b.Run(func() { run(b) }) }

// scope runs a part of a scenario, and then stops whatever that part started.
func (b *bench) scope(run func(*bench)) {
	if !(&bench{settings: b.settings, cores: b.cores}).execute(run) {
		b.FailNow()
	}
}

// size returns full, or a tenth of it in a short run.
func (b *bench) size(full int) int { return pick(b.short, full/10, full) }

// wants reports whether -rows lets a row through.
func (b *bench) wants(row string) bool { return b.rows.MatchString(row) }
