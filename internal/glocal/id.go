package glocal

import (
	"log/slog"
	"runtime"
	"sync"

	"github.com/petermattis/goid"
)

// useSlowID reports whether goid must not be trusted. It reads a runtime struct
// that any Go release may rearrange.
var useSlowID = sync.OnceValue(func() bool {
	return forceSlowID || !verify(goid.Get)
})

func currentID() int64 {
	if useSlowID() {
		return slowID()
	}
	return goid.Get()
}

// slowID takes the id from the goroutine's stack trace, in microseconds.
func slowID() int64 {
	var header [64]byte
	return goid.ExtractGID(header[:runtime.Stack(header[:], false)])
}

// verify checks fastID against slowID, and logs a mismatch. It takes two fresh
// goroutines, because a wrong field might match on one by chance.
func verify(fastID func() int64) bool {
	agree := make(chan bool)
	for range 2 {
		go func() { agree <- fastID() == slowID() }()
		if !<-agree {
			slog.Warn("gatepool: goid does not know this Go release, so each call into a pool "+
				"will cost microseconds; upgrade github.com/petermattis/goid", "go", runtime.Version())
			return false
		}
	}
	return true
}
