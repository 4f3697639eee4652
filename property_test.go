package gatepool_test

import (
	"errors"
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/gatepool"
	"example.com/gatepool/internal/chaos"
)

// The properties are seeded unless the command line says otherwise:
//
//	go test -run Property -rapid.seed=0 -rapid.checks=10000
func init() {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "300")); err != nil {
		panic(err)
	}
}

// rapidSource lets rapid make, and so shrink, the choices in a program.
type rapidSource struct{ *rapid.T }

func (s rapidSource) IntN(n int) int { return rapid.IntRange(0, n-1).Draw(s.T, "choice") }

func drawProgram(t *rapid.T, features chaos.Feature) (chaos.Setup, *chaos.Script) {
	src := rapidSource{t}
	return chaos.NewSetup(src), chaos.NewScript(src, chaos.Mix{Features: features, Tasks: 60, Flood: 50})
}

func TestPropertyRandomProgramsKeepEveryPromise(t *testing.T) {
	for name, features := range map[string]chaos.Feature{
		"open":    chaos.Everything &^ chaos.Closing,
		"closing": chaos.Everything,
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			_, err := chaos.Run(drawProgram(t, features))
			require.NoError(t, err)
		}))
	}
}

// A bubble affords the default delays, and fails if a goroutine is left in it.
func TestPropertyRandomProgramsLeaveNothingBehind(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		setup, script := drawProgram(t, chaos.Everything&^chaos.Hogs) // a hog would stop the clock
		setup.BlockingDelay, setup.Patience = gatepool.DefaultBlockingDelay, time.Hour
		closes := rapid.Bool().Draw(t, "closes")
		rapid.SyncTest(t, func(t *rapid.T) {
			rig, err := chaos.NewRig(setup)
			require.NoError(t, err)
			_, err = rig.Run(script)
			require.NoError(t, err)
			if closes {
				require.NoError(t, rig.Close())
			} else {
				time.Sleep(setup.IdleTimeout + time.Minute)
			}
		})
	})
}
