// Quickstart is the program in the README.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"example.com/gatepool"
)

func main() {
	pool, err := gatepool.New() // no size to choose
	if err != nil {
		log.Fatal(err)
	}

	// These block, so the pool grows, and they take one second together.
	sizes, err := gatepool.Map(context.Background(), pool, []string{"a", "bb", "ccc", "dddd"},
		func(_ context.Context, page string) (int, error) {
			time.Sleep(time.Second) // or http.Get
			return len(page), nil
		})
	if err != nil {
		log.Fatal(err)
	}

	if err := pool.Submit(func() { fmt.Println(sizes) }); err != nil {
		log.Fatal(err)
	}
	pool.Close() // waits for every task
}
