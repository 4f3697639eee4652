// Package gatepool is a worker pool that needs no sizing, that nested work cannot
// deadlock, and whose tasks cost tens of nanoseconds. It follows the design of the
// .NET CLR thread pool: a global queue, a deque for each worker with stealing, and
// a gate that adds workers when the others are blocked.
//
// Make a pool with [New], give it tasks, and [Pool.Close] it. Or use [Default].
//
// # Which call
//
//   - To run something in the background: [Pool.Submit], or [Pool.TrySubmit],
//     [Pool.SubmitContext], [Pool.SubmitUrgent], [Pool.SubmitAfter] and
//     [QueueUserWorkItem].
//   - To get a result: [Run] and [Future].
//   - To run several things and wait for them: [Group].
//   - To divide and conquer: [Pool.Join] and [ForkJoin].
//   - To go through a range, a slice or a sequence: [Pool.For], [Pool.ForRange],
//     [Map] and [Stream].
//   - To limit the load on a resource, or keep tasks in order: [Lane] and [Keyed].
//   - To cancel, with callbacks and linked sources: [CancelSource].
//
// # Size
//
// A pool keeps GOMAXPROCS workers running while it has work, and adds more as they
// block, whether or not they say so with [Block]. Idle workers exit, down to none.
// Since it grows by default, guard anything that many tasks at once would harm with
// a [Lane], a [Limit] or [WithMaxWorkers]. [Pool.Stats] and [WithObserver] show what
// it is doing, and why.
//
// # Promises
//
// A task whose submission returned nil runs exactly once, on a worker, unless
// [Pool.Abort] or its own cancel function drops it. Its submission happens before it
// starts, and its end happens before any wait for it returns.
//
// Tasks from outside start oldest first, exactly so in a pool of one worker. A
// task's own start newest first, which keeps recursive work in cache and its queue
// short. Neither kind can starve the other.
//
// Within one pool, this package's waits do not deadlock at any size, unless they
// form a cycle. A task that waits runs the unstarted tasks that it waits for, and no
// others, so it may hold a lock while it waits. Waits on channels and locks are
// resolved by adding workers, and so only below the maximum.
//
// Memory is bounded. Outsiders wait for room at the queue limit. A task's own
// submissions never wait, and are refused only at a far higher ceiling.
//
// A panic or [runtime.Goexit] in a task reaches the panic handler once, with its
// stack, and then any waiter, as a [*PanicError]. The pool carries on.
//
// A pool holds no goroutine before its first task, after its idle timeout, or once
// Close has returned. One that is made in a [testing/synctest] bubble works there.
package gatepool
