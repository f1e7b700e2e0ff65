package diagnose

import (
	"fmt"
	"time"

	"github.com/corral-cache/corral/commands/machine"
)

// WarnOfClock adds a warning if the clock of the node that was asked is not the cluster's.
func (d *Diagnosis) WarnOfClock(skew time.Duration) {
	if skew.Abs() > machine.MaxSkew {
		d.Warnings = append(d.Warnings, Advice{
			Title: "a clock is wrong", Subject: "this node",
			Evidence: fmt.Sprintf("it is off by %v from the cluster's time of day, and is not used", skew.Round(time.Second)),
			Steps:    []Step{{Text: "Check NTP on every node."}},
		})
	}
}
