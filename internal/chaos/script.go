// Package chaos writes random programs over the whole of gatepool's API, runs
// them, and checks what happens against the pool's promises. The property tests
// and the soak command share it.
//
// A program may wait for anything that cannot form a cycle, so any hang is the
// pool's fault. To that end each task has a level, as has each lane, group and
// future that tasks share. A task submits to any level, and waits only for lower
// ones.
package chaos

import (
	"fmt"
	"strings"
)

const (
	levels  = 4 // of tasks; clients are above them all
	keys    = 2 // of each Keyed
	noLimit = -1
)

// A Script is what some outsiders, the clients, do to a pool all at once. It
// records its own run, so it runs only once.
type Script struct {
	clients []*task
	tasks   []*task // all but the clients
	limits  [levels]sharedLimits
}

// sharedLimits are those of one level's lane, Keyed and group.
type sharedLimits struct{ lane, keyed, group int }

// A task is a function for the pool to run, or a client.
type task struct {
	id     int
	steps  []*step
	ending ending
	record
}

// Error makes a task its own error and panic value, so each can be traced.
func (t *task) Error() string { return fmt.Sprintf("task %d", t.id) }

type ending string

const (
	returns ending = "returns"
	fails   ending = "fails"
	panics  ending = "panics"
	exits   ending = "exits"
)

// A step is a call, or a few that belong together, and the tasks that it submits.
type step struct {
	call    *call
	tasks   []*task
	level   int  // of those tasks, and of the shared things that it uses
	waits   bool // it may wait for that level
	context contextKind
	limit   int
	grain   int // 0 adapts
	size    int // of a flood
	variant int // chooses among the forms of the call
}

// variants has every number of forms as a factor.
const variants = 24

type contextKind string

const (
	background  contextKind = "background"
	live        contextKind = "live"         // can end, and never does
	doomed      contextKind = "doomed"       // ends at a cancel step
	doomedToken contextKind = "doomed token" // the same, from a CancelSource
)

func (k contextKind) mayEnd() bool { return k == doomed || k == doomedToken }

// String returns the script as an outline.
func (s *Script) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "limits by level: %+v\n", s.limits)
	for _, c := range s.clients {
		c.outline(&b, "")
	}
	return b.String()
}

func (t *task) outline(b *strings.Builder, indent string) {
	fmt.Fprintf(b, "%s%v %s\n", indent, t, t.ending)
	for _, s := range t.steps {
		fmt.Fprintf(b, "%s  %s: variant %d, level %d, waits %t, %s context, limit %d, grain %d, size %d\n",
			indent, s.call.name, s.variant, s.level, s.waits, s.context, s.limit, s.grain, s.size)
		for _, child := range s.tasks {
			child.outline(b, indent+"    ")
		}
	}
}
