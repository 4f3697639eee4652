package gatepool

import (
	"fmt"
	"log/slog"
	"runtime/debug"

	"example.com/gatepool/internal/glocal"
)

// A PanicError is a panic in a task, or a call of [runtime.Goexit].
type PanicError struct {
	Value any    // what was passed to panic, or ErrGoexit
	Stack []byte // the task's goroutine at that moment, as debug.Stack prints it
}

// Error returns the panic's value as text, without the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("gatepool: panic in task: %v", e.Value) }

// Unwrap returns Value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// unwinding remembers the failures that are passing up a goroutine's stack, so
// that the tasks further up do not report them again.
type unwinding struct {
	exit     *PanicError // the Goexit under way
	rethrown *PanicError // the value of the last panic that a join raised
}

// isUnwinding reports whether w, which may be nil, is in a deferred call of a failed task.
func (w *worker) isUnwinding() bool { return w != nil && w.unwinding != (unwinding{}) }

// suspend sets the record aside while other tasks run, whose failures are their own.
func (u *unwinding) suspend() (saved unwinding) {
	saved, *u = *u, unwinding{}
	return saved
}

// restore undoes suspend, unless one of those tasks has begun a Goexit.
func (u *unwinding) restore(saved unwinding) {
	if u.exit == nil {
		*u = saved
	}
}

// guests are outsiders that are running a join themselves, on a closed pool.
var guests glocal.Map[unwinding]

// currentUnwinding returns the caller's record, or nil if it is in no task.
func currentUnwinding() *unwinding {
	if w := currentWorker(); w != nil {
		return &w.unwinding
	}
	return guests.Get()
}

// attempt calls fn and then, however that ends, then: with nil, or with the panic
// or Goexit, which it has reported. After a Goexit attempt does not return, so
// then must do all that is needed.
func (p *Pool) attempt(fn func(), then func(*PanicError)) {
	returned := false
	defer func() {
		if !returned {
			p.fail(recover(), then)
		}
	}()
	fn()
	returned = true
	then(nil)
}

// fail handles what recover returned to a function that did not end normally. A
// panic with nil gives a *runtime.PanicNilError, so nil means Goexit.
func (p *Pool) fail(value any, failed func(*PanicError)) {
	u := currentUnwinding()
	switch {
	case value == nil && u.exit != nil:
		failed(u.exit)
		return
	case u.rethrown != nil && value == u.rethrown:
		failed(u.rethrown)
		return
	}

	e := &PanicError{Value: value, Stack: debug.Stack()}
	if value == nil {
		e.Value, u.exit = ErrGoexit, e
	}
	p.panicked.Inc()
	handled := false
	defer func() {
		if value := recover(); value != nil {
			crash(value)
		}
		if !handled {
			u.exit = e // the handler called Goexit, and should not hear of that
		}
		failed(e)
	}()
	if p.panicHandler != nil {
		p.panicHandler(e)
	} else {
		slog.Error("gatepool: panic in task", "pool", p.name, "panic", fmt.Sprint(e.Value), "stack", string(e.Stack))
	}
	handled = true
}

// crash ends the process over a panic in the handler. It panics on a new
// goroutine, since a task further up this one's stack would recover.
func crash(value any) {
	go panic(fmt.Sprintf("gatepool: panic handler panicked: %v\n\n%s", value, debug.Stack()))
	select {}
}

// rethrow raises a reported failure as a new panic.
func rethrow(e *PanicError) {
	if u := currentUnwinding(); u != nil {
		u.rethrown = e
	}
	panic(e)
}
