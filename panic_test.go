package gatepool_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

func failWithString() { panic("a string") }
func failWithError()  { panic(io.ErrUnexpectedEOF) }
func failWithNil()    { panic(nil) }
func failWithSlice()  { panic([]int{1}) }
func failWithGoexit() { runtime.Goexit() }

var taskFailures = []struct {
	name  string
	fail  func()
	value any
}{
	{"failWithString", failWithString, "a string"},
	{"failWithError", failWithError, io.ErrUnexpectedEOF},
	{"failWithNil", failWithNil, new(runtime.PanicNilError)},
	{"failWithSlice", failWithSlice, []int{1}}, // a value that == cannot compare
	{"failWithGoexit", failWithGoexit, gatepool.ErrGoexit},
}

func TestEveryFailureIsReportedOnceWithItsStack(t *testing.T) {
	onRoutes(t, everyRoute, func(t *testing.T, r submitRoute) {
		for _, f := range taskFailures {
			handler, heard := collectPanics()
			p := newPool(t, gatepool.WithWorkers(1), handler)
			submit := r.open(t, p)
			release := occupy(t, p, 1)
			const failures, between = 3, 40
			ran := 0
			for range failures { // some fall in the middle of a batch
				for range between {
					accepted(t, submit(func() { ran++ }))
				}
				accepted(t, submit(f.fail))
			}
			accepted(t, submit(func() { accepted(t, submit(f.fail)) }))
			release()
			mustIdle(t, p)

			assert.Equal(t, failures*between, ran, f.name)
			require.Len(t, heard(), failures+1, f.name)
			for _, e := range heard() {
				assert.Equal(t, f.value, e.Value)
				assert.Contains(t, string(e.Stack), f.name)
			}
			s := p.Stats()
			assert.EqualValues(t, failures+1, s.Panicked, f.name)
			assert.Equal(t, s.Submitted, s.Completed, f.name)
		}
	})
}

func TestTasksOfAFailedTaskStillRunAndItsWorkerIsStillKnown(t *testing.T) {
	for _, f := range taskFailures {
		handler, _ := collectPanics()
		p := newPool(t, gatepool.WithWorkers(1), handler)
		var err error
		asTask(t, p, func() {
			accepted(t, p.Submit(func() { err = p.WaitIdle(t.Context()) }))
			f.fail()
		})
		mustIdle(t, p)
		assert.ErrorIs(t, err, gatepool.ErrOwnTask, f.name)
	}
}

func TestPanicDuringGoexitIsReported(t *testing.T) {
	onRoutes(t, queueRoutes, func(t *testing.T, r submitRoute) {
		handler, heard := collectPanics()
		p := newPool(t, gatepool.WithWorkers(1), handler)
		require.NoError(t, r.open(t, p)(func() {
			defer failWithString()
			runtime.Goexit()
		}))
		mustIdle(t, p)
		require.NotEmpty(t, heard())
		assert.Equal(t, "a string", heard()[0].Value)
		asTask(t, p, func() {})
	})
}

func TestPanicErrorWrapsOnlyErrors(t *testing.T) {
	assert.ErrorIs(t, &gatepool.PanicError{Value: io.EOF}, io.EOF)
	e := &gatepool.PanicError{Value: 42, Stack: []byte("long")}
	assert.NoError(t, errors.Unwrap(e))
	assert.EqualError(t, e, "gatepool: panic in task: 42")
}

func TestPanicHandlerMayCallThePoolAndGoexit(t *testing.T) {
	onRoutes(t, queueRoutes, func(t *testing.T, r submitRoute) {
		var p *gatepool.Pool
		heard, followed := 0, 0
		p = newPool(t, gatepool.WithWorkers(1), gatepool.WithPanicHandler(func(*gatepool.PanicError) {
			heard++
			accepted(t, p.Submit(func() { followed++ }))
			runtime.Goexit() // as t.Fatal does
		}))
		for _, f := range taskFailures {
			require.NoError(t, r.open(t, p)(f.fail))
		}
		mustIdle(t, p)
		assert.Equal(t, len(taskFailures), heard)
		assert.Equal(t, len(taskFailures), followed)
	})
}

func TestPanicInTheHandlerEndsTheProcess(t *testing.T) {
	onRoutes(t, routesNamed("Submit", "SubmitAfter", "Lane.Submit"), func(t *testing.T, r submitRoute) {
		out, err := inChildProcess(t, func() {
			p := newPool(t, gatepool.WithPanicHandler(func(e *gatepool.PanicError) { panic(e) }))
			require.NoError(t, r.open(t, p)(failWithString))
			mustIdle(t, p)
		})
		assert.EqualError(t, err, "exit status 2")
		assert.Contains(t, out, "panic handler panicked: gatepool: panic in task: a string")
		assert.Contains(t, out, "failWithString")
	})
}

// awkwardName would forge a record or a field in a log that did not quote it.
const awkwardName = "a \"b\"\nlevel=ERROR %s {c}"

// A logSink is a writer that any goroutine may use.
type logSink struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (s *logSink) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buf.Write(b)
}

// captureDefaultLog diverts the default logger until the test ends, and returns a
// function that lists its records so far.
func captureDefaultLog(t *testing.T) func() []map[string]any {
	logger, writer, flags := slog.Default(), log.Writer(), log.Flags()
	t.Cleanup(func() {
		slog.SetDefault(logger)
		log.SetOutput(writer) // SetDefault diverts package log, and does not undo that
		log.SetFlags(flags)
	})
	var sink logSink
	slog.SetDefault(slog.New(slog.NewJSONHandler(&sink, nil)))
	return func() (records []map[string]any) {
		sink.mu.Lock()
		defer sink.mu.Unlock()
		for line := range strings.Lines(sink.buf.String()) {
			var record map[string]any
			require.NoError(t, json.Unmarshal([]byte(line), &record))
			records = append(records, record)
		}
		return records
	}
}

func TestPanicIsLoggedByDefault(t *testing.T) {
	logged := captureDefaultLog(t)
	p := newPool(t, gatepool.WithName(awkwardName))
	require.NoError(t, p.Submit(failWithString))
	mustIdle(t, p)
	records := logged()
	require.Len(t, records, 1)
	assert.Equal(t, "ERROR", records[0]["level"])
	assert.Equal(t, awkwardName, records[0]["pool"])
	assert.Equal(t, "a string", records[0]["panic"])
	assert.Contains(t, records[0]["stack"], "failWithString")
}

func TestAFailureBeneathADeferredWaitIsAnotherOne(t *testing.T) {
	for name, fail := range map[string]func(*gatepool.Pool){
		"a future's Goexit": func(p *gatepool.Pool) {
			_, _ = gatepool.Run(t.Context(), p, func(context.Context) (int, error) {
				runtime.Goexit()
				return 0, nil
			}).Result()
		},
		"a join's panic": func(p *gatepool.Pool) { p.Join(func() { panic("half") }, func() {}) },
	} {
		for awaited, start := range map[string]func(*gatepool.Pool) (wait func()){
			"a group": func(p *gatepool.Pool) func() {
				g, _ := p.NewGroup(t.Context())
				g.Go(func() error { fail(p); return nil })
				return func() { _ = g.Wait() }
			},
			"a future": func(p *gatepool.Pool) func() {
				f := runFunc(t.Context(), p, func() { fail(p) })
				return func() { _, _ = f.Result() }
			},
		} {
			t.Run(name+" in "+awaited, func(t *testing.T) {
				handler, heard := collectPanics()
				p := newPool(t, gatepool.WithWorkers(1), handler)
				require.NoError(t, p.Submit(func() {
					defer start(p)()
					fail(p)
				}))
				require.NoError(t, p.WaitIdle(t.Context()))
				assert.Len(t, heard(), 2)
			})
		}
	}
}
