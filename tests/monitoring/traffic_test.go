package monitoring

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/corral-cache/corral/server/diagnose"
)

// A shape is a way to name keys. Its prefix has a place for the kind of thing.
type shape struct {
	prefix, suffix string
	id             func(n int) string
}

func decimal(from int) func(int) string { return func(n int) string { return strconv.Itoa(from + n) } }

func padded(width int) func(int) string {
	return func(n int) string { return fmt.Sprintf("%0*d", width, n) }
}

func scramble(n int) uint64 { return rand.NewPCG(uint64(n), 7).Uint64() }

func digest(n int) string { return fmt.Sprintf("%016x%016x", scramble(n), scramble(^n)) }

func uuid(n int) string {
	d := digest(n)
	return d[:8] + "-" + d[8:12] + "-" + d[12:16] + "-" + d[16:20] + "-" + d[20:]
}

func base36(n int) string { return strconv.FormatUint(scramble(n), 36) }

// The rules were developed on these shapes,
func familiarShapes() []shape {
	return []shape{
		{"%s:", "", decimal(1)},
		{"shop:%s:", "", uuid},
		{"%s_", "", decimal(100_000)},
		{"app/v2/%s/", "", digest},
		{"%s:", ":profile", decimal(1)},
		{"%s", "", decimal(1)},
	}
}

// and not on these.
func heldOutShapes() []shape {
	return []shape{
		{":1:%s.", "", digest},
		{"%s::", "", base36},
		{"{tenant42}:%s:", ":v3", padded(12)},
		{"laravel_cache_%s#", "", decimal(5_000_000)},
		{"eu-west|%s|", "|en-GB", uuid},
		{"views/%s/", "-20300101/body", decimal(1)},
		{"商店:%s:", "", decimal(1)},
		{"cache-%s-", "", padded(8)},
		{"%s:by-email:", "@example.com", base36},
		{"svc.%s.id=", "", decimal(1)},
	}
}

// A catalogue is the rows of one table.
type catalogue struct {
	shape
	w    *world
	size int
	pick func() int
	row  row
}

func (w *world) catalogue(s shape, name string, size int) *catalogue {
	s.prefix = fmt.Sprintf(s.prefix, name)
	c := &catalogue{shape: s, w: w, size: size, row: row{"value", time.Hour}}
	c.pick = func() int { return w.rand.IntN(size) }
	return c
}

func (c *catalogue) key(n int) string { return c.prefix + c.id(n) + c.suffix }

func (c *catalogue) subject() string { return "prefix " + diagnose.Legible(c.prefix) }

// skew makes some rows far more popular than others.
func (c *catalogue) skew() *catalogue {
	zipf := rand.NewZipf(c.w.rand, 1.05, 1+50*c.w.rand.Float64(), uint64(c.size-1))
	c.pick = func() int { return int(zipf.Uint64()) }
	return c
}

func (c *catalogue) warm(ttl func() time.Duration) *catalogue {
	for n := range c.size {
		c.w.store(c.key(n), row{c.row.value, ttl()})
	}
	return c
}

func lasting(ttl time.Duration) func() time.Duration { return func() time.Duration { return ttl } }

func (w *world) spread(from, to time.Duration) func() time.Duration {
	return func() time.Duration { return from + time.Duration(w.rand.Int64N(int64(to-from))) }
}

func (c *catalogue) read() { c.w.read(c.key(c.pick()), c.row) }

// readNew asks for a row that exists and has never been asked for.
func (c *catalogue) readNew() { c.w.read(c.key(c.size+c.w.rand.IntN(1e7)), c.row) }

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

// between is uniform in the logarithm.
func (w *world) between(low, high float64) float64 { return low * math.Pow(high/low, w.rand.Float64()) }

// A plot is one seeded run. It has an application of its own, healthy until the
// onset, and the subject that each verdict must name.
type plot struct {
	*world
	shape   shape
	rate    float64
	onset   time.Duration
	want    map[string]string
	details []string
}

func (p *plot) tell(format string, args ...any) {
	p.details = append(p.details, fmt.Sprintf(format, args...))
}

func (p *plot) table(name string) *catalogue {
	c := p.catalogue(p.shape, name, int(p.between(1500, 8000)))
	if p.chance(0.5) {
		p.tell("%s is skewed", name)
		c.skew()
	}
	return c
}

// background reads a warm table, with a share of ordinary misses.
func (p *plot) background(misses float64) *catalogue {
	p.tell("%.0f%% ordinary misses", 100*misses)
	c := p.table("product").warm(p.spread(time.Minute, time.Hour))
	p.every(p.rate*(1-misses), c.read)
	p.every(p.rate*misses, c.readNew)
	return c
}

func (p *plot) penetration(c *catalogue) {
	rate, kind := max(p.rate*p.between(0.3, 3), 200), p.rand.IntN(4)
	missing := row{}
	if kind == 0 && p.chance(0.3) {
		missing = row{"null", time.Minute}
	}
	if kind == 3 && !p.plain {
		kind = 0 // a marker ends that one at once
	}
	key := []func() string{
		func() string { return c.key(1e8 + p.rand.IntN(1e9)) },
		func() string { return c.prefix + strconv.Itoa(-1-p.rand.IntN(1e6)) + c.suffix },
		func() string { return c.prefix + "junk-" + base36(p.rand.Int()) + c.suffix },
		func() string { return c.prefix + "-1" + c.suffix },
	}[kind]
	p.tell("flood %d of %.0f/s", kind, rate)
	p.after(p.onset, func() { p.every(rate, func() { p.read(key(), missing) }) })
	p.want["penetration"] = c.subject()
}

func (p *plot) breakdown() {
	c := p.catalogue(p.shape, "deal", 50).warm(p.spread(time.Minute, time.Hour))
	key, herd := c.key(c.pick()), max(p.rate*p.between(0.1, 1), 80)
	slow := max(p.delay, 200*time.Millisecond)
	p.tell("a herd of %.0f", herd)
	if p.every(p.rate/10, func() { p.read(key, c.row) }); p.chance(0.7) {
		p.store(key, row{"value", p.onset})
	} else {
		p.after(p.onset, func() { p.do("DEL", key) })
	}
	// The crowd arrives while the first of them is at the origin.
	p.after(p.onset, func() {
		for range int(herd) {
			p.after(time.Duration(p.rand.Int64N(int64(min(slow, p.delay/2)))), func() { p.read(key, c.row) })
		}
	})
	p.want["breakdown"] = "key " + diagnose.Legible(key)
}

func (p *plot) massExpiry() {
	c, width := p.table("order"), time.Duration(p.between(1e6, 1.5e9))
	p.tell("expiry over %v", width)
	c.warm(p.spread(p.onset, p.onset+width))
	p.every(max(p.rate*p.between(1, 3), 800), c.read)
	p.want["avalanche"] = c.subject()
}

func (p *plot) coldStart() {
	c := p.catalogue(p.shape, "order", int(p.rate*p.between(2, 20)))
	if p.chance(0.5) {
		p.tell("a flush")
		c.size = min(c.size, 20_000)
		c.pick = func() int { return p.rand.IntN(c.size) }
		c.warm(p.spread(time.Minute, time.Hour))
		p.after(p.onset, func() { p.do("FLUSHALL") })
	} else {
		p.onset = 0
	}
	p.every(p.rate, c.read)
	p.want["avalanche"] = c.subject()
}

type story struct {
	name string
	play func(p *plot)
}

func (p *plot) ordinary() *catalogue { return p.background(p.between(0.003, 0.15)) }

func incidents() []story {
	return []story{
		{"penetration", func(p *plot) { p.penetration(p.ordinary()) }},
		{"penetration at a 70% hit rate", func(p *plot) { p.penetration(p.background(0.3)) }},
		{"breakdown", func(p *plot) { p.ordinary(); p.breakdown() }},
		{"breakdown alone", (*plot).breakdown},
		{"mass expiry", func(p *plot) { p.ordinary(); p.massExpiry() }},
		{"cold start", (*plot).coldStart},
		{"penetration and breakdown", func(p *plot) { p.penetration(p.ordinary()); p.breakdown() }},
		{"penetration and avalanche", func(p *plot) { p.penetration(p.ordinary()); p.massExpiry() }},
		{"breakdown and avalanche", func(p *plot) { p.ordinary(); p.breakdown(); p.massExpiry() }},
		{"all three", func(p *plot) { p.penetration(p.ordinary()); p.breakdown(); p.massExpiry() }},
	}
}

func calms() []story {
	return []story{
		{"nearly all hits", func(p *plot) { p.ordinary() }},
		{"70% hits, and new keys", func(p *plot) { p.background(0.3) }},
		{"70% hits, and a short ttl", func(p *plot) {
			// A key is read 7/3 times in its life, on average, and then missed. A slow
			// origin would make that several times.
			p.delay = min(p.delay, 100*time.Millisecond)
			c := p.catalogue(p.shape, "product", int(p.rate*p.between(1, 2)))
			c.row.ttl = time.Duration(7.0 / 3 * float64(c.size) / p.rate * float64(time.Second))
			for n := range c.size * 7 / 10 {
				p.store(c.key(n), row{"value", p.spread(0, c.row.ttl)()})
			}
			p.every(p.rate, c.read)
		}},
		{"mostly writes", func(p *plot) {
			c := p.ordinary()
			p.every(2*p.rate, func() { p.store(c.key(p.rand.IntN(3*c.size)), row{"value", p.spread(time.Second, time.Minute)()}) })
			p.every(p.rate/10, func() { p.do("DEL", c.key(c.size/10+p.rand.IntN(c.size))) })
		}},
		{"a quiet warm-up", func(p *plot) { p.every(p.between(5, 60), p.table("product").read) }},
		{"a surge of traffic", func(p *plot) {
			p.rate /= 3
			p.ordinary()
			p.after(p.onset, func() { p.streams = append(append(p.streams, p.streams...), p.streams...) })
		}},
		{"a few unknown ids", func(p *plot) {
			c := p.ordinary()
			p.every(p.rate*p.between(0.002, 0.05), func() { p.read(c.key(1e8+p.rand.IntN(1e9)), row{}) })
		}},
		{"a key that is always hot", func(p *plot) {
			c := p.ordinary()
			p.every(p.rate, func() { p.read(c.key(0), c.row) })
		}},
	}
}
