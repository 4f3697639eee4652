package gatepool

import (
	"context"
	"runtime/pprof"
)

// SubmitContext is like [Pool.Submit], but passes ctx to fn whole: values,
// deadline and cancellation. Its pprof labels are on the worker while fn runs.
//
// If ctx has already ended, or ends while waiting for room, SubmitContext returns
// its cause. Once accepted, fn runs even if ctx ends, so that it can clean up.
func (p *Pool) SubmitContext(ctx context.Context, fn func(context.Context)) error {
	if err := checkSubmission(ctx, fn == nil); err != nil {
		return err
	}
	return p.submit(ctx, task{contextJob(fn), ctx}, patient)
}

// checkSubmission returns the reason to refuse a task that comes with a context.
func checkSubmission(ctx context.Context, nilTask bool) error {
	switch {
	case nilTask:
		return ErrNilTask
	case ctx == nil:
		return errNilContext
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return nil
}

// contextJob is the job of SubmitContext. Its arg is the context.
type contextJob func(context.Context)

func (fn contextJob) run(w *worker, arg any) {
	ctx := arg.(context.Context)
	if w.labels.worn != w.pool.labels || hasLabels(ctx) {
		fn.runLabelled(ctx, w)
		return
	}
	fn(ctx)
}

// runLabelled stands apart so that other tasks do not pay for its defer.
func (fn contextJob) runLabelled(ctx context.Context, w *worker) {
	defer w.wear(w.wear(w.labelsOf(ctx)))
	fn(ctx)
}

// SuppressFlow returns a context with the deadline, cancellation and cause of ctx
// but none of its values or pprof labels. It is the opposite of
// [context.WithoutCancel].
func SuppressFlow(ctx context.Context) context.Context {
	if ctx == nil {
		panic(errNilContext)
	}
	return suppressed{ctx}
}

type suppressed struct{ context.Context }

// valueless is a cancellable context with no values. The only key that it answers
// is the private one by which package context finds a cause, and links a child to
// its parent without a goroutine.
var valueless, _ = context.WithCancel(context.Background()) // it has no parent to leak into

func (s suppressed) Value(key any) any {
	if valueless.Value(key) == nil {
		return nil
	}
	return s.Context.Value(key)
}

// String keeps the hidden values out of logs too.
func (suppressed) String() string { return "gatepool.SuppressFlow" }

// AfterFunc keeps deriving from s as cheap as deriving from the context beneath.
func (s suppressed) AfterFunc(fn func()) (stop func() bool) {
	return context.AfterFunc(s.Context, fn)
}

// poolLabel is the pprof label that holds the pool's name.
const poolLabel = "gatepool"

// A labelSet is a context's pprof labels and the pool's own, and nothing else of
// that context. It is immutable.
type labelSet struct {
	pairs []string // the context's keys and values, in turn
	ctx   context.Context
}

func newLabelSet(pool string, pairs []string) *labelSet {
	all := pprof.Labels(append([]string{poolLabel, pool}, pairs...)...)
	return &labelSet{pairs, pprof.WithLabels(context.Background(), all)}
}

// apply replaces the labels of the calling goroutine.
func (s *labelSet) apply() { pprof.SetGoroutineLabels(s.ctx) }

// labelsOf returns the set for tasks of ctx: the pool's own if ctx has no labels,
// and recent, without allocating, if it has the same as that.
func (p *Pool) labelsOf(ctx context.Context, recent *labelSet) *labelSet {
	n, same := 0, true
	pprof.ForLabels(ctx, func(key, value string) bool {
		same = n < len(recent.pairs) && recent.pairs[n] == key && recent.pairs[n+1] == value
		n += 2
		return same
	})
	switch {
	case n == 0:
		return p.labels
	case same && n == len(recent.pairs):
		return recent
	}
	var pairs []string
	pprof.ForLabels(ctx, func(key, value string) bool {
		pairs = append(pairs, key, value)
		return true
	})
	return newLabelSet(p.name, pairs)
}

func hasLabels(ctx context.Context) (has bool) {
	pprof.ForLabels(ctx, func(_, _ string) bool {
		has = true
		return false
	})
	return has
}

// labelState is what a worker knows of its goroutine's labels, which Go offers no
// way to read.
type labelState struct {
	worn   *labelSet
	recent *labelSet // the last that labelsOf returned
}

func (w *worker) labelsOf(ctx context.Context) *labelSet {
	labels := w.pool.labelsOf(ctx, w.labels.recent)
	if labels != w.labels.recent { // a store would cost a write barrier
		w.labels.recent = labels
	}
	return labels
}

// wear puts labels on the worker, and returns those to put back afterwards.
func (w *worker) wear(labels *labelSet) (previous *labelSet) {
	if previous = w.labels.worn; labels != previous {
		w.labels.worn = labels
		labels.apply()
	}
	return previous
}

// resetLabels sheds the labels inherited from whoever started the goroutine, and
// any that a task set for itself.
func (w *worker) resetLabels() {
	w.labels.worn = w.pool.labels
	w.pool.labels.apply()
}
