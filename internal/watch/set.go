package watch

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Set is what a job depends on.
type Set struct {
	// Inputs are files that the job only reads. They need not exist yet.
	Inputs []string
	// Others are files that the job may also write, such as those named in a command's arguments.
	Others []string
	// Code lists folders whose source and text files count. Their subfolders must be listed too.
	Code []string
	// Incomplete keeps the job's earlier set in force too, as when its configuration is half typed.
	Incomplete bool
}

// fileKind says when a change to a file starts a run.
type fileKind int

const (
	ignored fileKind = iota
	text             // only between runs, since it may be a run's log
	source           // at any time, unless it keeps changing during runs
	input            // at any time
)

var (
	sourceExtensions = strings.Fields(".py .js .mjs .cjs .jsx .ts .mts .cts .tsx .go .rs .rb .java .kt .cs .php .swift .c .cc .cpp " +
		".h .sh .j2 .jinja .jinja2 .hbs .mustache .tmpl .prompt .prompty") //nolint:misspell // Prompty is a file format.
	textExtensions = strings.Fields(".txt .md .yaml .yml .toml")
)

// index is a Set by absolute path.
type index struct {
	files map[string]fileKind
	code  map[string]bool
}

func newIndex(set Set, earlier *index) *index {
	x := &index{map[string]fileKind{}, map[string]bool{}}
	if set.Incomplete && earlier != nil {
		x = earlier
	}
	for _, path := range set.Others {
		x.addFile(path, max(text, kindByName(path)))
	}
	for _, path := range set.Inputs {
		x.addFile(path, input)
	}
	for _, dir := range set.Code {
		x.code[resolve(dir)] = true
	}
	return x
}

// addFile adds a file, and what it links to. A folder on its way that is missing counts too, since the file may come with it.
func (x *index) addFile(path string, kind fileKind) {
	for _, name := range []string{filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path)), resolve(path)} {
		x.files[name] = max(x.files[name], kind)
		for dir := filepath.Dir(name); !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			x.files[dir] = max(x.files[dir], kind)
		}
	}
}

func exists(path string) bool {
	_, err := filepath.EvalSymlinks(path)
	return err == nil
}

// resolve gives a file one name, since a folder that is watched under two reports its events under only one.
func resolve(path string) string {
	absolute, _ := filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		return resolved
	}
	if parent := filepath.Dir(absolute); parent != absolute {
		return filepath.Join(resolve(parent), filepath.Base(absolute))
	}
	return absolute
}

func (x *index) folders() []string {
	folders := maps.Clone(x.code)
	for path := range x.files {
		folders[filepath.Dir(path)] = true
	}
	return slices.Collect(maps.Keys(folders))
}

// adopt takes in a new folder that is inside the code, and reports whether it did.
func (x *index) adopt(dir string) bool {
	inside := x.code[filepath.Dir(dir)] && !strings.HasPrefix(filepath.Base(dir), ".")
	if inside {
		x.code[dir] = true
	}
	return inside
}

func (x *index) kind(path string) fileKind {
	if x.code[filepath.Dir(path)] {
		return max(x.files[path], kindByName(path))
	}
	return x.files[path]
}

// kindByName ignores hidden files, which include editors' locks and swap files.
func kindByName(path string) fileKind {
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case strings.HasPrefix(filepath.Base(path), "."):
	case slices.Contains(sourceExtensions, extension):
		return source
	case slices.Contains(textExtensions, extension):
		return text
	}
	return ignored
}
