package gatepool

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
	hintListing // every group lists its members: see listMembers

	hintsPressing = hintUrgent | hintSurplus  // these cannot wait for a turn
	hintsLasting  = hintAborted | hintListing // these are never cleared
)

func (p *Pool) hinted(h hints) bool { return hints(p.hints.Load())&h != 0 }

func (p *Pool) publish(h hints) {
	if h != p.published {
		p.published = h
		p.hints.Store(uint32(h))
	}
}

func (p *Pool) queueHints() hints {
	h := p.published & hintsLasting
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
