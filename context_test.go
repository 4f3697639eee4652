package gatepool_test

import (
	"context"
	"fmt"
	"regexp"
	"runtime/pprof"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

type flowKey struct{}

// labelsOfCaller reads the calling goroutine's labels from a profile, in which it
// is the one that is writing the profile.
func labelsOfCaller() string {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1)
	for record := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(record, "labelsOfCaller") {
			return regexp.MustCompile(`\{.*\}`).FindString(record)
		}
	}
	return "no record"
}

func labelledRequest(id string) context.Context {
	return pprof.WithLabels(context.WithValue(context.Background(), flowKey{}, id), pprof.Labels("request", id))
}

func TestContextReachesItsTaskWhole(t *testing.T) {
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		ctx, cancel := context.WithTimeoutCause(labelledRequest("a"), time.Second, errGaveUp)
		defer cancel()
		want, _ := ctx.Deadline()
		assert.Equal(t, errGaveUp, call.do(ctx, newPool(t), func(ctx context.Context) error {
			deadline, _ := ctx.Deadline()
			assert.Equal(t, want, deadline)
			assert.Equal(t, "a", ctx.Value(flowKey{}))
			<-ctx.Done()
			return context.Cause(ctx)
		}, func() {}))
	})
}

func TestSubmitContextRefusesAnEndedContextButRunsWhatItAccepted(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	release := occupy(t, p, 1)
	causes := make(chan error, 2)
	task := func(ctx context.Context) { causes <- context.Cause(ctx) }
	ctx, cancel := context.WithCancelCause(context.Background())
	require.NoError(t, p.SubmitContext(ctx, task))
	cancel(errGaveUp)
	assert.Equal(t, errGaveUp, p.SubmitContext(ctx, task))
	release()
	closePool(t, p)
	require.Len(t, causes, 1)
	assert.Equal(t, errGaveUp, <-causes)
}

func TestWaiterGetsItsLabelsBackFromTheTaskThatItRan(t *testing.T) {
	const outer, inner = `{"gatepool":"p", "request":"outer"}`, `{"gatepool":"p", "request":"inner"}`
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		p := newPool(t, gatepool.WithWorkers(1), gatepool.WithName("p"), ignorePanics)
		want := inner
		if call.cannotFail { // a join takes no context, and its halves keep the joiner's labels
			want = outer
		}
		_, err := runFunc(labelledRequest("outer"), p, func() {
			assert.ErrorIs(t, call.await(labelledRequest("inner"), p, func() {
				assert.Equal(t, want, labelsOfCaller())
				panic(errAwaited)
			}), errAwaited)
			assert.Equal(t, outer, labelsOfCaller())
		}).Result()
		require.NoError(t, err)
	})
}

func TestLabelsGoWithAStolenTask(t *testing.T) {
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		p, ctx := newPool(t, gatepool.WithWorkers(2), gatepool.WithName("p")), labelledRequest("a")
		receive(t, runFunc(ctx, p, func() {
			assert.NoError(t, call.do(ctx, p, func(context.Context) error {
				assert.Equal(t, `{"gatepool":"p", "request":"a"}`, labelsOfCaller())
				return nil
			}, func() { time.Sleep(time.Second) }))
		}).Done())
	})
}

func TestNextTaskSeesNoLabelsOfTheLastOrOfItsWorkersStarter(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1), gatepool.WithName("p"))
	var seen journal[string]
	look := func() { seen.add(labelsOfCaller()) }
	pprof.Do(context.Background(), pprof.Labels("request", "a"), func(ctx context.Context) {
		require.NoError(t, p.Submit(look))
		require.NoError(t, p.SubmitContext(ctx, func(context.Context) {
			look()
			assert.NoError(t, p.Submit(look))
		}))
		require.NoError(t, p.SubmitContext(gatepool.SuppressFlow(ctx), func(context.Context) { look() }))
	})
	closePool(t, p)
	const bare = `{"gatepool":"p"}`
	assert.Equal(t, []string{bare, `{"gatepool":"p", "request":"a"}`, bare, bare}, seen.all())
}

func TestSuppressFlowHidesValuesAndKeepsTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent, cancel := context.WithTimeoutCause(labelledRequest("a"), time.Second, errGaveUp)
		defer cancel()
		want, _ := parent.Deadline()
		child, cancelChild := context.WithCancel(gatepool.SuppressFlow(parent))
		defer cancelChild()
		for _, ctx := range []context.Context{gatepool.SuppressFlow(parent), child} {
			assert.Nil(t, ctx.Value(flowKey{}))
			deadline, _ := ctx.Deadline()
			assert.Equal(t, want, deadline)
			receive(t, ctx.Done())
			assert.Equal(t, context.DeadlineExceeded, ctx.Err())
			assert.Equal(t, errGaveUp, context.Cause(ctx))
		}
	})
}

func TestSuppressFlowKeepsValuesOutOfLogs(t *testing.T) {
	parent := context.WithValue(context.Background(), flowKey{}, "secret")
	require.Contains(t, fmt.Sprint(parent), "secret")
	assert.NotContains(t, fmt.Sprint(gatepool.SuppressFlow(parent)), "secret")
}

// An opaqueContext is another package's: only its AfterFunc spares a child a goroutine.
type opaqueContext struct {
	context.Context
	children *int
}

func (opaqueContext) Value(any) any { return nil }

func (c opaqueContext) AfterFunc(fn func()) (stop func() bool) {
	*c.children++
	return context.AfterFunc(c.Context, fn)
}

func TestSuppressFlowPassesAChildOnToItsParentsAfterFunc(t *testing.T) {
	parent, cancel := context.WithCancel(context.Background())
	children := 0
	child, cancelChild := context.WithCancel(gatepool.SuppressFlow(opaqueContext{parent, &children}))
	defer cancelChild()
	assert.Equal(t, 1, children)
	cancel()
	receive(t, child.Done())
}

func TestEachTaskWearsExactlyItsOwnLabelsWhateverTheLastWore(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1), gatepool.WithName("p"))
	short := labelledRequest("a")
	long := pprof.WithLabels(short, pprof.Labels("user", "u"))
	want := map[context.Context]string{
		short: `{"gatepool":"p", "request":"a"}`,
		long:  `{"gatepool":"p", "request":"a", "user":"u"}`,
	}
	for _, ctx := range []context.Context{short, short, long, long, short} {
		got, err := gatepool.Run(ctx, p, func(context.Context) (string, error) { return labelsOfCaller(), nil }).Result()
		require.NoError(t, err)
		assert.Equal(t, want[ctx], got)
	}
}
