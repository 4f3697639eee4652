package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool/internal/workload"
)

func TestEveryContenderGetsTheRightResult(t *testing.T) {
	const tiny = 100
	suite := newSuite()
	suite.MaxWorkers = tiny
	names := map[string]bool{}
	for _, row := range slices.Concat(suite.Speed(), suite.Cost(), suite.Shapes()) {
		require.False(t, names[row.Name], "two rows are named %q", row.Name)
		names[row.Name] = true
		t.Run(row.Name, func(t *testing.T) {
			for i, e := range row.Field {
				// Large enough for the sort to fork and merge.
				n := max(min(row.Size, tiny), row.Size/2000)
				if _, err := watch(e.Use, n, row.Nested && i > 0); !errors.Is(err, errHangs) {
					assert.NoError(t, err, e.String())
				}
			}
		})
	}
}

func TestALostTaskFailsTheRow(t *testing.T) {
	lossy := func() workload.Pool { return workload.Closing(func(func()) {}, func() {}) }
	suite := workload.Suite{Pools: func(workload.Needs) []workload.Entry[workload.Open] {
		return []workload.Entry[workload.Open]{{Name: "lossy", Use: lossy}}
	}}
	_, err := measure(suite.Speed()[0], regexp.MustCompile(""), 1)
	assert.ErrorContains(t, err, "lossy: the number of tasks run is 0")
}

func TestTheRatioIsTakenAgainstTheFastestPeer(t *testing.T) {
	costing := func(figure float64) workload.Trial {
		return func(m *workload.Meter, _ int) error {
			m.Figure, m.Allocs = figure, 1
			return nil
		}
	}
	row := workload.Row{
		Name: "row", Size: 100, Nested: true,
		Field: []workload.Entry[workload.Trial]{
			{Name: "gatepool", Use: costing(100)},
			{Name: "slow", Use: costing(900)},
			{Name: "fast", Use: costing(250)},
			{Name: "stuck", Use: func(*workload.Meter, int) error { select {} }},
			{Name: "batched", Use: costing(10), Aside: true},
		},
		Goals: []workload.Goal{{Ratio: 2}, {Ratio: 3}, {Against: "slow", Ratio: 2, Allocs: 0.01}},
	}
	r, err := measure(row, regexp.MustCompile(""), 3)
	require.NoError(t, err)
	var table strings.Builder
	r.print(&table)
	assert.Equal(t, `| row | 100 ns | 1.00 | fast | 250 ns | 2.50x | ≥ 2.00x | yes | batched: 10.0 ns; hang when bounded: stuck |
| row | 100 ns | 1.00 | fast | 250 ns | 2.50x | ≥ 3.00x | **no** |  |
| row | 100 ns | 1.00 | slow | 900 ns | 9.00x | ≥ 2.00x, 0 allocations | **no** |  |
`, table.String())
}
