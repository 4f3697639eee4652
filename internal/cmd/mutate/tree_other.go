//go:build !unix

package main

import "os/exec"

// runTree returns the output of cmd. With no process groups, a child that a test
// abandons runs until its own timeout.
func runTree(cmd *exec.Cmd) ([]byte, error) { return cmd.CombinedOutput() }
