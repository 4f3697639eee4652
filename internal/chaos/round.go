package chaos

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.uber.org/atomic"

	"example.com/gatepool"
	"example.com/gatepool/internal/prim"
)

var errCancelled = errors.New("the script cancelled its context")

// A round is one run of a script.
type round struct {
	*Rig
	script   *Script
	before   gatepool.Stats
	shared   [levels]shared
	contexts map[contextKind]context.Context
	cancels  map[contextKind]context.CancelCauseFunc

	workers gauge // goroutines that are in a task
	waiting gauge // clients' plain tasks that have not started
	starts  atomic.Int32

	// Each call that closes the pool sets one of these before, and one after.
	closing, closed   atomic.Bool
	aborting, aborted atomic.Bool
	drained           atomic.Bool // Shutdown has returned nil

	aborts, dropped      atomic.Int32 // calls of Abort, and the sum of their results
	cancelled            atomic.Int32 // delayed tasks
	loops                atomic.Int32
	full, perhapsFull    atomic.Int32 // ErrFull, and false from TryGo
	exits, exitsReported atomic.Int32
	floodAccepted        atomic.Int32
	_                    prim.Pad
	floodRan             atomic.Int32
	_                    prim.Pad

	mu     sync.Mutex
	broken []error
}

// shared is what the tasks of a script share at one level.
type shared struct {
	lane  *gatepool.Lane
	keyed *gatepool.Keyed[int]
	group *gatepool.Group

	inLane, inGroup gauge
	inKey           [keys]gauge

	mu      sync.Mutex
	futures []*task
}

func newRound(rig *Rig, s *Script) (*round, error) {
	r := &round{
		Rig: rig, script: s, before: rig.pool.Stats(),
		contexts: map[contextKind]context.Context{background: context.Background()},
		cancels:  map[contextKind]context.CancelCauseFunc{},
	}
	for _, kind := range []contextKind{live, doomed} {
		r.contexts[kind], r.cancels[kind] = context.WithCancelCause(context.Background())
	}
	source := gatepool.NewCancelSource()
	r.contexts[doomedToken], r.cancels[doomedToken] = source.Token(), source.CancelCause

	_, maximum := rig.pool.WorkerLimits()
	r.allowWorkers(maximum)
	for i, limits := range s.limits {
		if err := r.shared[i].init(rig.pool, limits); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (s *shared) init(p *gatepool.Pool, limits sharedLimits) (err error) {
	s.inLane.allow(limits.lane)
	s.inGroup.allow(limits.group)
	for i := range s.inKey {
		s.inKey[i].allow(limits.keyed)
	}
	s.group, _ = p.NewGroup(context.Background())
	s.group.SetLimit(limits.group)
	if s.lane, err = p.NewLane(limits.lane); err != nil {
		return err
	}
	s.keyed, err = gatepool.NewKeyed[int](p, limits.keyed)
	return err
}

// allowWorkers comes before the maximum is set to n. A task gives up its room in
// the queue a moment before its first line, so each worker may add one to those
// that seem to be waiting.
func (r *round) allowWorkers(n int) {
	r.workers.allow(n)
	r.waiting.allow(r.QueueLimit + n)
}

// play runs the clients, waits for the pool to come to rest, and checks the books.
func (r *round) play() {
	var clients sync.WaitGroup
	for _, client := range r.script.clients {
		clients.Go(func() { r.runClient(client) })
	}
	clients.Wait()
	err := r.pool.WaitIdle(context.Background())
	if r.closing.Load() {
		err = errors.Join(err, r.pool.Close())
	}
	r.check(err == nil, "the last wait returned %v", err)
	r.audit()
}

// maxBroken bounds the report. The first few say the most.
const maxBroken = 10

// check records a broken promise unless ok, and returns ok.
func (r *round) check(ok bool, format string, args ...any) bool {
	if !ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.broken) < maxBroken {
			r.broken = append(r.broken, fmt.Errorf(format, args...))
		}
	}
	return ok
}

func (r *round) verdict() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(r.broken...)
}

// reported is the panic handler.
func (r *round) reported(e *gatepool.PanicError) {
	r.check(len(e.Stack) > 0, "%v was reported with no stack", e)
	if t, ok := e.Value.(*task); ok {
		t.reports.Inc()
	} else if r.check(e.Value == any(gatepool.ErrGoexit), "the handler heard of %v\n%s", e, e.Stack) {
		r.exitsReported.Inc()
	}
}

// A gauge counts what must stay within a limit. A lower limit takes effect
// gradually, so it goes by the highest that there has been.
type gauge struct{ now, limit atomic.Int32 }

// allow raises the limit to n, which may be noLimit.
func (g *gauge) allow(n int) {
	if n == noLimit {
		n = 1 << 30
	}
	for old := g.limit.Load(); old < int32(n) && !g.limit.CompareAndSwap(old, int32(n)); {
		old = g.limit.Load()
	}
}

func (g *gauge) enter() (within bool) { return g.now.Inc() <= g.limit.Load() }
func (g *gauge) leave()               { g.now.Dec() }

func newGauge(limit int) *gauge {
	g := new(gauge)
	g.allow(limit)
	return g
}
