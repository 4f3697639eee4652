package gatepool

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/gatepool/internal/glocal"
	"example.com/gatepool/internal/list"
	"example.com/gatepool/internal/prim"
)

// A Pool runs tasks on workers, which are goroutines that it starts when work
// arrives and that exit when they have been idle for a while. Its methods are
// safe for concurrent use. Make one with [New], or use [Default].
//
// Several calls act differently in one of the pool's own tasks and in an
// outsider. Any other goroutine is an outsider, even one that a task started.
//
// A worker's goroutine outlives its task. So a task that calls
// [runtime.LockOSThread] must unlock before it returns, or later tasks inherit the
// thread. Work that spoils a thread belongs on a goroutine of its own.
type Pool struct {
	// Fixed by New.
	config
	permanent bool // this is the default pool
	ceiling   int
	born      time.Time
	labels    *labelSet
	ctx       context.Context
	cancel    context.CancelCauseFunc

	// Written with mu held, and read by workers for every task.
	hints       prim.Uint32                // a hints value
	roomWaiters waitList                   // the first outsider in line for room
	chute       prim.Pointer[chute[noKey]] // read for every submission
	_           prim.Pad

	// mu guards every queue but the deques, and every change in a worker's state.
	// It is released by p.unlock, which is what wakes workers: see wake.go.
	mu        prim.Mutex
	published hints
	phase     phase
	chuting   chuteState
	global    fifo
	totals    totals
	room      room
	urgent    fifo
	stock     stock
	delayed   schedule
	laneSets  list.List[*laneSet] // those with tasks
	crew
	gate   gate
	events eventQueue

	idle       milestone // passed whenever nothing is waiting or running
	ended      milestone // passed once closed with no goroutines left
	goroutines int       // workers, the gate, armed alarms, and calls of Abort
	reluctant  waitList  // waiters who act if no worker can be had
	sleepers   []*sleeper
	forks      forkCache // for outsiders' joins

	rejected, panicked prim.Uint64
}

// A phase is a stage of a pool's life.
type phase uint8

const (
	open     phase = iota
	draining       // outsiders are refused
	closed         // no task is left, and goroutines are on their way out
)

// New returns a pool. It starts no goroutine until it is given work. An invalid
// option is an error that names it.
func New(opts ...Option) (*Pool, error) {
	c := defaultConfig()
	if err := c.apply(opts); err != nil {
		return nil, err
	}
	return newPool(c), nil
}

func newPool(c config) *Pool {
	p := &Pool{
		config:  c,
		ceiling: max(ownCeiling, c.queueLimit),
		born:    time.Now(),
		labels:  newLabelSet(c.name, nil),
	}
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	p.room.turn = semaphore.NewWeighted(1)
	p.global.stock, p.urgent.stock = &p.stock, &p.stock
	p.stock.settled = func(a account, claims int) {
		p.vacate(a, claims)
		p.totals.chained += uint64(claims)
	}
	p.lock()
	p.setProcs(runtime.GOMAXPROCS(0))
	p.unlock()
	return p
}

var defaultPool = sync.OnceValue(func() *Pool {
	c := defaultConfig()
	c.name = "default"
	p := newPool(c)
	p.permanent = true
	return p
})

// Default returns the process-wide pool, which is named "default", has the
// default options and is made on first use. It cannot be closed: Shutdown fails
// and Abort does nothing. Do not use it in a [testing/synctest] bubble.
func Default() *Pool { return defaultPool() }

// Name returns the name given by [WithName].
func (p *Pool) Name() string { return p.name }

// Context returns a context that ends, with the cause [ErrClosed], on
// [Pool.Abort] or once a shutdown has drained the pool. Long tasks can watch it.
func (p *Pool) Context() context.Context { return p.ctx }

// now reads the pool's monotonic clock.
func (p *Pool) now() time.Duration { return time.Since(p.born) }

// Submit queues fn to run on a worker, never on the caller. If it returns nil,
// fn runs exactly once, unless [Pool.Abort] drops it; otherwise fn never runs.
// The call happens before fn starts.
//
// An outsider's tasks join the global queue, oldest first. When that many are
// waiting as the queue limit allows, Submit waits its turn for room. It returns
// [ErrClosed] once shutdown has begun.
//
// A task's own submissions join its worker's queue, newest first, where other
// workers may steal them. They never wait and are accepted during a drain. They
// get [ErrFull] only when the workers' queues hold about 1<<24 tasks, or the
// limit if that is higher.
func (p *Pool) Submit(fn func()) error {
	if fn == nil {
		return ErrNilTask
	}
	// This is submit, spelt out: the call would add a tenth to the cost of a task.
	t := task{job: funcJob(fn)}
	w, caller := currentWorkers.Lookup()
	switch {
	case p.owns(w):
		return w.submit(t, patient)
	case p.chute.Load().put(caller, noKey{}, t):
		return nil
	}
	return p.enqueue(context.Background(), w, caller, t, patient)
}

// TrySubmit is like [Pool.Submit], but never waits: it returns [ErrFull] if the
// queue that fn would join is at the queue limit.
func (p *Pool) TrySubmit(fn func()) error {
	if fn == nil {
		return ErrNilTask
	}
	return p.submit(context.Background(), task{job: funcJob(fn)}, hasty)
}

// SubmitUrgent is like [Pool.Submit], but fn starts ahead of all ordinary tasks
// that are waiting. Urgent tasks start in order among themselves, interrupt
// nothing, and wait for room like others. After a long run of them, a worker
// takes one ordinary task.
func (p *Pool) SubmitUrgent(fn func()) error {
	if fn == nil {
		return ErrNilTask
	}
	a, err := p.lockAndAdmit(context.Background(), currentWorker(), patient)
	if err == nil {
		p.urgent.push(task{job: funcJob(fn)}, a)
		p.unlock()
	}
	return err
}

// QueueUserWorkItem is like [Pool.Submit] of a call of fn with state, except that
// it always joins the global queue, even from a task. It needs no closure, so if
// state is a pointer it allocates nothing.
func QueueUserWorkItem[T any](p *Pool, fn func(T), state T) error {
	if fn == nil {
		return ErrNilTask
	}
	t := task{stateJob[T](fn), state}
	w, caller := currentWorkers.Lookup()
	if p.chute.Load().put(caller, noKey{}, t) {
		return nil
	}
	return p.enqueue(context.Background(), w, caller, t, patient)
}

// submit sends t to the caller's deque, or for an outsider to the global fifo.
func (p *Pool) submit(ctx context.Context, t task, m mode) error {
	w, caller := currentWorkers.Lookup()
	switch {
	case p.owns(w):
		return w.submit(t, m)
	case p.chute.Load().put(caller, noKey{}, t):
		return nil
	}
	return p.enqueue(ctx, w, caller, t, m)
}

// enqueue admits t to the global fifo.
func (p *Pool) enqueue(ctx context.Context, w *worker, caller glocal.Caller, t task, m mode) error {
	a, err := p.lockAndAdmit(ctx, w, m)
	if err == nil {
		p.enqueueAdmitted(caller, t, a)
	}
	return err
}

// enqueueAdmitted is the rest of enqueue, once t is booked to a. It releases p.mu.
func (p *Pool) enqueueAdmitted(caller glocal.Caller, t task, a account) {
	if a == outside && p.backlogged() {
		offerChute(p, &p.chute, p, caller, t)
	}
	p.pushAndUnlock(t, a)
}

// submitTicket is submit for a ticket. Once the task is accepted, it queues the
// ticket that accepted returns, whose claim must be open on the given account.
func (p *Pool) submitTicket(ctx context.Context, w *worker, m mode, accepted func(account) ticket) error {
	if p.owns(w) {
		err := w.admit(m)
		if err == nil {
			w.push(task{job: accepted(unbooked)})
		}
		return err
	}
	a, err := p.lockAndAdmit(ctx, w, m)
	if err != nil {
		return err
	}
	p.pushAndUnlock(task{job: accepted(a)}, unbooked)
	return nil
}

// SetWorkerLimits sets the minimum and maximum number of workers, as
// [WithMinWorkers] and [WithMaxWorkers] do. A lower maximum takes effect as
// running tasks end.
func (p *Pool) SetWorkerLimits(minimum, maximum int) error {
	if err := atLeast("SetWorkerLimits: the minimum", minimum, 1); err != nil {
		return err
	}
	if maximum < minimum {
		return fmt.Errorf("gatepool: SetWorkerLimits: the maximum, %d, is below the minimum, %d", maximum, minimum)
	}
	p.lock()
	defer p.unlock()
	p.minWorkers, p.maxWorkers = minimum, maximum
	p.setProcs(p.procs)
	for p.workers.Len() > maximum && p.parked.Len() > 0 {
		p.retire(p.parked.Front())
	}
	p.gate.bell.ring()
	return nil
}

// WorkerLimits returns the minimum and maximum number of workers.
func (p *Pool) WorkerLimits() (minimum, maximum int) {
	p.lock()
	defer p.unlock()
	p.setProcs(runtime.GOMAXPROCS(0))
	return p.minimum, p.maxWorkers
}

// WaitIdle waits for a moment when no task is waiting or running, in lanes and
// on timers included, and leaves the pool open. If ctx ends first it returns the
// cause. One of the pool's own tasks gets [ErrOwnTask].
func (p *Pool) WaitIdle(ctx context.Context) error {
	w := currentWorker()
	switch {
	case ctx == nil:
		return errNilContext
	case p.owns(w):
		return ErrOwnTask
	}
	return p.awaitMilestone(ctx, w, &p.idle, p.isIdle, nil)
}

// Shutdown refuses outsiders' submissions from now on, and waits until accepted
// tasks, and those that they submit, have run and the pool's goroutines have
// ended. If ctx ends first it returns the cause, and the drain goes on.
//
// It may be called again, concurrently, or after [Pool.Abort] to wait for running
// tasks. From one of the pool's own tasks it begins the drain and returns
// [ErrOwnTask].
func (p *Pool) Shutdown(ctx context.Context) error {
	switch {
	case ctx == nil:
		return errNilContext
	case p.permanent:
		return errDefaultPool
	}
	p.lock()
	p.beginDrain()
	p.unlock()

	w := currentWorker()
	if p.owns(w) {
		return ErrOwnTask
	}
	if err := p.awaitMilestone(ctx, w, &p.ended, p.hasEnded, nil); err != nil {
		return err
	}
	p.awaitObserver(ctx, w)
	return nil
}

// Close is [Pool.Shutdown] with no deadline.
func (p *Pool) Close() error { return p.Shutdown(context.Background()) }

// beginDrain closes the pool to outsiders, those who are waiting included.
func (p *Pool) beginDrain() {
	if p.phase != open {
		return
	}
	p.phase = draining
	p.roomWaiters.wakeAll()
	for set := range p.laneSets.All() {
		if set.group != nil {
			set.group.outsiders.wakeAll()
		}
	}
}

// isIdle needs no look at the queues: if they held anything, the last unlock
// would have set a worker running.
func (p *Pool) isIdle() bool { return p.running+p.blocked+len(p.delayed.tasks) == 0 }

func (p *Pool) hasEnded() bool { return p.phase == closed && p.goroutines == 0 }

// becameIdle tells those who wait for an idle pool, and completes a drain.
func (p *Pool) becameIdle() {
	p.idle.pass()
	if p.phase == draining {
		p.phase = closed
		p.cancel(ErrClosed)
		for p.parked.Len() > 0 {
			p.retire(p.parked.Front())
		}
		p.stopAlarm(&p.reaper)
		p.gate.bell.ring()
	}
	if p.hasEnded() {
		p.ended.pass()
	}
}

// leave is the last act of anything that p.goroutines counts.
func (p *Pool) leave() {
	p.lock()
	p.goroutines--
	p.unlock()
}
