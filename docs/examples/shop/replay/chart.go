package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/corral-cache/corral/docs/examples/shop/incident"
)

const (
	width, height           = 920, 620
	panelWidth, panelHeight = 450, 275
	plotWidth, plotHeight   = 370, 150
	bin                     = 200 * time.Millisecond

	red, blue, grey, ink = "#d1491f", "#1769c2", "#6a737d", "#1f2328"
)

// canvas is an SVG document under construction.
type canvas struct{ bytes.Buffer }

func (c *canvas) add(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) text(x, y float64, colour, attributes, text string) {
	c.add(`<text x="%.0f" y="%.0f" fill="%s" %s>%s</text>`, x, y, colour, attributes, html.EscapeString(text))
}

// chart draws a panel for each incident. It has a background of its own, so that
// it can be read on a dark page too.
func chart(results []comparison) []byte {
	var c canvas
	c.add(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" `+
		`font-family="Helvetica, Arial, sans-serif" font-size="12">`, width, height)
	c.add(`<rect width="100%%" height="100%%" rx="8" fill="#fff"/>`)
	c.text(24, 34, ink, `font-size="18" font-weight="bold"`, "Queries per second that reach PostgreSQL")
	seconds := int(incident.Full().Duration.Seconds())
	for i, r := range results {
		c.add(`<g transform="translate(%d %d)">`, 70+i%2*panelWidth, 135+i/2*panelHeight)
		c.panel(r, seconds)
		c.add(`</g>`)
	}
	c.add(`</svg>`)
	return c.Bytes()
}

// panel draws with its origin at the plot's top left corner.
func (c *canvas) panel(r comparison, seconds int) {
	plain, guarded := rates(r.plain.Began, seconds), rates(r.guarded.Began, seconds)
	step := niceStep(slices.Max(slices.Concat(plain, guarded)) / 4)
	top := 4 * step
	c.text(-46, -58, ink, `font-size="14" font-weight="bold"`, fmt.Sprintf("%s, %s readers", r.name, commas(r.plain.Readers)))
	c.text(-46, -38, red, "", summary(incident.Plain, r.plain))
	c.text(-46, -21, blue, "", summary(incident.Guarded, r.guarded))

	for line := range 5 {
		y := plotHeight * (1 - float64(line)/4)
		c.add(`<path d="M0 %.1fh%d" stroke="#e4e7eb"/>`, y, plotWidth)
		c.text(-8, y+4, grey, `text-anchor="end"`, commas(line*int(step)))
	}
	for second := range seconds + 1 {
		c.text(float64(plotWidth*second/seconds), plotHeight+18, grey, `text-anchor="middle"`, fmt.Sprint(second, " s"))
	}
	c.add(`<path d="M%.1f 0v%d" stroke="%s" stroke-dasharray="3 3"/>`, plotWidth*incident.Onset.Seconds()/float64(seconds), plotHeight, grey)
	c.series(plain, top, red, 3) // wider, to show where the two agree
	c.series(guarded, top, blue, 1.5)
}

func summary(mode incident.Mode, r incident.Result) string {
	return fmt.Sprintf("%s: %s, %d at once, %s, p99 %s", mode.Label(),
		english.Plural(r.Queries, "query", "queries"), r.AtOnce, english.Plural(r.Errors, "error", ""), millis(r.P99))
}

func (c *canvas) series(rates []float64, top float64, colour string, stroke float64) {
	var path strings.Builder
	fmt.Fprintf(&path, "M0 %d", plotHeight)
	for i, rate := range rates {
		fmt.Fprintf(&path, "V%.1fH%.1f", plotHeight*(1-rate/top), float64(plotWidth*(i+1))/float64(len(rates)))
	}
	c.add(`<path d="%sV%d" fill="%s" fill-opacity="0.12" stroke="%[3]s" stroke-width="%g"/>`, &path, plotHeight, colour, stroke)
}

// rates returns the queries per second in each bin of the first seconds.
func rates(began []time.Duration, seconds int) []float64 {
	rates := make([]float64, time.Duration(seconds)*time.Second/bin)
	for _, at := range began {
		if i := int(at / bin); i >= 0 && i < len(rates) {
			rates[i] += 1 / bin.Seconds()
		}
	}
	return rates
}

// niceStep rounds up to a number that suits an axis.
func niceStep(least float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(max(least, 10)))) / 2
	return unit * max(1, math.Ceil(least/unit))
}
