//go:build gatepool_explore

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExplorerFindsARemovedRecheckAndARemovedCAS(t *testing.T) {
	root, err := moduleRoot()
	require.NoError(t, err)
	chosen, err := choose(root, mutations, "^explore: no (recheck of a deque|CAS on a deque)")
	require.NoError(t, err)
	require.Len(t, chosen, 2)
	for _, m := range chosen {
		t.Run(m.name, func(t *testing.T) {
			require.NoError(t, m.suite.check(root))
			result, err := m.try(root)
			require.NoError(t, err)
			assert.Regexp(t, `schedule with [1-9] preemptions failed`, result.output)
			t.Log(result.output)
		})
	}
}
