package chaos

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

func TestASeedFixesTheScript(t *testing.T) {
	write := func(seed uint64) string {
		return NewScript(rand.New(rand.NewPCG(seed, 0)), Mix{Features: Everything, Tasks: 100}).String()
	}
	assert.Equal(t, write(1), write(1))
	assert.NotEqual(t, write(1), write(2))
}

// misbehave runs a script whose one step stands in for a faulty pool.
func misbehave(t *testing.T, fault func(a *actor, victim *task)) (err error) {
	synctest.Test(t, func(t *testing.T) {
		victim := &task{ending: returns}
		faulty := &step{call: &call{run: func(a *actor, _ *step) { fault(a, victim) }}}
		script := &Script{clients: []*task{{id: -1, steps: []*step{faulty}}}, tasks: []*task{victim}}
		for i := range script.limits {
			script.limits[i] = sharedLimits{1, 1, noLimit}
		}
		rig, rigErr := NewRig(Setup{Max: 1, QueueLimit: 10, IdleTimeout: time.Minute, Patience: time.Minute})
		require.NoError(t, rigErr)
		_, err = rig.Run(script)
		time.Sleep(time.Hour)
		require.NoError(t, rig.Close())
	})
	return err
}

func TestTheCheckerNamesEachFault(t *testing.T) {
	for want, fault := range map[string]func(*actor, *task){
		"ran twice": func(a *actor, t *task) {
			_ = a.pool.Submit(a.plain(t))
			_ = a.pool.Submit(a.plain(t))
		},
		"1 to 1 never ran": func(_ *actor, t *task) { t.fate = accepted },
		"an outsider ran":  func(a *actor, t *task) { _ = a.execute(t) },
		"ran after it was refused": func(a *actor, t *task) {
			t.fate = refused
			_ = a.pool.Submit(a.plain(t))
		},
		"was reported 1 times, not 0": func(a *actor, t *task) {
			a.reported(&gatepool.PanicError{Value: t})
		},
		"a wait returned before": func(a *actor, t *task) {
			t.fate = accepted
			a.checkEnded(t)
		},
		"hung for 1m0s\ngoroutine ": func(*actor, *task) { time.Sleep(2 * time.Minute) },
	} {
		assert.ErrorContains(t, misbehave(t, fault), want)
	}
}
