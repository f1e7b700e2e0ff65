// Package checksum compares the running checksums of a cluster's nodes.
//
// Nodes that have applied the same entries have the same sum, but they are seldom at the
// same entry at once. So each remembers its sum at checkpoints that all choose alike, and
// at its last entry, which is where an idle cluster rests.
package checksum

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// checkpointEvery divides the log's time into periods. The first entry of each is a checkpoint.
	checkpointEvery = 100 * time.Millisecond
	// kept is how many points a node remembers. One that is further behind is compared
	// once it has caught up, since a difference stays in the sum.
	kept = 16
)

// A Point is a node's sum just after the log entry at Index.
type Point struct{ Index, Sum uint64 }

// A Trail holds one node's recent points. Its zero value is ready, and it is safe for
// concurrent use.
type Trail struct {
	mu          sync.Mutex
	period      int64 // of the last entry
	checkpoints []Point
	last        Point
}

// Add notes the sum after an entry that was stamped with the time micros.
func (t *Trail) Add(p Point, micros int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = p
	period := micros / checkpointEvery.Microseconds()
	if period == t.period {
		return
	}
	t.period = period
	if len(t.checkpoints) == kept {
		t.checkpoints = slices.Delete(t.checkpoints, 0, 1)
	}
	t.checkpoints = append(t.checkpoints, p)
}

// Points returns the checkpoints and the last entry's point, oldest first.
func (t *Trail) Points() []Point {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append(slices.Clone(t.checkpoints), t.last)
}

// Reports are the points of several nodes, by node id.
type Reports map[string][]Point

// A Difference is an entry after which other nodes have another sum than this one.
type Difference struct {
	Index uint64
	Nodes []string
	// Outvoted means that Nodes are a majority of the voters, and agree with each other.
	Outvoted bool
}

// Compare looks for a difference between a node's own points and the others'. It prefers
// one in which the node is outvoted, and returns nil if there is none at all.
func (r Reports) Compare(own []Point, voters []string) (found *Difference) {
	for _, point := range own {
		for _, nodes := range r.dissenters(point) {
			votes := slices.DeleteFunc(slices.Clone(nodes), func(id string) bool { return !slices.Contains(voters, id) })
			if len(votes) > len(voters)/2 {
				return &Difference{Index: point.Index, Nodes: votes, Outvoted: true}
			}
			found = &Difference{Index: point.Index, Nodes: nodes}
		}
	}
	return found
}

// dissenters groups the nodes that report another sum for a point's index, by that sum.
func (r Reports) dissenters(point Point) map[uint64][]string {
	groups := map[uint64][]string{}
	for _, id := range slices.Sorted(maps.Keys(r)) {
		i := slices.IndexFunc(r[id], func(p Point) bool { return p.Index == point.Index })
		if i >= 0 && r[id][i].Sum != point.Sum {
			sum := r[id][i].Sum
			groups[sum] = append(groups[sum], id)
		}
	}
	return groups
}
