//go:build gatepool_explore

package gatepool

import (
	"context"
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool/internal/explore"
)

var exploreDeeper = flag.Int("explore.deeper", 0, "allow each scenario this many more preemptions")

// exploreAll runs scenario under every schedule with at most that many preemptions.
func exploreAll(t *testing.T, name string, preemptions int, scenario func(*explore.Run)) {
	t.Run(name, func(t *testing.T) {
		preemptions += *exploreDeeper
		schedules, err := explore.Search(t, preemptions, scenario)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("%d schedules with up to %d preemptions", schedules, preemptions)
	})
}

// A stage is a pool under exploration, with the books on its tasks. Its size is
// fixed, so there is no gate to turn a lost wake-up into a delay. Only one
// goroutine runs at a time, so the books need no lock.
type stage struct {
	*explore.Run
	pool    *Pool
	curtain cue // holds back the tasks of hold until race
	tasks   []*stagedTask

	dropped        int // by Abort, of tasks
	droppedTickets int // by Abort, of a loop's invitations, which are not among tasks
}

type stagedTask struct {
	starts, ends int
	refused      bool
}

func newStage(r *explore.Run, workers int, opts ...Option) *stage {
	p, err := New(append(opts, WithWorkers(workers), WithPanicHandler(func(e *PanicError) {
		r.Errorf("%v\n%s", e, e.Stack)
	}))...)
	require.NoError(r, err)
	return &stage{Run: r, pool: p, curtain: make(cue)}
}

// A cue is a wait that the pool cannot see, and so cannot help with.
type cue chan struct{}

func (c cue) give() { close(c) }
func (c cue) wait() { waitForCue(c) }

func waitForCue(c <-chan struct{}) {
	<-c
	explore.Step() // or all who were woken would run at once
}

func doNothing() {}

// task returns body as a task that must run exactly once.
func (s *stage) task(body func()) func() {
	t := new(stagedTask)
	s.tasks = append(s.tasks, t)
	return func() {
		t.starts++
		body()
		t.ends++
	}
}

// offer submits body by the given call, which may refuse it.
func (s *stage) offer(submit func(func()) error, body func()) error {
	fn := s.task(body)
	t := s.tasks[len(s.tasks)-1]
	err := submit(fn)
	t.refused = err != nil
	return err
}

// submit submits each of bodies, which the pool must accept.
func (s *stage) submit(bodies ...func()) {
	for _, body := range bodies {
		assert.NoError(s, s.offer(s.pool.Submit, body))
	}
}

// submitter returns a function that submits bodies.
func (s *stage) submitter(bodies ...func()) func() {
	return func() { s.submit(bodies...) }
}

// future starts a task whose result is 1.
func (s *stage) future() *Future[int] {
	fn := s.task(doNothing)
	return Run(context.Background(), s.pool, func(context.Context) (int, error) {
		fn()
		return 1, nil
	})
}

// hold occupies a worker with a task that calls before now, and then in the race.
func (s *stage) hold(before, then func()) {
	s.submit(func() {
		before()
		s.curtain.wait()
		then()
	})
	s.Settle()
}

// warm leaves that many workers parked.
func (s *stage) warm(workers int) {
	s.Settle(s.submitter(slices.Repeat([]func(){meeting(workers)}, workers)...))
}

// useDeque leaves the caller's deque empty but known to thieves, so that its next
// push takes no lock.
func (s *stage) useDeque() { s.pool.Join(doNothing, doNothing) }

// spawnAndWait needs another worker to be found for its child.
func (s *stage) spawnAndWait() {
	ran := make(cue)
	s.submit(ran.give)
	ran.wait()
}

// meeting returns a body that returns once n tasks are in it.
func meeting(n int) func() {
	full := make(cue)
	return func() {
		if n--; n == 0 {
			full.give()
		}
		full.wait()
	}
}

// race explores the held tasks and the outsiders until all rest. It checks the
// books before it closes the pool, since Close would make up for a lost wake-up.
func (s *stage) race(outsiders ...func()) {
	s.curtain.give()
	s.Race(outsiders...)

	unstarted := 0
	for i, t := range s.tasks {
		switch {
		case t.starts > 1 || t.starts == 1 && t.refused:
			s.Errorf("task %d ran too often: %+v", i+1, *t)
		case t.ends < t.starts:
			s.Errorf("task %d is stuck", i+1)
		case t.starts == 0 && !t.refused:
			unstarted++
		}
	}
	if unstarted != s.dropped {
		s.Errorf("%d tasks never started, and %d were dropped", unstarted, s.dropped)
	}
	if st := s.pool.Stats(); st.Queued != 0 || st.Idle != st.Workers ||
		st.Dropped != uint64(s.dropped+s.droppedTickets) || st.Submitted != st.Completed+st.Dropped {
		s.Errorf("the pool is not at rest: %+v", st)
	}
	s.Settle(func() { assert.NoError(s, s.pool.Close()) })
}
