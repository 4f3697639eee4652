package gatepool_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/gatepool"
)

func ExampleRun() {
	ctx, pool := context.Background(), gatepool.Default()
	answer := gatepool.Run(ctx, pool, func(ctx context.Context) (int, error) {
		// A task may wait for a task, on any number of workers.
		half, err := gatepool.Run(ctx, pool, func(context.Context) (int, error) { return 21, nil }).Result()
		return 2 * half, err
	})
	fmt.Println(answer.Result())
	// Output:
	// 42 <nil>
}

func ExampleFuture_Wait() {
	ctx, pool := context.Background(), gatepool.Default()
	reply := make(chan int)
	f := gatepool.Run(ctx, pool, func(context.Context) (int, error) { return <-reply, nil })

	impatient, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	fmt.Println(f.Wait(impatient))

	reply <- 42 // the task has gone on
	fmt.Println(f.Wait(ctx))
	// Output:
	// 0 context deadline exceeded
	// 42 <nil>
}

func ExampleGroup() {
	g, ctx := gatepool.Default().NewGroup(context.Background())
	g.SetLimit(2)
	g.Go(func() error {
		<-ctx.Done()
		fmt.Println("stopped by:", context.Cause(ctx))
		return ctx.Err()
	})
	g.Go(func() error { return errors.New("disk full") })
	fmt.Println(g.Wait())
	// Output:
	// stopped by: disk full
	// disk full
}

func ExampleSuppressFlow() {
	type userKey struct{}
	request, cancel := context.WithCancel(context.WithValue(context.Background(), userKey{}, "root"))
	anonymous := gatepool.SuppressFlow(request)
	cancel()
	fmt.Println(anonymous.Value(userKey{}), anonymous.Err())
	// Output:
	// <nil> context canceled
}
