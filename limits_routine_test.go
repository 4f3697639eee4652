//go:build !gatepool_limits

package gatepool_test

// The sizes of an everyday run. limits_full_test.go has the full ones.
const (
	burstTasks     = 70_000
	tightTasksEach = 20_000
	payloadBytes   = 1 << 10
)
