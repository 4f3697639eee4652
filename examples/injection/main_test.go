package main

import (
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

const span = 4 * time.Second

// measured runs e on a fake clock.
func measured(t *testing.T, e experiment) (c curve) {
	synctest.Test(t, func(t *testing.T) {
		var err error
		c, err = e.measure(span)
		require.NoError(t, err)
	})
	return c
}

func TestOneByOneKeepsTheCLRsPace(t *testing.T) {
	// The gate slows down while every processor is busy, and asks the real
	// scheduler about that. On a fake clock the sampler and the clock's own
	// goroutine run at the very instant that it looks, and a collection can span
	// the whole experiment, so leave it processors to spare.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(32))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))

	signalled := measured(t, experiment{growth: gatepool.OneByOne, signalled: true})
	assert.InDelta(t, 4, signalled.pace(span), 0.25)
	unsignalled := measured(t, experiment{growth: gatepool.OneByOne})
	assert.InDelta(t, 1.5, unsignalled.pace(span), 0.5)
}

func TestAdaptiveStartsEverySignalledItem(t *testing.T) {
	c := measured(t, experiment{growth: gatepool.Adaptive, signalled: true})
	assert.GreaterOrEqual(t, c.workersAt(span), items)
	assert.Contains(t, c.summary(span), "all 10000 items running")
}

func TestTextChartIsToScale(t *testing.T) {
	c := curve{experiment{name: "steps"}, 2, []sample{{0, 2}, {span/2 + 1, 20}}}
	halves := func(a, b string) string { return strings.Repeat(a, 32) + strings.Repeat(b, 32) + "\n" }
	assert.Equal(t, "steps: 20 workers after 4s, 4.5 more a second\n"+
		"    20 │"+halves(" ", "█")+
		strings.Repeat("       │"+halves(" ", "█"), 3)+
		"       │"+halves("▄", "█")+
		"     0 └"+strings.Repeat("─", 64)+" 4s\n", textChart(c, span))
}

func TestBothChartsShowEveryExperiment(t *testing.T) {
	var out strings.Builder
	path := filepath.Join(t.TempDir(), "chart.svg")
	synctest.Test(t, func(t *testing.T) { require.NoError(t, run(&out, time.Second, path)) })

	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var svg struct {
		Labels []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal(data, &svg))
	for _, e := range experiments {
		assert.Contains(t, out.String(), e.name)
		assert.Contains(t, svg.Labels, e.name)
	}
}

func TestShortTimeIsRefused(t *testing.T) {
	assert.ErrorContains(t, run(io.Discard, 0, ""), "-time")
}
