package gatepool

import "context"

// An awaited is a set of tasks that someone waits for.
type awaited interface {
	// over reports whether the wait is. It is called with and without p.mu.
	over() bool
	helpable
}

// A helpable lets a waiting worker run its unstarted tasks.
type helpable interface {
	// help runs some on w, and reports whether there were any.
	help(w *worker) bool

	// startable reports whether help would find any. p.mu is held.
	startable() bool
}

// await is the wait beneath futures, groups, joins, loops and lanes: run what
// you wait for, or else block, signalled. It never runs another task, which might
// want a lock that the waiter holds. Whoever ends x calls wakeAll on waiters, and
// whoever makes a task of x startable calls wakeHelpers. w is nil for an outsider.
//
// A task cannot be interrupted, so if ctx can end, the waiter helps only when no
// other worker can be had. [Future.Wait] has a short cut for the first round.
func (p *Pool) await(ctx context.Context, w *worker, waiters *waitList, x awaited) error {
	if w.holdsSlot() {
		defer w.resumeSlot(w.suspendSlot())
	}
	if w.isUnwinding() {
		defer w.unwinding.restore(w.unwinding.suspend())
	}
	var stance stance
	if p.owns(w) {
		if stance = forWork; ctx.Done() != nil {
			stance |= forExhaustion
		}
	}
	for !x.over() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if p.mayHelp(stance) && x.help(w) {
			continue
		}
		p.lock()
		p.sleep(ctx, w, waiters, stance, func() bool {
			return x.over() || p.mayHelp(stance) && x.startable()
		})
		p.unlock()
	}
	return nil
}

// A stance says what wakes a sleeper, besides the outcome that it waits for.
type stance uint32

const (
	forOutcome    stance = 0
	forWork       stance = 1 << 1 // a task that it could run
	forExhaustion stance = 1 << 2 // the pool running out of workers

	asleep = 1 << 0 // in waitList.stances, so that forOutcome shows
)

func (p *Pool) mayHelp(s stance) bool {
	return s&forWork != 0 && (s&forExhaustion == 0 || p.hinted(hintExhausted))
}

// sleep blocks on waiters, signalled, unless ready. Like [sync.Cond.Wait], it
// drops p.mu meanwhile and may return early. It calls ready after joining the
// list, so a waker that changes the state without p.mu and then finds the list
// empty has been seen.
func (p *Pool) sleep(ctx context.Context, w *worker, waiters *waitList, stance stance, ready func() bool) {
	s := p.sleeperFor(w)
	waiters.add(&s.onOutcome, stance)
	if stance&forExhaustion != 0 {
		p.reluctant.add(&s.onExhaustion, forOutcome)
	}
	if !ready() {
		p.unlock()
		w.block(func() { s.bell.wait(ctx) })
		p.lock()
	}
	waiters.remove(&s.onOutcome)
	p.reluctant.remove(&s.onExhaustion)
	if w == nil && len(p.sleepers) < keptSleepers {
		p.sleepers = append(p.sleepers, s)
	}
}

// keptSleepers bounds the sleepers kept so that outsiders' waits do not allocate.
const keptSleepers = 64

func (p *Pool) sleeperFor(w *worker) *sleeper {
	if w != nil {
		return &w.sleeper
	}
	s := popLast(&p.sleepers)
	if s == nil {
		s = new(sleeper)
		s.init()
	}
	return s
}
