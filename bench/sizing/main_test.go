package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARowRunsOnEveryContender(t *testing.T) {
	const tasks = 50
	r := row{sizes: []int{1, 4}, load: func(tr *trial) result {
		took := tr.timeAll(tasks, func() {})
		assert.EqualValues(t, tasks, tr.completed.Load())
		tr.stream(func() {})
		return result{time: took}
	}}
	results, err := r.measure(columns, 3, io.Discard)
	require.NoError(t, err)
	for _, name := range columns {
		assert.Positive(t, results[name].workers, name)
	}
	assert.LessOrEqual(t, results[antsPool].workers, 4)
}

func TestAMissedTargetIsShown(t *testing.T) {
	goal := target{share: 0.9, workers: 8}
	against := func(got result) string {
		return goal.describe(map[string]result{adaptive: got, fixed: {rate: 100}})
	}
	assert.Equal(t, "90% of fixed, 8 workers: met", against(result{rate: 90, workers: 8}))
	assert.Contains(t, against(result{rate: 89, workers: 8}), "missed")
	assert.Contains(t, against(result{rate: 90, workers: 9}), "missed")
	assert.Equal(t, "90% of fixed, 8 workers", goal.describe(map[string]result{adaptive: {rate: 1}}), "no verdict without the fixed pool")
	assert.Contains(t, target{time: time.Second}.describe(map[string]result{adaptive: {time: time.Minute}}), "missed")
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-rows (":       "-rows",
		"-rows nothing": "matches no row",
		"-with tokio":   `"tokio"`,
		"-rounds 0":     "-rounds",
		"cpu":           `"cpu"`,
	} {
		assert.ErrorContains(t, run(strings.Fields(args), io.Discard, io.Discard), want)
	}
}
