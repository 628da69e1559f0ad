//go:build unix

package subprocess

import (
	"os/exec"
	"syscall"
)

// guardScript kills its process group once its stdin closes, which happens however assay dies. A
// parent-death signal would reach only the command itself, and only on Linux.
const guardScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`

// startGroup starts cmd in a process group of its own, out of reach of the
// terminal's Ctrl-C, and returns the function that kills the group.
func startGroup(cmd *exec.Cmd) (killAll func(), err error) {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The guard's Cmd keeps the writing end open until Wait.
	if _, err := guard.StdinPipe(); err != nil {
		return nil, err
	}
	if guard.Start() != nil {
		// An image with no shell is a container, whose processes end with assay anyway.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }, cmd.Start()
	}
	// The guard is reaped last, so the group's id cannot pass to another process before the kill.
	killAll = func() {
		_ = syscall.Kill(-guard.Process.Pid, syscall.SIGKILL)
		_ = guard.Wait()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		killAll()
		return nil, err
	}
	return killAll, nil
}
