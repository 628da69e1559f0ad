//go:build unix

package interrupt

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// A process can be interrupted only once, so one test follows it from the signal to the exit.
func TestFromSignalToExit(t *testing.T) {
	if exit != nil {
		t.Skip("this process has already been interrupted")
	}
	ended := make(chan struct{})
	ctx := Watch(func() { close(ended) })
	abandoned, finished := filepath.Join(t.TempDir(), "abandoned"), filepath.Join(t.TempDir(), "finished")
	if err := errors.Join(os.WriteFile(abandoned, nil, 0o600), os.WriteFile(finished, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	RemoveAtExit(abandoned)
	RemoveAtExit(finished)()
	release, overdue := Hold(), make(chan struct{})
	AfterGracePeriod(func() { close(overdue) })
	if err := syscall.Kill(os.Getpid(), syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if _, err := Await(ctx, func() (int, error) { <-ended; return 1, nil }); !errors.Is(err, context.Canceled) {
		t.Fatalf("Await gave %v", err)
	}
	<-overdue
	commits := 0
	commit := func() error { return Commit(func() error { commits++; return nil }) }
	if err := commit(); err != nil || commits != 1 {
		t.Errorf("held work was not stored: %v", err)
	}
	release()
	release()
	if err := commit(); !errors.Is(err, context.Canceled) || commits != 1 {
		t.Errorf("an output was put in place after the signal: %v", err)
	}
	<-ended
	if _, err := os.Stat(abandoned); err == nil {
		t.Error("the temporary file is still there")
	}
	if _, err := os.Stat(finished); err != nil {
		t.Errorf("a forgotten file was removed: %v", err)
	}
}
