package runfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// Replace puts what write produces at path, making folders as needed. A failed
// write, a full disk or a kill leaves what was there before.
func Replace(path string, write func(io.Writer) error) error {
	if err := replace(path, write); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replace(path string, write func(io.Writer) error) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return writeThrough(path, write)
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
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// writeThrough serves a pipe or a device such as /dev/stdout, which a rename would destroy.
func writeThrough(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func createBeside(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.CreateTemp(filepath.Dir(path), ".assay-*.tmp")
}

// Writable returns an eval.Problem if Replace could not write path, so that a
// command can say so before it spends anything. It also refuses to write over
// any of the command's inputs. An empty path is no problem.
func Writable(path string, inputs ...string) error {
	info, err := os.Stat(path)
	isInput := func(input string) bool {
		other, err := os.Stat(input)
		return err == nil && os.SameFile(info, other)
	}
	switch {
	case path == "":
		return nil
	case err == nil && info.Mode().IsRegular() && slices.ContainsFunc(inputs, isInput):
		return eval.Problem{Position: eval.Position{File: path}, Cause: "the command reads this file, and would write over it", Fix: "name another file to write"}
	case err == nil && info.IsDir():
		return eval.Problem{Position: eval.Position{File: path}, Cause: "this is a folder", Fix: "name a file to write"}
	case err == nil && !info.Mode().IsRegular():
		return nil
	}
	file, err := createBeside(path)
	if err != nil {
		return eval.Problem{Position: eval.Position{File: path}, Cause: "cannot write here: " + err.Error(), Fix: "name a file in a folder that you can write to"}
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}
