package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit"
)

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path, full := testkit.Write(t, dir, "run.json", "old"), errors.New("no space left on device")
	err := Write(path, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half of the new")
		if text, _ := os.ReadFile(path); string(text) != "old" {
			t.Errorf("a kill now would leave %q", text)
		}
		return full
	})
	text, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(dir)
	if !errors.Is(err, full) || string(text) != "old" || len(entries) != 1 {
		t.Errorf("got error %v, text %q and %d files", err, text, len(entries))
	}
}

func TestAWriteRemovesOnlyTheTemporaryFilesOfDeadProcesses(t *testing.T) {
	dir := t.TempDir()
	left := testkit.Write(t, dir, ".assay-123.tmp", "half a run")
	if err := os.Chtimes(left, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	testkit.Write(t, dir, "mine.tmp", "")
	err := Write(filepath.Join(dir, "slow.json"), func(io.Writer) error {
		return Write(filepath.Join(dir, "quick.json"), func(io.Writer) error { return nil })
	})
	entries, _ := os.ReadDir(dir)
	if got := fmt.Sprint(entries); err != nil || got != "[- mine.tmp - quick.json - slow.json]" {
		t.Errorf("got %s and %v", got, err)
	}
}
