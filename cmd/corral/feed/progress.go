package feed

import (
	"sync"
	"time"

	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// maxProbes bounds the probes that a feed which is far behind has yet to pass.
const maxProbes = 4096

// A probe says where the log ended at some time. A feed that has applied that much is current
// as of that time. This needs no clock but the feed's, and no write to the database.
type probe struct {
	at  time.Time
	end uint64
}

// progress is how far a session has come. Its methods may be called side by side.
type progress struct {
	// news gets a signal when the feed has passed a probe.
	news chan struct{}

	mu     sync.Mutex
	probes []probe
	offset uint64 // that has been applied once
	report report
}

// A report is what Corral is told of a session's progress.
type report struct {
	// position is nil until all before one has been applied, and repeated if need be.
	position *source.Position
	// currentAt is zero until the feed has caught up.
	currentAt time.Time
	// started is set once the tables that were in doubt have been cleared.
	started bool
}

func newProgress() *progress { return &progress{news: make(chan struct{}, 1)} }

func (p *progress) latest() report {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.report
}

func (p *progress) addProbe(at time.Time, end uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.probes) < maxProbes {
		p.probes = append(p.probes, probe{at, end})
	}
	p.passProbes()
}

// applied notes that Corral has acknowledged all before an event, which may be nil.
func (p *progress) applied(reached *source.Event) {
	if reached == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.offset = reached.Offset
	p.report.started = true
	p.passProbes()
}

// finished notes that nothing before an event, which may be nil, remains to be repeated.
func (p *progress) finished(reached *source.Event) {
	if reached == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.report.position = &reached.Resume
}

func (p *progress) passProbes() {
	for p.report.started && len(p.probes) > 0 && p.probes[0].end <= p.offset {
		p.report.currentAt = p.probes[0].at
		p.probes = p.probes[1:]
		signal(p.news)
	}
}

// signal wakes whoever waits on a channel with room for one.
func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
