package gatepool

import (
	"context"
	"fmt"
	"math"
)

// A LoopOption configures one call of [Pool.For], [Pool.ForRange], [Map] or [Stream].
type LoopOption func(*loopConfig) error

type loopConfig struct {
	limit     int
	grain     int // 0 adapts
	keepGoing bool
}

const noLimit = math.MaxInt

func newLoopConfig(opts []LoopOption) (loopConfig, error) {
	c := loopConfig{limit: noLimit}
	for i, opt := range opts {
		if opt == nil {
			return c, fmt.Errorf("gatepool: loop option %d is nil", i+1)
		}
		if err := opt(&c); err != nil {
			return c, err
		}
	}
	return c, nil
}

// Limit lets at most n bodies of the call run at once. For [Stream] it also sets
// how far the input is read ahead.
func Limit(n int) LoopOption {
	return func(c *loopConfig) error {
		c.limit = n
		return atLeast("Limit", n, 1)
	}
}

// Grain splits a loop into the fixed chunks [0, n), [n, 2n) and so on, each run in
// order by one worker. That makes a reduction over floats reproducible. It has no
// effect on [Stream].
func Grain(n int) LoopOption {
	return func(c *loopConfig) error {
		c.grain = n
		return atLeast("Grain", n, 1)
	}
}

// KeepGoing makes a loop run every body in spite of errors, and return them all,
// joined in the order of their indices. The loop still stops when its context ends.
// [Stream] always keeps going.
func KeepGoing() LoopOption {
	return func(c *loopConfig) error {
		c.keepGoing = true
		return nil
	}
}

// For calls fn for each i in [0, n) on the pool's workers, among them the caller's
// if it is a task of the pool. Quick bodies run in large chunks, and slow or
// blocking ones side by side. Bodies must not wait for each other, since they may
// share a chunk.
//
// The loop stops at the first error or panic, when ctx ends, or on [Pool.Abort],
// and returns that error, [*PanicError], cause or [ErrClosed] once every body that
// started has ended. It returns nil only if every body did. The bodies' context is
// derived from ctx, and is cancelled when the loop stops, with the same cause, or
// returns.
func (p *Pool) For(ctx context.Context, n int, fn func(ctx context.Context, i int) error, opts ...LoopOption) error {
	if fn == nil {
		return ErrNilTask
	}
	_, err := p.runLoop(ctx, n, opts, true, func(c *chunk) error {
		for ctx, i := c.loop.ctx, c.lo; c.advance(i); i++ {
			if err := fn(ctx, i); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// ForRange is like [Pool.For], but calls fn once for each chunk [lo, hi), so that
// the compiler sees the inner loop. The chunks cover [0, n) without overlap.
func (p *Pool) ForRange(ctx context.Context, n int, fn func(ctx context.Context, lo, hi int) error, opts ...LoopOption) error {
	if fn == nil {
		return ErrNilTask
	}
	_, err := p.runLoop(ctx, n, opts, false, func(c *chunk) error {
		err := fn(c.loop.ctx, c.lo, c.hi)
		if err == nil {
			c.lo = c.hi
		}
		return err
	})
	return err
}

// Map calls fn for each element of in, as [Pool.For] does, and returns the results
// in the same order. On error it returns nil, or with [KeepGoing] the results that
// it has, and the zero value in place of the others.
func Map[T, R any](ctx context.Context, p *Pool, in []T, fn func(context.Context, T) (R, error), opts ...LoopOption) ([]R, error) {
	if fn == nil {
		return nil, ErrNilTask
	}
	out := make([]R, len(in))
	config, err := p.runLoop(ctx, len(in), opts, true, func(c *chunk) error {
		for ctx, i := c.loop.ctx, c.lo; c.advance(i); i++ {
			result, err := fn(ctx, in[i])
			if err != nil {
				return err
			}
			out[i] = result
		}
		return nil
	})
	if err != nil && !config.keepGoing {
		return nil, err
	}
	return out, err
}
