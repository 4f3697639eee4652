package main

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCancellingTheParentRunsCallbacksAndStopsTheLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(&out))
		assert.Equal(t, `1
2
3
4
5
callback registered last, run first
callback registered first, run last
cancelled
stopped at 5: the user lost patience
`, out.String())
	})
}
