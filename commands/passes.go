package commands

import "github.com/corral-cache/corral/commands/meter"

// maxPasses is the count at which loads that never reported are forgotten, in bulk.
const maxPasses = 1 << 14

// screenings remembers which filter let each running load through, so that a
// FILLABSENT can be held against it. Every node does, since any may get the fill.
type screenings map[uint64][]byte

func (p *screenings) Remember(token uint64, filter []byte) {
	if *p == nil || len(*p) >= maxPasses {
		*p = screenings{}
	}
	(*p)[token] = append([]byte{}, filter[:min(len(filter), meter.MaxKey)]...)
}

func (p *screenings) Take(token uint64) ([]byte, bool) {
	filter, ok := (*p)[token]
	delete(*p, token)
	return filter, ok
}
