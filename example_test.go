package gatepool_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"example.com/gatepool"
)

func Example() {
	pool, err := gatepool.New()
	if err != nil {
		log.Fatal(err)
	}
	squares := make([]int, 5)
	for i := range squares {
		if err := pool.Submit(func() { squares[i] = i * i }); err != nil {
			log.Fatal(err)
		}
	}
	pool.Close() // waits for the tasks
	fmt.Println(squares)
	// Output: [0 1 4 9 16]
}

func ExamplePool_TrySubmit() {
	pool, _ := gatepool.New(gatepool.WithQueueLimit(1))
	defer pool.Close()
	cancel, _ := pool.SubmitAfter(time.Hour, func() {}) // fills the queue
	defer cancel()

	fmt.Println(pool.TrySubmit(func() {}))
	// Output: gatepool: queue is full
}

func ExamplePool_SubmitUrgent() {
	pool, _ := gatepool.New(gatepool.WithWorkers(1))
	defer pool.Close()
	_ = pool.Submit(func() {
		_ = pool.SubmitUrgent(func() { fmt.Println("health check") })
		_ = pool.Submit(func() { fmt.Println("report") })
	})
	// Output:
	// health check
	// report
}

func ExamplePool_SubmitAfter() {
	pool, _ := gatepool.New()
	defer pool.Close()
	cancel, _ := pool.SubmitAfter(time.Hour, func() { fmt.Println("give up") })
	_, _ = pool.SubmitAfter(time.Millisecond, func() { fmt.Println("cancelled:", cancel()) })
	// Output: cancelled: true
}

func ExampleQueueUserWorkItem() {
	pool, _ := gatepool.New()
	defer pool.Close()
	greet := func(name string) { fmt.Println("hello,", name) }
	_ = gatepool.QueueUserWorkItem(pool, greet, "world")
	// Output: hello, world
}

func ExampleBlock() {
	pool, _ := gatepool.New(gatepool.WithMinWorkers(1))
	defer pool.Close()
	reply := make(chan string)
	_ = pool.Submit(func() {
		gatepool.Block(func() { fmt.Println(<-reply) }) // another worker takes this one's place
	})
	_ = pool.Submit(func() { reply <- "pong" })
	// Output: pong
}

func ExamplePool_Shutdown() {
	pool, _ := gatepool.New()
	_, _ = pool.SubmitAfter(time.Hour, func() {})

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	if err := pool.Shutdown(ctx); err != nil {
		fmt.Println(err, "- dropped:", pool.Abort())
	}
	// Output: context deadline exceeded - dropped: 1
}

func ExamplePool_WaitIdle() {
	pool, _ := gatepool.New()
	defer pool.Close()
	_ = pool.Submit(func() { _ = pool.Submit(func() {}) })
	_ = pool.WaitIdle(context.Background())
	fmt.Println(pool.Stats().Completed)
	// Output: 2
}

func ExamplePool_SetWorkerLimits() {
	pool, _ := gatepool.New()
	defer pool.Close()
	_ = pool.SetWorkerLimits(2, 100)
	fmt.Println(pool.WorkerLimits())
	// Output: 2 100
}

func ExampleWithPanicHandler() {
	pool, _ := gatepool.New(gatepool.WithPanicHandler(func(e *gatepool.PanicError) { fmt.Println(e) }))
	defer pool.Close()
	_ = pool.Submit(func() { panic("out of ink") })
	// Output: gatepool: panic in task: out of ink
}

func ExampleWithObserver() {
	events := make(chan gatepool.Event, 1)
	pool, _ := gatepool.New(
		gatepool.WithName("mail"),
		gatepool.WithIdleTimeout(time.Millisecond),
		gatepool.WithObserver(func(e gatepool.Event) { events <- e }),
	)
	defer pool.Close()
	_ = pool.Submit(func() {})
	e := <-events
	fmt.Println(e.Pool, e.Reason, e.Stats.Workers)
	// Output: mail retirement 0
}

func ExampleDefault() {
	done := make(chan string)
	_ = gatepool.Default().Submit(func() { done <- "nothing to make or close" })
	fmt.Println(<-done)
	// Output: nothing to make or close
}

func ExamplePool_SubmitContext() {
	pool, _ := gatepool.New()
	defer pool.Close()
	type userKey struct{}
	ctx := context.WithValue(context.Background(), userKey{}, "guest")
	_ = pool.SubmitContext(ctx, func(ctx context.Context) { fmt.Println(ctx.Value(userKey{})) })
	// Output: guest
}
