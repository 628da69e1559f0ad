package app

import (
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/subprocess"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/watch"
)

// maxWatchedFolders keeps a large repository within the system's limit on watches.
const maxWatchedFolders = 2000

// FilesToWatch returns what a run of a suite depends on: the suite, the files that it and its cases name, and the target's code.
func (a *App) FilesToWatch(config string, options runner.Options) watch.Set {
	s, err := suite.Load(config, nil)
	set := watch.Set{Inputs: []string{config}, Incomplete: err != nil}
	if s == nil {
		return set
	}
	defer s.Close()
	for _, file := range suiteFiles(s, "", err == nil) {
		set.Others = append(set.Others, file.path)
	}
	for name := range s.Bundle().Files {
		set.Inputs = append(set.Inputs, s.Resolve(name))
	}
	if s.Dataset != "" {
		set.Inputs = append(set.Inputs, s.Dataset)
	}
	for _, file := range set.Others {
		if !fileExists(file) { // The run has been waiting for it, so cannot be what writes it.
			set.Inputs = append(set.Inputs, file)
		}
	}
	target := s.TargetSettings(options.Variant, options.Model).App
	if err != nil || target == nil || target.HTTP != nil {
		return set
	}
	// What a function imports is not known, so all the code around it counts. The nearest comes first, in case there is too much.
	var roots []string
	for language, reference := range map[subprocess.Language]string{subprocess.Python: target.Python, subprocess.Node: target.Node} {
		file, _, _ := language.ParseReference(reference)
		if file = subprocess.ResolvePath(file, subprocess.ResolvePath(target.Dir, s.Dir)); fileExists(file) && reference != "" {
			roots = append(roots, filepath.Dir(file))
		}
	}
	project, _ := filepath.Abs(projectOf(config))
	seen := map[string]bool{}
	for _, root := range slices.Compact(append(roots, subprocess.ResolvePath(target.Dir, s.Dir), project)) {
		walkFolders(root, func(dir string) bool {
			if !seen[dir] {
				seen[dir], set.Code = true, append(set.Code, dir)
			}
			return len(set.Code) < maxWatchedFolders
		})
		if len(set.Code) >= maxWatchedFolders {
			a.warn("%s has too many folders, so only the first %d are watched for changes to code", root, maxWatchedFolders)
			break
		}
	}
	return set
}
