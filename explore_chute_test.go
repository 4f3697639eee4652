//go:build gatepool_explore

package gatepool

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/gatepool/internal/explore"
)

// earningRun is how many submissions to a pool with no free worker open its chute:
// one makes the backlog, and the others add to it.
const earningRun = 1 + chuteSize

// ownChute has an outsider open the chute now, and call then in the race.
// Every worker must be held. It returns a check that then has ended.
func (s *stage) ownChute(then func()) (check func()) {
	ended := false
	s.Settle(func() {
		go func() {
			explore.Step()
			s.submit(idleBodies(earningRun)...)
			s.curtain.wait()
			then()
			ended = true
		}()
	})
	assert.True(s, s.pool.chuting.open, "the chute is not open")
	return func() { assert.True(s, ended, "the chute's owner is stuck") }
}

func TestExploreTheChuteHidesNothing(t *testing.T) {
	exploreAll(t, "its owner races a park", 3, func(r *explore.Run) {
		s := newStage(r, 1)
		s.hold(doNothing, doNothing)
		defer s.ownChute(s.submitter(idleBodies(chuteSize + 1)...))()
		s.race()
	})
	exploreAll(t, "its owner needs two workers that are parking", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(doNothing, doNothing)
		s.hold(doNothing, doNothing)
		meet := meeting(2)
		defer s.ownChute(s.submitter(meet, meet))()
		s.race()
	})
	exploreAll(t, "its owner races another producer", 2, func(r *explore.Run) {
		s := newStage(r, 1)
		s.hold(doNothing, doNothing)
		accepted, started := map[int]bool{}, map[int]bool{}
		produce := func(ids ...int) func() {
			return func() {
				for _, id := range ids {
					earlier := maps.Clone(accepted)
					s.submit(func() {
						assert.Subset(s, started, earlier, "task %d overtook one accepted before it", id)
						started[id] = true
					})
					accepted[id] = true
				}
			}
		}
		defer s.ownChute(produce(1, 2))()
		s.race(produce(3, 4)) // enough to take the chute over
	})
	exploreAll(t, "its owner races Shutdown", 2, func(r *explore.Run) {
		s := newStage(r, 1)
		s.hold(doNothing, doNothing)
		defer s.ownChute(func() {
			for range chuteSize {
				closing := s.pool.phase != open
				if err := s.offer(s.pool.Submit, doNothing); err != nil || closing {
					assert.ErrorIs(s, err, ErrClosed)
				}
			}
		})()
		s.race(func() { assert.NoError(s, s.pool.Close()) })
	})
	exploreAll(t, "its owner races an outsider for the last room", 2, func(r *explore.Run) {
		s := newStage(r, 1, WithQueueLimit(earningRun+1))
		tried := meeting(3)
		s.hold(doNothing, tried) // so no room is made meanwhile
		accepted := 0
		try := func() {
			if s.offer(s.pool.TrySubmit, doNothing) == nil {
				accepted++
			}
		}
		defer s.ownChute(func() { try(); try(); tried() })()
		s.race(func() { try(); tried() })
		assert.Equal(s, 1, accepted)
	})
	exploreAll(t, "its owner waits at the queue limit", 3, func(r *explore.Run) {
		s := newStage(r, 1, WithQueueLimit(earningRun+1))
		s.hold(doNothing, doNothing)
		defer s.ownChute(s.submitter(doNothing, doNothing))()
		s.race()
	})
}
