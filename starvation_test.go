package gatepool_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/gatepool"
)

// A waiter picks tasks by itself, so the turns of the worker's loop do not cover it.

// checkWaiterServesAll has the only worker submit a victim and two hogs, which
// resubmit themselves until the victim has run, and then wait for them all.
func checkWaiterServesAll(t *testing.T, p *gatepool.Pool, submit func(victim bool, fn func()), wait func() error) {
	const patience = 10_000
	var turns int
	var served bool
	var hog func()
	hog = func() {
		if turns++; !served && turns < patience {
			submit(false, hog)
		}
	}
	asTask(t, p, func() {
		submit(false, hog)
		submit(true, func() { served = true })
		submit(false, hog)
		assert.NoError(t, wait())
	})
	assert.Less(t, turns, patience)
}

func TestWaiterOfAGroupStarvesNoFunction(t *testing.T) {
	for name, limit := range map[string]int{"no limit": -1, "a limit": wideLane} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, gatepool.WithWorkers(1))
			g, _ := p.NewGroup(t.Context())
			g.SetLimit(limit)
			checkWaiterServesAll(t, p, func(_ bool, fn func()) {
				g.Go(func() error { fn(); return nil })
			}, g.Wait)
		})
	}
}

func TestWaiterOfAKeyedStarvesNoKey(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	k := mustKeyed[bool](t, p, 2)
	checkWaiterServesAll(t, p, func(victim bool, fn func()) {
		accepted(t, k.Submit(victim, fn))
	}, func() error { return k.WaitIdle(t.Context()) })
}
