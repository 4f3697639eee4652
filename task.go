package gatepool

// A task is one entry of a queue. Its job is a func or a pointer, which an
// interface holds as it is, so making a task allocates nothing.
type task struct {
	job job
	arg any // for the job alone, which knows its type; usually nil
}

// A job is what a worker does with an entry. Unless it is a ticket, the worker
// counts it and catches its panics.
type job interface {
	run(w *worker, arg any)
}

// funcJob is the job of Submit.
type funcJob func()

func (fn funcJob) run(*worker, any) { fn() }

// stateJob is the job of QueueUserWorkItem.
type stateJob[T any] func(T)

func (fn stateJob[T]) run(_ *worker, arg any) {
	state, _ := arg.(T) // fails only for a nil interface, which is T's zero value
	fn(state)
}

// A ticket is an entry that only points at work, which a waiter may get to
// first. So a waiter needs no way to pull a task out of the middle of a queue: it
// claims the work and leaves the ticket behind, as litter. A ticket counts its
// own tasks and catches their panics.
type ticket interface {
	job

	// discard reports whether the ticket has no work left. If so, the caller
	// throws it away.
	discard() bool

	// seize is Abort's claim, made with p.mu held. It reports whether a task is
	// thereby dropped.
	seize(p *Pool) bool
}

// A reusable is a ticket that is opened again for new work, so that its spent
// entries do not look like litter meanwhile.
type reusable interface {
	ticket
	reused()
}

// A dropper is a job with waiters, who must hear that Abort has dropped it.
type dropper interface {
	dropped(arg any)
}

// slots stores tasks by column. Most have no arg, so that column is made only
// when one does, which halves both memory and cache traffic.
type slots struct {
	jobs []job
	args []any // nil, or as long as jobs
}

// fits reports whether put can store t.
func (s *slots) fits(t task) bool { return t.arg == nil || s.args != nil }

func (s *slots) widen() { s.args = make([]any, len(s.jobs)) }

func (s *slots) slice(lo, hi int) slots {
	if s.args == nil {
		return slots{jobs: s.jobs[lo:hi]}
	}
	return slots{s.jobs[lo:hi], s.args[lo:hi]}
}

func (s *slots) put(i int, t task) {
	s.jobs[i] = t.job
	if t.arg != nil {
		s.args[i] = t.arg
	}
}

// move moves the tasks in [lo, hi), or as many as fit, to dst from index at, and
// returns their number.
func (s *slots) move(lo, hi int, dst *slots, at int) int {
	hi = lo + copy(dst.jobs[at:], s.jobs[lo:hi])
	clear(s.jobs[lo:hi])
	if s.args != nil {
		if dst.args == nil {
			dst.widen()
		}
		copy(dst.args[at:], s.args[lo:hi])
		clear(s.args[lo:hi])
	}
	return hi - lo
}

// fetch prepares the first n slots, which are empty, for filling. Their cache lines
// are with whoever emptied them. Writing them all now fetches many at once, where
// each put would wait for one at the atomic operation that follows it.
func (s *slots) fetch(n int) {
	clear(s.jobs[:n])
	if s.args != nil {
		clear(s.args[:n])
	}
}

// take empties a slot, so that the task can be collected once it has run.
func (s *slots) take(i int) (t task) {
	t.job, s.jobs[i] = s.jobs[i], nil
	if s.args != nil {
		t.arg, s.args[i] = s.args[i], nil
	}
	return t
}
