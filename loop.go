package gatepool

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"example.com/gatepool/internal/prim"
)

const (
	// chunkTime is how long a chunk should take: a thousand times what taking one costs.
	chunkTime = 50 * time.Microsecond

	// No chunk is more than a 1/(tailShare*GOMAXPROCS) of what is left, so that the
	// workers finish together, unless that would take less than minChunkTime.
	tailShare    = 2
	minChunkTime = 2 * time.Microsecond
)

// A loop hands out the indices of one call in chunks. Each worker in it sizes its
// own chunks by the time that the last one took, starting from a single body.
//
// The loop is also the ticket by which it invites one more worker, and each who
// joins invites the next. So quick bodies draw in the workers that are idle, and
// blocking ones leave a backlog for the gate to see.
type loop struct {
	// Fixed by runLoop.
	loopConfig
	pool      *Pool
	parent    context.Context
	ctx       context.Context
	cancel    context.CancelCauseFunc
	endable   bool // parent can end
	labels    *labelSet
	shares    int  // a chunk is at most one of this many parts of what is left
	stepwise  bool // a chunk is many bodies, and can be left between them
	runBodies func(*chunk) error

	// recalls makes workers leave their chunks and hand back the rest. It is raised
	// when the loop stops, and when a worker finds nothing to take: a chunk sized
	// on quick bodies may have run into slow ones.
	recalls prim.Uint32
	_       prim.Pad

	claim   // the invitation; opened with mu held
	waiters waitList

	mu       prim.Mutex // the pool's lock, if it is needed too, is taken first
	pending  []interval // not handed out; the last goes first
	working  int
	stopped  bool
	failures []loopFailure
}

type interval struct{ lo, hi int }

type loopFailure struct {
	index int
	err   error
}

// A chunk is the bodies that a worker has taken and not finished.
type chunk struct {
	interval
	loop    *loop
	recalls uint32 // the loop's, when the chunk was taken
	_       prim.Pad
}

// advance records that the bodies before i are done, and reports whether body i
// should run.
func (c *chunk) advance(i int) bool {
	l := c.loop
	c.lo = i
	return i < c.hi && l.recalls.Load() == c.recalls && (!l.endable || l.ctx.Err() == nil)
}

// runLoop is the whole of a loop but the calls of its bodies. runBodies advances
// the chunk's lo past those that succeed, and returns the error of one that fails.
func (p *Pool) runLoop(ctx context.Context, n int, opts []LoopOption, stepwise bool, runBodies func(*chunk) error) (loopConfig, error) {
	config, err := newLoopConfig(opts)
	if err = cmp.Or(err, atLeast("the count of a loop", n, 0)); err != nil {
		return loopConfig{}, err
	}
	if err := checkSubmission(ctx, false); err != nil || n == 0 {
		return config, err
	}

	l := &loop{
		loopConfig: config,
		pool:       p,
		parent:     ctx,
		endable:    ctx.Done() != nil,
		labels:     p.labelsOf(ctx, p.labels),
		shares:     tailShare * runtime.GOMAXPROCS(0),
		stepwise:   stepwise,
		runBodies:  runBodies,
		pending:    []interval{{0, n}},
	}
	l.ctx, l.cancel = context.WithCancelCause(ctx)
	defer l.cancel(nil)
	if err := l.drive(currentWorker()); err != nil {
		return config, err
	}
	return config, l.outcome()
}

// drive starts the loop and waits for it. It fails if the pool refuses the loop.
func (l *loop) drive(w *worker) error {
	p := l.pool
	if p.owns(w) {
		l.state.Store(claimTaken)
	} else {
		err := p.submitTicket(l.parent, w, patient, func(a account) ticket {
			l.account = a
			return l
		})
		if err != nil {
			return err
		}
	}

	// Whether the context ends or a body takes this goroutine with it by Goexit,
	// the other bodies must end first.
	exiting := true
	defer func() {
		l.mu.Lock()
		if exiting { // even with nothing pending, or it might help with what is handed back
			l.fail(noLimit, ErrGoexit, true)
		} else {
			l.stop(context.Cause(l.parent))
		}
		l.mu.Unlock()
		_ = p.await(context.Background(), w, &l.waiters, l)
		if !p.owns(w) {
			l.skip(p)
		}
	}()
	ctx := l.parent
	if p.owns(w) {
		ctx = context.Background() // it must work in the loop, where it sees the context end
	}
	_ = p.await(ctx, w, &l.waiters, l)
	exiting = false
	return nil
}

func (l *loop) outcome() error {
	if !l.keepGoing && len(l.failures) > 0 {
		return l.failures[0].err
	}
	slices.SortStableFunc(l.failures, func(a, b loopFailure) int { return cmp.Compare(a.index, b.index) })
	var errs []error
	for _, f := range l.failures {
		errs = append(errs, f.err)
	}
	return errors.Join(errs...)
}

// stop gives up the bodies not handed out, if there are any, for the given reason.
// l.mu is held.
func (l *loop) stop(reason error) {
	if len(l.pending) > 0 && !l.stopped {
		l.fail(noLimit, reason, true)
	}
}

// fail records an error. l.mu is held.
func (l *loop) fail(index int, err error, fatal bool) {
	l.failures = append(l.failures, loopFailure{index, err})
	if fatal && !l.stopped {
		l.stopped = true
		l.recalls.Inc()
		l.cancel(err)
	}
}

func (l *loop) hasWork() bool { return len(l.pending) > 0 && !l.stopped }

func (l *loop) over() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.working == 0 && !l.hasWork()
}

func (l *loop) startable() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hasWork() && l.working < l.limit
}

func (l *loop) help(w *worker) bool { return l.work(w, func() bool { return false }) }

// run accepts the invitation.
func (l *loop) run(w *worker, _ any) {
	if l.start(w) {
		defer w.tally.finish()
		l.work(w, w.calledAway)
	}
}

func (l *loop) dropped(any) {
	l.mu.Lock()
	l.stop(ErrClosed)
	l.mu.Unlock()
	l.pool.wakeAll(&l.waiters)
}

// work runs chunks until none is left or enough says so, and reports whether it ran any.
func (l *loop) work(w *worker, enough func() bool) (worked bool) {
	l.mu.Lock()
	if l.working == l.limit {
		l.mu.Unlock()
		return false
	}
	l.working++
	l.mu.Unlock()
	c := &chunk{loop: l}
	defer l.leave(w, c, w.wear(l.labels))

	for last := (pace{}); l.take(w, c, last); {
		worked = true
		size, start := c.hi-c.lo, l.pool.now()
		l.runChunk(w, c)
		if last = (pace{}); c.lo == c.hi {
			last = pace{size, l.pool.now() - start}
		}
		if enough() {
			break
		}
	}
	return worked
}

// runChunk runs the bodies of c until they end or are recalled.
func (l *loop) runChunk(w *worker, c *chunk) {
	for again := true; again; {
		var err error
		l.pool.attempt(func() { err = l.runBodies(c) }, func(e *PanicError) {
			w.tally.countWhole()
			if e != nil {
				err = e
			}
			if err != nil {
				l.bodyFailed(c, err)
			}
		})
		again = err != nil && c.advance(c.lo)
	}
}

func (l *loop) bodyFailed(c *chunk, err error) {
	if err == l.parent.Err() { //nolint:errorlint // only the bare error says less than the cause
		err = context.Cause(l.parent)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fail(c.lo, err, !l.keepGoing)
	if c.lo++; !l.stepwise {
		c.lo = c.hi
	}
}

// take hands back what is left of c, and refills it to suit the last chunk's pace.
func (l *loop) take(w *worker, c *chunk, last pace) bool {
	l.mu.Lock()
	l.handBack(c)
	if !l.hasWork() {
		if l.grain == 0 {
			l.recalls.Inc()
		}
		l.mu.Unlock()
		return false
	}

	from := &l.pending[len(l.pending)-1]
	left := from.hi - from.lo
	size := l.grain
	if size == 0 {
		size = last.next(chunkTime, max(left/l.shares, last.fit(minChunkTime, left)))
	}
	c.interval, c.recalls = interval{from.lo, from.lo + min(size, left)}, l.recalls.Load()
	if from.lo = c.hi; from.lo == from.hi {
		l.pending = l.pending[:len(l.pending)-1]
	}
	l.unlockAndInvite(w, l.stepwise && l.grain == 0 && c.hi-c.lo > 1)
	return true
}

// handBack returns the rest of c to the loop, and stops the loop if it must. l.mu is held.
func (l *loop) handBack(c *chunk) {
	if c.lo < c.hi {
		l.pending = append(l.pending, c.interval)
		c.lo = c.hi
	}
	switch {
	case l.endable && l.parent.Err() != nil:
		l.stop(context.Cause(l.parent))
	case l.pool.hinted(hintAborted):
		l.stop(ErrClosed)
	}
}

// unlockAndInvite releases l.mu, and offers the work that is left to the waiter and
// to one more worker. If none is left but w's chunk is divisible, the invitation
// still brings someone to recall it.
func (l *loop) unlockAndInvite(w *worker, divisible bool) {
	wanted := (l.hasWork() || divisible) && l.working < l.limit
	invite := wanted && !l.open()
	if invite {
		w.tally.submitted.Inc()
		l.reopen()
	}
	l.mu.Unlock()
	if invite {
		w.push(task{job: l})
	}
	if wanted {
		l.pool.wakeHelpers(&l.waiters)
	}
}

func (l *loop) leave(w *worker, c *chunk, labels *labelSet) {
	w.wear(labels)
	l.mu.Lock()
	l.handBack(c)
	l.working--
	last := l.working == 0 && !l.hasWork()
	l.unlockAndInvite(w, false)
	if last {
		if l.startEarly(w) { // withdraws the invitation
			w.tally.finish()
		}
		l.pool.wakeAll(&l.waiters)
	}
}
