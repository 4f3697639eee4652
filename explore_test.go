//go:build gatepool_explore

package gatepool

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool/internal/explore"
)

// These tests run the scheduler under every schedule within a bound:
//
//	go test -tags gatepool_explore -run Explore -v . [-explore.deeper 1]
//
// Each ends in stage.race, which checks that every task ran once, that every wait
// ended, and that the pool's counts agree.

func idleBodies(n int) []func() { return slices.Repeat([]func(){doNothing}, n) }

func TestExploreNoWakeUpIsLost(t *testing.T) {
	exploreAll(t, "a submission races a park", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(doNothing, doNothing)
		meet := meeting(2)
		s.race(s.submitter(meet, meet))
	})
	exploreAll(t, "two outsiders wake parked workers", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		s.warm(2)
		meet := meeting(2)
		s.race(s.submitter(meet), s.submitter(meet))
	})
	exploreAll(t, "a first push races a park", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(doNothing, s.spawnAndWait)
		s.hold(doNothing, doNothing)
		s.race()
	})
	exploreAll(t, "a later push races a park", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(s.useDeque, s.spawnAndWait)
		s.hold(doNothing, doNothing)
		s.race()
	})
	exploreAll(t, "a push races a delist", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(s.useDeque, s.spawnAndWait)
		s.hold(s.useDeque, doNothing) // two deques are more than the one processor
		s.race()
	})
	exploreAll(t, "a searcher of the global queue has a successor", 3, func(r *explore.Run) {
		s := newStage(r, 3)
		meet := meeting(3)
		s.race(s.submitter(meet, meet, meet))
	})
	exploreAll(t, "a thief has a successor", 3, func(r *explore.Run) {
		s := newStage(r, 3)
		meet := meeting(3)
		s.hold(s.useDeque, func() {
			s.submit(meet, meet)
			meet()
		})
		s.race()
	})
	exploreAll(t, "a submission races a retirement", 3, func(r *explore.Run) {
		s := newStage(r, 2, WithIdleTimeout(time.Second))
		s.warm(1)
		time.Sleep(time.Second) // on the bubble's clock; the alarm stops at its first step
		s.race(s.submitter(doNothing))
	})
	exploreAll(t, "a push races a lower maximum", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(s.useDeque, s.submitter(doNothing, doNothing))
		s.race(func() { assert.NoError(s, s.pool.SetWorkerLimits(1, 1)) })
	})
}

func TestExploreQueuedTasksRunOnce(t *testing.T) {
	// A reader's batches grow, so that a few tasks are enough for a lease.
	exploreAll(t, "the holder of a lease races a splitter", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(doNothing, doNothing)
		s.hold(doNothing, doNothing)
		s.submit(idleBodies(8)...)
		s.race()
	})
	exploreAll(t, "the holder of a lease needs its last task", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(doNothing, doNothing)
		s.hold(doNothing, doNothing)
		meet := meeting(2)
		s.submit(append(idleBodies(4), meet, doNothing, doNothing, meet)...)
		s.race()
	})
	exploreAll(t, "a reader lingers behind a producer", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		s.pool.setProcs(2) // it would not on one processor
		s.race(s.submitter(idleBodies(4)...))
	})
	exploreAll(t, "a thief takes batches from a growing deque", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(s.useDeque, s.submitter(idleBodies(5)...))
		s.race()
	})
	exploreAll(t, "a serial lane passes between workers", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		lane, err := s.pool.NewLane(1)
		require.NoError(s, err)
		ended := 0
		s.race(func() {
			for i := range 3 {
				assert.NoError(s, s.offer(lane.Submit, func() {
					assert.Equal(s, i, ended)
					explore.Step()
					ended++
				}))
			}
			assert.NoError(s, lane.WaitIdle(context.Background()))
			assert.Equal(s, 3, ended)
		})
	})
}

func TestExploreUrgentTasksGoFirst(t *testing.T) {
	urgent := func(s *stage, bodies ...func()) func() {
		return func() {
			for _, body := range bodies {
				assert.NoError(s, s.offer(s.pool.SubmitUrgent, body))
			}
		}
	}
	exploreAll(t, "urgent tasks race a park", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(doNothing, doNothing)
		meet := meeting(2)
		s.race(urgent(s, meet, meet))
	})
	exploreAll(t, "a long run of them races two workers", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(doNothing, doNothing)
		s.hold(doNothing, doNothing)
		s.race(urgent(s, idleBodies(maxUrgentRun+1)...))
	})
	exploreAll(t, "one races the holder of a lease", 3, func(r *explore.Run) {
		s := newStage(r, 1)
		s.hold(doNothing, doNothing)
		waiting, served, ahead := false, false, 0
		s.submit(slices.Repeat([]func(){func() {
			if waiting && !served {
				ahead++
			}
		}}, 8)...)
		s.race(func() {
			urgent(s, func() { served = true })()
			waiting = true
		})
		assert.LessOrEqual(s, ahead, 1, "only the task that the worker was taking may go ahead")
	})
}

func TestExploreALoopRunsEachBodyOnce(t *testing.T) {
	const n = 4 // enough for a chunk that can be recalled
	loop := func(s *stage, body func(i int) error) (runs [n]int, err error) {
		active := 0
		err = s.pool.For(context.Background(), n, func(_ context.Context, i int) error {
			runs[i]++
			active++
			defer func() { active-- }()
			explore.Step()
			return body(i)
		})
		assert.Zero(s, active, "the loop returned ahead of a body")
		return runs, err
	}
	succeed := func(int) error { return nil }
	whole := func(s *stage, body func(int) error) func() {
		return func() {
			runs, err := loop(s, body)
			assert.NoError(s, err)
			assert.Equal(s, [n]int{1, 1, 1, 1}, runs)
		}
	}

	exploreAll(t, "a task's loop races its helper", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(s.useDeque, whole(s, succeed))
		s.race()
	})
	exploreAll(t, "an outsider's loop needs two workers", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		meet := meeting(2)
		s.race(whole(s, func(i int) error {
			if i < 2 { // each worker's first chunk is one body
				meet()
			}
			return nil
		}))
	})
	exploreAll(t, "a body fails beside another", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(s.useDeque, func() {
			_, err := loop(s, func(i int) error { return [n]error{1: assert.AnError}[i] })
			assert.ErrorIs(s, err, assert.AnError)
		})
		s.race()
	})
	exploreAll(t, "Abort races an outsider's loop", 2, func(r *explore.Run) {
		s := newStage(r, 1)
		s.race(func() {
			if runs, err := loop(s, succeed); err != nil || runs != [n]int{1, 1, 1, 1} {
				assert.ErrorIs(s, err, ErrClosed)
			}
		}, func() { s.droppedTickets = s.pool.Abort() })
	})
}

func TestExploreEveryWaitEnds(t *testing.T) {
	group := func(limit int) func(*stage) {
		return func(s *stage) {
			g, _ := s.pool.NewGroup(context.Background())
			g.SetLimit(limit)
			active, ended := 0, 0
			for range 2 {
				fn := s.task(func() {
					if active++; limit > 0 && active > limit {
						s.Errorf("%d functions are active", active)
					}
					explore.Step()
					active--
					ended++
				})
				g.Go(func() error { fn(); return nil })
			}
			assert.NoError(s, g.Wait())
			assert.Equal(s, 2, ended)
		}
	}
	for _, wait := range []struct {
		name string
		call func(*stage)
	}{
		{"a future", func(s *stage) {
			value, _ := s.future().Result()
			assert.Equal(s, 1, value)
		}},
		{"a future with a context that could end", func(s *stage) {
			value, _ := s.future().Wait(s.pool.Context())
			assert.Equal(s, 1, value)
		}},
		{"the channel of a future", func(s *stage) { waitForCue(s.future().Done()) }},
		{"a group", group(-1)},
		{"a limited group", group(1)},
		{"two joins that share a fork", func(s *stage) {
			for range 2 {
				a, b := ForkJoin(s.pool, func(n int) int { s.task(doNothing)(); return -n }, 1, 2)
				assert.Equal(s, [2]int{-1, -2}, [2]int{a, b})
			}
		}},
	} {
		exploreAll(t, "a task waits for "+wait.name, 3, func(r *explore.Run) {
			s := newStage(r, 2)
			s.hold(s.useDeque, func() { wait.call(s) })
			s.race()
		})
		exploreAll(t, "an outsider waits for "+wait.name, 2, func(r *explore.Run) {
			s := newStage(r, 2)
			s.race(func() { wait.call(s) })
		})
	}

	exploreAll(t, "the last free worker blocks under a reluctant waiter", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		ended := make(cue)
		s.hold(doNothing, func() {
			_, err := s.future().Wait(s.pool.Context())
			assert.NoError(s, err)
			ended.give()
		})
		s.race(s.submitter(func() { Block(ended.wait) }))
	})
	exploreAll(t, "an outsider adds to a group as a task begins to wait for it", 3, func(r *explore.Run) {
		s := newStage(r, 1)
		g, _ := s.pool.NewGroup(context.Background())
		added, ended := make(cue), 0
		add := func(body func()) {
			fn := s.task(body)
			g.Go(func() error { fn(); ended++; return nil })
		}
		s.hold(func() { add(added.wait) }, func() {
			assert.NoError(s, g.Wait())
			assert.Equal(s, 3, ended)
		})
		defer s.ownChute(func() {
			add(doNothing)
			add(doNothing)
			added.give()
		})()
		s.race()
	})
	exploreAll(t, "a group loses its limit under a task that waits for it", 2, func(r *explore.Run) {
		s := newStage(r, 1)
		g, _ := s.pool.NewGroup(context.Background())
		g.SetLimit(1)
		add := func() {
			fn := s.task(doNothing)
			g.Go(func() error { fn(); return nil })
		}
		s.hold(add, func() { assert.NoError(s, g.Wait()) })
		s.race(func() {
			assert.NoError(s, g.Wait())
			g.SetLimit(-1)
			add()
		})
	})
	exploreAll(t, "Abort races the end of a limited group's runner", 3, func(r *explore.Run) {
		s := newStage(r, 1)
		g, _ := s.pool.NewGroup(context.Background())
		g.SetLimit(2)
		ended := 0
		for range 2 {
			fn := s.task(s.curtain.wait)
			s.Settle(func() { g.Go(func() error { fn(); ended++; return nil }) })
		}
		s.race(func() { s.dropped = s.pool.Abort() }, func() {
			if err := g.Wait(); ended < 2 {
				assert.ErrorIs(s, err, ErrClosed)
			}
		})
	})
	exploreAll(t, "a function adds to its group at the limit", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		g, _ := s.pool.NewGroup(context.Background())
		g.SetLimit(1)
		inner := s.task(doNothing)
		outer := s.task(func() { g.Go(func() error { inner(); return nil }) })
		s.hold(doNothing, func() {
			g.Go(func() error { outer(); return nil })
			assert.NoError(s, g.Wait())
		})
		s.race()
	})
}

func TestExploreEveryWaitForRoomEnds(t *testing.T) {
	exploreAll(t, "two outsiders wait in turn", 2, func(r *explore.Run) {
		s := newStage(r, 1, WithQueueLimit(1))
		s.hold(doNothing, doNothing)
		s.submit(doNothing)
		s.race(s.submitter(doNothing), s.submitter(doNothing))
	})
	exploreAll(t, "the start of a future makes room", 3, func(r *explore.Run) {
		s := newStage(r, 1, WithQueueLimit(1))
		s.hold(doNothing, doNothing)
		accepted := make(cue)
		Run(context.Background(), s.pool, func(context.Context) (int, error) {
			accepted.wait()
			return 0, nil
		})
		s.race(func() {
			s.submit(doNothing)
			accepted.give()
		})
	})
	exploreAll(t, "a claim from a lease makes room", 3, func(r *explore.Run) {
		const limit = 5
		s := newStage(r, 1, WithQueueLimit(limit))
		s.hold(doNothing, doNothing)
		accepted := make(cue)
		s.submit(append(idleBodies(limit-1), accepted.wait)...)
		s.race(func() {
			s.submit(idleBodies(limit)...) // the last fits only once all before it have started
			accepted.give()
		})
	})
}

func TestExploreClosingLosesNothing(t *testing.T) {
	latecomer := func(s *stage, body func()) func() {
		return func() {
			if err := s.offer(s.pool.Submit, body); err != nil {
				assert.ErrorIs(s, err, ErrClosed)
			}
		}
	}
	shutdown := func(s *stage) func() {
		return func() {
			assert.NoError(s, s.pool.Close())
			st := s.pool.Stats()
			assert.True(s, st.Workers == 0 && st.Completed == st.Submitted, "Close returned early")
		}
	}

	exploreAll(t, "a submission races Shutdown", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		s.race(latecomer(s, s.submitter(doNothing)), shutdown(s))
	})
	exploreAll(t, "a wait for room races Shutdown", 2, func(r *explore.Run) {
		s := newStage(r, 1, WithQueueLimit(1))
		s.hold(doNothing, doNothing)
		s.submit(doNothing)
		s.race(latecomer(s, doNothing), shutdown(s))
	})
	exploreAll(t, "Abort races a steal", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		aborted, late := make(cue), 0
		s.hold(doNothing, doNothing)
		s.hold(s.submitter(slices.Repeat([]func(){func() {
			select {
			case <-aborted:
				late++
			default:
			}
		}}, 6)...), aborted.wait)
		s.race(func() {
			s.dropped = s.pool.Abort()
			aborted.give()
		})
		assert.LessOrEqual(s, late, 1, "only the task in the thief's hand may start after Abort")
	})
	exploreAll(t, "Abort races the waking of a worker", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		s.warm(2)
		s.race(latecomer(s, doNothing), func() { s.dropped = s.pool.Abort() })
	})
	exploreAll(t, "Abort races a push", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		s.hold(s.useDeque, latecomer(s, doNothing))
		s.race(func() { s.dropped = s.pool.Abort() })
	})
	exploreAll(t, "Abort races a waiter for a future", 3, func(r *explore.Run) {
		s := newStage(r, 1)
		var f *Future[int]
		s.hold(func() { f = s.future() }, func() {
			if value, err := f.Result(); value != 1 {
				assert.ErrorIs(s, err, ErrClosed)
			}
		})
		s.race(func() { s.dropped = s.pool.Abort() })
	})
	exploreAll(t, "Abort races an outsider's join", 2, func(r *explore.Run) {
		s := newStage(r, 2)
		s.race(func() { s.pool.Join(s.task(doNothing), s.task(doNothing)) },
			func() { s.dropped = s.pool.Abort() })
	})
}

func TestExploreAWaitThatCanEndLeavesItsTaskToAFreeWorker(t *testing.T) {
	exploreAll(t, "a future", 3, func(r *explore.Run) {
		s := newStage(r, 2)
		s.warm(2)
		s.hold(doNothing, func() {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			gaveUp := make(cue)
			_, err := Run(context.Background(), s.pool, func(context.Context) (int, error) {
				cancel()
				gaveUp.wait()
				return 0, nil
			}).Wait(ctx)
			assert.ErrorIs(s, err, context.Canceled)
			gaveUp.give()
		})
		s.race()
	})
}
