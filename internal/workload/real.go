package workload

import (
	"crypto/sha256"
	"errors"
	"go/build"
	"io/fs"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

type digest = [sha256.Size]byte

// A sourceTree is the first files of the Go toolchain's source, and their
// digests as serial code found them. Finding them also warms the page cache.
type sourceTree struct {
	paths   []string
	digests []digest
}

// load makes sure that t holds n files, or all that there are.
func (t *sourceTree) load(n int) error {
	if len(t.paths) >= n {
		return nil
	}
	*t = sourceTree{}
	root := filepath.Join(build.Default.GOROOT, "src")
	return fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		if len(t.paths) == n {
			return fs.SkipAll
		}
		path := filepath.Join(root, name)
		sum, err := hashFile(path)
		t.paths, t.digests = append(t.paths, path), append(t.digests, sum)
		return err
	})
}

func hashFile(path string) (digest, error) {
	data, err := os.ReadFile(path)
	return sha256.Sum256(data), err
}

// hash hashes n files, with a task for each. The reads are not signalled.
func (t *sourceTree) hash(groups grouper) Trial {
	return func(m *Meter, n int) (err error) {
		if err := t.load(n); err != nil {
			return err
		}
		got := make([]digest, min(n, len(t.paths)))
		groups(func(newGroup func() group) {
			m.Start()
			g := newGroup()
			for i := range got {
				g.Go(func() (err error) {
					got[i], err = hashFile(t.paths[i])
					return err
				})
			}
			err = g.Wait()
			m.Stop(len(got))
		})
		if err == nil && !slices.Equal(got, t.digests[:len(got)]) {
			return errors.New("the digests differ from those of serial code")
		}
		return err
	}
}

// mergeSort sorts n random ints, forking down to runs of cutoff. An int counts
// as a task.
func mergeSort(forker Forker, cutoff int) Trial {
	return func(m *Meter, n int) error {
		random := rand.New(rand.NewPCG(1, 2))
		data := make([]int, n)
		for i := range data {
			data[i] = random.Int()
		}
		before, spare := checksum(data), slices.Clone(data)
		forker(func(fork Fork) {
			// Runs are numbered from 1, and the halves of run i are 2i and 2i+1.
			// Sorting a run returns the index of its end.
			var sortRun func(int) int
			sortRun = func(run int) int {
				level := bits.Len(uint(run)) - 1
				place := int64(run - 1<<level)
				lo, hi := int(place*int64(n)>>level), int((place+1)*int64(n)>>level)
				if hi-lo <= cutoff {
					slices.Sort(data[lo:hi])
					return hi
				}
				mid, _ := fork(sortRun, 2*run, 2*run+1)
				copy(spare[lo:mid], data[lo:mid])
				merge(data[lo:hi], spare[lo:mid], data[mid:hi])
				return hi
			}
			m.Start()
			sortRun(1)
			m.Stop(n)
		})
		if !slices.IsSorted(data) {
			return errors.New("the result is not sorted")
		}
		return expect("the checksum", checksum(data), before)
	}
}

// merge merges a and b into dst, whose end b already occupies.
func merge(dst, a, b []int) {
	for i := 0; len(a) > 0; i++ {
		if len(b) > 0 && b[0] < a[0] {
			dst[i], b = b[0], b[1:]
		} else {
			dst[i], a = a[0], a[1:]
		}
	}
}

func checksum(data []int) (sum int) {
	for _, x := range data {
		sum += x
	}
	return sum
}
