//go:build !gatepool_explore

package gatepool

// These constants decide how rare the scheduler's rare states are. They stand
// apart so that tuning_explore.go can make those states common.

const (
	// minRing is the smallest ring. Every worker that submits a task has one.
	minRing = 16

	// keptRing is the largest ring that is kept when nearly empty: 4 KB of jobs.
	keptRing = 256
)

const (
	// Segments double from the smallest size, which suits a lane that sees one
	// task, to the largest, which makes their overhead negligible.
	minSegment   = 4
	segmentSizes = 8 // up to 512

	// keptLaneSegment is the largest segment that an idle lane keeps: 1 KB.
	keptLaneSegment = 64

	// A chute is two blocks of tasks, 8 KB without their keys.
	chuteBlock = 256
	chuteSlots = 2 * chuteBlock

	// chuteStreak is how many tasks a goroutine must submit in a row to be worth that.
	chuteStreak = 512

	// blockPolls is how often a worker looks for a chute's next block as it lingers.
	blockPolls = 100

	// minLitter is the least litter that is worth a pass over a queue.
	minLitter = 64
)

const (
	// On one task in globalTurn a worker looks at the global fifo first, so that
	// tasks which resubmit themselves cannot starve it. The runtime uses 61.
	globalTurn = 64

	// On one in oldEndTurn it takes the oldest task of some deque instead. Each such
	// turn opens another branch of a spawn tree, so they must be far rarer.
	oldEndTurn = 1024

	// After maxUrgentRun urgent tasks in a row it takes an ordinary one.
	maxUrgentRun = 64
)
