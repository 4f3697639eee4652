// Flow follows two requests through two levels of tasks. Each task sees its own
// request's value, profiler label and deadline, whichever worker runs it, except
// where SuppressFlow hides the first two.
//
//	go run ./examples/flow
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/pprof"
	"strings"
	"time"

	"example.com/gatepool"
)

type userKey struct{}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	pool, err := gatepool.New()
	if err != nil {
		return err
	}
	defer pool.Close()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	requests := []*gatepool.Future[string]{
		serve(ctx, pool, "ada", "/orders"),
		serve(ctx, pool, "brian", "/search"),
	}
	for _, request := range requests {
		seen, err := request.Result()
		if err != nil {
			return err
		}
		fmt.Fprintln(out, seen)
	}
	return nil
}

// serve starts a task for one request, which starts two more. The result is
// what each of the three saw.
func serve(ctx context.Context, pool *gatepool.Pool, user, route string) *gatepool.Future[string] {
	ctx = context.WithValue(ctx, userKey{}, user)
	ctx = pprof.WithLabels(ctx, pprof.Labels("route", route))

	return gatepool.Run(ctx, pool, func(ctx context.Context) (string, error) {
		query := gatepool.Run(ctx, pool, func(ctx context.Context) (string, error) {
			return describe(ctx, "  query"), nil
		})
		// A cache is shared by all users, so its filler must not act as one.
		refill := gatepool.Run(gatepool.SuppressFlow(ctx), pool, func(ctx context.Context) (string, error) {
			return describe(ctx, "  refill"), nil
		})
		queried, queryErr := query.Result()
		refilled, refillErr := refill.Result()
		return strings.Join([]string{describe(ctx, "handler"), queried, refilled}, "\n"), errors.Join(queryErr, refillErr)
	})
}

// describe says what reached a task through its context.
func describe(ctx context.Context, task string) string {
	user, _ := ctx.Value(userKey{}).(string)
	route, _ := pprof.Label(ctx, "route")
	_, hasDeadline := ctx.Deadline()
	return fmt.Sprintf("%s: user=%q route=%q deadline=%t", task, user, route, hasDeadline)
}
