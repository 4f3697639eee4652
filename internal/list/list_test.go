package list

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestListsMatchSlices(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var nodes [8]Node[int]
	var lists [2]List[int]
	var models [2][]int
	for range 5000 {
		v, to := random.IntN(len(nodes)), random.IntN(len(lists))
		n, l := &nodes[v], &lists[to]
		n.Value = v
		for i := range models {
			models[i] = slices.DeleteFunc(models[i], func(other int) bool { return other == v })
		}
		switch op := random.IntN(3); {
		case op == 0:
			n.Remove()
			l = nil
		case op == 1 && len(models[to]) > 0:
			at := random.IntN(len(models[to]))
			n.Remove()
			l.InsertBefore(n, &nodes[models[to][at]])
			models[to] = slices.Insert(models[to], at, v)
		default:
			l.PushBack(n)
			models[to] = append(models[to], v)
		}
		require.Same(t, l, n.List())
		for i, model := range models {
			require.True(t, slices.Equal(model, slices.Collect(lists[i].All())))
			require.Len(t, model, lists[i].Len())
			if len(model) > 0 {
				require.Equal(t, model[0], lists[i].Front())
				require.Equal(t, model[len(model)-1], lists[i].Back())
			}
		}
	}
}

func TestLoopMayRemoveTheNodeThatItWasGiven(t *testing.T) {
	var l List[int]
	nodes := []Node[int]{{Value: 0}, {Value: 1}, {Value: 2}}
	for i := range nodes {
		l.PushBack(&nodes[i])
	}
	var seen []int
	for v := range l.All() {
		seen = append(seen, v)
		nodes[v].Remove()
	}
	require.Equal(t, []int{0, 1, 2}, seen)
	require.Zero(t, l.Len())
}
