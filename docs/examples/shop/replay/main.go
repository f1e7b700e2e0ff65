// Replay plays the shop's four incidents without Corral's commands and with
// them, and prints what PostgreSQL counted. run.sh is the way to start it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/docs/examples/shop/incident"
	"github.com/corral-cache/corral/tests/harness"
)

// A comparison is one incident in both modes.
type comparison struct {
	name           string
	plain, guarded incident.Result
}

func main() {
	size := incident.Full()
	flag.Float64Var(&size.Scale, "scale", size.Scale, "the share of the readers that take part")
	svg := flag.String("svg", "", "draw queries per second into this `file`")
	serve := flag.Bool("serve", false, "serve the shop until Ctrl-C, instead of replaying")
	flag.Parse()

	t := new(harness.Program)
	if !t.Run(func() {
		stage := incident.NewStage(t, 5*time.Second)
		if *serve {
			serveShop(stage)
		} else if results := replay(stage, size); *svg != "" {
			require.NoError(t, os.WriteFile(*svg, chart(results), 0o644))
		}
	}) {
		os.Exit(1)
	}
}

func serveShop(stage *incident.Stage) {
	stage.Reset(incident.Guarded)
	leader := stage.Cluster.Leader()
	fmt.Printf("curl http://%s/corral/products/42\ncurl http://%[1]s/corral/categories/3\n", stage.Addr)
	fmt.Printf("curl -X PUT -d cents=999 http://%s/corral/products/42\n", stage.Addr)
	fmt.Printf("redis-cli -p %s\nlive page: http://%s\n", harness.Port(leader.Addr), leader.HTTPAddr)
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt)
	defer cancel()
	<-ctx.Done()
}

func replay(stage *incident.Stage, size incident.Size) (results []comparison) {
	const format = "| %-28s | %-17s | %8s | %7s | %7s | %6s | %8s |\n"
	fmt.Printf(format, "Incident", "With", "Requests", "Queries", "At once", "Errors", "p99")
	fmt.Printf(format, "---", "---", "--:", "--:", "--:", "--:", "--:")
	for _, i := range incident.All() {
		play := func(mode incident.Mode) incident.Result {
			r := stage.Play(i, mode, size)
			fmt.Printf(format, i.Name, mode.Label(), commas(r.Requests), commas(r.Queries), commas(r.AtOnce), commas(r.Errors), millis(r.P99))
			return r
		}
		results = append(results, comparison{i.Name, play(incident.Plain), play(incident.Guarded)})
	}
	return results
}

func commas(n int) string { return humanize.Comma(int64(n)) }

func millis(d time.Duration) string {
	return commas(int(d.Round(time.Millisecond).Milliseconds())) + " ms"
}
