package gatepool

import (
	"context"
	"time"

	"go.uber.org/atomic"
)

// A cancelSignal is a context of package context's own making that can be ended
// with any error.
//
// It has to be that package's own, because only then does a derived context,
// with any number of WithValue in between, attach without a goroutine and end
// before fire returns. But a CancelCauseFunc always ends it with Canceled, and a
// wrapper that changed Err would not change what derived contexts report. Any
// other error can only come from a parent, so ctx has a parent for that purpose.
type cancelSignal struct {
	ctx    context.Context // holds no user values
	cancel context.CancelCauseFunc
	parent cancelRelay
}

func (c *cancelSignal) init() {
	c.parent.done = make(chan struct{})
	c.ctx, c.cancel = context.WithCancelCause(&c.parent)
}

// fire ends c.ctx and the contexts derived from it. It is called at most once,
// and runs no user code. A nil cause stands for err.
func (c *cancelSignal) fire(err, cause error) {
	if err == context.Canceled { //nolint:errorlint // an error that wraps it must be relayed as it is
		c.cancel(cause)
		return
	}
	c.parent.end(err, cause)
}

// A cancelRelay is a context with a single child, to which it hands an error and
// a cause.
type cancelRelay struct {
	done        chan struct{}
	cancelChild func()

	// context.Cause can read a cause only from one of its own contexts, which it
	// finds through Value. cause is such a one, or nil; storing err publishes it.
	cause context.Context
	err   atomic.Error
}

func (r *cancelRelay) end(err, cause error) {
	if cause != nil {
		holder, cancel := context.WithCancelCause(context.Background())
		cancel(cause)
		r.cause = holder
	}
	r.err.Store(err)
	close(r.done)
	r.cancelChild()
}

// AfterFunc is how package context attaches the child, in place of a goroutine
// that waits on Done. There is nothing to stop: the two live and die together.
func (r *cancelRelay) AfterFunc(cancelChild func()) (stop func() bool) {
	r.cancelChild = cancelChild
	return func() bool { return true }
}

func (r *cancelRelay) Deadline() (time.Time, bool) { return time.Time{}, false }
func (r *cancelRelay) Done() <-chan struct{}       { return r.done }
func (r *cancelRelay) Err() error                  { return r.err.Load() }

func (r *cancelRelay) Value(key any) any {
	if r.Err() == nil || r.cause == nil {
		return nil
	}
	return r.cause.Value(key)
}
