package chaos

import (
	"time"

	"example.com/gatepool"
)

// A Source makes the choices, as a *rand.Rand does. Lower ones give simpler
// programs, so that a failing one can be shrunk.
type Source interface {
	IntN(n int) int
}

func oneOf[T any](src Source, choices ...T) T { return choices[src.IntN(len(choices))] }

// A Feature is something that scripts do besides submitting and waiting.
type Feature uint

// The features, which combine with |.
const (
	Contexts     Feature = 1 << iota // pass contexts that can end
	Cancellation                     // end some of them
	Limits                           // limit groups, loops and streams
	Failures                         // errors, panics and Goexit
	Resizing                         // change the limits of the pool and of lanes
	Closing                          // Shutdown and Abort
	Floods                           // bursts of trivial tasks
	Hogs                             // tasks that resubmit themselves; one lasts a thousand times any flood before it

	Everything = 1<<iota - 1
)

// A Mix says what scripts to write.
type Mix struct {
	Features Feature
	Tasks    int // roughly the most in a script, floods aside
	Flood    int // the most tasks in a flood
}

// A call is a kind of step.
type call struct {
	name     string
	run      func(*actor, *step)
	weight   int
	needs    Feature
	min, max int  // tasks
	blocks   bool // it always waits for them
}

var calls = []*call{
	{name: "yield", run: (*actor).yield, weight: 4},
	{name: "stats", run: (*actor).stats, weight: 1},
	{name: "submit", run: (*actor).submit, weight: 6, min: 1, max: 3},
	{name: "delay", run: (*actor).delay, weight: 1, min: 1, max: 2},
	{name: "futures", run: (*actor).futures, weight: 8, max: 3},
	{name: "lane", run: (*actor).lane, weight: 4, max: 3},
	{name: "keyed", run: (*actor).keyed, weight: 3, max: 3},
	{name: "shared group", run: (*actor).sharedGroup, weight: 5, max: 3},
	{name: "group", run: (*actor).group, weight: 5, max: 5, blocks: true},
	{name: "join", run: (*actor).join, weight: 5, min: 2, max: 2, blocks: true},
	{name: "loop", run: (*actor).loop, weight: 5, max: 12, blocks: true},
	{name: "stream", run: (*actor).stream, weight: 3, max: 5, blocks: true},
	{name: "wait idle", run: (*actor).waitIdle, weight: 1},
	{name: "cancel", run: (*actor).cancel, weight: 2, needs: Cancellation},
	{name: "resize", run: (*actor).resize, weight: 2, needs: Resizing},
	{name: "limit lane", run: (*actor).limitLane, weight: 1, needs: Resizing},
	{name: "flood", run: (*actor).flood, weight: 2, needs: Floods},
	{name: "hog", run: (*actor).hog, weight: 1, needs: Hogs, min: 1, max: 1},
}

// A script gets few of these, in any of its tasks: drawn like the others, they
// would end nearly every one at its start.
var closingCalls = []*call{
	{name: "shutdown", run: (*actor).shutdown},
	{name: "abort", run: (*actor).abort},
}

// NewSetup returns a pool's options, mostly tight ones.
func NewSetup(src Source) Setup {
	maximum := oneOf(src, 1, 2, 3, 8, 64)
	return Setup{
		Min:           oneOf(src, maximum, 1, 0),
		Max:           maximum,
		QueueLimit:    oneOf(src, 1<<20, 1, 2, 5, 1000),
		Growth:        oneOf(src, gatepool.Adaptive, gatepool.OneByOne),
		BlockingDelay: oneOf(src, 0, 100*time.Microsecond),
		IdleTimeout:   oneOf(src, time.Minute, 20*time.Microsecond),
		Patience:      30 * time.Second,
	}
}

// NewScript returns a script of the given mix.
func NewScript(src Source, mix Mix) *Script {
	g := generator{src: src, Mix: mix}
	for _, c := range calls {
		for i := 0; i < c.weight && g.has(c.needs); i++ {
			g.calls = append(g.calls, c)
		}
	}
	for i := range g.script.limits {
		g.script.limits[i] = sharedLimits{lane: 1 + src.IntN(3), keyed: 1 + src.IntN(2), group: g.limit()}
	}
	clients := 1 + src.IntN(4)
	for i := range clients {
		client := &task{id: -1 - i, ending: returns}
		steps := 1 + src.IntN(5)
		for range steps {
			client.steps = append(client.steps, g.step(levels, mix.Tasks/clients/steps))
		}
		g.script.clients = append(g.script.clients, client)
	}
	if g.has(Closing) {
		for range src.IntN(3) {
			g.addClosing()
		}
	}
	return &g.script
}

type generator struct {
	Mix
	src    Source
	calls  []*call // each as often as its weight
	script Script
}

func (g *generator) has(f Feature) bool { return g.Features&f == f }

// step returns one for a task of the given level, with about budget tasks beneath it.
func (g *generator) step(level, budget int) *step {
	c := oneOf(g.src, g.calls...)
	if c.blocks && level == 0 {
		c = g.calls[0]
	}
	s := g.bareStep(c)
	if s.level = g.src.IntN(levels); c.blocks {
		s.level = level - 1
	}
	s.waits = s.level < level
	n := c.min + g.src.IntN(c.max-c.min+1)
	for range n {
		s.tasks = append(s.tasks, g.task(s.level, budget/n-1))
	}
	return s
}

func (g *generator) bareStep(c *call) *step {
	s := &step{call: c, context: g.context(), limit: g.limit(), variant: g.src.IntN(variants)}
	if g.has(Limits) {
		s.grain = g.src.IntN(3)
	}
	if c.needs == Floods {
		s.size = g.src.IntN(g.Flood + 1)
	}
	return s
}

func (g *generator) task(level, budget int) *task {
	t := &task{id: len(g.script.tasks), ending: returns}
	g.script.tasks = append(g.script.tasks, t)
	if g.has(Failures) && g.src.IntN(5) == 4 {
		t.ending = oneOf(g.src, fails, panics, exits)
	}
	steps := max(0, min(1+g.src.IntN(3), budget))
	for range steps {
		t.steps = append(t.steps, g.step(level, budget/steps))
	}
	return t
}

func (g *generator) addClosing() {
	in := g.script.clients
	if len(g.script.tasks) > 0 && g.src.IntN(3) > 0 {
		in = g.script.tasks
	}
	t := oneOf(g.src, in...)
	t.steps = append(t.steps, g.bareStep(oneOf(g.src, closingCalls...)))
}

func (g *generator) context() contextKind {
	switch {
	case g.has(Cancellation):
		return oneOf(g.src, background, live, background, live, doomed, doomedToken)
	case g.has(Contexts):
		return oneOf(g.src, background, live, live)
	}
	return background
}

func (g *generator) limit() int {
	if !g.has(Limits) {
		return noLimit
	}
	return oneOf(g.src, noLimit, 1, 2, 3)
}
