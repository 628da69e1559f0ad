package app

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/assay/assay/internal/atomicfile"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/suite"
)

// overwriteGuard decides which files a command's outputs may replace.
type overwriteGuard struct {
	force bool
	// never lists the files, such as the store's, that not even --force replaces.
	never []protectedFile
	// needForce lists the files that take --force, beside those that check finds.
	needForce []protectedFile
	// run is the job of assay run. It is nil for other commands.
	run *runner.Job
}

func (a *App) overwriteGuard(force bool) *overwriteGuard {
	return &overwriteGuard{force: force, never: storeFiles(a.StoreLocation)}
}

// outputFile is a file that a command is going to write. An empty path is none.
type outputFile struct {
	path string
	// isRun is true for a run file or baseline, which alone may replace a baseline.
	isRun bool
	// calibration is the one file of the suite that this output may be.
	calibration string
	// ifExists, if set, is the reason to refuse any file that exists.
	ifExists string
}

// protectedFile is a file that an output must not replace, and what it is, in words.
type protectedFile struct{ path, what string }

// protect describes each of paths, but for the empty ones, as what.
func protect(what string, paths ...string) (files []protectedFile) {
	for _, path := range paths {
		if path != "" {
			files = append(files, protectedFile{path, what})
		}
	}
	return files
}

// describe returns the description of the first of files that is at path, or "".
func describe(files []protectedFile, path string) string {
	if i := slices.IndexFunc(files, func(file protectedFile) bool { return sameFile(file.path, path) }); i >= 0 {
		return files[i].what
	}
	return ""
}

// check refuses, before anything is spent, each output that cannot be written or would destroy something. s may be nil.
func (g *overwriteGuard) check(s *suite.Suite, inputs []string, outputs ...outputFile) error {
	var problems problem.List
	used := slices.Concat(g.needForce, protect("a file that the command reads", inputs...))
	for _, out := range outputs {
		if out.path == "" {
			continue
		}
		// The store is ruled out before any file is opened, since closing one of its files would drop SQLite's locks.
		if info, err := os.Stat(out.path); err == nil && !info.Mode().IsRegular() {
			problems.Add(atomicfile.CheckWritable(out.path))
		} else if what := describe(g.never, out.path); what != "" {
			problems.Add(problem.InFile(out.path, wouldReplace(what), "name another file; not even --force replaces this one"))
		} else if cause := g.whyForceIsNeeded(out, s, used); cause != "" {
			problems.Add(problem.InFile(out.path, cause, "name another file, or pass --force to replace this one"))
		} else {
			problems.Add(atomicfile.CheckWritable(out.path))
		}
		used = append(used, protectedFile{out.path, "another output"})
	}
	return problems.Err()
}

func wouldReplace(what string) string {
	return "this is " + what + ", and the command would write over it"
}

// whyForceIsNeeded says why an output takes --force, or is "".
func (g *overwriteGuard) whyForceIsNeeded(out outputFile, s *suite.Suite, used []protectedFile) string {
	if g.force {
		return ""
	}
	_, err := os.Stat(out.path)
	exists, kind := err == nil, runfile.DetectKind(out.path)
	if exists && out.ifExists != "" {
		return out.ifExists
	}
	// What assay wrote itself needs no closer look, which for a large dataset would be slow.
	unknown := exists && kind == runfile.OtherFile
	var files []protectedFile
	if s != nil {
		files = suiteFiles(s, out.calibration, unknown)
	}
	what := describe(append(files, used...), out.path)
	switch {
	case what != "":
	case kind == runfile.BaselineFile && out.isRun:
		if why := whyPartial(g.run); why != "" {
			return "this is a baseline, and a partial run would write over it: " + why
		}
	case kind == runfile.BaselineFile:
		what = "a baseline"
	case unknown:
		what = describeContent(runfile.RealPath(out.path))
	}
	if what == "" {
		return ""
	}
	return wouldReplace(what)
}

// storeFiles lists a SQLite store and the files that belong to it.
func storeFiles(location string) []protectedFile {
	if strings.Contains(location, "://") {
		return nil
	}
	path := runfile.RealPath(location)
	return append(protect("the store in use", path), protect("part of the store in use", path+"-wal", path+"-shm", path+"-journal")...)
}

// suiteFiles lists a suite and all that it names, but for one calibration. With cases, it reads the dataset for what those name.
func suiteFiles(s *suite.Suite, calibration string, cases bool) []protectedFile {
	files := append(protect("the suite", s.Path), protect("the suite's dataset", s.Dataset)...)
	if cases && s.Dataset != "" {
		attached := map[string]bool{}
		for c, err := range s.DatasetSource().Cases() {
			if err != nil {
				continue
			}
			for _, m := range s.Metrics {
				m.Metric.Needs(c) // reads the files that the case's checks name
			}
			for _, attachment := range c.Attachments() {
				if !attached[attachment.File] {
					attached[attachment.File] = true
					files = append(files, protect("an attachment that "+s.Dataset+" names", attachment.File)...)
				}
			}
		}
	}
	named := slices.DeleteFunc(s.NamedFiles(), func(path string) bool { return calibration != "" && sameFile(path, calibration) })
	return append(files, protect("a file that "+s.Path+" names", named...)...)
}

// datasetOf lists where the dataset that a run names may be. The run gives its path from a suite's folder, which is not known.
func datasetOf(runPath string, run *eval.Run) []protectedFile {
	if run.Dataset == "" {
		return nil
	}
	return protect("the dataset of "+runPath, run.Dataset, filepath.Join(filepath.Dir(runPath), run.Dataset))
}

// describeContent says what a file of value is, or returns "".
func describeContent(path string) string {
	database := strings.TrimSuffix(strings.TrimSuffix(path, "-wal"), "-shm")
	if strings.HasPrefix(readStart(database), "SQLite format 3\x00") {
		return "a store or another SQLite database"
	}
	switch cases, labels := dataset.Detect(path); {
	case labels:
		return "a label sheet or a dataset with labels"
	case cases:
		return "a dataset"
	case regexp.MustCompile(`(?i)\.ya?ml$`).MatchString(path) &&
		regexp.MustCompile(`(?m)^\x{feff}?dataset_path:`).MatchString(readStart(path)):
		return "a suite"
	}
	return ""
}

func readStart(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 1<<16))
	return string(start)
}

// sameFile reports whether two paths name one file, or would once it exists.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	if a, b = runfile.RealPath(a), runfile.RealPath(b); runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return strings.EqualFold(a, b)
	}
	return a == b
}
