package gatepool

import "fmt"

// Block calls fn, and tells the caller's pool that fn mostly waits: for I/O, a
// lock, a channel or a timer. The pool then runs another worker in the caller's
// place. Outside a task, Block only calls fn. It panics if fn is nil.
//
// Under [Adaptive] growth the pool notices most waits by itself. Block makes
// that immediate, and certain on a busy machine.
func Block(fn func()) {
	if fn == nil {
		panic(fmt.Errorf("%w: Block needs a function", ErrNilTask))
	}
	currentWorker().block(fn)
}

// block calls fn as a signalled wait. w is nil for an outsider.
func (w *worker) block(fn func()) {
	if w != nil && !w.inBlock {
		w.setBlocked(true, 1)
		defer w.setBlocked(false, -1)
	}
	fn()
}

func (w *worker) setBlocked(inBlock bool, delta int) {
	p := w.pool
	w.inBlock = inBlock
	p.lock()
	p.blocked += delta
	p.running -= delta
	p.unlock()
}
