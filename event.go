package gatepool

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"example.com/gatepool/internal/policy"
)

// A Reason says why the gate acted.
type Reason int

// The reasons. Each prints as its name, in lower case and without the prefix.
const (
	// ReasonBlocking is a step of growth, because workers are in signalled waits.
	ReasonBlocking = Reason(policy.Blocking)
	// ReasonInferred is a step of growth, because work is waiting while CPUs are idle.
	ReasonInferred = Reason(policy.Inferred)
	// ReasonProbe is a trial of a few more workers, after a lasting backlog.
	ReasonProbe = Reason(policy.Probe)
	// ReasonStarvation is one more worker, after a gate period without progress.
	ReasonStarvation = Reason(policy.Starvation)
	// ReasonRestraint is growth stopped or undone, because it does not help or threads are scarce.
	ReasonRestraint = Reason(policy.Restraint)
	// ReasonStalled is a gate period without progress at the maximum number of workers.
	ReasonStalled = Reason(policy.Stalled)
	// ReasonRetirement is the exit of workers that reached the idle timeout.
	ReasonRetirement = Reason(policy.Retirement)
)

// String returns the reason as one word, such as "stalled".
func (r Reason) String() string { return policy.Reason(r).String() }

// MarshalText implements [encoding.TextMarshaler], for logs in JSON.
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// An Event is a decision about a pool's size. See [WithObserver].
type Event struct {
	Time      time.Time
	Pool      string // the pool's name
	Reason    Reason
	Goal      int   // how many workers may now run at once
	Allowance int   // how many new workers may now start as others block
	Missed    int   // events just before this one that a slow observer lost
	Stats     Stats // before any worker has started because of the decision
}

// LogValue implements [slog.LogValuer].
func (e Event) LogValue() slog.Value {
	attrs := []slog.Attr{
		slog.String("pool", e.Pool),
		slog.String("reason", e.Reason.String()),
		slog.Int("goal", e.Goal),
		slog.Int("allowance", e.Allowance),
		slog.Any("stats", e.Stats),
	}
	if e.Missed > 0 {
		attrs = append(attrs, slog.Int("missed", e.Missed))
	}
	return slog.GroupValue(attrs...)
}

const (
	// maxPendingEvents is minutes of the gate's busiest output, in 150 KB.
	maxPendingEvents = 1024

	// observerGrace is how long Shutdown waits for an observer, which may be stuck,
	// or may be the caller.
	observerGrace = time.Second
)

// eventQueue holds events for the observer's goroutine, which runs only while
// there are any. It is under the pool's lock.
type eventQueue struct {
	pending    []Event
	delivering bool
	delivered  milestone
}

// emit queues an event, losing the oldest if the queue is full. p.mu is held.
func (p *Pool) emit(reason Reason) {
	if p.observer == nil {
		return
	}
	q := &p.events
	if len(q.pending) == maxPendingEvents {
		q.pending[1].Missed += q.pending[0].Missed + 1
		q.pending = q.pending[1:]
	}
	q.pending = append(q.pending, Event{
		Time:      time.Now(),
		Pool:      p.name,
		Reason:    reason,
		Goal:      p.goal(),
		Allowance: p.allowance,
		Stats:     p.stats(),
	})
	if !q.delivering {
		q.delivering = true
		go p.deliverEvents()
	}
}

func (p *Pool) deliverEvents() {
	p.labels.apply()
	returned := false
	defer func() {
		if !returned { // the observer panicked or called Goexit
			value := cmp.Or(recover(), any(ErrGoexit))
			slog.Error("gatepool: panic in observer", "pool", p.name, "panic", fmt.Sprint(value), "stack", string(debug.Stack()))
			go p.deliverEvents()
		}
	}()
	for e, ok := p.nextEvent(); ok; e, ok = p.nextEvent() {
		p.observer(e)
	}
	returned = true
}

func (p *Pool) nextEvent() (e Event, ok bool) {
	p.lock()
	defer p.unlock()
	q := &p.events
	if len(q.pending) == 0 {
		q.pending, q.delivering = nil, false
		q.delivered.pass()
		return Event{}, false
	}
	e, q.pending = q.pending[0], q.pending[1:]
	return e, true
}

// awaitObserver lets the observer of a closed pool catch up. If it does not, it
// gets no further events.
func (p *Pool) awaitObserver(ctx context.Context, w *worker) {
	if p.observer == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, observerGrace)
	defer cancel()
	q := &p.events
	if p.awaitMilestone(ctx, w, &q.delivered, func() bool { return !q.delivering }, nil) != nil {
		p.lock()
		q.pending = nil
		p.unlock()
	}
}
