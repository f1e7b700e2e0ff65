package faults

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/faults/model"
	"github.com/corral-cache/corral/tests/harness"
)

const (
	// rounding allows for a server that counts whole milliseconds.
	rounding = 2 * time.Millisecond
	// modelEpoch keeps the model's times above zero, whatever the clocks say.
	modelEpoch = time.Minute
)

// A history is all that the clients of one run have seen, by object.
type history struct {
	began time.Time
	size  atomic.Int64

	mu          sync.Mutex
	ops         map[object][]porcupine.Operation
	failures    []failure
	notes       []porcupine.Annotation
	clockErrors model.Span // the least and the greatest that any node has had so far
}

// A period is a stretch of a history's time.
type period struct{ from, to time.Duration }

// A failure is an exchange with a node that was refused, or whose outcome is uncertain.
type failure struct {
	period
	node  *harness.Node
	cause string
}

func newHistory() *history {
	return &history{began: time.Now(), ops: map[object][]porcupine.Operation{}}
}

func (h *history) now() time.Duration { return time.Since(h.began) }

func (h *history) allowClockError(offset time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clockErrors = model.Span{Earliest: min(h.clockErrors.Earliest, offset), Latest: max(h.clockErrors.Latest, offset)}
}

// note marks the time from now until end is called, in the drawing.
func (h *history) note(text string) (end func()) {
	start := h.now()
	return func() {
		h.notes = append(h.notes, porcupine.Annotation{Tag: "faults", Start: int64(start), End: int64(h.now()), Description: text})
	}
}

// add records an operation that has just ended.
func (h *history) add(o object, client int, called time.Duration, op model.Op) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.size.Add(1)
	h.ops[o] = append(h.ops[o], h.ending(porcupine.Operation{ClientId: client, Call: int64(called), Input: op}))
}

// fail records a failure that has just ended.
func (h *history) fail(n *harness.Node, began time.Duration, cause string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failures = append(h.failures, failure{period{began, h.now()}, n, cause})
}

// ending has an operation end now. Its step ran by some node's clock meanwhile.
func (h *history) ending(operation porcupine.Operation) porcupine.Operation {
	op, now := operation.Input.(model.Op), h.now()
	op.During.Earliest = modelEpoch + time.Duration(operation.Call) + h.clockErrors.Earliest - rounding
	op.During.Latest = modelEpoch + now + h.clockErrors.Latest + rounding
	operation.Input, operation.Return = op, int64(now)
	return operation
}

func known(operation porcupine.Operation) bool { return operation.Input.(model.Op).Replies != nil }

func (h *history) summary() string {
	unknown := 0
	for _, ops := range h.ops {
		unknown += len(slices.DeleteFunc(slices.Clone(ops), known))
	}
	return fmt.Sprintf("%d operations, %d of them uncertain", h.size.Load(), unknown)
}

func (h *history) requireLinearizable(t *testing.T) {
	t.Log(h.summary())
	if v := h.check(t); v != nil {
		t.Fatalf("%v\nthe history is drawn in %s", v, v.draw(t))
	}
}

// check returns a violation, or nil if there is certainly none.
func (h *history) check(t *testing.T) *violation {
	// A first pass with little time keeps one hard history from hiding a plain
	// violation in another.
	pending := h.completed()
	for _, timeout := range []time.Duration{time.Second, harness.Patience} {
		for o, ops := range pending {
			switch result, info := porcupine.CheckOperationsVerbose(o.model(), ops, timeout); result {
			case porcupine.Illegal:
				info.AddAnnotations(h.notes)
				return &violation{o, ops, info}
			case porcupine.Ok:
				delete(pending, o)
			}
		}
	}
	for o, ops := range pending {
		t.Fatalf("the checker reached no verdict on the %d operations of %v", len(ops), o)
	}
	return nil
}

// completed returns the operations with the uncertain ones lasting to the end, each
// on a line of its own in the drawing.
func (h *history) completed() map[object][]porcupine.Operation {
	all := map[object][]porcupine.Operation{}
	for o, ops := range h.ops {
		ops = slices.Clone(ops)
		line := slices.MaxFunc(ops, func(a, b porcupine.Operation) int { return cmp.Compare(a.ClientId, b.ClientId) }).ClientId
		for i := range ops {
			if !known(ops[i]) {
				line++
				ops[i] = h.ending(ops[i])
				ops[i].ClientId = line
			}
		}
		all[o] = ops
	}
	return all
}

// A violation is a history that no order of its operations explains.
type violation struct {
	object object
	ops    []porcupine.Operation
	info   porcupine.LinearizationInfo
}

// String shows how the longest possible order ends, and what cannot follow it.
func (v *violation) String() string {
	const shown = 8
	var order []int
	for _, partial := range v.info.PartialLinearizations()[0] {
		if len(partial) > len(order) {
			order = partial
		}
	}
	describe := func(op porcupine.Operation) string {
		return fmt.Sprintf("  %.3f to %.3f s, client %d: %v", time.Duration(op.Call).Seconds(), time.Duration(op.Return).Seconds(), op.ClientId, op.Input)
	}
	lines := []string{fmt.Sprintf("the history of %v is not linearizable; after", v.object)}
	for _, i := range order[max(0, len(order)-shown):] {
		lines = append(lines, describe(v.ops[i]))
	}
	var rest []porcupine.Operation
	for i, op := range v.ops {
		if !slices.Contains(order, i) {
			rest = append(rest, op)
		}
	}
	first := slices.MinFunc(rest, func(a, b porcupine.Operation) int { return cmp.Compare(a.Return, b.Return) })
	return strings.Join(append(lines, "nothing explains", describe(first)), "\n")
}

// draw writes the history as a web page that outlasts the test, and returns its path.
func (v *violation) draw(t *testing.T) string {
	page, err := os.CreateTemp("", "corral-history-*.html")
	require.NoError(t, err)
	defer page.Close()
	require.NoError(t, porcupine.Visualize(v.object.model(), v.info, page))
	return page.Name()
}
