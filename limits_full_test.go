//go:build gatepool_limits

package gatepool_test

import (
	"fmt"
	"os"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
	"example.com/gatepool/internal/workload"
)

// These are the tests of limits_test.go at full size, and a few more:
//
//	go test -tags gatepool_limits -run Limits -v .

const (
	statedQueueLimit = 1 << 20
	statedCeiling    = 1 << 24
)

// The full sizes of tests in other files.
const (
	burstTasks     = 1_000_000
	tightTasksEach = 200_000 // for each of five producers, at each of five limits
	payloadBytes   = megabyte
)

// costlyVariable, if set in the environment, adds the calls whose ceiling takes
// gigabytes: up to 10 GB, on a 64-bit target.
const costlyVariable = "GATEPOOL_TEST_COSTLY"

// capFor allows a backlog its own weight again in garbage, and as much for Abort.
func (q queueing) capFor(tasks int) (megabytes uint64) {
	return 64 + uint64(q.bytes)*uint64(tasks)*3/megabyte
}

func TestLimitsEndlessProducerLevelsOffAtTheDefaultLimit(t *testing.T) {
	for _, q := range queueings() {
		t.Run(q.name, func(t *testing.T) {
			underCaps(t, q.capFor(statedQueueLimit), func() { q.checkLevelsOff(t, statedQueueLimit) })
		})
	}
}

func TestLimitsEndlessSpawnerIsRefusedAtTheStatedCeiling(t *testing.T) {
	for _, q := range queueings() {
		if q.bytes*statedCeiling >= 1<<30 && os.Getenv(costlyVariable) == "" {
			continue
		}
		t.Run(q.name, func(t *testing.T) {
			underCaps(t, q.capFor(statedCeiling), func() {
				q.checkRefused(t, newPool(t, gatepool.WithWorkers(1)), statedCeiling)
			})
		})
	}
}

func TestLimitsTasksThatMultiplyAreRefused(t *testing.T) {
	underCaps(t, 3072, func() {
		p := newPool(t, gatepool.WithWorkers(2))
		var (
			multiply func()
			refusal  error
			first    sync.Once
		)
		multiply = func() {
			for range 8 {
				if err := p.Submit(multiply); err != nil {
					first.Do(func() {
						refusal = err
						fmt.Printf("%d tasks dropped, ", p.Abort())
					})
				}
			}
		}
		require.NoError(t, p.Submit(multiply))
		closePool(t, p)
		assert.ErrorIs(t, refusal, gatepool.ErrFull)
	})
}

func TestLimitsWaits100000DeepFinish(t *testing.T) {
	const depth, megabytes = 100_000, 512
	t.Run("one worker", func(t *testing.T) { checkNestings(t, depth, megabytes, gatepool.WithWorkers(1)) })
	t.Run("default options", func(t *testing.T) { checkNestings(t, depth, megabytes) })

	// Each of these waits takes a new worker, until the maximum makes them help.
	t.Run("a context that could end", func(t *testing.T) {
		underCaps(t, 2*megabytes, func() {
			p := newPool(t)
			got, err := nestFutures(p.Context(), p, depth, func() {})
			require.NoError(t, err)
			assert.Equal(t, depth, got)
		})
	})
}

func TestLimitsCostsAreLinearAtTenTimesTheBenchmarks(t *testing.T) {
	// These rows spend their time in the tasks, and would take ten seconds or more.
	slowBodies := regexp.MustCompile(`sleeps|^Hash|^Sort`)
	for _, row := range (workload.Suite{}).Speed() {
		if slowBodies.MatchString(row.Name) {
			continue
		}
		t.Run(row.Name, func(t *testing.T) {
			underCaps(t, 2048, func() {
				usual, tenfold := weighRow(t, row, row.Size), weighRow(t, row, 10*row.Size)
				fmt.Printf("%.2f, then %.2f, ", usual, tenfold)

				// How long a backlog grows depends on timing, so either may pay for a
				// slot for each task, or for none.
				assert.LessOrEqual(t, tenfold.bytes, 1.5*usual.bytes+32, "bytes allocated for each task")
				assert.LessOrEqual(t, tenfold.allocs, 1.5*usual.allocs+0.1, "allocations for each task")
				assert.LessOrEqual(t, tenfold.peak, 12*usual.peak, "peak memory")
			})
		})
	}
}

type rowWeight struct {
	bytes, allocs float64 // for each task
	peak          float64 // megabytes
}

func weighRow(t *testing.T, row workload.Row, tasks int) rowWeight {
	var m workload.Meter
	before := allocatedBytes()
	require.NoError(t, row.Field[0].Use(&m, tasks))
	return rowWeight{float64(allocatedBytes()-before) / float64(tasks), m.Allocs, float64(peakMemory()) / megabyte}
}
