package gatepool

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A modelJob is a number in a queue. Some come with an arg, the same number.
type modelJob int

func (modelJob) run(*worker, any) {}

func modelTask(n int) task {
	if n > 100 && n%50 == 0 {
		return task{modelJob(n), n}
	}
	return task{job: modelJob(n)}
}

func requireModelTask(t *testing.T, want int, got task) {
	if modelTask(want) != got {
		require.Equal(t, modelTask(want), got)
	}
}

func TestDequeMatchesASliceAsItsIndicesWrap(t *testing.T) {
	for seed := range uint32(50) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		start := math.MaxUint32 - seed
		d := deque{head: start, limit: start}
		var model []int
		for n := range 3000 {
			switch op := random.IntN(20); {
			case op < 15-10*(n/1000%2): // it grows, drains and grows again
				for !d.push(modelTask(n)) {
					d.makeRoom(modelTask(n))
				}
				model = append(model, n)
			case op < 18:
				got, ok := d.pop()
				require.True(t, ok == (len(model) > 0))
				if ok {
					requireModelTask(t, model[len(model)-1], got)
					model = model[:len(model)-1]
				}
			case op == 18:
				d.steal(func(queued int) int { return min(queued, 1+n%3) }, func(got task) {
					requireModelTask(t, model[0], got)
					model = model[1:]
				})
			case d.oversized():
				d.rebuild(false)
			}
			require.True(t, len(model) == d.len(), "seed %d, step %d", seed, n)
		}
		require.Less(t, d.head, start, "the head never wrapped")
	}
}

func TestFifoWithLeasesYieldsEachEntryOnceAndStrictTakesTheOldest(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		var booked [accounts]int
		q := fifo{stock: &stock{settled: func(a account, claims int) { booked[a] -= claims }}}
		var model []int
		var held [3]*lease
		holder := &worker{pool: new(Pool)}
		remove := func(got task) int {
			i, found := slices.BinarySearch(model, int(got.job.(modelJob)))
			require.True(t, found, "taken twice")
			requireModelTask(t, model[i], got)
			model = slices.Delete(model, i, i+1)
			return i
		}
		for n := 0; n < 4000 || len(model) > 0; n++ {
			l := &held[random.IntN(len(held))]
			switch op := random.IntN(20); {
			case op < 14-8*(n/1000%2) && n < 4000:
				a := outside + account(n/70%2)
				q.push(modelTask(n), a)
				booked[a]++
				model = append(model, n)
			case op < 16 && *l != nil:
				holder.tally.owes = true
				if got, ok := (&reader{lease: *l}).next(holder); ok {
					remove(got)
				}
			case op == 16:
				q.recall()
			default:
				if *l != nil {
					q.stock.giveBack(*l)
				}
				strict := op%2 == 0
				got, a, next, ok := q.take(1+random.IntN(40), strict)
				require.True(t, ok == (len(model) > 0))
				if *l = next; ok {
					booked[a]--
					require.True(t, remove(got) == 0 || !strict, "seed %d, step %d", seed, n)
				}
			}
			require.True(t, q.hasWork() == (len(model) > 0))
		}
		q.stock.settleAll()
		require.Zero(t, booked, "each start is counted once")
		require.Zero(t, q.stock.leases.Len())
	}
}
