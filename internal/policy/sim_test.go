package policy

import (
	"container/heap"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// A sim is a pool, its process and its load as discrete events. It uses the
// policy as the real gate does, and the same seed gives the same run.
type sim struct {
	config          Config
	procs, min, max int
	host            int // busy goroutines that are not workers
	next            func() task
	rand            *rand.Rand

	now       time.Duration
	timers    events  // keyed by time
	computing events  // keyed by work; all goroutines share the CPUs equally
	work      float64 // CPU time that a goroutine busy from the start has had

	queued, running, blocked, idle, inSyscall int
	started, completed                        uint64
	allowance, extra                          int

	state             State
	watching, listens bool
	looks             int
	peak              int // of workers
	decisions         []decision
}

// A task waits, then computes.
type task struct {
	wait, cpu time.Duration
	signalled bool
	syscall   bool
	slots     *downstream // held during the wait
}

// A downstream serves a limited number of calls at once, in order.
type downstream struct {
	free    int
	waiting []func()
}

type decision struct {
	at time.Duration
	Decision
}

// seed varies the noise: go test -seed=n.
var seed uint64

func init() { flag.Uint64Var(&seed, "seed", 0, "seed of the simulated noise") }

func (d decision) String() string {
	return fmt.Sprintf("%.2fs:%v(%d,%d)", d.at.Seconds(), d.Reason, d.Allowance, d.Extra)
}

const (
	ms      = time.Millisecond
	second  = time.Second
	forever = 1000 * time.Hour
	endless = math.MaxInt32
)

func newSim(procs int, seed uint64) *sim {
	return &sim{
		config: defaults,
		procs:  procs, min: procs, max: 32767,
		rand: rand.New(rand.NewPCG(seed, 0)),
	}
}

// load makes every task that starts from now on like t.
func (s *sim) load(t task) { s.next = func() task { return t } }

// noisyLoad is load with exponentially distributed times.
func (s *sim) noisyLoad(t task) {
	s.next = func() task {
		t := t
		t.wait, t.cpu = s.around(t.wait), s.around(t.cpu)
		return t
	}
}

// mix makes each task like a or b, at random.
func (s *sim) mix(a, b task) { s.next = func() task { return [...]task{a, b}[s.rand.IntN(2)] } }

// vary calls change now and every few milliseconds.
func (s *sim) vary(change func()) {
	change()
	s.after(5*ms, func() { s.vary(change) })
}

func (s *sim) around(mean time.Duration) time.Duration {
	return time.Duration(s.rand.ExpFloat64() * float64(mean))
}

func (s *sim) submit(n int) {
	s.queued += n
	s.dispatch()
}

// arrive submits n tasks at random times, at the given mean rate a second.
func (s *sim) arrive(n, rate int) {
	if n > 0 {
		s.after(s.around(second/time.Duration(rate)), func() {
			s.submit(1)
			s.arrive(n-1, rate)
		})
	}
}

func (s *sim) after(d time.Duration, fn func()) {
	heap.Push(&s.timers, event{float64(s.now + d), fn})
}

// run advances the clock by d and returns the tasks finished each second.
func (s *sim) run(d time.Duration) float64 {
	before, done := s.completed, false
	s.after(d, func() { done = true })
	for !done {
		share := min(1, float64(s.procs)/float64(max(len(s.computing)+s.host, 1)))
		from, gap := &s.timers, s.timers[0].key-float64(s.now)
		if len(s.computing) > 0 {
			if left := (s.computing[0].key - s.work) / share; left < gap {
				from, gap = &s.computing, max(left, 0)
			}
		}
		s.now += time.Duration(gap)
		s.work += gap * share
		heap.Pop(from).(event).fn()
		s.dispatch()
	}
	return float64(s.completed-before) / d.Seconds()
}

func (s *sim) workers() int { return s.running + s.blocked + s.idle }

// dispatch gives queued tasks the workers that they may have, and calls the
// gate if that is not enough.
func (s *sim) dispatch() {
	for s.queued > 0 && s.running < s.min+s.extra && s.obtainWorker() {
		s.running++
		s.peak = max(s.peak, s.workers())
		s.start()
	}
	wantsStep := s.running < s.min+s.extra && s.allowance == 0
	if s.queued > 0 && (!s.watching || s.listens && wantsStep) {
		s.watching, s.listens = true, false
		s.lookAfter(20 * time.Microsecond)
	}
}

func (s *sim) obtainWorker() bool {
	switch {
	case s.running+s.blocked >= s.min && s.inSyscall >= SyscallLimit:
		return false
	case s.idle > 0:
		s.idle--
	case s.workers() >= s.max:
		return false
	case s.workers() < s.min, s.config.BlockingDelay == 0 && s.running < s.min:
	case s.allowance > 0:
		s.allowance--
	default:
		return false
	}
	return true
}

func (s *sim) start() {
	s.queued--
	s.started++
	t := s.next()
	compute := func() { heap.Push(&s.computing, event{s.work + float64(t.cpu), s.finish}) }
	if t.wait == 0 {
		compute()
		return
	}
	s.countWait(t, 1)
	s.call(t.slots, t.wait, func() {
		s.countWait(t, -1)
		compute()
	})
}

func (s *sim) countWait(t task, n int) {
	if t.signalled {
		s.running, s.blocked = s.running-n, s.blocked+n
	}
	if t.syscall {
		s.inSyscall += n
	}
}

func (s *sim) call(d *downstream, latency time.Duration, then func()) {
	if d == nil {
		s.after(latency, then)
		return
	}
	d.waiting = append(d.waiting, func() {
		s.after(latency, func() {
			d.addSlots(1)
			then()
		})
	})
	d.addSlots(0)
}

func (d *downstream) addSlots(n int) {
	for d.free += n; d.free > 0 && len(d.waiting) > 0; d.free-- {
		d.waiting[0]()
		d.waiting = d.waiting[1:]
	}
}

func (s *sim) finish() {
	s.completed++
	if s.queued > 0 && s.running <= s.min+s.extra {
		s.start()
	} else {
		s.running, s.idle = s.running-1, s.idle+1
	}
}

// lookAfter sets the gate's timer. With every CPU taken it fires late, at the
// end of some goroutine's time slice.
func (s *sim) lookAfter(d time.Duration) {
	if len(s.computing)+s.host >= s.procs {
		d += time.Duration(s.rand.Int64N(int64(20 * ms)))
	}
	s.looks++
	this := s.looks
	s.after(d, func() {
		if s.looks == this {
			s.look()
		}
	})
}

func (s *sim) look() {
	busy := len(s.computing) + s.host + 1
	var d Decision
	s.state, d = Decide(s.config, s.state, Observation{
		Now: s.now, Procs: s.procs, Min: s.min, Max: s.max,
		Running: s.running, Blocked: s.blocked, Idle: s.idle, Backlog: s.queued > 0,
		Started: s.started, Completed: s.completed, Allowance: s.allowance, Extra: s.extra,
		Sched: Sched{Running: min(busy, s.procs), Runnable: max(busy-s.procs, 0), InSyscall: s.inSyscall},
	})
	s.allowance, s.extra, s.watching, s.listens = d.Allowance, d.Extra, !d.Rest, d.Listen
	if d.Reason != None {
		s.decisions = append(s.decisions, decision{s.now, d})
	}
	if !d.Rest {
		s.lookAfter(d.Sleep)
	}
}

// made returns the decisions made for the given reason.
func (s *sim) made(r Reason) []decision {
	var found []decision
	for _, d := range s.decisions {
		if d.Reason == r {
			found = append(found, d)
		}
	}
	return found
}

type event struct {
	key float64
	fn  func()
}

// events is a heap with the least key first.
type events []event

func (e events) Len() int           { return len(e) }
func (e events) Less(i, j int) bool { return e[i].key < e[j].key }
func (e events) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)        { *e = append(*e, x.(event)) }
func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
