//go:build gatepool_explore

package gatepool

import (
	"context"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool/internal/explore"
)

// earningRun is how many submissions to a pool with no free worker open its chute:
// one makes the backlog, and the others add to it.
const earningRun = 1 + chuteStreak

// ownChute has an outsider open the chute now, and call then in the race.
// Every worker must be held. It returns a check that then has ended.
func (s *stage) ownChute(then func()) (check func()) {
	return s.ownChuteBy(s.submitter(idleBodies(earningRun)...), then)
}

// ownChuteBy is ownChute for the chute that earn opens.
func (s *stage) ownChuteBy(earn, then func()) (check func()) {
	ended := false
	s.Settle(func() {
		go func() {
			explore.Step()
			earn()
			s.curtain.wait()
			then()
			ended = true
		}()
	})
	assert.NotNil(s, s.pool.chuting.open, "the chute is not open")
	return func() { assert.True(s, ended, "the chute's owner is stuck") }
}

func TestExploreTheChuteHidesNothing(t *testing.T) {
	exploreAll(t, "its owner races a park", 3, func(r *explore.Run) {
		s := newStage(r, 1)
		s.hold(doNothing, doNothing)
		defer s.ownChute(s.submitter(idleBodies(chuteSlots + 1)...))()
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
			for range chuteSlots {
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

// keyedFeed submits to a serial Keyed, and checks that each key keeps its order.
type keyedFeed struct {
	*stage
	keyed           *Keyed[int]
	accepted, ended map[int]int
}

func (s *stage) keyedFeed() *keyedFeed {
	k, err := NewKeyed[int](s.pool, 1)
	require.NoError(s, err)
	return &keyedFeed{s, k, map[int]int{}, map[int]int{}}
}

func (f *keyedFeed) send(key int, body func()) error {
	place := f.accepted[key]
	err := f.offer(func(fn func()) error { return f.keyed.Submit(key, fn) }, func() {
		assert.Equal(f, place, f.ended[key], "a task of key %d is out of order", key)
		if f.pool.chuting.open != nil { // the harm would take more workers than can be explored
			assert.True(f, f.pool.backlogged(), "the chute is open with no backlog")
			assert.Zero(f, f.keyed.idle.wanted, "the chute is open while WaitIdle waits")
		}
		body()
		f.ended[key]++
	})
	if err == nil {
		f.accepted[key]++
	}
	return err
}

func (f *keyedFeed) sender(keys ...int) func() {
	return func() {
		for _, key := range keys {
			assert.NoError(f, f.send(key, doNothing))
		}
	}
}

func TestExploreAKeyedsChuteHidesNothing(t *testing.T) {
	exploreAll(t, "runners empty it as its owner goes round", 2, func(r *explore.Run) {
		s := newStage(r, 1)
		s.hold(doNothing, doNothing)
		f := s.keyedFeed()
		defer s.ownChuteBy(f.sender(1, 2, 3, 1, 2), f.sender(3, 1, 3, 4))()
		s.race()
	})
	exploreAll(t, "a runner draws the last ticket from a lease", 2, func(r *explore.Run) {
		s := newStage(r, 1)
		s.hold(doNothing, doNothing)
		f := s.keyedFeed()
		defer s.ownChuteBy(f.sender(1, 2, 3, 4, 5, 5, 5), f.sender(5, 6))()
		s.race()
	})
	exploreAll(t, "a runner blocks on the last of the backlog", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(doNothing, doNothing)
		s.hold(doNothing, doNothing)
		f, meet := s.keyedFeed(), meeting(2)
		defer s.ownChuteBy(f.sender(1, 1, 1), func() {
			assert.NoError(s, f.send(1, meet))
			assert.NoError(s, f.send(2, meet))
		})()
		s.race()
	})
	exploreAll(t, "its owner races WaitIdle", 2, func(r *explore.Run) {
		s := newStage(r, 1)
		s.hold(doNothing, doNothing)
		f, overlapped := s.keyedFeed(), false
		defer s.ownChuteBy(f.sender(1, 2, 2, 2), func() {
			f.sender(2, 3)()
			overlapped = f.ended[2] == 0 // so it has not been idle yet
		})()
		s.race(func() {
			assert.NoError(s, f.keyed.WaitIdle(context.Background()))
			if overlapped {
				assert.Equal(s, f.accepted, f.ended)
			}
		})
	})
	exploreAll(t, "its owner races Abort", 2, func(r *explore.Run) {
		s := newStage(r, 1)
		s.hold(doNothing, doNothing)
		f := s.keyedFeed()
		defer s.ownChuteBy(f.sender(1, 2, 2, 2), func() {
			for key := range chuteSlots + 1 {
				if err := f.send(4+key, doNothing); err != nil {
					assert.ErrorIs(s, err, ErrClosed)
				}
			}
		})()
		s.race(func() { s.dropped = s.pool.Abort() })
	})
}
