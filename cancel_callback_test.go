package gatepool_test

import (
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"testing/synctest"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"example.com/gatepool"
)

// callbackLog records the order in which callbacks run.
type callbackLog []string

func (l *callbackLog) add(s *gatepool.CancelSource, name string) (unregister func() bool) {
	return s.Token().Register(func() { *l = append(*l, name) })
}

func TestCallbacksRunNewestFirstInsideTheFirstCancel(t *testing.T) {
	var log callbackLog
	s := gatepool.NewCancelSource()
	log.add(s, "oldest")
	linked := gatepool.NewCancelSource(s.Token())
	log.add(s, "newest")
	log.add(linked, "linked, older")
	log.add(linked, "linked, newer")

	for range 2 {
		s.Cancel()
		assert.Equal(t, callbackLog{"newest", "linked, newer", "linked, older", "oldest"}, log)
	}
}

func TestLateCallbackRunsAtOnce(t *testing.T) {
	var log callbackLog
	s := gatepool.NewCancelSource()
	s.Cancel()
	unregister := log.add(s, "late")
	assert.Equal(t, callbackLog{"late"}, log)
	assert.False(t, unregister())
}

func TestUnregisterReportsWhetherItPreventedTheCall(t *testing.T) {
	var log callbackLog
	s := gatepool.NewCancelSource()
	unregister := map[string]func() bool{}
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		unregister[name] = log.add(s, name)
	}
	for _, name := range []string{"c", "a", "e"} {
		assert.True(t, unregister[name]())
		assert.False(t, unregister[name]())
	}
	s.Cancel()
	assert.Equal(t, callbackLog{"d", "b"}, log)
	assert.False(t, unregister["b"]())
}

func TestSlowCallbackHoldsUpOnlyOlderCallbacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log callbackLog
		s := gatepool.NewCancelSource()
		linked := gatepool.NewCancelSource(s.Token())
		log.add(s, "older")
		unregisterWaiting := log.add(s, "prevented")
		release := make(chan struct{})
		unregisterSlow := s.Token().Register(func() { <-release })
		go s.Cancel()
		synctest.Wait()

		assert.True(t, linked.Token().Canceled())
		assert.False(t, unregisterSlow())
		assert.True(t, unregisterWaiting())
		s.Cancel()
		log.add(s, "late")

		close(release)
		synctest.Wait()
		assert.Equal(t, callbackLog{"late", "older"}, log)
	})
}

func TestCallbackMayUseItsOwnSource(t *testing.T) {
	var log callbackLog
	parent := gatepool.NewCancelSource()
	s := gatepool.NewCancelSource(parent.Token())
	log.add(parent, "parent")
	log.add(s, "older")
	unregisterOther := log.add(s, "prevented")
	var unregisterSelf func() bool
	unregisterSelf = s.Token().Register(func() {
		s.Cancel()
		s.CancelAfter(0)
		s.Detach()
		parent.Cancel()
		log.add(s, "nested")
		assert.False(t, unregisterSelf())
		assert.True(t, unregisterOther())
		assert.True(t, gatepool.NewCancelSource(s.Token()).Token().Canceled())
	})
	s.Cancel()
	assert.Equal(t, callbackLog{"parent", "nested", "older"}, log)
}

func TestCallbacksOutliveEachOthersPanicAndGoexit(t *testing.T) {
	returns := func() {}
	panics := func(v string) func() { return func() { panic(v) } }
	for name, c := range map[string]struct {
		inTurn   []func()
		panicked any
		exited   bool
	}{
		"panic":         {[]func(){panics("a"), returns}, "a", false},
		"last panics":   {[]func(){returns, panics("a")}, "a", false},
		"three panics":  {[]func(){panics("a"), panics("b"), panics("c")}, "a", false},
		"stray recover": {[]func(){panics("a"), func() { _ = recover() }}, "a", false},
		"Goexit":        {[]func(){runtime.Goexit, runtime.Goexit, returns}, nil, true},
		"panic, Goexit": {[]func(){panics("a"), runtime.Goexit, returns}, "a", true},
		"Goexit, panic": {[]func(){runtime.Goexit, panics("a"), returns}, "a", true},
	} {
		t.Run(name, func(t *testing.T) {
			var log callbackLog
			s := gatepool.NewCancelSource()
			log.add(s, "oldest")
			linked := gatepool.NewCancelSource(s.Token())
			var unregisters []func() bool
			for i := range c.inTurn {
				unregisters = append(unregisters, linked.Token().Register(c.inTurn[len(c.inTurn)-1-i]))
			}

			var panicked any
			exited, done := true, make(chan struct{})
			go func() {
				defer close(done)
				func() {
					defer func() { panicked = recover() }()
					s.Cancel()
				}()
				exited = false
			}()
			<-done

			assert.Equal(t, c.panicked, panicked)
			assert.Equal(t, c.exited, exited)
			assert.Equal(t, callbackLog{"oldest"}, log)
			for _, unregister := range unregisters {
				assert.False(t, unregister(), "a callback was not called")
			}
			assert.NotPanics(t, s.Cancel)
		})
	}
}

func callbackThatPanics() { panic("in a callback") }

func TestCallbackPanicKeepsItsStack(t *testing.T) {
	s := gatepool.NewCancelSource()
	s.Token().Register(func() {})
	s.Token().Register(callbackThatPanics)
	defer func() {
		assert.Equal(t, "in a callback", recover())
		assert.Contains(t, string(debug.Stack()), "callbackThatPanics")
	}()
	s.Cancel()
}

func TestRacingCallbackIsEitherCalledOrPrevented(t *testing.T) {
	const registrars, each = 3, 8
	for range 1000 {
		s := gatepool.NewCancelSource()
		var outcomes [registrars][each]atomic.Int32
		var wg sync.WaitGroup
		for i := range registrars {
			wg.Go(func() {
				for j := range each {
					unregister := s.Token().Register(func() { outcomes[i][j].Inc() })
					runtime.Gosched()
					if j%2 == 0 && unregister() {
						outcomes[i][j].Inc()
					}
				}
			})
			wg.Go(s.Cancel)
		}
		wg.Wait()
		for i := range registrars {
			for j := range each {
				require.EqualValues(t, 1, outcomes[i][j].Load())
			}
		}
	}
}

func TestSpentCallbackIsCollectable(t *testing.T) {
	for name, spend := range map[string]func(*gatepool.CancelSource, func() bool){
		"called":       func(s *gatepool.CancelSource, _ func() bool) { s.Cancel() },
		"detached":     func(s *gatepool.CancelSource, _ func() bool) { s.Detach() },
		"unregistered": func(_ *gatepool.CancelSource, unregister func() bool) { unregister() },
	} {
		s := gatepool.NewCancelSource()
		held := new([1 << 20]byte)
		watch := weak.Make(held)
		unregister := s.Token().Register(func() { held[0]++ })
		spend(s, unregister)
		runtime.GC()
		assert.True(t, watch.Value() == nil, name)
		runtime.KeepAlive(unregister)
	}
}
