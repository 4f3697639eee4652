package gatepool_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"example.com/gatepool"
)

// Workers come and go, so a connection belongs to a task for as long as it runs,
// not to a worker. The limit matches the number of connections, so that no body
// waits for one and the pool has no reason to grow.
func Example_connectionForEachTask() {
	pool, err := gatepool.New()
	if err != nil {
		log.Panic(err)
	}
	defer pool.Close()

	type connection struct{ queries int } // not safe for concurrent use
	const connections = 3
	free := make(chan *connection, connections)
	for range connections {
		free <- new(connection)
	}

	err = pool.For(context.Background(), 100, func(context.Context, int) error {
		conn := <-free
		defer func() { free <- conn }()
		conn.queries++
		return nil
	}, gatepool.Limit(connections))

	close(free)
	queries := 0
	for conn := range free {
		queries += conn.queries
	}
	fmt.Println(queries, "queries, error:", err)
	// Output: 100 queries, error: <nil>
}

// Each body waits for a tick just before its call. Pacing the submissions instead
// would let calls that were held up in the queue go out in a burst. The limit
// bounds the workers that wait for a tick or for a slow reply.
func Example_rateLimit() {
	pool, err := gatepool.New()
	if err != nil {
		log.Panic(err)
	}
	defer pool.Close()

	const calls, interval = 10, 2 * time.Millisecond
	start := time.Now()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()

	err = pool.For(context.Background(), calls, func(ctx context.Context, _ int) error {
		select {
		case <-ticker.C:
			return nil // make the call here
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}, gatepool.Limit(4))

	fmt.Println("within the rate:", time.Since(start) >= calls*interval, "error:", err)
	// Output: within the rate: true error: <nil>
}

// A failed attempt schedules the next, so the backoff holds no worker. A drain
// waits for delayed tasks, so Close loses no retry.
func Example_retry() {
	pool, err := gatepool.New()
	if err != nil {
		log.Panic(err)
	}
	defer pool.Close()

	outages := 2
	deliver := func() error {
		if outages > 0 {
			outages--
			return errors.New("unavailable")
		}
		return nil
	}

	const maxAttempts = 5
	var attempt func(n int)
	attempt = func(n int) {
		err := deliver()
		if err == nil {
			fmt.Println("delivered at attempt", n)
			return
		}
		if n == maxAttempts {
			fmt.Println("giving up:", err)
			return
		}
		backoff := time.Millisecond << n // add jitter if many tasks can fail together
		fmt.Printf("%v; again in %v\n", err, backoff)
		if _, err := pool.SubmitAfter(backoff, func() { attempt(n + 1) }); err != nil {
			fmt.Println("giving up:", err)
		}
	}
	if err := pool.Submit(func() { attempt(1) }); err != nil {
		log.Panic(err)
	}
	// Output:
	// unavailable; again in 2ms
	// unavailable; again in 4ms
	// delivered at attempt 3
}

// Where the timeout is made decides what it covers. Nothing interrupts a task:
// it has to watch its context.
func Example_timeout() {
	pool, err := gatepool.New()
	if err != nil {
		log.Panic(err)
	}
	defer pool.Close()

	const timeout = 5 * time.Millisecond
	hangingCall := func(ctx context.Context) (string, error) {
		<-ctx.Done()
		return "", context.Cause(ctx)
	}

	// Made outside, it includes the time in the queue. A task that is still
	// queued when it expires never starts.
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	_, err = gatepool.Run(ctx, pool, hangingCall).Wait(ctx)
	fmt.Println("queue and call:", err)

	// Made inside, it gives the call its full time however long it was queued.
	_, err = gatepool.Run(context.Background(), pool, func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return hangingCall(ctx)
	}).Result()
	fmt.Println("call alone:", err)
	// Output:
	// queue and call: context deadline exceeded
	// call alone: context deadline exceeded
}
