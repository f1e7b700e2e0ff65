package diagnose

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/corral-cache/corral/server/local"
)

func number(x float64) string { return humanize.Comma(int64(math.Round(x))) }

func clock(at time.Time) string { return at.UTC().Format("15:04:05 MST") }

func (p place) String() string {
	if p.prefix == "" {
		return inDatabase("no common prefix", p.db)
	}
	return inDatabase("prefix "+Legible(p.prefix), p.db)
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
	d.writeFigures(&b, answered, members)
	for i := range d.Feeds {
		fmt.Fprintln(&b, feedLine(&d.Feeds[i]))
	}
	if len(d.Incidents) == 0 && d.Unsettled >= minMissing {
		fmt.Fprintf(&b, "%s misses are too recent to judge: ask again in two seconds\n", number(d.Unsettled))
	}
	for _, a := range d.Incidents {
		d.write(&b, &a, "")
	}
	for _, a := range d.Warnings {
		d.write(&b, &a, "warning: ")
	}
	for _, a := range d.Earlier {
		d.write(&b, &a, "earlier: ")
	}
	return b.String()
}

func (d *Diagnosis) writeFigures(b *strings.Builder, answered, members int) {
	fmt.Fprintf(b, "last %v, on %d of %d nodes: %s reads/s", spanTime, answered, members, number(d.Reads))
	if d.Reads > 0 {
		fmt.Fprintf(b, ", %.0f%% hits", 100*d.HitRate)
	}
	fmt.Fprintf(b, ", %s origin loads/s", number(d.Loads))
	if d.Held > 0 {
		fmt.Fprintf(b, ", %s held reads/s", number(d.Held))
	}
	if d.TagChanges > 0 {
		fmt.Fprintf(b, ", %s tag invalidations/s", number(d.TagChanges))
	}
	fmt.Fprintf(b, "\nqueries that this node has kept from the origin: %s\n", number(float64(d.Kept)))
	for _, kept := range d.KeptBy {
		fmt.Fprintf(b, "  %s by %s\n", number(float64(kept.Queries)), kept.Name)
	}
	if len(d.Unevictable) > 0 {
		fmt.Fprintf(b, "memory that cannot be evicted: %s\n", describeShares(d.Unevictable))
	}
}

// write puts each command on a line of its own, to be copied whole.
func (d *Diagnosis) write(b *strings.Builder, a *Advice, label string) {
	fmt.Fprintf(b, "\n%s%s: %s", label, a.Title, a.Subject)
	if a.When != "" {
		fmt.Fprintf(b, ", %s", a.When)
	}
	fmt.Fprintf(b, "\n  evidence: %s\n", a.Evidence)
	for i, step := range a.Steps {
		fmt.Fprintf(b, "  %d. %s\n", i+1, step.Text)
		if len(step.Commands) > 0 {
			fmt.Fprintf(b, "     in %s\n       %s\n", d.RedisCLI, strings.Join(step.Commands, "\n       "))
		}
		if step.Shell != "" {
			fmt.Fprintf(b, "     in a shell%s\n       %s\n", local.If(d.NeedsLogin, ", with CORRAL_PASSWORD set"), step.Shell)
		}
		if step.Placeholder != "" {
			fmt.Fprintf(b, "     replace %s with %s\n", step.Placeholder, step.Fill)
		}
	}
}
