package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

const tempPattern = ".assay-*.tmp"

// tempFile is a file that is being written. It is locked, and the operating system frees the lock when
// a process dies. So an unlocked temporary file was left by a killed process.
type tempFile struct {
	*os.File
	lock *flock.Flock
}

// createBeside makes a temporary file in path's folder, and removes those that killed processes left there.
func createBeside(path string) (tempFile, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return tempFile{}, err
	}
	entries, _ := os.ReadDir(dir) // A folder that cannot be listed may still be written to.
	for _, entry := range entries {
		if ours, _ := filepath.Match(tempPattern, entry.Name()); ours && entry.Type().IsRegular() {
			removeIfAbandoned(filepath.Join(dir, entry.Name()))
		}
	}
	for {
		file, err := os.CreateTemp(dir, tempPattern)
		if err != nil {
			return tempFile{}, err
		}
		t := tempFile{file, flock.New(file.Name(), flock.SetFlag(os.O_RDWR))}
		if runtime.GOOS != "windows" { // On Windows a lock would stop the rename, and an open file cannot be removed anyway.
			_ = t.lock.Lock() // Where files cannot be locked, removeIfAbandoned removes none either.
		}
		// Another process may have removed it before it was locked.
		if _, err := os.Stat(file.Name()); !errors.Is(err, fs.ErrNotExist) {
			return t, nil
		}
		t.discard()
	}
}

// discard removes the file, unless it has been renamed.
func (t tempFile) discard() {
	_ = t.Close()
	_ = os.Remove(t.Name())
	_ = t.lock.Close()
}

func removeIfAbandoned(path string) {
	if runtime.GOOS == "windows" {
		// The minute covers the moment between a live writer's close and its rename.
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = os.Remove(path)
		}
		return
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if free, _ := lock.TryRLock(); free {
		_ = os.Remove(path)
	}
}
