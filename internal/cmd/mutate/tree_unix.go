//go:build unix

package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// runTree returns the output of cmd, and kills what it leaves running: a test that
// times out abandons its child process, which the bug may keep spinning.
func runTree(cmd *exec.Cmd) ([]byte, error) {
	// A process group of its own no longer hears the terminal, so pass that on.
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	kill := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // fails if none is left
	defer kill()
	defer context.AfterFunc(interrupted, kill)()
	err := cmd.Wait()
	return out.Bytes(), err
}
