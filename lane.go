package gatepool

import "context"

// A Lane is a queue whose tasks run on a pool's workers, oldest first, at most a
// limit of them at once. With a limit of 1 it is serial: each task ends before the
// next starts, in the sense of the memory model too. A panic does not stop a lane.
//
// Tasks that wait in a lane hold no worker. They are the pool's like any others:
// in its queue limit, its [Stats], its drain and [Pool.Abort]. A lane needs no
// closing, and its methods are safe for concurrent use.
type Lane struct {
	lane lane
	set  laneSet
	idle milestone
}

// NewLane returns a lane that runs at most limit tasks at once.
func (p *Pool) NewLane(limit int) (*Lane, error) {
	if err := atLeast("NewLane: the limit", limit, 1); err != nil {
		return nil, err
	}
	l := new(Lane)
	l.init(p, limit, &l.idle)
	return l, nil
}

func (l *Lane) init(p *Pool, limit int, idle *milestone) {
	l.set.init(p, limit, idle)
	l.lane.init(&l.set)
}

// Submit is like [Pool.Submit], but fn joins the lane.
func (l *Lane) Submit(fn func()) error {
	if fn == nil {
		return ErrNilTask
	}
	return l.submit(context.Background(), task{job: funcJob(fn)}, patient)
}

// TrySubmit is like [Pool.TrySubmit], but fn joins the lane. It is the pool's
// queue limit that refuses a task, never the lane's limit.
func (l *Lane) TrySubmit(fn func()) error {
	if fn == nil {
		return ErrNilTask
	}
	return l.submit(context.Background(), task{job: funcJob(fn)}, hasty)
}

// SubmitContext is like [Pool.SubmitContext], but fn joins the lane.
func (l *Lane) SubmitContext(ctx context.Context, fn func(context.Context)) error {
	if err := checkSubmission(ctx, fn == nil); err != nil {
		return err
	}
	return l.submit(ctx, task{contextJob(fn), ctx}, patient)
}

func (l *Lane) submit(ctx context.Context, t task, m mode) error {
	p, w := l.set.pool, currentWorker()
	a, err := p.lockAndAdmit(ctx, w, m)
	if err == nil {
		p.unlockIf(l.lane.push(t, a))
	}
	return err
}

// WaitIdle waits for a moment when none of the lane's tasks is waiting or running.
// If ctx ends first it returns the cause. A task of the pool may call it, and then
// runs the lane's tasks itself as [Future.Wait] would; beneath one of the lane's
// own tasks it returns [ErrOwnTask].
func (l *Lane) WaitIdle(ctx context.Context) error { return l.set.waitIdle(ctx) }

// SetLimit changes the limit. After it is lowered, no task starts until fewer than
// n are running.
func (l *Lane) SetLimit(n int) error {
	if err := atLeast("Lane.SetLimit: the limit", n, 1); err != nil {
		return err
	}
	p := l.set.pool
	p.lock()
	defer p.unlock()
	l.set.limit = n
	l.lane.queue.recall()
	l.lane.update(1)
	return nil
}
