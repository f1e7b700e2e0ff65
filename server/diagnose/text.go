package diagnose

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/corral-cache/corral/commands"
)

func number(x float64) string { return humanize.Comma(int64(math.Round(x))) }

func clock(at time.Time) string { return at.UTC().Format("15:04:05 MST") }

func (p place) String() string {
	if p.prefix == "" {
		return inDatabase("no common prefix", p.db)
	}
	return inDatabase("prefix "+commands.Quote(p.prefix), p.db)
}

func inDatabase(subject string, db int) string {
	if db == 0 {
		return subject
	}
	return fmt.Sprintf("%s in database %d", subject, db)
}

// Text is DIAGNOSE's reply, given how many of the members answered.
func (d *Diagnosis) Text(answered, members int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "verdict: %s\n", strings.Join(d.Verdict, ", "))
	fmt.Fprintf(&b, "last %v, on %d of %d nodes: %s reads/s, %.0f%% hits, %s origin loads/s\n",
		spanTime, answered, members, number(d.Reads), 100*d.HitRate, number(d.Loads))
	for i := range d.Feeds {
		fmt.Fprintln(&b, feedLine(&d.Feeds[i]))
	}
	if len(d.Incidents) == 0 && d.Unsettled >= minMissing {
		fmt.Fprintf(&b, "%s misses are too recent to judge: ask again in two seconds\n", number(d.Unsettled))
	}
	for _, a := range d.Incidents {
		a.write(&b, "")
	}
	for _, a := range d.Warnings {
		a.write(&b, "warning: ")
	}
	for _, a := range d.Earlier {
		a.write(&b, "earlier: ")
	}
	return b.String()
}

// write puts each command on a line of its own, to be copied whole.
func (a *Advice) write(b *strings.Builder, label string) {
	fmt.Fprintf(b, "\n%s%s: %s", label, a.Title, a.Subject)
	if a.When != "" {
		fmt.Fprintf(b, ", %s", a.When)
	}
	fmt.Fprintf(b, "\n  evidence: %s\n", a.Evidence)
	for i, step := range a.Steps {
		fmt.Fprintf(b, "  %d. %s\n", i+1, step.Text)
		for _, command := range step.Commands {
			fmt.Fprintf(b, "       %s\n", command)
		}
		if step.Shell != "" {
			fmt.Fprintf(b, "       %s\n", step.Shell)
		}
	}
}
