package suite

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/subprocess"
	"github.com/assay/assay/internal/yamltree"
)

// Bundle is a suite's text and the files that it has read, which is enough to load it on another machine. It holds no dataset and
// nothing from the environment.
type Bundle struct {
	Path string `json:"path"`
	Text string `json:"text"`
	// Files holds each file's text under the name that the suite uses for it.
	Files map[string]string `json:"files,omitempty"`
	// ExpectedKeys lists the keys of the dataset's expected objects, if a metric reports a value for each.
	ExpectedKeys []string `json:"expected_keys,omitempty"`
}

// Bundle returns the suite's bundle. A file that only a case's checks name is included once that case has been checked.
func (s *Suite) Bundle() Bundle {
	s.files.mu.Lock()
	defer s.files.mu.Unlock()
	bundle := s.files.Bundle
	bundle.Files = maps.Clone(bundle.Files)
	return bundle
}

// Resolve returns the path, from the working folder, of a file that the suite names. An empty name gives "".
func (s *Suite) Resolve(name string) string {
	if name == "" {
		return ""
	}
	return s.files.resolve(name)
}

// NamedFiles lists the files that the suite and its variants name, except the dataset, as paths from the working folder. Some may not
// exist. A file that only a case's checks name is listed once that case has been checked.
func (s *Suite) NamedFiles() []string {
	s.files.mu.Lock()
	names := slices.Collect(maps.Keys(s.files.requested))
	s.files.mu.Unlock()
	if s.Pairwise.Calibration != "" {
		names = append(names, s.Pairwise.Calibration)
	}
	for i, name := range names {
		names[i] = s.files.resolve(name)
	}
	// Any word of a command counts as a file if a file of that name exists.
	existing := func(dir string, words ...string) {
		for _, word := range words {
			_, value, _ := strings.Cut(word, "=")
			for _, path := range []string{subprocess.ResolvePath(word, dir), subprocess.ResolvePath(value, dir)} {
				if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
					names = append(names, path)
				}
			}
		}
	}
	functions := func(dir, python, node, interpreter string) {
		pythonFile, _, _ := subprocess.Python.ParseReference(python)
		if f, _ := subprocess.Python.Resolve(python, dir); f.Module != "" {
			pythonFile = f.File
		}
		nodeFile, _, _ := subprocess.Node.ParseReference(node)
		existing(dir, pythonFile, nodeFile, interpreter)
	}
	for _, settings := range append(slices.Collect(maps.Values(s.Variants)), s.Settings) {
		for _, tool := range settings.Tools {
			functions(s.Dir, tool.Python, tool.Node, tool.Interpreter)
		}
		if app := settings.App; app != nil {
			dir := subprocess.ResolvePath(app.Dir, s.Dir)
			functions(dir, app.Python, app.Node, app.Interpreter)
			existing(dir, app.Command...)
		}
	}
	for _, provider := range s.Providers {
		existing(s.Dir, provider.TokenCommand...)
	}
	return names
}

// FromBundle is like Load, but reads only the files in the bundle.
func FromBundle(b Bundle, progress io.Writer) (*Suite, error) {
	return Extensions{}.load(&fileCache{Bundle: b, bundleOnly: true, requested: map[string]bool{}}, progress)
}

// fileCache reads a suite's files once each and keeps them.
type fileCache struct {
	mu sync.Mutex
	Bundle
	// bundleOnly forbids reading from the disk.
	bundleOnly bool
	// requested holds every name passed to read, even one that could not be read, such as a calibration that is yet to be written.
	requested map[string]bool
}

// resolve returns the path of a file that the suite names. It accepts either slash, so that a suite written on Windows runs in CI.
func (f *fileCache) resolve(name string) string {
	name = filepath.FromSlash(strings.ReplaceAll(name, `\`, "/"))
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(f.Path), name)
}

func (f *fileCache) parseSuite() (*yamltree.Node, error) {
	whole := problem.Position{File: f.Path}
	if !f.bundleOnly {
		var err error
		if f.Text, err = readText(f.Path, "check the path, or run assay init to write a suite"); err != nil {
			problems, _ := problem.As(err)
			return nil, problems
		}
	}
	root, err := yamltree.Parse(f.Path, []byte(f.Text))
	if err != nil {
		return nil, err
	}
	if root.Kind != yamltree.Map {
		return nil, problem.List{problem.At(whole, "this is not a suite: it has no keys",
			"start with dataset_path: and metrics:, or run assay init")}
	}
	// Keys that start with x- are the user's own, to hold anchors.
	root.Entries = slices.DeleteFunc(root.Entries, func(e yamltree.Entry) bool { return strings.HasPrefix(e.Key, "x-") })
	root.Position = whole
	return root, nil
}

func (f *fileCache) read(name string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requested[name] = true
	if text, ok := f.Files[name]; ok {
		return []byte(text), nil
	}
	if f.bundleOnly {
		return nil, problem.New(fmt.Sprintf("%s was not sent with the suite", name),
			"start the run again from a machine that has this file")
	}
	text, err := readText(f.resolve(name), "check the path, which is relative to the suite's folder")
	if err != nil {
		return nil, err
	}
	f.Files[name] = text
	return []byte(text), nil
}

func (f *fileCache) readSource(name string) (eval.Source, error) {
	text, err := f.read(name)
	return eval.Source{Text: string(text), Position: problem.Position{File: f.resolve(name), Line: 1}}, err
}

// readText reads a text file, dropping a byte-order mark and converting CRLF to LF, so that fingerprints are the same on every
// platform.
func readText(path, fixIfUnreadable string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", yamltree.ReadProblem(path, err, fixIfUnreadable)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), yamltree.MaxSize+1))
	if err != nil {
		return "", yamltree.ReadProblem(path, err, fixIfUnreadable)
	}
	if len(data) > yamltree.MaxSize {
		return "", problem.InFile(path, fmt.Sprintf("the file is larger than %d MiB", yamltree.MaxSize>>20),
			"check that this is the right file; cases belong in the dataset")
	}
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", problem.At(problem.Position{File: path, Line: i + 1}, "this line is not UTF-8 text", "save the file as UTF-8")
		}
	}
	return text, nil
}
