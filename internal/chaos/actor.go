package chaos

import (
	"context"
	"errors"
	"runtime"

	"go.uber.org/atomic"

	"example.com/gatepool"
	"example.com/gatepool/internal/glocal"
)

// A record is what became of a task. Its plain fields are guarded by nothing but
// the pool's promises of what happens before what, for the race detector to check.
type record struct {
	// Written by the submitter before it submits.
	set     any    // what a worker must be waiting for to run it; nil if it may not
	isHalf  bool   // of a join
	gauge   *gauge // the limit that it runs under, if any
	queued  bool   // counted in round.waiting
	follows *task  // which must start first, if serial has had no limit but 1
	serial  *gauge
	skips   bool // its context may end first

	// Written by the submitter afterwards.
	fate   fate
	future *gatepool.Future[int]

	// Written by the task.
	result   error // errors.Is finds it in the error that a waiter gets
	crashed  bool  // that error is a *PanicError
	panicked bool  // by its own ending
	ended    bool

	position atomic.Int32 // in the order of starts, from 1
	reports  atomic.Int32
}

func (t *task) ran() bool    { return t.position.Load() != 0 }
func (t *task) failed() bool { return t.ran() && t.result != nil }

// gave reports whether err is what a waiter for t, which has run, should get.
func (t *task) gave(err error) bool {
	_, crashed := errors.AsType[*gatepool.PanicError](err)
	return errors.Is(err, t.result) && crashed == t.crashed
}

// A fate is what a task's submitter knows of it.
type fate int

const (
	unsubmitted fate = iota // or the body of a loop
	accepted                // it runs unless Abort counts it
	refused                 // it must not run
	uncertain               // the call did not say, and may have had reason to refuse or skip it
)

// A thread is a goroutine that is a client or is in a task.
type thread struct {
	client   bool
	awaiting any // what its innermost task is waiting for, or nil
}

var threads glocal.Map[thread]

// An actor is a task or a client while it takes its steps.
type actor struct {
	*round
	*thread
	self *task
	last map[any]*task // the last that it put in each queue that keeps order
}

func (r *round) runClient(client *task) {
	th := &thread{client: true}
	threads.Set(th)
	defer threads.Clear()
	r.takeSteps(th, client)
}

func (r *round) takeSteps(th *thread, t *task) {
	a := &actor{round: r, thread: th, self: t, last: map[any]*task{}}
	for _, s := range t.steps {
		s.call.run(a, s)
	}
}

// execute is the function of every task.
func (r *round) execute(t *task) error {
	if !r.check(t.position.CompareAndSwap(0, r.starts.Inc()), "%v ran twice", t) {
		return nil
	}
	if t.queued {
		r.waiting.leave()
	}
	th := threads.Get()
	switch {
	case th == nil:
		th = new(thread)
		threads.Set(th)
		defer threads.Clear()
		r.check(r.workers.enter(), "%v started above the maximum", t)
		defer r.workers.leave()
	case th.client:
		r.check(t.isHalf && th.awaiting == t.set && r.closing.Load(), "an outsider ran %v", t)
	default:
		r.check(t.set != nil && th.awaiting == t.set, "%v ran beneath a task that was not waiting for it", t)
	}
	r.check(th.client || !r.drained.Load(), "%v started after Shutdown had returned", t)
	if t.gauge != nil {
		r.check(t.gauge.enter(), "%v started above its limit", t)
		defer t.gauge.leave()
	}
	defer th.await(nil)()
	defer func() { t.ended = true }()

	t.result, t.crashed = gatepool.ErrGoexit, true // should a task that it runs take the goroutine
	r.takeSteps(th, t)
	return r.end(t)
}

func (r *round) end(t *task) error {
	switch t.ending {
	case exits:
		r.exits.Inc()
		runtime.Goexit()
	case panics:
		t.result, t.panicked = t, true
		panic(t)
	case fails:
		t.result, t.crashed = t, false
	case returns:
		t.result, t.crashed = nil, false
	}
	return t.result
}

// await says that the thread waits for set, until done is called.
func (th *thread) await(set any) (done func()) {
	outer := th.awaiting
	th.awaiting = set
	return func() { th.awaiting = outer }
}

// mayBeRefused reports whether the pool has reason to refuse the actor, and
// mustBeRefused whether it has promised to.
func (a *actor) mayBeRefused() bool  { return a.aborting.Load() || a.client && a.closing.Load() }
func (a *actor) mustBeRefused() bool { return a.aborted.Load() || a.client && a.closed.Load() }

// interrupted reports whether err is the end of the pool or of ctx.
func (a *actor) interrupted(ctx context.Context, err error) bool {
	return errors.Is(err, gatepool.ErrClosed) && a.mayBeRefused() || gaveUp(ctx, err)
}

func gaveUp(ctx context.Context, err error) bool {
	return errors.Is(err, errCancelled) && ctx.Err() != nil
}

// checkEnded follows a wait for the tasks.
func (r *round) checkEnded(tasks ...*task) {
	for _, t := range tasks {
		if t.ran() {
			r.check(t.ended, "a wait returned while %v was running", t)
		} else {
			r.check(t.fate != accepted || r.aborting.Load(), "a wait returned before %v had started", t)
		}
	}
}
