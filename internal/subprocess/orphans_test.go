//go:build unix

package subprocess

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit"
)

// commandWithGrandchild is a command that leaves a grandchild behind, both holding a named
// pipe open. The pipe reaches its end only when every one of them is dead.
func commandWithGrandchild(pipe, then string) Command {
	return Command{Args: []string{"sh", "-c", `exec 3>"$0"; trap '' TERM; sleep 1000 & echo up >&3; ` + then, pipe}}
}

// checkNoOrphan runs start, calls end once the processes are up, and waits for them to die.
func checkNoOrphan(t *testing.T, start func(pipe string), end func()) {
	t.Helper()
	pipe := filepath.Join(t.TempDir(), "alive")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	returned, dead := make(chan struct{}), make(chan struct{})
	go func() { start(pipe); close(returned) }()
	file, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := bufio.NewReader(file).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	end()
	go func() { _, _ = io.Copy(io.Discard, file); close(dead) }()
	select {
	case <-dead:
		<-returned
	case <-time.After(time.Minute):
		t.Fatal("a process outlived its call")
	}
}

func TestNoOrphanAfterTheCommandEnds(t *testing.T) {
	t.Parallel()
	checkNoOrphan(t, func(pipe string) {
		if out, _, err := Run(t.Context(), commandWithGrandchild(pipe, "echo done"), "", time.Hour); string(out) != "done\n" || err != nil {
			t.Errorf("got %q, error %v", out, err)
		}
	}, func() {})
}

func TestNoOrphanAfterATimeout(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a timeout")
	}
	t.Parallel()
	checkNoOrphan(t, func(pipe string) {
		_, _, err := Run(t.Context(), commandWithGrandchild(pipe, "wait"), "", 2*time.Second)
		if err == nil || !strings.Contains(err.Error(), "timeout") {
			t.Errorf("error %v", err)
		}
	}, func() {})
}

func TestNoOrphanAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	checkNoOrphan(t, func(pipe string) { _, _, _ = Run(ctx, commandWithGrandchild(pipe, "wait"), "", time.Hour) }, cancel)
}

func TestNoOrphanAfterAKill(t *testing.T) {
	const variable = "ASSAY_TEST_ALIVE_PIPE"
	if pipe := os.Getenv(variable); pipe != "" {
		_, _, _ = Run(t.Context(), commandWithGrandchild(pipe, "wait"), "", time.Hour)
		return
	}
	t.Parallel()
	started := make(chan *os.Process, 1)
	checkNoOrphan(t, func(pipe string) {
		parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		parent.Env = append(os.Environ(), variable+"="+pipe)
		if err := parent.Start(); err != nil {
			panic(err)
		}
		started <- parent.Process
		_ = parent.Wait()
	}, func() { _ = (<-started).Kill() })
}

func TestAWrapperMayPrintBeforeTheInterpreter(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	dir := t.TempDir()
	if err := os.Chmod(testkit.Write(t, dir, "bin/py", "#!/bin/sh\nprintf 'Activating'\npython3 \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	pool := NewPool(Config{Language: Python, Interpreter: "bin/py", Dir: dir})
	defer pool.Close()
	checkCall(t, pool, Function{Code: "x * 2", Params: []string{"x"}}, "a", `"aa"`)
}
