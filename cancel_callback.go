package gatepool

import "go.uber.org/atomic"

// A cancelWatcher is a callback, or a linked source, waiting for a source to
// end.
type cancelWatcher struct {
	source *CancelSource // the one watched
	linked *CancelSource // nil for a callback

	// Calling, unregistering and detaching compete for claimed, and the winner
	// owns fn. It is an atomic because callbacks are called with no lock held,
	// and can be unregistered up to that moment.
	claimed atomic.Bool
	fn      func()

	older, newer *cancelWatcher // under source.mu
}

// register adds w to its source and reports true, unless that has ended.
func (w *cancelWatcher) register() bool {
	w.source.mu.Lock()
	defer w.source.mu.Unlock()
	if w.source.canceled.Load() {
		return false
	}
	w.source.watchers.push(w)
	return true
}

func (w *cancelWatcher) unregister() bool {
	if !w.claim() {
		return false
	}
	w.fn = nil
	w.source.mu.Lock()
	defer w.source.mu.Unlock()
	if !w.source.canceled.Load() { // or else the list has been emptied
		w.source.watchers.remove(w)
	}
	return true
}

func (w *cancelWatcher) claim() bool { return w.claimed.CompareAndSwap(false, true) }

func (w *cancelWatcher) call() {
	if w.claim() {
		fn := w.fn
		w.fn = nil // the user may keep unregister, and so w, for long
		fn()
	}
}

// runCancelCallbacks calls each of callbacks in turn, however the earlier ones
// end.
func runCancelCallbacks(callbacks []*cancelWatcher) {
	defer func() {
		if len(callbacks) == 0 {
			return
		}
		// A callback panicked or called Goexit. Going on from here, above its
		// frames, keeps them in the trace of a crash. Raising its panic anew
		// keeps a later panic or Goexit from superseding it.
		if v := recover(); v != nil {
			defer func() { panic(v) }()
		}
		runCancelCallbacks(callbacks)
	}()
	for len(callbacks) > 0 {
		w := callbacks[0]
		callbacks = callbacks[1:]
		w.call()
	}
}

// cancelWatchers is a source's list of watchers, guarded by its mu. It is linked
// rather than a slice so that a long-lived source keeps nothing for those that
// have left.
type cancelWatchers struct {
	newest *cancelWatcher
}

func (l *cancelWatchers) push(w *cancelWatcher) {
	if l.newest != nil {
		l.newest.newer = w
	}
	w.older, l.newest = l.newest, w
}

// pop removes and returns the newest watcher, or nil if there is none.
func (l *cancelWatchers) pop() *cancelWatcher {
	w := l.newest
	if w != nil {
		l.remove(w)
	}
	return w
}

func (l *cancelWatchers) remove(w *cancelWatcher) {
	if w.older != nil {
		w.older.newer = w.newer
	}
	if w.newer != nil {
		w.newer.older = w.older
	} else {
		l.newest = w.older
	}
	w.older, w.newer = nil, nil
}

// dropCallbacks removes the callbacks and keeps the linked sources.
func (l *cancelWatchers) dropCallbacks() {
	for w := l.newest; w != nil; {
		older := w.older
		if w.linked == nil && w.claim() { // or else unregister is about to remove it
			w.fn = nil
			l.remove(w)
		}
		w = older
	}
}
