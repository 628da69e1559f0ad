//go:build unix

package sandbox

import (
	"os/exec"
	"syscall"
)

// group gives the command a process group, and returns what ends that group.
func group(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// holdForks keeps a concurrent fork from inheriting a file that is open for
// writing, which would make running that file fail with "text file busy".
func holdForks() (release func()) {
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}
