package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryBugFitsTheSource(t *testing.T) {
	root, err := moduleRoot()
	require.NoError(t, err)
	_, err = choose(root, mutations, "")
	assert.NoError(t, err)
}

// toyModule has a test of Double that passes, and another that fails.
func toyModule(t *testing.T) (root string) {
	root = t.TempDir()
	for name, text := range map[string]string{
		"go.mod": "module toy\n",
		"toy.go": "package toy\nfunc Double(n int) int { return n + n }\n",
		"toy_test.go": `package toy
			import "testing"
			func TestTwo(t *testing.T) { if Double(2) != 4 { t.Fail() } }
			func TestBroken(t *testing.T) { t.Fail() }`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	return root
}

func TestChooseRefusesWhatWouldTestNothing(t *testing.T) {
	root := toyModule(t)
	table := []mutation{
		{name: "fits", file: "toy.go", old: "n + n"},
		{name: "stale", file: "toy.go", old: "2 * n"},
		{name: "ambiguous", file: "toy.go", old: "int"},
	}
	chosen, err := choose(root, table, "^fit")
	require.NoError(t, err)
	assert.Equal(t, table[:1], chosen)

	for pattern, want := range map[string]string{
		"stale":     "toy.go has this text 0 times",
		"ambiguous": "toy.go has this text 2 times",
		"absent":    "no bug's name matches",
		"(":         "-only",
	} {
		_, err := choose(root, table, pattern)
		assert.ErrorContains(t, err, want)
	}
}

func TestHuntCountsOnlyAFailedTestAsACatch(t *testing.T) {
	root := toyModule(t)
	bug := func(text, run string) mutation {
		return mutation{name: text, file: "toy.go", old: "n + n", new: text, suite: suite{run: run}}
	}
	var report strings.Builder
	err := hunt(&report, root, []mutation{bug("n - n", "Two"), bug("n * n", "Two"), bug("n +", "Two")}, false)
	assert.ErrorContains(t, err, "n +: the tests did not build")
	assert.Equal(t, "caught    n - n: TestTwo\nSURVIVED  n * n\n", report.String())

	for run, want := range map[string]string{
		"Two":    "1 of 1 bugs survived",
		"Broken": "fail with no bug planted",
		"Absent": "no test matches",
	} {
		assert.ErrorContains(t, hunt(&report, root, []mutation{bug("n * n", run)}, false), want)
	}
}
