package gatepool_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/gatepool/internal/workload"
)

// These benchmarks time gatepool alone. The module in bench/ runs the same
// loads beside other pools.

func BenchmarkSpeed(b *testing.B)  { benchmarkRows(b, workload.Suite{}.Speed()) }
func BenchmarkCost(b *testing.B)   { benchmarkRows(b, workload.Suite{}.Cost()) }
func BenchmarkShapes(b *testing.B) { benchmarkRows(b, workload.Suite{}.Shapes()) }

func benchmarkRows(b *testing.B, rows []workload.Row) {
	for _, row := range rows {
		b.Run(row.Name, func(b *testing.B) {
			var figure, allocs float64
			for b.Loop() {
				var m workload.Meter
				require.NoError(b, row.Field[0].Use(&m, row.Size))
				figure += m.Figure
				allocs += m.Allocs
			}
			b.ReportMetric(0, "ns/op") // hidden: an op is a whole trial, with its setup
			if row.Unit != "" {
				b.ReportMetric(figure/float64(b.N), row.Unit)
				return
			}
			b.ReportMetric(figure/float64(b.N), "ns/task")
			b.ReportMetric(allocs/float64(b.N), "allocs/task")
		})
	}
}
