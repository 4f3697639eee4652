package gatepool_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"example.com/gatepool"
)

func ExamplePool_For() {
	squares := make([]int, 5)
	err := gatepool.Default().For(context.Background(), len(squares), func(_ context.Context, i int) error {
		squares[i] = i * i
		return nil
	})
	fmt.Println(squares, err)
	// Output:
	// [0 1 4 9 16] <nil>
}

func ExamplePool_ForRange() {
	values := []int{1, 2, 3, 4, 5}
	err := gatepool.Default().ForRange(context.Background(), len(values), func(_ context.Context, lo, hi int) error {
		for i := lo; i < hi; i++ {
			values[i] *= 10
		}
		return nil
	})
	fmt.Println(values, err)
	// Output:
	// [10 20 30 40 50] <nil>
}

func ExampleMap() {
	ctx, pool := context.Background(), gatepool.Default()
	parse := func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }
	fmt.Println(gatepool.Map(ctx, pool, []string{"1", "2", "3"}, parse))
	// Output:
	// [1 2 3] <nil>
}

func ExampleStream() {
	ctx, pool := context.Background(), gatepool.Default()
	parse := func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }
	for n, err := range gatepool.Stream(ctx, pool, slices.Values([]string{"1", "two", "3"}), parse) {
		fmt.Println(n, err)
	}
	// Output:
	// 1 <nil>
	// 0 strconv.Atoi: parsing "two": invalid syntax
	// 3 <nil>
}

func ExampleLimit() {
	connections := make(chan struct{}, 2)
	err := gatepool.Default().For(context.Background(), 100, func(_ context.Context, i int) error {
		select {
		case connections <- struct{}{}:
			<-connections
			return nil
		default:
			return fmt.Errorf("no connection for item %d", i)
		}
	}, gatepool.Limit(cap(connections)))
	fmt.Println(err)
	// Output:
	// <nil>
}

func ExampleGrain() {
	const n, grain = 10, 4
	sums := make([]int, (n+grain-1)/grain) // the same chunks on every run
	err := gatepool.Default().ForRange(context.Background(), n, func(_ context.Context, lo, hi int) error {
		for i := lo; i < hi; i++ {
			sums[lo/grain] += i
		}
		return nil
	}, gatepool.Grain(grain))
	fmt.Println(sums, err)
	// Output:
	// [6 22 17] <nil>
}

func ExampleKeepGoing() {
	ctx, pool := context.Background(), gatepool.Default()
	parse := func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }
	numbers, err := gatepool.Map(ctx, pool, []string{"one", "2", "three"}, parse, gatepool.KeepGoing())
	fmt.Println(numbers)
	fmt.Println(err)
	// Output:
	// [0 2 0]
	// strconv.Atoi: parsing "one": invalid syntax
	// strconv.Atoi: parsing "three": invalid syntax
}
