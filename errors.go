package gatepool

import "errors"

var (
	// ErrClosed means that the pool refused or dropped a task because it has been
	// shut down or aborted.
	ErrClosed = errors.New("gatepool: pool is closed")

	// ErrFull means that a queue had no room for a task, and the call does not wait.
	ErrFull = errors.New("gatepool: queue is full")

	// ErrNilTask means that the function given as a task was nil.
	ErrNilTask = errors.New("gatepool: task is nil")

	// ErrOwnTask means that a task asked to wait for something that cannot happen
	// until the task itself has ended.
	ErrOwnTask = errors.New("gatepool: a task cannot wait for its own end")

	// ErrGoexit is the Value of the [PanicError] of a task that called
	// [runtime.Goexit].
	ErrGoexit = errors.New("gatepool: task called runtime.Goexit")
)

var (
	errNilContext  = errors.New("gatepool: context is nil")
	errNilInput    = errors.New("gatepool: Stream: the input sequence is nil")
	errDefaultPool = errors.New("gatepool: the default pool cannot be shut down")
)
