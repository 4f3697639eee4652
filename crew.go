package gatepool

import "example.com/gatepool/internal/list"

// crew is the state of a pool's workers, under the pool's lock. This file says
// how many should run, and whether another can be had.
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

// setProcs records GOMAXPROCS, which the default minimum follows.
func (p *Pool) setProcs(procs int) {
	p.procs, p.minimum = procs, p.minWorkers
	if p.minimum == 0 {
		p.minimum = min(procs, p.maxWorkers)
	}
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
