// Package metrics shows a node's figures to Prometheus. Its labels name guards,
// filters, commands and members, and never keys.
package metrics

import (
	"maps"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/diagnose"
	"github.com/corral-cache/corral/server/inventory"
	"github.com/corral-cache/corral/server/monitor"
)

const maxScrapes = 8 // at once

// Figures are what one scrape shows.
type Figures struct {
	*monitor.Totals
	Inventory            *inventory.Inventory
	Status               commands.Status
	Version, Dir         string
	Connections, Waiters int
	Incidents            [diagnose.Kinds]monitor.Incidents
	Kept                 uint64
	FailedLogins         uint64
	Files                Files
}

// Files are the state of those that the node reads again when they change.
type Files struct {
	CertificateEnds time.Time // zero without TLS
	Refused         bool      // one of them holds what could not be put in force
}

// Handler answers scrapes, each with the figures that take returns.
func Handler(take func() *Figures) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(take), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// A collector reads the figures when asked, so that counting need know nothing of
// Prometheus. It describes nothing ahead, which keeps each metric in one place.
type collector func() *Figures

func (collector) Describe(chan<- *prometheus.Desc) {}

func (take collector) Collect(out chan<- prometheus.Metric) {
	f, s := take(), scrape{out: out}
	f.traffic(s)
	f.loads(s)
	f.filters(s)
	f.guards(s)
	f.kept(s)
	f.feeds(s)
	f.node(s)
	f.security(s)
	f.disk(s)
	f.raft(s)
}

// A scrape takes metrics, which all get its labels.
type scrape struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (s scrape) with(name, value string) scrape {
	labels := prometheus.Labels{name: value}
	maps.Copy(labels, s.labels)
	return scrape{s.out, labels}
}

func (s scrape) desc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("corral_"+name, help, nil, s.labels)
}

func (s scrape) counter(name string, n uint64, help string) {
	s.out <- prometheus.MustNewConstMetric(s.desc(name+"_total", help), prometheus.CounterValue, float64(n))
}

func (s scrape) gauge(name string, value float64, help string) {
	s.out <- prometheus.MustNewConstMetric(s.desc(name, help), prometheus.GaugeValue, value)
}

func (s scrape) flag(name string, set bool, help string) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(name, value, help)
}

// histogram shows the buckets from one bound to another, each step times the last.
func (s scrape) histogram(name string, h *monitor.Histogram, from, to, step time.Duration, help string) {
	buckets := map[float64]uint64{}
	for bound, below := range h.Cumulative() {
		if bound == from && bound <= to {
			buckets[bound.Seconds()], from = below, from*step
		}
	}
	s.out <- prometheus.MustNewConstHistogram(s.desc(name+"_duration_seconds", help), h.Count, h.Sum.Seconds(), buckets)
}
