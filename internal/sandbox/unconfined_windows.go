package sandbox

import "os/exec"

// group returns what ends the command. Its children are not followed.
func group(cmd *exec.Cmd) (kill func()) {
	return func() { _ = cmd.Process.Kill() }
}

func holdForks() (release func()) { return func() {} }
