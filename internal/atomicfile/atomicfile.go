// Package atomicfile writes a file so that it appears whole or not at all.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/problem"
)

// Write replaces the file at path with what write produces, and makes folders as needed. After a
// failed write, a full disk or a kill, the old file is still there.
func Write(path string, write func(io.Writer) error) error {
	if err := replace(path, write); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replace(path string, write func(io.Writer) error) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return writeDirectly(path, write)
		}
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	file, err := createBeside(path)
	if err != nil {
		return err
	}
	defer interrupt.RemoveAtExit(file.Name())()
	defer file.discard()
	if err := errors.Join(write(file), file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return interrupt.Commit(func() error { return os.Rename(file.Name(), path) })
}

// writeDirectly writes to a pipe or a device such as /dev/stdout, which a rename would destroy.
func writeDirectly(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// CheckWritable returns a problem.Problem if Write could not write path, so that a command can say so before it spends anything.
func CheckWritable(path string) error {
	at := problem.Position{File: path}
	switch info, err := os.Stat(path); {
	case err == nil && info.IsDir(), path != "" && os.IsPathSeparator(path[len(path)-1]):
		return problem.At(at, "this is a folder", "name a file to write")
	case err == nil && !info.Mode().IsRegular():
		return nil
	}
	file, err := createBeside(path)
	if err != nil {
		return problem.At(at, "cannot write here: "+err.Error(), "name a file in a folder that you can write to")
	}
	file.discard()
	return nil
}
