package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSoakVisitsEveryGOMAXPROCSAndCountsItsTasks(t *testing.T) {
	var out strings.Builder
	require.NoError(t, soak(options{duration: 200 * time.Millisecond, patience: time.Minute, seed: 1, flood: 100}, &out))
	assert.Regexp(t, `(?s)^seed 1\n.*GOMAXPROCS  1 .*GOMAXPROCS  2 .*GOMAXPROCS  8 .*GOMAXPROCS 64 .*\nok: [1-9]\d* tasks`, out.String())
}

func TestSoakNamesABadFlag(t *testing.T) {
	assert.ErrorContains(t, soak(options{patience: time.Minute}, io.Discard), "-duration")
}
