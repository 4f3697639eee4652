package gatepool_test

import (
	"context"
	"fmt"

	"example.com/gatepool"
)

func ExampleLane() {
	pool, _ := gatepool.New()
	defer pool.Close()

	serial, _ := pool.NewLane(1)
	var lines []string // needs no lock
	for _, line := range []string{"open", "write", "close"} {
		_ = serial.Submit(func() { lines = append(lines, line) })
	}
	_ = serial.WaitIdle(context.Background())
	fmt.Println(lines)
	// Output: [open write close]
}

func ExampleKeyed() {
	pool, _ := gatepool.New()
	defer pool.Close()

	// Accounts proceed side by side, and each sees its own entries in order.
	accounts, _ := gatepool.NewKeyed[int](pool, 1)
	var ledgers [2][]int
	for entry := range 6 {
		account := entry % 2
		_ = accounts.Submit(account, func() { ledgers[account] = append(ledgers[account], entry) })
	}
	_ = accounts.WaitIdle(context.Background())
	fmt.Println(ledgers)
	// Output: [[0 2 4] [1 3 5]]
}
