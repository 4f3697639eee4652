package gatepool

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/atomic"
)

// A CancelSource cancels a [Token]. Cancellation is cooperative: nothing is
// interrupted, and work stops when it notices.
//
// It adds four things to [context.WithCancelCause]: callbacks that run inside
// Cancel, any number of parents, a countdown that can be restarted, and a way
// to let go without cancelling.
//
// A source that has parents or a countdown is held by them until it ends, so
// call [CancelSource.Cancel] or [CancelSource.Detach] when the work is done.
//
// The zero value is a source with no parents. A CancelSource is safe for
// concurrent use, from its own callbacks too, and must not be copied.
type CancelSource struct {
	// Fixed before any token or parent can see the source.
	once        sync.Once // see init
	signal      cancelSignal
	values      context.Context // nil if there are none
	deadline    time.Time
	hasDeadline bool

	// A parent's mu is taken before a linked source's. Parents are always the
	// older, so that order has no cycle. No user code runs under mu.
	mu       sync.Mutex
	canceled atomic.Bool // written under mu, before signal fires
	detached atomic.Bool // written under mu
	parents  []cancelParent
	timer    *time.Timer // the current countdown; any other is stale
	watchers cancelWatchers
}

// A cancelParent is a context that a source follows.
type cancelParent struct {
	ctx    context.Context
	unlink func() bool // takes the parent's lock, so never call it under mu
}

// NewCancelSource returns a source that also ends when any of parents does,
// with that parent's error and cause. Its token has the first parent's values
// and the earliest of their deadlines. NewCancelSource panics if a parent is
// nil.
//
// If the parent is a [Token], the source ends before the parent's Cancel
// returns. It follows any other context as [context.AfterFunc] does: promptly,
// on a new goroutine. If a parent has already ended, so has the source.
func NewCancelSource(parents ...context.Context) *CancelSource {
	s := new(CancelSource)
	for i, parent := range parents {
		if parent == nil {
			panic(fmt.Sprintf("gatepool: NewCancelSource: parents[%d] is a nil context", i))
		}
		if d, ok := parent.Deadline(); ok && (!s.hasDeadline || d.Before(s.deadline)) {
			s.deadline, s.hasDeadline = d, true
		}
	}
	if len(parents) > 0 {
		s.values = parents[0]
		if t, ok := s.values.(Token); ok && t.source != nil {
			s.values = t.source.values // a lookup need not walk a chain of sources
		}
	}
	for _, parent := range parents {
		s.link(parent)
	}
	return s
}

// init must precede any use of s.signal. It is what makes the zero value work.
func (s *CancelSource) init() { s.once.Do(s.signal.init) }

// Token returns the token that s cancels. Every call returns an equal value.
func (s *CancelSource) Token() Token {
	s.init()
	return Token{s}
}

// Cancel ends the token with [context.Canceled], along with the contexts
// derived from it and the sources linked to it. Only then does it run their
// callbacks, on the calling goroutine, newest first. A linked source's
// callbacks take their turn as if registered when it was made.
//
// If a callback panics or calls [runtime.Goexit], the rest still run. Cancel
// then panics with the first panic's value, or else ends the goroutine.
//
// Later calls change nothing. They too return only once the tokens have ended,
// but do not wait for the callbacks.
func (s *CancelSource) Cancel() { s.CancelCause(nil) }

// CancelCause is like [CancelSource.Cancel], and makes err the token's
// [context.Cause]. A nil err stands for [context.Canceled].
func (s *CancelSource) CancelCause(err error) {
	s.mu.Lock()
	parents := s.parents
	s.mu.Unlock()
	// The news of a parent's end may still be on its way. A Cancel made in
	// reaction to that end must not replace its cause.
	for _, parent := range parents {
		s.follow(parent.ctx)
	}

	s.mu.Lock()
	s.cancelAndUnlock(context.Canceled, err)
}

// CancelAfter cancels s once d has passed, or before returning if d is not
// positive. The token, and contexts derived from it, then report
// [context.DeadlineExceeded]. Each call replaces the previous countdown, and
// since a context's deadline must not move, none shows in [Token.Deadline].
//
// The countdown is a runtime timer, so it is on time however busy a pool is.
func (s *CancelSource) CancelAfter(d time.Duration) {
	s.mu.Lock()
	if d <= 0 {
		s.cancelAndUnlock(context.DeadlineExceeded, nil)
		return
	}
	defer s.mu.Unlock()
	if s.canceled.Load() {
		return
	}
	if s.timer != nil && s.timer.Stop() {
		s.timer.Reset(d)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(d, func() {
		s.mu.Lock()
		if s.timer != timer { // restarted or detached while this goroutine started
			s.mu.Unlock()
			return
		}
		s.cancelAndUnlock(context.DeadlineExceeded, nil)
	})
	s.timer = timer
}

// Detach lets go of the source's parents, countdown and callbacks, without
// cancelling it. It does nothing if the source has ended.
//
// The token keeps its values. It loses its deadline, which nothing enforces any
// more, and so do contexts already derived from it that relied on that deadline
// being earlier than their own. The source can still be used: cancelling it
// ends derived contexts and linked sources, and runs callbacks registered since.
func (s *CancelSource) Detach() {
	s.mu.Lock()
	if s.canceled.Load() {
		s.mu.Unlock()
		return
	}
	s.detached.Store(true)
	s.watchers.dropCallbacks()
	parents := s.release()
	s.mu.Unlock()
	unlinkCancelParents(parents)
}

// link makes s follow parent.
func (s *CancelSource) link(parent context.Context) {
	s.follow(parent)
	if s.canceled.Load() || parent.Done() == nil {
		return
	}
	var unlink func() bool
	if t, ok := parent.(Token); ok {
		w := &cancelWatcher{source: t.source, linked: s}
		w.register()
		unlink = w.unregister
	} else {
		unlink = context.AfterFunc(parent, func() { s.follow(parent) })
	}
	s.follow(parent) // in case it ended just before the link was made

	s.mu.Lock()
	ended := s.canceled.Load()
	if !ended {
		s.parents = append(s.parents, cancelParent{parent, unlink})
	}
	s.mu.Unlock()
	if ended {
		unlink()
	}
}

// follow ends s as parent ended, if it has.
func (s *CancelSource) follow(parent context.Context) {
	err := parent.Err()
	if err == nil {
		return
	}
	cause := context.Cause(parent)
	s.mu.Lock()
	if s.detached.Load() {
		s.mu.Unlock()
		return
	}
	s.cancelAndUnlock(err, cause)
}

// cancelAndUnlock ends s, whose mu the caller holds, and every source linked
// beneath it. It then runs their callbacks, with no lock held.
//
// Linking a source by a plain callback would be shorter, but then a slow
// callback would delay its cancellation, and a second Cancel could return ahead
// of it. Instead each source stays locked until all those beneath it have ended.
// The walk is a loop so that a long chain does not need a deep stack.
func (s *CancelSource) cancelAndUnlock(err, cause error) {
	if s.canceled.Load() {
		s.mu.Unlock()
		return
	}
	var callbacks []*cancelWatcher
	parents := s.end(err, cause)
	for locked := []*CancelSource{s}; len(locked) > 0; {
		last := len(locked) - 1
		switch w := locked[last].watchers.pop(); {
		case w == nil:
			locked[last].mu.Unlock()
			locked = locked[:last]
		case w.linked == nil:
			callbacks = append(callbacks, w)
		default:
			w.linked.mu.Lock()
			if w.linked.canceled.Load() || w.linked.detached.Load() {
				w.linked.mu.Unlock()
				continue
			}
			parents = append(parents, w.linked.end(err, cause)...)
			locked = append(locked, w.linked)
		}
	}
	unlinkCancelParents(parents)
	runCancelCallbacks(callbacks)
}

// end ends the token of s and returns the parents to unlink. s.mu is held.
func (s *CancelSource) end(err, cause error) []cancelParent {
	s.init()
	s.canceled.Store(true)
	s.signal.fire(err, cause)
	return s.release()
}

// release stops the countdown and returns the parents to unlink. s.mu is held.
func (s *CancelSource) release() []cancelParent {
	if s.timer != nil {
		s.timer.Stop()
	}
	parents := s.parents
	s.parents, s.timer = nil, nil
	// Clipped, because CancelCause may be reading the array unlocked.
	return slices.Clip(parents)
}

func unlinkCancelParents(parents []cancelParent) {
	for _, parent := range parents {
		parent.unlink()
	}
}

// A Token is the side of a [CancelSource] that work observes. It is a
// [context.Context]: [context.Cause] works on it, and deriving a context from it
// starts no goroutine. Tokens are small, comparable and meant to be copied.
//
// The zero Token is never cancelled.
type Token struct {
	source *CancelSource // nil in the zero Token
}

// None returns the zero Token, which is never cancelled.
func None() Token { return Token{} }

// Canceled reports whether the token has ended, which is when Err is not nil.
// Until then it costs one atomic load, so a tight loop can poll it.
func (t Token) Canceled() bool {
	// The flag is set a moment before Done is closed; Err has the last word.
	return t.source != nil && t.source.canceled.Load() && t.Err() != nil
}

// Register arranges for fn to run once when the token ends; see
// [CancelSource.Cancel]. If it has ended already, fn runs before Register
// returns. Register panics if fn is nil.
//
// When a countdown or a parent other than a Token ends the token, callbacks run
// on a new goroutine, where a panic ends the process as it would under
// [context.AfterFunc].
//
// unregister reports whether it prevented the call: it returns false if fn has
// started, or was already unregistered or dropped by [CancelSource.Detach]. It
// never waits for a callback to return.
func (t Token) Register(fn func()) (unregister func() bool) {
	if fn == nil {
		panic("gatepool: Token.Register: fn is a nil function")
	}
	w := &cancelWatcher{source: t.source, fn: fn}
	if t.source == nil {
		return w.claim
	}
	if !w.register() {
		w.call()
	}
	return w.unregister
}

// Deadline returns the earliest deadline among the source's parents, if there is
// one and the source has not been detached from them.
func (t Token) Deadline() (deadline time.Time, ok bool) {
	// A deadline left in place after Detach would make context.WithTimeout
	// rely on it, and set no timer of its own.
	if t.source == nil || t.source.detached.Load() {
		return time.Time{}, false
	}
	return t.source.deadline, t.source.hasDeadline
}

// Done returns a channel that is closed when the token ends, or nil for the
// zero Token.
func (t Token) Done() <-chan struct{} {
	if t.source == nil {
		return nil
	}
	return t.source.signal.ctx.Done()
}

// Err returns nil until the token ends. It then returns [context.Canceled] after
// Cancel, [context.DeadlineExceeded] after a countdown, or the error of the
// parent that ended it.
func (t Token) Err() error {
	if t.source == nil {
		return nil
	}
	return t.source.signal.ctx.Err()
}

// Value returns the value that the source's first parent has for key, or nil.
func (t Token) Value(key any) any {
	if t.source == nil {
		return nil
	}
	// The signal answers only package context's private key, by which that
	// package finds a cause and attaches derived contexts.
	if v := t.source.signal.ctx.Value(key); v != nil || t.source.values == nil {
		return v
	}
	return t.source.values.Value(key)
}

// String names the token, so that printing one does not read its source's state.
func (t Token) String() string {
	if t.source == nil {
		return "gatepool.None"
	}
	return "gatepool.Token"
}
