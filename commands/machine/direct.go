package machine

import (
	"context"
	"sync"
	"time"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// Direct is the driver for a node that keeps nothing on disk: it applies each
// write at once. It is a cluster of one that always has quorum.
type Direct struct {
	machine *Machine
	self    commands.Member
	now     func() time.Time
	report  func() []byte

	mu     sync.Mutex
	writes []Write

	stop context.CancelFunc
	done sync.WaitGroup
}

// DirectOptions configure a Direct driver.
type DirectOptions struct {
	Self   commands.Member  // this node's identity and addresses
	Now    func() time.Time // the clock, if not time.Now
	Report func() []byte    // what Gather returns for this node
}

// NewDirect starts to drive m.
func NewDirect(m *Machine, o DirectOptions) *Direct {
	ctx, stop := context.WithCancel(context.Background())
	d := &Direct{machine: m, self: o.Self, now: o.Now, report: o.Report, stop: stop}
	d.self.Self, d.self.Leader, d.self.Voter = true, true, true
	m.store.Alone = true
	if d.now == nil {
		d.now = time.Now
	}
	d.apply(Write{}) // raises the rules
	d.apply(Write{}) // logs the settings that those allow
	d.done.Go(func() {
		ticker := time.NewTicker(UpkeepEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				d.apply(Write{})
			case <-ctx.Done():
				return
			}
		}
	})
	return d
}

func (d *Direct) apply(w Write) {
	d.mu.Lock()
	defer d.mu.Unlock()
	at := d.now()
	stamp := d.machine.clock.Stamp(at, TimeOfDay(at), rules.Latest)
	now := time.UnixMicro(stamp.Micros)
	d.writes = d.writes[:0]
	if upkeep := d.machine.Upkeep(Facts{now, w.Size(), d.machine.Memory()}); upkeep != nil {
		d.writes = append(d.writes, Write{Payload: upkeep})
	}
	if w.Payload != nil {
		d.writes = append(d.writes, w)
	}
	// This process made the writes, so it knows all that they hold.
	_ = d.machine.Apply(stamp, d.writes)
	clear(d.writes)
}

// Write applies w.
func (d *Direct) Write(w Write, _ time.Time) error {
	d.apply(w)
	for w.Result != nil && w.Result.Postponed {
		d.apply(w)
	}
	return nil
}

// Tick moves the log's time on.
func (d *Direct) Tick(arrived time.Time) error { return d.Write(Write{}, arrived) }

// Confirm has nothing to wait for: this node's state is the only one.
func (d *Direct) Confirm(time.Time) error { return nil }

// Status describes a lone leader.
func (d *Direct) Status() commands.Status {
	return commands.Status{Members: []commands.Member{d.self}, Quorum: true, Ready: true, Confirmed: time.Now()}
}

// Changed never fires.
func (d *Direct) Changed() <-chan struct{} { return nil }

// Replicas waits as long as it is asked to for followers that it will not get.
func (d *Direct) Replicas(ctx context.Context, want int) int {
	if want > 0 {
		<-ctx.Done()
	}
	return 0
}

// Gather returns this node's report.
func (d *Direct) Gather(context.Context) map[string][]byte {
	return map[string][]byte{d.self.ID: d.report()}
}

// Close stops the upkeep.
func (d *Direct) Close() error {
	d.stop()
	d.done.Wait()
	return nil
}
