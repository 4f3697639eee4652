package gatepool_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"example.com/gatepool"
)

func Example_guardingADownstream() {
	pool, _ := gatepool.New()
	defer pool.Close()
	query := func() { fmt.Println("one of at most 10") }

	database, err := pool.NewLane(10) // tasks beyond the tenth wait, and hold no worker
	if err == nil {
		err = database.Submit(query)
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output: one of at most 10
}

func Example_sheddingLoad() {
	pool, _ := gatepool.New(gatepool.WithQueueLimit(1000))
	defer pool.Close()
	job := func() {}

	switch err := pool.TrySubmit(job); {
	case errors.Is(err, gatepool.ErrFull):
		fmt.Println("503: busy")
	case err != nil:
		fmt.Println("503: shutting down")
	default:
		fmt.Println("202: accepted")
	}
	// Output: 202: accepted
}

func Example_shutdownWithADeadline() {
	pool, _ := gatepool.New()
	_ = pool.Submit(func() { fmt.Println("drained") })

	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if err := pool.Shutdown(ctx); err != nil {
		slog.Warn("giving up on the queue", "dropped", pool.Abort())
	}
	// Output: drained
}

func Example_loggingTheGate() {
	pool, err := gatepool.New(
		gatepool.WithName("mail"),
		gatepool.WithObserver(func(e gatepool.Event) { slog.Info("gate", "event", e) }),
	)
	if err != nil {
		return
	}
	defer pool.Close()
	fmt.Println(pool.Name())
	// Output: mail
}
