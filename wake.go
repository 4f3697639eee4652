package gatepool

import "example.com/gatepool/internal/policy"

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
// A push behind a backlog, or behind others in a lane, cannot break the invariant, so
// it may skip unlock's work (see backlogged and unlockIf). It may even be put off, in
// a chute. So a chute is open only while there is a backlog: unlock shuts it otherwise.
//
// That leaves a push to a deque, which takes no lock. The pusher publishes its task
// and then reads hintWake; unlock publishes hintWake and then reads the deques.
// The atomics are sequentially consistent, so at least one sees the other, and a
// pusher that sees the hint locks and unlocks. The same pairing of a flag and a
// second look guards the list of deques that unlock reads (see delist).
//
// One searcher at a time is enough, since each wakes the next as it stops
// searching, before it runs a task that may block. It keeps a burst of pushes to
// one wake-up, and wakes no more workers than there is work for.

// lock acquires p.mu.
func (p *Pool) lock() {
	p.mu.Lock()
	p.shutChute()
}

func (p *Pool) shutChute() {
	if c := p.chuting.open; c != nil {
		c.shut(p)
	}
}

// lockPastChute is lock for a worker that comes for a batch. It leaves a chute open,
// so that its owner need not come for the lock too, and reports whether that had full
// blocks to collect. The rest of its tasks lie behind the backlog, and can wait.
func (p *Pool) lockPastChute() (collected bool) {
	p.mu.Lock()
	c := p.chuting.open
	return c != nil && c.collect(p)
}

// unlock restores the invariant, publishes the hints and releases p.mu.
func (p *Pool) unlock() {
	h := p.queueHints()
	if c := p.chuting.open; c != nil && h&hintBacklog == 0 {
		c.shut(p)
		h = p.queueHints()
	}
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

// unlockIf is unlock for a holder who knows whether it has changed anything that
// unlock looks at.
func (p *Pool) unlockIf(changed bool) {
	if changed {
		p.unlock()
	} else {
		p.mu.Unlock()
	}
}

// backlogged reports whether the global fifo has work and unlock has done all
// that it would about that. One more task there then needs only p.mu.Unlock.
func (p *Pool) backlogged() bool { return p.published&(hintBacklog|hintWake) == hintBacklog }

// pushAndUnlock queues t, which is booked to a, in the global fifo.
func (p *Pool) pushAndUnlock(t task, a account) {
	switch {
	case p.backlogged():
		if !p.global.pushBehind(t, a) {
			p.global.push(t, a)
		}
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

// wouldAct reports whether a waiting task would break the invariant.
func (p *Pool) wouldAct() bool {
	return !p.searching && (p.canRecruit() || p.gateNeedsCall())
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
