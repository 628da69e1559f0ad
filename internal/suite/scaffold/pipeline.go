package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/git"
	"github.com/assay/assay/internal/version"
)

const mainPipeline = ".gitlab-ci.yml"

// pipeline is the data for the template files/gitlab.yml.
type pipeline struct {
	workflow
	// Job starts the name of each job, and Install is the command that installs assay in Image.
	Job, Image, Install string
	// Bin, if set, is the folder in the project that Install builds assay into.
	Bin string
}

// planPipeline is planWorkflow for GitLab. If the repository has a pipeline of its own, the jobs go in a file for it to include.
func planPipeline(ctx context.Context, dir string, source version.Source) (file File, err error) {
	root := cmp.Or(git.Root(ctx, dir), dir)
	folder, err := filepath.Rel(root, dir)
	if err != nil {
		return file, err
	}
	p := pipeline{workflow: workflow{Folder: filepath.ToSlash(folder), File: mainPipeline}}
	p.Job = strings.TrimSuffix("assay-"+slugOf(p.Folder), "-")
	p.Image, p.Install = "python:3.13", "pip install assay-eval=="+strings.TrimPrefix(source.Tag, "v")
	if source.Tag == "" {
		p.Image, p.Install = "golang:1.26", "go install "+version.Module+"/cmd/assay@"+cmp.Or(source.Commit, "main")
		if source.Commit != "" { // The store's cache then keeps the binary too.
			p.Bin = ".assay/bin-" + source.Commit
		}
		file.notesIfNew = []string{noteOnPin(source.Commit)}
	}
	existing, err := os.ReadFile(filepath.Join(root, mainPipeline))
	if err == nil && !bytes.Contains(existing, []byte("\n"+p.Job+"-gate:")) {
		if p.File = path.Join(".gitlab", p.Job+".yml"); !bytes.Contains(existing, []byte(p.File)) {
			file.Notes = append(file.Notes, mainPipeline+" exists, so add this to it: include: [{local: "+strconv.Quote(p.File)+"}]")
		}
	}
	file.notesIfNew = append(file.notesIfNew,
		"the pipeline needs the CI/CD variables GITLAB_TOKEN and ASSAY_PUSH_TOKEN, and your API keys; "+
			"its first lines say how to make them")
	if file.Path, err = filepath.Rel(dir, filepath.Join(root, p.File)); err != nil {
		return file, err
	}
	file.Path = filepath.ToSlash(file.Path)
	file.content, err = render("gitlab.yml", p)
	return file, err
}
