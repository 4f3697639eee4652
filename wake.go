package gatepool

import (
	"example.com/gatepool/internal/list"
	"example.com/gatepool/internal/policy"
)

// The wake protocol.
//
// A worker is running, blocked (in a signalled wait) or parked. One that has been
// woken, and has neither found a task nor parked again, is running and also
// searching. Every change of state is made with p.mu held, and every holder of
// p.mu releases it through p.unlock, which restores one invariant:
//
//	If a task is waiting, then a worker is searching, or none can be
//	had and the gate knows it.
//
// So no caller decides whom to wake. A push, a searcher that finds a task and
// leaves others behind, a worker that blocks or parks, a higher limit and a step
// of the gate all just change the state and unlock.
//
// Only a push to a deque happens without the lock. The pusher publishes its task
// and then reads hintWake; unlock publishes hintWake and then reads the deques.
// The atomics are sequentially consistent, so at least one sees the other, and a
// pusher that sees the hint locks and unlocks. The same pairing of a flag and a
// second look guards the list of deques that unlock reads (see delist).
//
// One searcher at a time is enough, since each wakes the next as it stops
// searching, before it runs a task that may block. It keeps a burst of pushes to
// one wake-up, and wakes no more workers than there is work for.

// crew is the state of a pool's workers, under the pool's lock.
type crew struct {
	workers list.List[*worker] // all of them
	parked  list.List[*worker] // longest idle first; the last is woken, so the cold ones expire
	stocked list.List[*worker] // those whose deques may hold tasks
	reaper  alarm

	running, blocked int
	searching        bool

	procs     int // GOMAXPROCS, when last read
	minimum   int // minWorkers, or its default
	extra     int // the gate lets this many run beyond the minimum
	allowance int // the gate lets this many start beyond the minimum

	recruits      int  // beyond the minimum, since the gate last rested
	threadsScarce bool // too many goroutines were in system calls at the last look
}

// hints tell workers, without the lock, whether they have reason to take it.
type hints uint32

const (
	hintWake      hints = 1 << iota // a new task would make unlock act
	hintBacklog                     // the global fifo has work
	hintStocked                     // some deque may have work
	hintUrgent                      // the urgent fifo has work
	hintSurplus                     // too many workers are running
	hintExhausted                   // no further worker can be had
	hintAborted

	hintsPressing = hintUrgent | hintSurplus // these cannot wait for a turn
)

func (p *Pool) hinted(h hints) bool { return hints(p.hints.Load())&h != 0 }

func (p *Pool) publish(h hints) {
	if h != p.published {
		p.published = h
		p.hints.Store(uint32(h))
	}
}

// lock acquires p.mu.
func (p *Pool) lock() {
	p.mu.Lock()
	if p.chuting.open {
		p.shutChute()
	}
}

// unlock restores the invariant, publishes the hints and releases p.mu.
func (p *Pool) unlock() {
	h := p.queueHints()
	var recruit *worker
	if p.wouldAct() {
		waiting := h&(hintBacklog|hintUrgent) != 0
		if !waiting && h&hintStocked != 0 {
			p.publish(p.published | hintWake)
			waiting = p.findVictim() != nil
		}
		if waiting {
			recruit = p.recruit()
		} else {
			h |= hintWake
		}
	}

	if p.surplus() {
		h |= hintSurplus
	}
	if p.exhausted() {
		if h |= hintExhausted; p.published&hintExhausted == 0 {
			p.reluctant.wakeAll()
		}
	}
	p.publish(h)
	if p.isIdle() {
		p.becameIdle()
	}
	fresh := recruit != nil && !recruit.started
	if fresh {
		recruit.started = true
	}
	p.mu.Unlock()

	if fresh {
		go recruit.main()
	} else if recruit != nil {
		recruit.unpark.ring()
	}
}

// backlogged reports whether the global fifo has work and unlock has done all
// that it would about that. One more task there then needs only p.mu.Unlock.
func (p *Pool) backlogged() bool { return p.published&(hintBacklog|hintWake) == hintBacklog }

// pushAndUnlock queues t, which is booked to a, in the global fifo.
func (p *Pool) pushAndUnlock(t task, a account) {
	switch {
	case p.backlogged():
		p.global.push(t, a)
		p.mu.Unlock()
	case p.running == 0 && p.parked.Len() > 0 && !p.beyondMinimum():
		// By the invariant nothing else is waiting, so there is nothing to search for.
		// In a busier pool this would have a producer wake a worker for every task.
		w := p.parked.Back()
		w.parked.Remove()
		p.running++
		w.handed = t
		w.beginBooked(a)
		p.unlock()
		w.unpark.ring()
	default:
		p.global.push(t, a)
		p.unlock()
	}
}

func (p *Pool) queueHints() hints {
	h := p.published & hintAborted
	if p.global.hasWork() {
		h |= hintBacklog
	}
	if p.urgent.size > 0 {
		h |= hintUrgent
	}
	if p.stocked.Len() > 0 {
		h |= hintStocked
	}
	return h
}

// wouldAct reports whether a waiting task would break the invariant.
func (p *Pool) wouldAct() bool {
	return !p.searching && (p.canRecruit() || p.gateNeedsCall())
}

// goal is how many workers should be running when there is work for them.
func (p *Pool) goal() int { return p.minimum + min(p.extra, p.maxWorkers-p.minimum) }

func (p *Pool) surplus() bool {
	return p.running > p.goal() || p.workers.Len() > p.maxWorkers
}

// lockIfSurplus returns true, with p.mu held, if a running worker should park.
func (p *Pool) lockIfSurplus() bool {
	if !p.hinted(hintSurplus) {
		return false
	}
	if p.lock(); p.surplus() {
		return true
	}
	p.unlock()
	return false
}

// exhausted reports whether a waiting task can start only when another ends.
func (p *Pool) exhausted() bool {
	return !p.searching && (p.guarded() || p.parked.Len() == 0 && p.workers.Len() >= p.maxWorkers)
}

func (p *Pool) beyondMinimum() bool { return p.running+p.blocked >= p.minimum }

// guarded reports whether another busy worker might cost the process a thread
// that it cannot spare.
func (p *Pool) guarded() bool { return p.threadsScarce && p.beyondMinimum() }

func (p *Pool) canRecruit() bool {
	switch {
	case p.running >= p.goal() || p.guarded():
		return false
	case p.parked.Len() > 0:
		return true
	}
	return p.workers.Len() < p.maxWorkers && (p.startIsFree() || p.allowance > 0)
}

// startIsFree reports whether a new worker needs no allowance from the gate.
func (p *Pool) startIsFree() bool {
	return p.workers.Len() < p.minimum || p.blockingDelay == 0 && p.running < p.minimum
}

// threadCheckEvery is how many recruits beyond the minimum share one look at the
// number of system calls, which takes the runtime's scheduler lock.
const threadCheckEvery = 16

// recruit makes a worker the searcher, for the caller to wake or start. If there
// is none to be had, it tells the gate and returns nil.
func (p *Pool) recruit() *worker {
	if p.beyondMinimum() && p.canRecruit() {
		if p.recruits%threadCheckEvery == 0 {
			p.threadsScarce = p.gate.census.Now().InSyscall >= policy.SyscallLimit
		}
		p.recruits++
	}
	if !p.canRecruit() {
		p.callGate()
		return nil
	}

	var w *worker
	if p.parked.Len() > 0 {
		w = p.parked.Back()
		w.parked.Remove()
	} else {
		if !p.startIsFree() {
			p.allowance--
		}
		w = p.newWorker()
	}
	p.running++
	p.searching, w.searching = true, true
	return w
}

// setProcs records GOMAXPROCS, which the default minimum follows.
func (p *Pool) setProcs(procs int) {
	p.procs, p.minimum = procs, p.minWorkers
	if p.minimum == 0 {
		p.minimum = min(procs, p.maxWorkers)
	}
}

// leave is the last act of anything that p.goroutines counts.
func (p *Pool) leave() {
	p.lock()
	p.goroutines--
	p.unlock()
}
