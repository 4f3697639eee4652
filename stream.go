package gatepool

import (
	"context"
	"iter"
)

// defaultWindow is how far a stream reads ahead: enough to keep many cores busy
// and to batch quick bodies, while a slow item holds up little memory.
const defaultWindow = 256

// Stream returns a sequence that calls fn for each item of in on the pool, and
// yields each result and error in the order of in. It ranges over in on the
// consumer's goroutine, at most 256 items ahead, or as many as [Limit] says.
//
// An item's error, or [*PanicError], does not end the sequence. If ctx ends or the
// pool refuses an item, that error is the last thing yielded. When the consumer
// breaks, the tasks' context is cancelled, and the loop ends once they have.
func Stream[T, R any](ctx context.Context, p *Pool, in iter.Seq[T], fn func(context.Context, T) (R, error), opts ...LoopOption) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		config, err := newLoopConfig(opts)
		if err == nil {
			err = checkSubmission(ctx, fn == nil)
		}
		if err == nil && in == nil {
			err = errNilInput
		}
		if err == nil {
			window := config.limit
			if window == noLimit {
				window = defaultWindow
			}
			err = stream(ctx, p, in, fn, window, yield)
		}
		if err != nil {
			var none R
			yield(none, err)
		}
	}
}

// stream yields the items' outcomes, and returns the error that ended it early, if
// the consumer has yet to hear of it.
func stream[T, R any](ctx context.Context, p *Pool, in iter.Seq[T], fn func(context.Context, T) (R, error), window int, yield func(R, error) bool) (err error) {
	// A worker runs the oldest item itself if need be. An outsider gives up on it.
	own, patience := p.owns(currentWorker()), ctx
	if own {
		patience = context.Background()
	}
	taskCtx, cancel := context.WithCancel(ctx)
	var ahead, spare []*streamItem[T, R]
	defer func() {
		cancel()
		for _, f := range ahead {
			if own || !f.skip(p) {
				_, _ = f.Result()
			}
		}
	}()

	// drainTo yields outcomes until at most n are outstanding and the next is not
	// ready. It reports whether the stream goes on.
	drainTo := func(n int) bool {
		for len(ahead) > n || len(ahead) > 0 && ahead[0].ended() {
			f := ahead[0]
			value, itemErr := f.Wait(patience)
			switch {
			case ctx.Err() != nil:
				err = context.Cause(ctx)
				return false
			case f.abandoned():
				err = itemErr
				return false
			}
			ahead[0], ahead = nil, ahead[1:]
			if f.drawn {
				spare = append(spare, f.reset())
			}
			if !yield(value, itemErr) {
				return false
			}
		}
		return true
	}

	for item := range in {
		f := popLast(&spare)
		if f == nil {
			f = newStreamItem(p, fn)
		}
		f.input = item
		f.submit(taskCtx, currentWorker(), f.call, f)
		ahead = append(ahead, f)
		if f.abandoned() {
			break // refused, so read no more
		}
		if !drainTo(window - 1) {
			return err
		}
	}
	drainTo(0)
	return err
}

// A streamItem is the future of one item, and then if it can be, of another.
type streamItem[T, R any] struct {
	wholeFuture[R]
	call  func(context.Context) (R, error) // the stream's function, on input
	input T
	drawn bool // it was started by its ticket, so no queue points at it any more
}

func newStreamItem[T, R any](p *Pool, fn func(context.Context, T) (R, error)) *streamItem[T, R] {
	f := new(streamItem[T, R])
	f.init(p)
	f.call = func(ctx context.Context) (R, error) {
		var input T
		input, f.input = f.input, input // a result may wait long for its turn
		return fn(ctx, input)
	}
	return f
}

func (f *streamItem[T, R]) run(w *worker, _ any) {
	if f.start(w) {
		f.drawn = true
		f.execute(w)
	}
}

// reset leaves alone the pool and the waiters, which the worker that ended f may still read.
func (f *streamItem[T, R]) reset() *streamItem[T, R] {
	var none R
	f.claim, f.value, f.own.err, f.drawn = claim{}, none, nil, false
	return f
}
