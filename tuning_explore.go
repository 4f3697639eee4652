//go:build gatepool_explore

package gatepool

// The constants of tuning.go, so small that a handful of tasks fills a ring,
// crosses a segment and takes every kind of turn.
const (
	minRing  = 2
	keptRing = 4

	minSegment      = 2
	segmentSizes    = 2
	keptLaneSegment = 2
	chuteBlock      = 1
	chuteSlots      = 2
	chuteStreak     = 2
	blockPolls      = 1
	minLitter       = 2

	globalTurn   = 4
	oldEndTurn   = 8
	maxUrgentRun = 2
)
