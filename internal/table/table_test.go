package table

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTableMatchesAMapAsItGrowsAndShrinks(t *testing.T) {
	const keys = 5000
	random := rand.New(rand.NewPCG(1, 2))
	var table Table[int, int]
	model := map[int]*Node[int, int]{}
	for _, percentIn := range []int{90, 1, 50, 0} {
		for range 20 * keys {
			i := random.IntN(keys)
			key, _ := KeyOf(i)
			n := table.Find(key)
			require.Same(t, model[i], n)
			switch in := random.IntN(100) < percentIn; {
			case in && n == nil:
				model[i] = new(Node[int, int])
				table.Insert(key, model[i])
			case !in && n != nil:
				delete(model, i)
				table.Remove(n)
				require.Zero(t, *n)
			}
		}
		assert.GreaterOrEqual(t, len(table.buckets), minSpread*len(model))
		assert.LessOrEqual(t, cap(table.buckets), 5*max(keptBuckets, maxSpread*len(model)))
	}
}

func TestKeysWithOneHashAreToldApart(t *testing.T) {
	var table Table[string, int]
	var a, b Node[string, int]
	table.Insert(Key[string]{"a", 7}, &a)
	table.Insert(Key[string]{"b", 7}, &b)
	assert.Same(t, &a, table.Find(Key[string]{"a", 7}))
	table.Remove(&a)
	assert.Nil(t, table.Find(Key[string]{"a", 7}))
	assert.Same(t, &b, table.Find(Key[string]{"b", 7}))
}

func TestEqualKeysHashAlike(t *testing.T) {
	zero, _ := KeyOf(0.0)
	negative, ok := KeyOf(math.Copysign(0, -1))
	assert.True(t, ok)
	assert.Equal(t, zero.hash, negative.hash)
}
