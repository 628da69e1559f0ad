package dataset

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// AttachmentFinder returns a finder for the files that a dataset attaches, whose paths are relative to the dataset's folder.
// It reads each file once to get its type, size and hash. It is not safe for concurrent use.
func AttachmentFinder(dataset string) eval.AttachmentFinder {
	found := map[string]*eval.Attachment{}
	return func(a *eval.Attachment) error {
		switch {
		case a.Path == "":
			return problem.New("is named only by its hash, as in a run file", `give it a "path"`)
		case strings.Contains(a.Path, "://"):
			return problem.New("is a URL, not a path", `write "url" in place of "path"`)
		}
		if found[a.Path] == nil {
			file, err := loadAttachment(dataset, a.Path)
			if err != nil {
				return err
			}
			found[a.Path] = file
		}
		file := found[a.Path]
		a.MediaType, a.AttachmentInfo, a.File, a.Load = file.MediaType, file.AttachmentInfo, file.File, file.Load
		return nil
	}
}

func loadAttachment(dataset, path string) (*eval.Attachment, error) {
	if path = filepath.FromSlash(path); !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(dataset), path)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	a := &eval.Attachment{File: absolute, Load: func() ([]byte, error) { return readAttachment(absolute) }}
	data, err := a.Load()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New("is not at "+path, "check the path, which is relative to the dataset's folder")
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, problem.New("cannot be read: "+failed.Err.Error(), "check the path and the file's permissions")
	}
	if err != nil {
		return nil, err
	}
	return a, a.Measure(data)
}

// readAttachment refuses a file that is too large, or a pipe or device, without opening it.
func readAttachment(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, problem.New("is not a regular file", "name one image or PDF")
	}
	if err := eval.CheckAttachmentSize(info.Size()); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}
