package gatepool_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/gatepool"
	"example.com/gatepool/internal/chaos"
)

// The graphs wait through futures, groups, joins, loops, streams, lanes and keys.
// Half of them run on a fixed size, where no gate can hide a lost wake-up.
func TestRandomGraphsOfWaitsFinish(t *testing.T) {
	const graphs = 30
	mixes := []struct {
		name     string
		features chaos.Feature
	}{
		{"background", 0},
		{"cancellable", chaos.Contexts},
		{"background with limits", chaos.Limits},
		{"cancellable with limits", chaos.Contexts | chaos.Limits},
	}
	var seed uint64
	for _, maximum := range []int{1, 2, 8} {
		for _, queueLimit := range []int{1, 3, 1 << 20} {
			for _, mix := range mixes {
				seed++
				random := rand.New(rand.NewPCG(seed, 0))
				t.Run(fmt.Sprintf("maximum %d/queue %d/%s", maximum, queueLimit, mix.name), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						for i := range graphs {
							_, err := chaos.Run(chaos.Setup{
								Min: []int{maximum, 1}[i%2], Max: maximum, QueueLimit: queueLimit,
								BlockingDelay: gatepool.DefaultBlockingDelay, IdleTimeout: time.Minute, Patience: time.Hour,
							}, chaos.NewScript(random, chaos.Mix{Features: mix.features, Tasks: 80}))
							require.NoError(t, err)
						}
					})
				})
			}
		}
	}
}
