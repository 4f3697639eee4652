// Cancel stops a counting loop from outside. The loop polls the token of a
// linked source, which follows both the user's source and the pool's lifetime.
//
//	go run ./examples/cancel
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"time"

	"example.com/gatepool"
)

const beat = 200 * time.Millisecond

var errImpatient = errors.New("the user lost patience")

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	log := log.New(out, "", 0) // The task and its canceller both print.
	pool, err := gatepool.New()
	if err != nil {
		return err
	}
	defer pool.Close()

	user := gatepool.NewCancelSource()
	linked := gatepool.NewCancelSource(user.Token(), pool.Context())
	defer linked.Detach()

	token := linked.Token()
	token.Register(func() { log.Print("callback registered first, run last") })
	token.Register(func() { log.Print("callback registered last, run first") })

	counting := gatepool.Run(token, pool, func(context.Context) (int, error) {
		n := 0
		for !token.Canceled() { // Nothing stops a task but the task itself.
			n++
			log.Print(n)
			time.Sleep(beat)
		}
		return n, context.Cause(token)
	})

	time.Sleep(4*beat + beat/2)
	user.CancelCause(errImpatient)
	log.Print("cancelled")

	n, cause := counting.Result()
	log.Printf("stopped at %d: %v", n, cause)
	return nil
}
