package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
)

type bubblewrap struct {
	path string
	// Releases before 0.8 lack one or both of these options.
	hasSize, hasDisableUserns bool
}

func openBubblewrap(ctx context.Context) (driver, error) {
	path, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("bwrap is not on PATH")
	}
	help, err := runOnHost(ctx, nil, []string{path, "--help"})
	return bubblewrap{path, bytes.Contains(help, []byte("--size ")), bytes.Contains(help, []byte("--disable-userns "))}, err
}

func (bubblewrap) prepare(ctx context.Context, env, args []string) ([]byte, error) {
	return runOnHost(ctx, env, args)
}

func (b bubblewrap) run(ctx context.Context, job Job) (result Result, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The sandbox dies with the thread that started it.
		runtime.LockOSThread()
		mounts := newMountPlan(job.Mounts)
		result, err = b.runOnThread(ctx, job, mounts)
		// A thread with mounts of its own stays locked, and so ends with this goroutine.
		if !mounts.staged {
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return result, err
}

func (b bubblewrap) runOnThread(ctx context.Context, job Job, mounts *mountPlan) (Result, error) {
	files, err := job.archive()
	if err != nil {
		return Result{}, err
	}
	// A group of its own keeps Ctrl-C from being mistaken for the program's failure.
	attributes := &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	program := b.path
	if os.Geteuid() == 0 {
		// The kernel exempts root from the limit on processes, whatever its capabilities.
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if program, err = mounts.stage(program); err != nil {
			return Result{}, err
		}
	}
	info, infoWriter, err := os.Pipe()
	if err != nil {
		return Result{}, err
	}
	defer info.Close()
	cmd := exec.Command(program, b.arguments(job, mounts)...) //nolint:noctx // The supervisor ends it.
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.SysProcAttr = "/", []string{}, files, attributes
	cmd.ExtraFiles = []*os.File{infoWriter}

	var first atomic.Pointer[os.Process]
	defer func() {
		if p := first.Load(); p != nil {
			_ = p.Release()
		}
	}()
	result, err := supervisor{
		cmd: cmd, signalsStart: true,
		start: func() error {
			defer infoWriter.Close()
			go func() { first.Store(readFirstProcess(info)) }()
			return cmd.Start()
		},
		// Once the first process is gone, so is every other, and then bwrap exits.
		kill: func() {
			if p := first.Load(); p == nil || p.Kill() != nil {
				_ = cmd.Process.Kill()
			}
		},
		checkLimits: func() Limit { return exceededLimit(first.Load(), job.Limits) },
	}.run(ctx, job.Limits)
	if err == nil && result.Exceeded == "" && result.ExitCode < 0 {
		// No program can signal bwrap itself from inside.
		return Result{}, fmt.Errorf("bwrap was ended from outside (%v)", cmd.ProcessState)
	}
	return result, err
}

func (b bubblewrap) arguments(job Job, mounts *mountPlan) []string {
	limits := job.Limits
	args := []string{
		"--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1",
		"--hostname", "sandbox", "--info-fd", "3", "--proc", "/proc", "--dev", "/dev",
	}
	if b.hasDisableUserns {
		args = append(args, "--disable-userns")
	}
	for _, folder := range writableFolders {
		if b.hasSize {
			args = append(args, "--size", strconv.FormatInt(limits.ScratchBytes, 10))
		}
		args = append(args, "--tmpfs", folder)
	}
	args = append(args, mounts.arguments()...)
	args = append(args, "--dir", workFolder, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", workFolder, "--")
	// The limits are set inside, where only this sandbox's processes count. A limit
	// on data, unlike one on address space, leaves Go and V8 their reservations; it
	// is loose because thread stacks count too, and exceededLimit enforces the exact one.
	return append(args, job.command(workFolder, "prlimit", "--core=0", "--nofile=256",
		fmt.Sprintf("--nproc=%d", limits.Processes+1),
		fmt.Sprintf("--data=%d", limits.MemoryBytes+512<<20),
		fmt.Sprintf("--fsize=%d", limits.ScratchBytes+1),
		"--")...)
}

// readFirstProcess waits until bwrap reports which process is the sandbox's process 1. It returns nil if bwrap never does.
func readFirstProcess(info *os.File) (first *os.Process) {
	var report struct {
		PID int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&report) == nil && report.PID > 0 {
		first, _ = os.FindProcess(report.PID) // It cannot fail on Linux.
	}
	return first
}
