package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSha256sumAcceptsAnyName(t *testing.T) {
	names := []string{
		"-", "--help", " leading", "trailing ", "*star", "#hash", "tab\t", "(a) = b", "%s",
		"new\nline", "newline\n", "return\r", `back\slash`, `literal\n`, "\xff\xfe", "\xff\n", "日本語",
	}
	check := func(dir string, files int) {
		got := treehash("--", dir)
		require.Zero(t, got.status, got.stderr)
		cmd := exec.Command("sha256sum", "-c")
		cmd.Stdin = strings.NewReader(got.stdout)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Equal(t, files, strings.Count(string(out), "\n"), "one verdict for each file:\n%s", out)
		assert.Equal(t, files, strings.Count(got.stdout, "\n"))
	}

	inTree(t, names...)
	check(".", len(names))
	for _, dir := range names {
		inTree(t, dir+"/-")
		check(dir, 1)
	}
}

func TestLinksAndSpecialFilesAreSkipped(t *testing.T) {
	inTree(t, "file")
	for link, target := range map[string]string{"link": "file", "loop": ".", "dangling": "missing"} {
		require.NoError(t, os.Symlink(target, link))
	}
	require.NoError(t, syscall.Mkfifo("fifo", 0o644))

	assert.Equal(t, outcome{stdout: lines(".", "file")}, treehash("."))
	assert.Equal(t, outcome{stderr: "treehash: \"fifo\": not a directory\n", status: 1}, treehash("fifo"))
}

func TestLinkInTheArgumentIsFollowed(t *testing.T) {
	inTree(t, "a/b/file")
	require.NoError(t, os.Symlink("a/b", "link"))

	want := treehash("a/b").stdout
	require.NotEmpty(t, want)
	for _, dir := range []string{"link", "link/../b"} {
		assert.Equal(t, outcome{stdout: strings.Replace(want, "a/b", dir, 1)}, treehash(dir))
	}
}

// Permissions do not stop root, but a path longer than PATH_MAX stops everyone.
func TestUnreadableEntriesAreNamedAndTheRestHashed(t *testing.T) {
	file, dir := strings.Repeat("f", 200)+"\x1b", strings.Repeat("d", 200)
	inTree(t, "a", dir+"/lost", file, "z")
	root := strings.Repeat("./", (syscall.PathMax-100)/2) + "."

	const failure = "treehash: %q: file name too long\n"
	assert.Equal(t, outcome{
		stdout: lines(root, "a", "z"),
		stderr: fmt.Sprintf(failure+failure, root+"/"+dir, root+"/"+file),
		status: 1,
	}, treehash(root))
}

func TestFailedReadGivesNoSum(t *testing.T) {
	var w walk
	assert.ErrorIs(t, w.hashFile(t.TempDir()), syscall.EISDIR) // It opens, but cannot be read.
	assert.Empty(t, w.results)
}

func TestWideTreeNeedsFewDescriptors(t *testing.T) {
	var names []string
	for i := range 2000 {
		names = append(names, fmt.Sprintf("%03d/%d", i/4, i%4))
	}
	inTree(t, names...)

	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: maxOpen + 16, Max: limit.Max}))
	defer func() { assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	assert.Equal(t, outcome{stdout: lines(".", names...)}, treehash("."))
}
