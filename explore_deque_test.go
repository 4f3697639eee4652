//go:build gatepool_explore

package gatepool

import (
	"math"
	"slices"
	"testing"

	"example.com/gatepool/internal/explore"
)

// A numberedJob tells in which order tasks were pushed. They count from 1.
type numberedJob int

func (numberedJob) run(*worker, any) {}

// A stagedDeque checks each operation on a deque whose indices are about to wrap.
type stagedDeque struct {
	*explore.Run
	deque    deque
	args     []any // of each task pushed
	taken    []int // how often, for each
	unpopped []int // pushed and not popped, though perhaps stolen
}

func newStagedDeque(r *explore.Run, tasks int) *stagedDeque {
	const start = math.MaxUint32 - 1
	d := &stagedDeque{Run: r, deque: deque{head: start, limit: start}}
	for range tasks {
		d.push(nil)
	}
	return d
}

func (d *stagedDeque) push(arg any) {
	d.args, d.taken = append(d.args, arg), append(d.taken, 0)
	d.unpopped = append(d.unpopped, len(d.args))
	for t := (task{numberedJob(len(d.args)), arg}); !d.deque.push(t); {
		d.deque.makeRoom(t)
	}
}

func (d *stagedDeque) take(t task) int {
	n, ok := t.job.(numberedJob)
	if !ok || t.arg != d.args[n-1] {
		d.Errorf("took %+v, which was never pushed", t)
		d.FailNow()
	}
	d.taken[n-1]++
	return int(n)
}

func (d *stagedDeque) pop() bool {
	t, ok := d.deque.pop()
	if ok {
		last := len(d.unpopped) - 1
		if n := d.take(t); n != d.unpopped[last] {
			d.Errorf("popped %d, which is not the newest of %v", n, d.unpopped)
		}
		d.unpopped = d.unpopped[:last]
	}
	return ok
}

// thief returns a function that steals once for each of shares.
func (d *stagedDeque) thief(shares ...func(queued int) int) func() {
	return func() {
		previous := 0
		for _, share := range shares {
			d.deque.steal(share, func(t task) {
				n := d.take(t)
				if n <= previous {
					d.Errorf("stole %d after %d", n, previous)
				}
				previous = n
			})
		}
	}
}

func (d *stagedDeque) race(fns ...func()) {
	d.Race(fns...)
	for d.pop() {
		continue
	}
	if slices.ContainsFunc(d.taken, func(times int) bool { return times != 1 }) {
		d.Errorf("the tasks were taken %v times", d.taken)
	}
}

func TestExploreDequeYieldsEachTaskOnceAndInOrder(t *testing.T) {
	one := func(int) int { return 1 }
	half := func(queued int) int { return (queued + 1) / 2 }

	exploreAll(t, "a pop and two steals want the last task", 5, func(r *explore.Run) {
		d := newStagedDeque(r, 1)
		d.race(func() { d.pop() }, d.thief(one), d.thief(one))
	})
	exploreAll(t, "the head comes back to where a thief saw it", 5, func(r *explore.Run) {
		d := newStagedDeque(r, 2)
		d.race(func() {
			d.pop()
			d.pop()
			d.push(nil)
			d.push(nil)
		}, d.thief(half, half))
	})
	exploreAll(t, "pops meet steals of half", 4, func(r *explore.Run) {
		d := newStagedDeque(r, 4)
		d.race(func() {
			d.pop()
			d.pop()
		}, d.thief(half), d.thief(half))
	})
	exploreAll(t, "pushes reuse or outgrow the slots that thieves are reading", 3, func(r *explore.Run) {
		d := newStagedDeque(r, 2)
		d.race(func() {
			d.push(nil)
			d.push(nil)
		}, d.thief(one), d.thief(one))
	})
	exploreAll(t, "the ring widens and shrinks under thieves", 3, func(r *explore.Run) {
		d := newStagedDeque(r, 3)
		d.race(func() {
			d.push("an arg")
			d.deque.rebuild(false)
			d.pop()
		}, d.thief(half, one), d.thief(everything))
	})
}
