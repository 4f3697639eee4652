//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// asService in the environment makes the test binary run the real command.
const asService = "GATEPOOL_RUN_SERVICE"

func TestMain(m *testing.M) {
	if os.Getenv(asService) != "" {
		main()
		return
	}
	m.Run()
}

func TestSIGTERMUnderLoadFinishesEveryAcceptedJobOnceAndInOrder(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-port=0", "-queue=50", "-work=10ms", "-drain=1m")
	cmd.Env = append(os.Environ(), asService+"=1")
	var journal bytes.Buffer
	cmd.Stdout = &journal
	pipe, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stderr := bufio.NewReader(pipe)
	greeting, err := stderr.ReadString('\n')
	require.NoError(t, err)
	url, ok := strings.CutPrefix(strings.TrimSpace(greeting), "service: listening on ")
	require.True(t, ok, greeting)

	// Each account's client posts until the service has gone. The signal comes
	// once 300 jobs have been accepted.
	var (
		mu       sync.Mutex
		accepted = map[string][]string{}
		total    int
		clients  sync.WaitGroup
	)
	accept := func(account, text string) {
		mu.Lock()
		defer mu.Unlock()
		accepted[account] = append(accepted[account], text)
		if total++; total == 300 {
			assert.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		}
	}
	for _, account := range strings.Fields("a b c d e f g h") {
		clients.Go(func() {
			for i := 0; ; i++ {
				switch status := post(url, account, strconv.Itoa(i)); status {
				case http.StatusAccepted:
					accept(account, strconv.Itoa(i))
				case http.StatusServiceUnavailable:
				default:
					assert.Zero(t, status)
					return
				}
			}
		})
	}
	clients.Wait()
	require.GreaterOrEqual(t, total, 300)
	complaints, err := io.ReadAll(stderr)
	require.NoError(t, err)
	require.NoError(t, cmd.Wait(), "%s", complaints)

	done := map[string][]string{}
	for line := range bytes.Lines(journal.Bytes()) {
		var entry struct{ Account, Job string }
		require.NoError(t, json.Unmarshal(line, &entry))
		done[entry.Account] = append(done[entry.Account], entry.Job)
	}
	assert.Equal(t, accepted, done)
}
