//go:build gatepool_slowid

package glocal

// forceSlowID lets the tests run on the source that a new Go release may force.
const forceSlowID = true
