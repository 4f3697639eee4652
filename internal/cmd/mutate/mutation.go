package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A mutation is a bug: old, which must occur once in file, becomes new.
type mutation struct {
	name     string
	file     string // from the module's root
	old, new string
	suite    suite
}

// mutations is the bugs to plant. Each name begins with its area, for -only.
var mutations = slices.Concat(schedulerBugs, gateBugs, waitBugs, interleavingBugs)

// A suite is the tests that should catch a bug. The zero value is the ordinary
// tests of the root package.
type suite struct {
	pkg  string
	tags string
	run  string // as for go test -run
	race bool
}

// costlyTests take gigabytes or thousands of threads even with no bug planted.
const costlyTests = "^TestLimits|SystemCalls"

// hangTimeout ends a suite that a bug has made hang, which counts as catching it.
var hangTimeout = flag.Duration("timeout", time.Minute, "count a suite that runs this long as hung, and its bug as caught")

// A result is the outcome of a suite.
type result struct {
	failure string // the test that failed, or how they crashed; empty if they passed
	output  string
}

// apply returns the text of m's file with the bug in it.
func (m mutation) apply(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, m.file))
	if err != nil {
		return "", fmt.Errorf("%s: %w", m.name, err)
	}
	text := strings.ReplaceAll(string(source), "\r\n", "\n") // as Git may check it out
	if n := strings.Count(text, m.old); n != 1 {
		return "", fmt.Errorf("%s: update the table: %s has this text %d times, not once:\n%s", m.name, m.file, n, m.old)
	}
	return strings.Replace(text, m.old, m.new, 1), nil
}

// try runs m's suite with the bug planted.
func (m mutation) try(root string) (result, error) {
	text, err := m.apply(root)
	if err != nil {
		return result{}, err
	}
	dir, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return result{}, err
	}
	defer os.RemoveAll(dir)

	mutant, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(root, m.file): mutant}})
	if err = errors.Join(err, os.WriteFile(mutant, []byte(text), 0o600), os.WriteFile(overlay, replacements, 0o600)); err != nil {
		return result{}, err
	}
	return m.suite.test(root, "-overlay", overlay)
}

// check returns an error unless s passes with no bug planted. Otherwise it would
// seem to catch every one.
func (s suite) check(root string) error {
	r, err := s.test(root)
	if err == nil && r.failure != "" {
		return fmt.Errorf("the tests fail with no bug planted:\n%s", r.output)
	}
	return err
}

var (
	failedTest = regexp.MustCompile(`--- FAIL: (\S+)`)
	hungTest   = regexp.MustCompile(`running tests:\s+(.*)`)
	crash      = regexp.MustCompile(`(?m)^(panic|fatal error): .*`)
	notBuilt   = regexp.MustCompile(`\[(build|setup) failed\]`)
	testsFail  = regexp.MustCompile(`(?m)^FAIL\t.*`)
)

// test runs s. It is an error, and no catch, if no test could run.
func (s suite) test(root string, flags ...string) (result, error) {
	args := append([]string{"test", "-vet=off", "-failfast", "-timeout", hangTimeout.String(),
		fmt.Sprint("-race=", s.race), "-tags", s.tags, "-run", s.run, "-skip", costlyTests}, flags...)
	cmd := exec.Command("go", append(args, cmp.Or(s.pkg, "."))...)
	cmd.Dir = root
	cmd.Env = append(cmd.Environ(), "RAPID_NOFAILFILE=true") // or it records planted failures in the tree
	out, err := runTree(cmd)
	r := result{output: string(out)}
	switch {
	case notBuilt.Match(out), err != nil && !testsFail.Match(out):
		return r, fmt.Errorf("the tests did not build: %w\n%s", err, out)
	case err == nil && strings.Contains(r.output, "[no tests to run]"):
		return r, fmt.Errorf("no test matches %q", s.run)
	case err == nil:
		return r, nil
	}
	r.failure = cmp.Or(crash.FindString(r.output), testsFail.FindString(r.output))
	if tests := failedTest.FindAllStringSubmatch(r.output, -1); tests != nil {
		r.failure = tests[len(tests)-1][1] // a subtest follows its parent
	} else if test := hungTest.FindStringSubmatch(r.output); test != nil {
		r.failure = "hang in " + test[1]
	}
	return r, nil
}
