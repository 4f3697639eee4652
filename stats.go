package gatepool

import "log/slog"

// Stats is a snapshot of a pool. While tasks are running its counters are read a
// few nanoseconds apart; none ever decreases, and at rest they are exact.
//
// A loop counts one task for each chunk of bodies and each request for a helper.
// A join counts one if it comes from outside, and one for each half that is stolen.
type Stats struct {
	Workers int // the sum of the next three
	Running int // in a task or looking for one, unsignalled waits included
	Blocked int // in a signalled wait
	Idle    int // parked

	Queued int // accepted and not started, in lanes and on timers too

	Submitted uint64 // accepted; at rest, the sum of the next two
	Completed uint64 // ended, in any way
	Dropped   uint64 // by Abort, or by the cancel function of SubmitAfter

	Panicked uint64 // panics and calls of Goexit; these count as completed too
	Rejected uint64 // submissions refused with ErrFull
	Stolen   uint64 // tasks taken from another worker's deque
}

// LogValue implements [slog.LogValuer].
func (s Stats) LogValue() slog.Value {
	return slog.GroupValue(
		slog.Int("workers", s.Workers),
		slog.Int("running", s.Running),
		slog.Int("blocked", s.Blocked),
		slog.Int("idle", s.Idle),
		slog.Int("queued", s.Queued),
		slog.Uint64("submitted", s.Submitted),
		slog.Uint64("completed", s.Completed),
		slog.Uint64("dropped", s.Dropped),
		slog.Uint64("panicked", s.Panicked),
		slog.Uint64("rejected", s.Rejected),
		slog.Uint64("stolen", s.Stolen),
	)
}

// Stats returns a snapshot, in time proportional to the number of workers.
func (p *Pool) Stats() Stats {
	p.lock()
	defer p.unlock()
	return p.stats()
}

func (p *Pool) stats() Stats {
	panicked := p.panicked.Load()
	t := p.sumTotals()
	return Stats{
		Workers:   p.workers.Len(),
		Running:   p.running,
		Blocked:   p.blocked,
		Idle:      p.parked.Len(),
		Queued:    int(t.submitted - t.starts() - t.dropped),
		Submitted: t.submitted,
		Completed: t.ends(),
		Dropped:   t.dropped,
		Panicked:  min(panicked, t.ends()), // a panic is reported before its task ends
		Rejected:  p.rejected.Load(),
		Stolen:    t.stolen,
	}
}
