package main

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"time"

	"example.com/gatepool"
)

// textChart draws c as a filled area, on a linear scale of its own.
func textChart(c curve, span time.Duration) string {
	const rows, columns = 5, 64
	blocks := []rune(" ▁▂▃▄▅▆▇█")
	levels := len(blocks) - 1
	peak := 1
	for _, s := range c.changes {
		peak = max(peak, s.workers)
	}

	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n", c.name, c.summary(span))
	label := fmt.Sprint(peak)
	for row := rows - 1; row >= 0; row-- {
		fmt.Fprintf(&b, "%6s │", label)
		label = ""
		for column := range time.Duration(columns) {
			height := c.workersAt(span*(column+1)/columns) * rows * levels / peak
			b.WriteRune(blocks[min(max(height-row*levels, 0), levels)])
		}
		b.WriteByte('\n')
	}
	fmt.Fprintf(&b, "%6d └%s %v\n", 0, strings.Repeat("─", columns), span)
	return b.String()
}

// The SVG's size, and the edges of the plot within it.
const (
	width, height = 760, 440
	left, right   = 68, 740
	top, bottom   = 48, 300
)

// The SVG has no background, so its colours are mid-tones that show on a white
// page and on a black one.
const grey, blue, orange = "#767d86", "#2f81f7", "#d2620f"

// svgChart draws all the curves on one logarithmic scale, above their legend.
func svgChart(curves []curve, span time.Duration) []byte {
	x := func(t time.Duration) float64 { return left + (right-left)*t.Seconds()/span.Seconds() }
	y := func(workers int) float64 {
		return bottom - (bottom-top)*math.Log(float64(max(workers, 1)))/math.Log(items)
	}
	var b bytes.Buffer
	text := func(x, y float64, anchor, s string) {
		fmt.Fprintf(&b, `<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`+"\n", x, y, anchor, s)
	}
	path := func(style, d string) {
		fmt.Fprintf(&b, `<path fill="none" %s d="%s"/>`+"\n", style, d)
	}

	title := fmt.Sprintf("Workers after queueing %d items that block (logarithmic scale)", items)
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="sans-serif" font-size="14" fill="%s">`+"\n<title>%s</title>\n", width, height, grey, title)
	text(left, top-24, "start", title)
	for workers := 1; workers <= items; workers *= 10 {
		path(`stroke="`+grey+`" stroke-opacity="0.3"`, fmt.Sprintf("M%d %.1fH%d", left, y(workers), right))
		text(left-8, y(workers)+5, "end", fmt.Sprint(workers))
	}
	for t := time.Duration(0); t <= span; t += span / 4 {
		text(x(t), bottom+22, "middle", fmt.Sprintf("%.3g s", t.Seconds()))
	}

	for i, c := range curves {
		steps := fmt.Sprintf("M%d %.1f", left, y(c.minimum))
		for _, s := range c.changes {
			steps += fmt.Sprintf("H%.1fV%.1f", x(s.at), y(max(s.workers, c.minimum)))
		}
		path(c.stroke(), fmt.Sprintf("%sH%d", steps, right))

		row := float64(bottom + 56 + 22*i)
		path(c.stroke(), fmt.Sprintf("M%d %.1fh36", left, row-5))
		text(left+48, row, "start", c.name)
		text(left+240, row, "start", c.summary(span))
	}
	b.WriteString("</svg>\n")
	return b.Bytes()
}

// stroke tells policies apart by colour, and kinds of wait by dashes. Solid
// lines are wide and pale, so that a dashed one shows where they coincide.
func (e experiment) stroke() string {
	colour, line := blue, `stroke-width="5" stroke-opacity="0.55"`
	if e.growth == gatepool.OneByOne {
		colour = orange
	}
	if !e.signalled {
		line = `stroke-width="2" stroke-dasharray="6 4"`
	}
	return fmt.Sprintf(`stroke="%s" %s`, colour, line)
}
