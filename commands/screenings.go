package commands

import "github.com/corral-cache/corral/commands/meter"

// maxScreenings is the count at which loads that never reported are forgotten, in bulk.
const maxScreenings = 1 << 14

// Screenings remembers which filter let each running load through, so that a
// FILLABSENT can be held against it. Every node does, since any may get the fill.
type Screenings map[uint64][]byte

// Remember follows the grant of a token.
func (p *Screenings) Remember(token uint64, filter []byte) {
	if *p == nil || len(*p) >= maxScreenings {
		*p = Screenings{}
	}
	(*p)[token] = append([]byte{}, filter[:min(len(filter), meter.MaxKey)]...)
}

// Take returns the filter that let a token's load through, and forgets it.
func (p *Screenings) Take(token uint64) ([]byte, bool) {
	filter, ok := (*p)[token]
	delete(*p, token)
	return filter, ok
}
