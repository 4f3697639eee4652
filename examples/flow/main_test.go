package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachTaskSeesItsOwnRequestUnlessSuppressed(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out))
	assert.Equal(t, `handler: user="ada" route="/orders" deadline=true
  query: user="ada" route="/orders" deadline=true
  refill: user="" route="" deadline=true
handler: user="brian" route="/search" deadline=true
  query: user="brian" route="/search" deadline=true
  refill: user="" route="" deadline=true
`, out.String())
}
