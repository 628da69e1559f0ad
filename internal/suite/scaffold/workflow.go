package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v4"

	"github.com/assay/assay/internal/git"
	"github.com/assay/assay/internal/version"
)

const workflowFolder = ".github/workflows"

// workflow is the data for the template files/workflow.yml. Its paths are relative to the repository's root, with forward slashes.
type workflow struct {
	// Folder is the project's folder, and File is the workflow's file.
	Folder, File string
	Branches     []string
	Variables    []variable
	// Ref is the tag or commit of assay's action.
	Ref string
}

// Name returns the workflow's name. Its concurrency groups use it too, so that two projects in one repository do not clash.
func (w workflow) Name() string { return strings.TrimSuffix(path.Base(w.File), path.Ext(w.File)) }

// Configs returns the folder of the project's suites.
func (w workflow) Configs() string { return w.Path("evals/configs") }

// Path returns the path of a file in the project.
func (w workflow) Path(name string) string { return path.Join(w.Folder, name) }

// Changes is Paths for GitLab, where ** matches only folders.
func (w workflow) Changes() (patterns []string) {
	for _, pattern := range w.Paths() {
		if strings.HasSuffix(pattern, "**") {
			pattern += "/*"
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

// noteOnPin says what CI installs for an assay that is no release. commit is empty if it cannot be pinned.
func noteOnPin(commit string) string {
	if commit == "" {
		return "this assay is no release, so CI builds it from its main branch; replace @main with a tag or a commit to pin it"
	}
	return "this assay is no release, so CI builds it from its commit " + commit + ", which must be in its public repository"
}

func slugOf(folder string) string {
	return strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(folder), "-"), "-")
}

// Paths returns the patterns of the files whose change starts the workflow.
func (w workflow) Paths() (patterns []string) {
	for _, pattern := range []string{"evals/**", "**/prompts/**", "**/ai/**", "**/llm/**", "**/*.prompt*"} {
		patterns = append(patterns, path.Join(escapePattern(w.Folder), pattern))
	}
	return append(patterns, w.File)
}

// escapePattern escapes what GitHub's filters would read as a pattern.
func escapePattern(name string) string {
	return regexp.MustCompile(`[*?+\[\]!]`).ReplaceAllString(name, `\$0`)
}

// planWorkflow prepares the workflow of the project in dir, which is absolute and has no symbolic link.
// GitHub reads workflows only at the root of a repository.
func planWorkflow(ctx context.Context, dir string, source version.Source) (File, error) {
	repository := git.Root(ctx, dir)
	root := cmp.Or(repository, dir)
	folder, err := filepath.Rel(root, dir)
	if err != nil {
		return File{}, err
	}
	w, branch := workflow{Folder: filepath.ToSlash(folder)}, git.DefaultBranch(ctx, dir)
	var existing []byte
	w.File, existing = findWorkflow(root, w.Folder)
	relative, err := filepath.Rel(dir, filepath.Join(root, filepath.FromSlash(w.File)))
	if err != nil {
		return File{}, err
	}
	file, named := File{Path: filepath.ToSlash(relative)}, suiteVariables(dir)
	if existing != nil {
		file.Notes = notesForExisting(existing, branch, named)
		return file, nil
	}
	// The two usual names are always there, so that renaming one to the other needs no edit.
	for _, name := range []string{escapePattern(branch), "main", "master", "release/**"} {
		if name != "" && !slices.Contains(w.Branches, name) {
			w.Branches = append(w.Branches, name)
		}
	}
	if len(source.Commit) < 40 { // GitHub takes no shortened commit.
		source.Commit = ""
	}
	w.Variables, w.Ref = workflowVariables(named), cmp.Or(source.Tag, source.Commit, "main")
	if source.Tag == "" {
		file.Notes = append(file.Notes, noteOnPin(source.Commit))
	}
	if repository == "" {
		file.Notes = append(file.Notes, "this folder is not in a git repository, "+
			"so the workflow assumes that it is the root and that the default branch is main or master")
	}
	if len(named) > 0 {
		file.Notes = append(file.Notes, "your suites read "+strings.Join(named, ", ")+"; add each to the repository's secrets")
	}
	file.content, err = render("workflow.yml", w)
	return file, err
}

// findWorkflow returns the name and content of the existing workflow for a project's folder. If there is none, it returns an unused
// name.
func findWorkflow(root, folder string) (name string, content []byte) {
	entries, _ := os.ReadDir(filepath.Join(root, workflowFolder))
	var taken []string
	for _, entry := range entries {
		name := path.Join(workflowFolder, entry.Name())
		taken = append(taken, name)
		content, _ := os.ReadFile(filepath.Join(root, name))
		if project, ours := projectOf(entry.Name(), content); ours && project == folder {
			return name, content
		}
	}
	slug := slugOf(folder)
	name = workflowFolder + "/assay.yml"
	for n := 1; slices.Contains(taken, name); n++ {
		if name = fmt.Sprintf("%s/assay-%s.yml", workflowFolder, slug); slug == "" || n > 1 {
			name = fmt.Sprintf("%s/assay-%d.yml", workflowFolder, n+1)
		}
	}
	return name, nil
}

// projectOf returns the folder whose suites a workflow gates. ours is false for a workflow that assay init did not write.
func projectOf(name string, content []byte) (folder string, ours bool) {
	var parsed struct {
		Env  map[string]any
		Jobs map[string]struct {
			Steps []struct{ With map[string]any }
		}
	}
	_ = yaml.Unmarshal(content, &parsed)
	for _, job := range parsed.Jobs {
		for _, step := range job.Steps {
			if command, _ := step.With["command"].(string); strings.HasPrefix(command, "assay test") {
				folder, _ = step.With["working-directory"].(string)
				return path.Clean(folder), true
			}
		}
	}
	// Earlier versions wrote a workflow that holds its own scripts, and its settings under env.
	folder, _ = parsed.Env["PROJECT_DIR"].(string)
	return path.Clean(folder), parsed.Env["BASELINE_BRANCH"] != nil || name == "assay.yml"
}

// notesForExisting tells the user what an existing workflow lacks: the default branch, or a variable that a suite reads.
func notesForExisting(content []byte, branch string, named []string) (notes []string) {
	var parsed struct {
		On struct{ Push struct{ Branches []string } }
	}
	_ = yaml.Unmarshal(content, &parsed)
	listed := parsed.On.Push.Branches
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, branch)
		return matched
	}
	if branch != "" && len(listed) > 0 && !slices.ContainsFunc(listed, matches) {
		notes = append(notes, fmt.Sprintf("a merge to %s does not start this workflow, so it records no baseline; "+
			"if that is the default branch, delete the workflow and run assay init again", branch))
	}
	for _, name := range named {
		if !regexp.MustCompile(`\b` + name + `\b`).Match(content) {
			notes = append(notes, fmt.Sprintf("a suite reads %s, which this workflow does not pass; "+
				"add %[1]s: ${{ secrets.%[1]s }} beside its other secrets", name))
		}
	}
	return notes
}

var workflowFunctions = template.FuncMap{
	"quote": strconv.Quote,
	"list": func(items []string) string {
		quoted := make([]string, len(items))
		for i, item := range items {
			quoted[i] = strconv.Quote(item)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	},
}
