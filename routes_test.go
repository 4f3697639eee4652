package gatepool_test

import (
	"context"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// A submitFunc hands a task to a pool, by one route.
type submitFunc func(task func()) error

// A submitRoute is a way to submit a task that nobody waits for.
type submitRoute struct {
	name string
	try  bool // it refuses where others wait for room
	open func(t *testing.T, p *gatepool.Pool) submitFunc
}

// wideLane is a limit that no test reaches, so that only the pool holds tasks back.
const wideLane = 1 << 10

var submitRoutes = []submitRoute{
	{"Submit", false, func(_ *testing.T, p *gatepool.Pool) submitFunc { return p.Submit }},
	{"TrySubmit", true, func(_ *testing.T, p *gatepool.Pool) submitFunc { return p.TrySubmit }},
	{"SubmitUrgent", false, func(_ *testing.T, p *gatepool.Pool) submitFunc { return p.SubmitUrgent }},
	{"SubmitContext", false, func(_ *testing.T, p *gatepool.Pool) submitFunc { return withBackground(p.SubmitContext) }},
	{"SubmitAfter0", false, func(_ *testing.T, p *gatepool.Pool) submitFunc { return withDelay(p, 0) }},
	{"QueueUserWorkItem", false, func(_ *testing.T, p *gatepool.Pool) submitFunc {
		return func(task func()) error {
			if task == nil {
				return gatepool.QueueUserWorkItem(p, nil, 0)
			}
			return gatepool.QueueUserWorkItem(p, func(state func()) { state() }, task)
		}
	}},
	{"Lane.Submit", false, func(t *testing.T, p *gatepool.Pool) submitFunc { return mustLane(t, p, wideLane).Submit }},
	{"Lane.TrySubmit", true, func(t *testing.T, p *gatepool.Pool) submitFunc { return mustLane(t, p, wideLane).TrySubmit }},
	{"Lane.SubmitContext", false, func(t *testing.T, p *gatepool.Pool) submitFunc {
		return withBackground(mustLane(t, p, wideLane).SubmitContext)
	}},
	{"Keyed.Submit", false, func(t *testing.T, p *gatepool.Pool) submitFunc {
		return withKeys(mustKeyed[uint32](t, p, wideLane).Submit)
	}},
	{"Keyed.TrySubmit", true, func(t *testing.T, p *gatepool.Pool) submitFunc {
		return withKeys(mustKeyed[uint32](t, p, wideLane).TrySubmit)
	}},
	{"Keyed.SubmitContext", false, func(t *testing.T, p *gatepool.Pool) submitFunc {
		k := mustKeyed[string](t, p, wideLane)
		return withBackground(func(ctx context.Context, fn func(context.Context)) error {
			return k.SubmitContext(ctx, "key", fn)
		})
	}},
}

// timerRoute goes through a timer. In a bubble its tasks start only once every
// goroutine is blocked, so it is not among the routes that every test takes.
var timerRoute = submitRoute{"SubmitAfter", false, func(_ *testing.T, p *gatepool.Pool) submitFunc {
	return withDelay(p, time.Microsecond)
}}

var (
	everyRoute    = append(slices.Clone(submitRoutes), timerRoute)
	waitingRoutes = slices.DeleteFunc(slices.Clone(everyRoute), func(r submitRoute) bool { return r.try })
	tryRoutes     = slices.DeleteFunc(slices.Clone(everyRoute), func(r submitRoute) bool { return !r.try })

	// queueRoutes has one route for each kind of queue, for the tests that take long.
	queueRoutes = routesNamed("Submit", "SubmitUrgent", "SubmitAfter", "Lane.Submit", "Keyed.Submit")
)

func routesNamed(names ...string) []submitRoute {
	return slices.DeleteFunc(slices.Clone(everyRoute), func(r submitRoute) bool { return !slices.Contains(names, r.name) })
}

func withBackground(submit func(context.Context, func(context.Context)) error) submitFunc {
	return func(task func()) error {
		if task == nil {
			return submit(context.Background(), nil)
		}
		return submit(context.Background(), func(context.Context) { task() })
	}
}

func withDelay(p *gatepool.Pool, d time.Duration) submitFunc {
	return func(task func()) error {
		_, err := p.SubmitAfter(d, task)
		return err
	}
}

func withKeys(submit func(uint32, func()) error) submitFunc {
	var n atomic.Uint32
	return func(task func()) error { return submit(n.Add(1)%3, task) }
}

// onRoutes runs test as a subtest for each route.
func onRoutes(t *testing.T, routes []submitRoute, test func(*testing.T, submitRoute)) {
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) { test(t, r) })
	}
}

// onRoutesInBubble is onRoutes with a synctest bubble for each.
func onRoutesInBubble(t *testing.T, routes []submitRoute, test func(*testing.T, submitRoute)) {
	onRoutes(t, routes, func(t *testing.T, r submitRoute) {
		synctest.Test(t, func(t *testing.T) { test(t, r) })
	})
}

func mustLane(t *testing.T, p *gatepool.Pool, limit int) *gatepool.Lane {
	t.Helper()
	l, err := p.NewLane(limit)
	require.NoError(t, err)
	return l
}

func mustKeyed[K comparable](t *testing.T, p *gatepool.Pool, limit int) *gatepool.Keyed[K] {
	t.Helper()
	k, err := gatepool.NewKeyed[K](p, limit)
	require.NoError(t, err)
	return k
}

// accepted fails the test if a submission did. Any goroutine may call it, and it
// costs nothing otherwise.
func accepted(t *testing.T, err error) {
	if err != nil {
		t.Helper()
		assert.NoError(t, err)
	}
}

// mustIdle waits until a pool, a lane or a Keyed is idle.
func mustIdle(t *testing.T, x interface{ WaitIdle(context.Context) error }) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), hangTimeout)
	defer cancel()
	require.NoError(t, x.WaitIdle(ctx))
}

// asTask runs fn as a task of p, and waits for it.
func asTask(t *testing.T, p *gatepool.Pool, fn func()) {
	t.Helper()
	done := make(chan struct{})
	require.NoError(t, p.Submit(func() {
		defer close(done)
		fn()
	}))
	receive(t, done)
}

// inParallel runs fn on n goroutines, and waits for them.
func inParallel(n int, fn func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { fn(i) })
	}
	wg.Wait()
}

// elapse moves a bubble's clock on, and waits for all that follows from that.
func elapse(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// requireSideBySide checks that n tasks can run at once.
func requireSideBySide(t *testing.T, submit submitFunc, n int) {
	t.Helper()
	started, hold := make(chan struct{}, n), make(chan struct{})
	defer close(hold)
	for range n {
		require.NoError(t, submit(func() {
			started <- struct{}{}
			<-hold
		}))
	}
	for range n {
		receive(t, started)
	}
}

// A crowdGauge records the most tasks that were ever inside it at once.
type crowdGauge struct{ now, peak atomic.Int32 }

func (g *crowdGauge) during(fn func()) {
	defer g.now.Add(-1)
	n := g.now.Add(1)
	for peak := g.peak.Load(); n > peak && !g.peak.CompareAndSwap(peak, n); {
		peak = g.peak.Load()
	}
	fn()
}

// takePeak returns the peak and starts a new one.
func (g *crowdGauge) takePeak() int { return int(g.peak.Swap(0)) }

func countTo(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

// stress returns how often to repeat something: n, or a tenth of that in the
// builds where each call is ten times dearer.
func stress(n int) int {
	if dearBuild() {
		return n / 10
	}
	return n
}

var dearBuild = sync.OnceValue(func() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-race" || s.Key == "-tags" && strings.Contains(s.Value, "gatepool_slowid")
	})
})
