package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/assay/assay/internal/subprocess"
)

// unconfined runs a job as the user, in a temporary folder with a bare environment.
type unconfined struct{}

func (unconfined) prepare(ctx context.Context, env, args []string) ([]byte, error) {
	return runOnHost(ctx, env, args)
}

func (unconfined) run(ctx context.Context, job Job) (Result, error) {
	dir, err := os.MkdirTemp("", "assay-code-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	if err := writeFiles(dir, job.Files); err != nil {
		return Result{}, err
	}
	cmd := exec.Command(job.Args[0], job.Args[1:]...) //nolint:noctx // The supervisor ends it.
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "LANG=C.UTF-8"}, job.Env...)
	var kill func()
	start := func() (err error) {
		kill, err = subprocess.StartGroup(cmd)
		return err
	}
	result, err := supervisor{cmd: cmd, start: start, kill: func() { kill() }}.run(ctx, job.Limits)
	if kill != nil {
		kill() // for what the program left running
	}
	if err != nil || job.OutputFile == "" {
		return result, err
	}
	result.Stdout, result.Stderr = nil, append(result.Stdout, result.Stderr...)
	if result.OK() {
		result.Stdout, err = os.ReadFile(filepath.Join(dir, job.OutputFile))
	}
	return result, err
}

func writeFiles(dir string, files map[string][]byte) error {
	// A concurrent fork would inherit a file that is open for writing, and running that file would then fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o700); err != nil { //nolint:gosec // It may be a program.
			return err
		}
	}
	return nil
}
