package app

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite"
)

// FindSuites returns the suite files that paths name, each once. A folder stands for every evals/configs/*.yaml under it,
// and no path for the working folder. A word that is no path may be the short name of such a suite, as in qa or billing/qa.
func FindSuites(paths []string) (files []string, err error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	var problems problem.List
	seen := map[string]bool{}
	for _, name := range paths {
		found, err := suitesAt(name)
		problems.Add(err)
		for _, file := range found {
			if resolved := runfile.RealPath(file); !seen[resolved] {
				seen[resolved], files = true, append(files, file)
			}
		}
	}
	return files, problems.Err()
}

func suitesAt(name string) ([]string, error) {
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		if files := suitesUnder(name); len(files) > 0 {
			return files, nil
		}
		where := map[bool]string{true: "the working folder", false: name}[name == "."]
		return nil, problem.New("there is no evals/configs/*.yaml under "+where, "name the suite's file, or write one with assay init")
	case err == nil || isYAML(name): // Loading it says what is wrong.
		return []string{name}, nil
	}
	var files, known []string
	for _, file := range suitesUnder(".") {
		id := shortName(file)
		if known = append(known, id); id == filepath.ToSlash(name) {
			return []string{file}, nil
		} else if path.Base(id) == name {
			files = append(files, file)
		}
	}
	if len(files) > 0 {
		return files, nil
	}
	fix := "check the path"
	if len(known) > 0 {
		fix = eval.Suggest(name, known)
	}
	return nil, problem.New(fmt.Sprintf("there is no file, folder or suite named %s", eval.Quote(name)), fix)
}

func suitesUnder(root string) (files []string) {
	walkFolders(root, func(dir string) bool {
		// The folders below evals are tried by name, since the walk follows no link.
		for _, configs := range []string{filepath.Join(dir, "evals", "configs"), filepath.Join(dir, "configs"), dir} {
			if !isConfigsFolder(configs) {
				continue
			}
			entries, _ := os.ReadDir(configs) // Most folders have none.
			for _, entry := range entries {
				file := filepath.Join(configs, entry.Name())
				if isYAML(file) && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && !slices.Contains(files, file) {
					files = append(files, file)
				}
			}
		}
		return true
	})
	return files
}

// walkFolders visits root and the folders under it that hold the user's own files, until visit returns false.
func walkFolders(root string, visit func(dir string) bool) {
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // A folder that cannot be read, such as a container's volume, is not the user's to test.
		}
		dir := filepath.Join(root, filepath.FromSlash(name))
		if name != "." && holdsOthersFiles(dir) {
			return fs.SkipDir
		}
		if !visit(dir) {
			return fs.SkipAll
		}
		return nil
	})
}

// holdsOthersFiles reports whether a folder is hidden, or holds dependencies.
func holdsOthersFiles(dir string) bool {
	name := filepath.Base(dir)
	if strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "vendor", "site-packages", "__pycache__"}, name) {
		return true
	}
	_, err := os.Stat(filepath.Join(dir, "pyvenv.cfg"))
	return err == nil
}

func isYAML(file string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(file)))
}

func isConfigsFolder(dir string) bool {
	absolute, _ := filepath.Abs(dir)
	return strings.HasSuffix(filepath.ToSlash(absolute), "/evals/configs")
}

// projectOf returns the folder that holds a suite's evals/configs, or else the suite's own folder.
func projectOf(file string) string {
	dir := filepath.Dir(file)
	if isConfigsFolder(dir) {
		return filepath.Join(dir, "..", "..")
	}
	return dir
}

// shortName names a suite by its project's path from the working folder and its file's name: billing/qa for
// billing/evals/configs/qa.yaml. It has forward slashes, and never leads out of a folder that it is joined to.
func shortName(file string) string {
	project, _ := filepath.Abs(projectOf(file))
	here, _ := os.Getwd()
	relative, _ := filepath.Rel(here, project)
	return path.Join("/", filepath.ToSlash(relative), stem(file))[1:]
}

// baselineOf returns a suite's baseline file. A folder, if given, holds the baselines of all suites under their short names.
func baselineOf(s *suite.Suite, folder string) string {
	if folder != "" {
		return filepath.Join(folder, filepath.FromSlash(shortName(s.Path))+".json")
	}
	return s.Resolve(cmp.Or(s.Baseline, "../baselines/"+stem(s.Path)+".json"))
}
