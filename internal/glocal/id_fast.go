//go:build !gatepool_slowid

package glocal

const forceSlowID = false
