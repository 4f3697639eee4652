package explore_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool/internal/explore"
)

func TestSearchVisitsEachScheduleWithinTheBoundOnce(t *testing.T) {
	// Two goroutines of three steps interleave in C(6, 3) = 20 ways.
	for preemptions, want := range []int{2, 6, 14, 18, 20, 20} {
		orders := map[string]bool{}
		schedules, err := explore.Search(t, preemptions, func(r *explore.Run) {
			order := ""
			writer := func(letter string) func() {
				return func() {
					order += letter
					for range 2 {
						explore.Step()
						order += letter
					}
				}
			}
			r.Race(writer("a"), writer("b"))
			orders[order] = true
		})
		require.NoError(t, err)
		assert.Equal(t, want, schedules, "%d preemptions", preemptions)
		assert.Len(t, orders, want, "%d preemptions", preemptions)
	}
}

func TestSearchFindsALostUpdateOnlyWithAPreemption(t *testing.T) {
	scenario := func(r *explore.Run) {
		count := 0
		increment := func() {
			read := count
			explore.Step()
			count = read + 1
		}
		r.Race(increment, increment)
		assert.Equal(r, 2, count)
	}
	_, err := explore.Search(t, 0, scenario)
	require.NoError(t, err)
	_, err = explore.Search(t, 3, scenario)
	require.ErrorContains(t, err, "with 1 preemptions")
	assert.Regexp(t, `goroutine 2: start explore_test.go:\d+\ngoroutine 1: explore_test.go:\d+`, err.Error())
}

func TestSearchInterleavesGoroutinesThatTheScenarioStartsAndWakes(t *testing.T) {
	orders := map[string]bool{}
	_, err := explore.Search(t, 2, func(r *explore.Run) {
		order, wake := "", make(chan struct{})
		write := func(letter string) {
			explore.Step()
			order += letter
		}
		r.Race(func() {
			go write("a")
			go func() {
				<-wake
				write("b")
			}()
			close(wake)
			write("c")
		})
		orders[order] = true
	})
	require.NoError(t, err)
	assert.Len(t, orders, 6)
}

func TestSearchReportsEachKindOfFailure(t *testing.T) {
	runs := 0
	for want, scenario := range map[string]func(*explore.Run){
		"deadlock: function 1 of 2": func(r *explore.Run) {
			lockBoth := func(first, second *bool) func() {
				return func() {
					for _, held := range []*bool{first, second} {
						explore.StepUnless(held)
						*held = true
					}
					*first, *second = false, false
				}
			}
			var a, b bool
			r.Race(lockBoth(&a, &b), lockBoth(&b, &a))
		},
		"livelock": func(r *explore.Run) {
			r.Settle(func() {
				for {
					explore.Step()
				}
			})
		},
		"panic: oops": func(r *explore.Run) { r.Race(func() { panic("oops") }) },
		"blocked goroutines remain": func(*explore.Run) {
			var never sync.WaitGroup
			never.Add(1)
			go never.Wait()
		},
		"not deterministic": func(r *explore.Run) {
			runs++
			r.Race([]func(){explore.Step, explore.Step, explore.Step}[:2+runs%2]...)
		},
	} {
		_, err := explore.Search(t, 1, scenario)
		assert.ErrorContains(t, err, want)
	}
}
