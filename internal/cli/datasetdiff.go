package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
)

func init() { datasetCommands = append(datasetCommands, newDatasetDiff) }

type datasetDiff struct {
	goldenSet
	revision string
	exitCode bool
}

func newDatasetDiff(a *console) *cobra.Command {
	var o datasetDiff
	cmd := &cobra.Command{
		Use:   "diff (OLD NEW | DATASET --rev REVISION)",
		Short: "Compare two versions of a golden set, case by case",
		Long: `Compare two versions of a golden set, case by case. Order and format are no
change, so a workbook can be compared with JSONL. An edited case is one that a
baseline no longer shares.`,
		Example: `  assay dataset diff old.jsonl evals/datasets/qa.jsonl
  assay dataset diff evals/datasets/qa.jsonl --rev origin/main`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), a, args) },
	}
	o.addFlags(cmd)
	cmd.Flags().StringVar(&o.revision, "rev", "", "take the older version from this git `REVISION`")
	cmd.Flags().BoolVar(&o.exitCode, "exit-code", false, "exit 1 if the versions differ")
	return cmd
}

func (o *datasetDiff) run(ctx context.Context, a *console, args []string) error {
	versions := len(args)
	for _, flag := range []string{o.config, o.revision} {
		if flag != "" {
			versions++
		}
	}
	if versions != 2 {
		return flagProblem("diff compares two versions", "give OLD and NEW, or one dataset and --rev REVISION")
	}
	oldPath := ""
	if o.revision == "" {
		oldPath, args = args[0], args[1:]
	}
	defer o.close()
	if err := o.find(a, args); err != nil {
		return err
	}
	var old, current []*eval.Case
	problems := o.readOld(ctx, oldPath, func(c *eval.Case) { old = append(old, c) })
	problems = append(problems, o.each(o.path, func(c *eval.Case) { current = append(current, c) })...)
	if len(problems) > 0 {
		return problems
	}
	d := dataset.Diff(old, current)
	if err := o.show(a, diffPage(d), d); err != nil || !o.exitCode || d.Unchanged == max(len(old), len(current)) {
		return err
	}
	return exitFailed
}

// readOld reads the file at path, or else the dataset as git has it.
func (o *datasetDiff) readOld(ctx context.Context, path string, add func(*eval.Case)) (problems problem.List) {
	if o.revision == "" {
		return o.each(path, add)
	}
	copied, err := os.CreateTemp("", "assay-*"+filepath.Ext(o.path))
	if err != nil {
		return problem.List{{Cause: err.Error()}}
	}
	defer interrupt.RemoveAtExit(copied.Name())()
	defer os.Remove(copied.Name())
	var complaint bytes.Buffer
	git := o.gitFile(ctx, filepath.Base(o.path))
	git.Stdout, git.Stderr = copied, &complaint
	err = git.Run()
	if _ = copied.Close(); err != nil {
		cause := cmp.Or(strings.TrimSpace(complaint.String()), err.Error())
		return problem.List{{Cause: fmt.Sprintf("git cannot give %s at %s: %s", o.path, o.revision, cause), Fix: "name a revision that has the file; a shallow clone may need git fetch"}}
	}
	for c, err := range o.suite.AsRun(dataset.ReadWith(copied.Name(), o.encoding, o.oldAttachments(ctx))) {
		if problems.Add(problem.Position{}, err); err == nil {
			add(c)
		}
	}
	for i := range problems {
		problems[i].File = o.revision + ":" + o.path
	}
	return problems
}

// gitFile is the command that prints a file as the revision has it. The path starts from the dataset's folder.
func (o *datasetDiff) gitFile(ctx context.Context, path string) *exec.Cmd {
	git := exec.CommandContext(ctx, "git", "cat-file", "--filters", "--", o.revision+":./"+path)
	git.Dir = filepath.Dir(o.path)
	return git
}

// oldAttachments finds attachments as the revision has them. One that git does not track is taken as it is now.
func (o *datasetDiff) oldAttachments(ctx context.Context) eval.Finder {
	current := dataset.Files(o.path)
	return func(a *eval.Attachment) error {
		if a.Path != "" {
			if data, err := o.gitFile(ctx, a.Path).Output(); err == nil {
				return a.Measure(data)
			}
		}
		return current(a)
	}
}

func diffPage(d dataset.Difference) *report.Page {
	page := &report.Page{}
	page.Title(report.Plain, fmt.Sprintf("%d added, %d removed, %d edited, %d annotated, %d unchanged", len(d.Added), len(d.Removed), len(d.Edited), len(d.Annotated), d.Unchanged))
	whole := func(c dataset.Change) []string { return []string{c.ID, strconv.Itoa(c.Line), c.Input} }
	listFindings(page, "Added", []string{"case", "line", "input"}, d.Added, whole)
	listFindings(page, "Removed", []string{"case", "line", "input"}, d.Removed, whole)
	listFieldChanges(page, "Edited fields, whose cases a baseline no longer shares", d.Edited)
	listFieldChanges(page, "Changed outputs, labels and bookkeeping", d.Annotated)
	return page
}

func listFieldChanges(page *report.Page, heading string, changes []dataset.Change) {
	var rows [][]string
	for _, c := range changes {
		for _, f := range c.Fields {
			old, current := fromFirstDifference(f.Old, f.New)
			rows = append(rows, []string{c.ID, strconv.Itoa(c.Line), f.Name, old, current})
		}
	}
	listFindings(page, heading, []string{"case", "line", "field", "was", "is"}, rows, func(row []string) []string { return row })
}

// fromFirstDifference drops a long shared start, so that the edit is in view.
func fromFirstDifference(old, current any) (string, string) {
	const lead, width = 15, 40
	a, b := []rune(eval.Text(old)), []rune(eval.Text(current))
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	show := func(value any, text []rune) string {
		switch {
		case value == nil:
			return "(absent)"
		case shared > 2*lead:
			return report.Clip("…"+string(text[shared-lead:]), width)
		}
		return report.Clip(string(text), width)
	}
	return show(old, a), show(current, b)
}
