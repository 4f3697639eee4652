package main

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/gatepool"
)

// maxOpen is the pool's maximum. The pool grows while tasks wait for the disk,
// and each running task holds one descriptor and one buffer, so this bounds
// both, well inside the smallest common descriptor limit (256).
const maxOpen = 64

type buffer [64 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// open is a variable so that a test can slow the disk down.
var open = os.Open

// A result is a file's sum, or the reason that a file or directory could not be
// read.
type result struct {
	path string
	sum  [sha256.Size]byte
	err  error
}

// A walk hashes one tree, with a task for each directory and each file.
type walk struct {
	pool         *gatepool.Pool
	files, bytes atomic.Int64 // progress so far

	mu      sync.Mutex
	results []result
}

// hashTree returns the results for everything beneath root, sorted by path.
func (w *walk) hashTree(root string) ([]result, error) {
	var err error
	w.pool, err = gatepool.New(gatepool.WithName("treehash"), gatepool.WithMaxWorkers(maxOpen))
	if err != nil {
		return nil, err
	}
	w.visit(root, w.listDir)
	// The drain covers the tasks that tasks submit, so it is the only wait.
	if err := w.pool.Close(); err != nil {
		return nil, err
	}
	slices.SortFunc(w.results, func(a, b result) int { return strings.Compare(a.path, b.path) })
	return w.results, nil
}

// visit queues a task for path, and records its failure, if any.
func (w *walk) visit(path string, task func(path string) error) {
	check := func(err error) {
		if err != nil {
			w.record(result{path: path, err: err})
		}
	}
	check(w.pool.Submit(func() { check(task(path)) }))
}

func (w *walk) record(r result) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.results = append(w.results, r)
}

// listDir visits the entries of dir, even if it could read only some of them.
func (w *walk) listDir(dir string) (err error) {
	var entries []os.DirEntry
	gatepool.Block(func() { entries, err = os.ReadDir(dir) })

	// Not filepath.Join, which would turn "link/../a" into "a", another file,
	// and "./-" into "-", which sha256sum takes for standard input.
	prefix := strings.TrimSuffix(dir, "/") + "/"
	for _, entry := range entries {
		switch {
		case entry.IsDir():
			w.visit(prefix+entry.Name(), w.listDir)
		case entry.Type().IsRegular():
			w.visit(prefix+entry.Name(), w.hashFile)
		}
	}
	return err
}

// hashFile signals each wait for the disk but not the hashing in between, so
// the pool adds workers for a slow disk and none for a busy processor.
func (w *walk) hashFile(path string) (err error) {
	var file *os.File
	gatepool.Block(func() { file, err = open(path) })
	if err != nil {
		return err
	}
	defer file.Close()

	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	hash := sha256.New()
	for err == nil {
		var n int
		gatepool.Block(func() { n, err = file.Read(buf[:]) })
		hash.Write(buf[:n])
		w.bytes.Add(int64(n))
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	w.files.Add(1)
	w.record(result{path: path, sum: [sha256.Size]byte(hash.Sum(nil))})
	return nil
}
