package gatepool_test

import (
	"fmt"
	"slices"

	"example.com/gatepool"
)

func ExamplePool_Join() {
	numbers, words := []int{3, 1, 2}, []string{"b", "c", "a"}
	gatepool.Default().Join(func() { slices.Sort(numbers) }, func() { slices.Sort(words) })
	fmt.Println(numbers, words)
	// Output:
	// [1 2 3] [a b c]
}

func ExampleForkJoin() {
	pool := gatepool.Default()
	var fib func(n int) int
	fib = func(n int) int {
		if n < 2 {
			return n
		}
		a, b := gatepool.ForkJoin(pool, fib, n-1, n-2)
		return a + b
	}
	fmt.Println(fib(20))
	// Output:
	// 6765
}
