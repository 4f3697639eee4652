package gatepool_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/gatepool"
)

func TestStructuredCallsNameTheirBadInput(t *testing.T) {
	var noContext context.Context
	p, ctx, in := newPool(t), context.Background(), slices.Values([]int{1})
	body := func(context.Context, int) error { return nil }
	errOf := func(_ any, err error) error { return err }
	g, _ := p.NewGroup(ctx)
	g.Go(nil)

	for want, errs := range map[string][]error{
		gatepool.ErrNilTask.Error(): {
			p.SubmitContext(ctx, nil), errOf(gatepool.Run[int](ctx, p, nil).Result()), g.Wait(),
			p.For(ctx, 1, nil), p.ForRange(ctx, 1, nil), errOf(gatepool.Map[int, int](ctx, p, nil, nil)),
			errOf(drainStream(t, gatepool.Stream[int, int](ctx, p, in, nil))),
		},
		"context is nil": {
			p.SubmitContext(noContext, func(context.Context) {}), p.For(noContext, 1, body),
			errOf(gatepool.Run(noContext, p, returnSeven).Result()), errOf(gatepool.Run(ctx, p, returnSeven).Wait(noContext)),
			errOf(drainStream(t, gatepool.Stream(noContext, p, in, echoItem))),
		},
		"count of a loop must be at least 0, not -1": {p.For(ctx, -1, body)},
		"Limit must be at least 1, not 0": {
			p.For(ctx, 1, body, gatepool.Limit(0)), errOf(drainStream(t, gatepool.Stream(ctx, p, in, echoItem, gatepool.Limit(0)))),
		},
		"Grain must be at least 1, not -2": {errOf(gatepool.Map(ctx, p, nil, echoItem, gatepool.Grain(-2)))},
		"option 2 is nil":                  {p.For(ctx, 1, body, gatepool.KeepGoing(), nil)},
		"input sequence is nil":            {errOf(drainStream(t, gatepool.Stream(ctx, p, nil, echoItem)))},
	} {
		for i, err := range errs {
			assert.ErrorContains(t, err, want, "call %d", i)
		}
	}
}

func TestStructuredCallsWithNoErrorPanicOnBadInput(t *testing.T) {
	var noContext context.Context
	p := newPool(t)
	for want, calls := range map[string][]func(){
		"Join needs two functions":  {func() { p.Join(nil, func() {}) }, func() { p.Join(func() {}, nil) }},
		"ForkJoin needs a function": {func() { gatepool.ForkJoin[int, int](p, nil, 0, 0) }},
		"context is nil":            {func() { p.NewGroup(noContext) }, func() { gatepool.SuppressFlow(noContext) }},
		"limit of 0":                {func() { newLimitedGroup(p, 0).Go(succeedAtOnce) }},
		"SetLimit called while 1": {func() {
			g, hold := newLimitedGroup(p, -1), make(chan error)
			defer close(hold)
			g.Go(func() error { return <-hold })
			g.SetLimit(1)
		}},
	} {
		for _, call := range calls {
			func() {
				defer func() { assert.Contains(t, fmt.Sprint(recover()), want) }()
				call()
			}()
		}
	}
}
