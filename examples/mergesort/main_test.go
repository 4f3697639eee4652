package main

import (
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

func TestSortsOnAnyNumberOfWorkers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, workers := range []int{1, 2, 8} {
		pool, err := gatepool.New(gatepool.WithWorkers(workers))
		require.NoError(t, err)
		for _, n := range []int{0, 1, leaf, leaf + 1, 50_001} {
			s := make([]int, n)
			for i := range s {
				s[i] = random.IntN(1000)
			}
			want := slices.Sorted(slices.Values(s))
			mergeSort(pool, s, make([]int, n))
			assert.True(t, slices.Equal(want, s), "%d numbers on %d workers", n, workers)
		}
		require.NoError(t, pool.Close())
	}
}

func TestReportsBothRuns(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, 10_000))
	assert.Equal(t, 2, strings.Count(out.String(), "sorted=true"), out.String())
}

func TestNegativeCountIsRefused(t *testing.T) {
	assert.ErrorContains(t, run(io.Discard, -1), "-n")
}
