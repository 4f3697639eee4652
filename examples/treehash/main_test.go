package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inTree enters a fresh directory that holds the named files. Each contains its
// own name.
func inTree(t *testing.T, names ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(name), 0o644))
	}
}

// lines is the output for files made by inTree and reached through dir.
func lines(dir string, names ...string) string {
	var b strings.Builder
	for _, name := range names {
		fmt.Fprintf(&b, "%x  %s/%s\n", sha256.Sum256([]byte(name)), dir, name)
	}
	return b.String()
}

type outcome struct {
	stdout, stderr string
	status         int
}

func treehash(args ...string) outcome {
	var stdout, stderr strings.Builder
	status := run(args, &stdout, &stderr, io.Discard)
	return outcome{stdout.String(), stderr.String(), status}
}

func TestEveryFileIsListedInPathOrder(t *testing.T) {
	names := []string{".hidden", "Z", "a.txt", "a/b/c", "a/d", "a0"}
	inTree(t, names...)
	require.NoError(t, os.Mkdir("empty", 0o755))

	assert.Equal(t, outcome{stdout: lines(".", names...)}, treehash("."))
	assert.Equal(t, outcome{stdout: lines(".", names...)}, treehash("./"))
	assert.Equal(t, outcome{}, treehash("empty"))
}

func TestLargeFileIsStreamed(t *testing.T) {
	content := []byte(strings.Repeat("0123456", 5<<20))
	inTree(t)
	require.NoError(t, os.WriteFile("large", content, 0o644))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := treehash(".")
	runtime.ReadMemStats(&after)

	assert.Equal(t, outcome{stdout: fmt.Sprintf("%x  ./large\n", sha256.Sum256(content))}, got)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(len(content)/8))
}

func TestSlowDiskGrowsThePoolOnlyToItsMaximum(t *testing.T) {
	var names []string
	for i := range 10 * maxOpen {
		names = append(names, fmt.Sprintf("%04d", i))
	}
	inTree(t, names...)

	var (
		mu            sync.Mutex
		waiting, peak int
	)
	count := func(delta int) {
		mu.Lock()
		defer mu.Unlock()
		waiting += delta
		peak = max(peak, waiting)
	}
	defer func() { open = os.Open }()
	open = func(path string) (*os.File, error) {
		count(+1)
		defer count(-1)
		time.Sleep(time.Second)
		return os.Open(path)
	}

	synctest.Test(t, func(t *testing.T) {
		assert.Equal(t, outcome{stdout: lines(".", names...)}, treehash("."))
	})
	assert.Equal(t, maxOpen, peak)
}

func TestBadArgumentsAreExplained(t *testing.T) {
	inTree(t, "file")
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{nil, 2, "want one directory, got 0"},
		{[]string{"a", "b"}, 2, "want one directory, got 2"},
		{[]string{"-x"}, 2, "not defined: -x"},
		{[]string{"-h"}, 0, usage},
		{[]string{""}, 1, `treehash: "": `},
		{[]string{"missing"}, 1, `treehash: "missing": `},
		{[]string{"file"}, 1, `treehash: "file": `},
	} {
		got := treehash(c.args...)
		assert.Equal(t, c.status, got.status, "%q", c.args)
		assert.Contains(t, got.stderr, c.want)
		assert.Empty(t, got.stdout)
	}
}

func TestFailedWriteIsAnError(t *testing.T) {
	inTree(t, "file")
	reader, stdout := io.Pipe()
	reader.Close()

	var stderr strings.Builder
	assert.Equal(t, 1, run([]string{"."}, stdout, &stderr, io.Discard))
	assert.Contains(t, stderr.String(), io.ErrClosedPipe.Error())
}

func TestOnlyLongRunsShowProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w walk
		w.files.Store(7)
		w.bytes.Store(3 << 20)
		shownAfter := func(d time.Duration) string {
			var terminal strings.Builder
			stop := showProgress(&terminal, &w)
			time.Sleep(d)
			stop()
			return terminal.String()
		}
		assert.Empty(t, shownAfter(100*time.Millisecond))
		assert.Equal(t, strings.Repeat("7 files, 3 MiB\r\x1b[K", 2), shownAfter(600*time.Millisecond))
	})
}
