package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// ResumeChoice is the run that a command resumes.
type ResumeChoice struct {
	store.RunRecord
	// Others are the suite file's other unfinished runs, newest first.
	Others []store.RunRecord
}

// ChooseRunToResume returns the run to resume. Given an id, it is that run. Otherwise it looks at the runs with this suite
// file, command, variant and selection of cases, and takes the newest unfinished one, or else the newest. The error is
// a problem.Problem if there is no such run, or if another process is still running it.
func ChooseRunToResume(ctx context.Context, st *store.Store, s *suite.Suite, o Options, id string) (ResumeChoice, error) {
	runs, err := RunsOf(ctx, st, s)
	if err != nil {
		return ResumeChoice{}, err
	}
	want := newResumeRequest(s, o)
	var chosen store.RunRecord
	if id != "" {
		chosen, err = want.byID(ctx, st, runs, id)
	} else {
		chosen, err = want.newest(runs)
	}
	if err != nil {
		return ResumeChoice{}, err
	}
	if alive, err := st.Locked(ctx, chosen.ID); alive || err != nil {
		return ResumeChoice{}, cmp.Or(err, stillRunningProblem(chosen.ID))
	}
	others := slices.DeleteFunc(runs, func(r store.RunRecord) bool { return r.ID == chosen.ID || !r.Unfinished() })
	return ResumeChoice{chosen, others}, nil
}

func stillRunningProblem(id string) error {
	return problem.New(fmt.Sprintf("run %s is still running in another process", id), "wait for it to finish, or stop it and then resume")
}

// RunsOf returns the stored runs of a suite's file, newest first.
func RunsOf(ctx context.Context, st *store.Store, s *suite.Suite) ([]store.RunRecord, error) {
	runs, err := st.RunRecords(ctx, s.Name, suiteFile(s))
	return ownRuns(s, runs), err
}

// RecentRunsOf is RunsOf for the newest few, and so takes no longer as the store grows.
func RecentRunsOf(ctx context.Context, st *store.Store, s *suite.Suite) ([]store.RunRecord, error) {
	const limit = 50
	runs, err := st.RecentRunRecords(ctx, s.Name, suiteFile(s), limit)
	slices.SortStableFunc(runs, func(a, b store.RunRecord) int { return b.StartedAt.Compare(a.StartedAt) })
	return ownRuns(s, runs), err
}

// ownRuns leaves out the runs of other suites that have the same name.
func ownRuns(s *suite.Suite, runs []store.RunRecord) []store.RunRecord {
	file := suiteFile(s)
	inProject := pathInProject(file)
	root := strings.TrimSuffix(file, inProject)
	return slices.DeleteFunc(runs, func(r store.RunRecord) bool {
		if r.SuiteFile == file {
			return false
		}
		if r.SuiteFile == "" { // An earlier version stored no path.
			return r.Dataset != s.DatasetPath
		}
		// The project may have moved, or the run be from another machine's checkout.
		_, err := os.Stat(r.SuiteFile)
		return !errors.Is(err, fs.ErrNotExist) || !strings.HasSuffix(r.SuiteFile, "/"+inProject) ||
			ofNestedProject(r.SuiteFile, root, inProject)
	})
}

// ofNestedProject reports whether a path from another checkout, though it ends in inProject, names
// a suite that lies deeper under root: …/billing/evals/configs/qa.yaml, where inProject is evals/configs/qa.yaml.
func ofNestedProject(stored, root, inProject string) bool {
	for i := range len(stored) - len(inProject) - 1 {
		if stored[i] != '/' {
			continue
		}
		if _, err := os.Stat(root + stored[i+1:]); err == nil {
			return true
		}
	}
	return false
}

// suiteFile is the suite's absolute path, with no links and with forward slashes.
func suiteFile(s *suite.Suite) string { return filepath.ToSlash(runfile.RealPath(s.Path)) }

// pathInProject returns a file's path from the root of its repository, or from the working folder if it is in no repository.
func pathInProject(file string) string {
	root := filepath.ToSlash(runfile.RealPath("."))
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			root = filepath.ToSlash(dir)
			break
		}
	}
	return strings.TrimPrefix(file, root+"/")
}

// resumeRequest is what a command line says about the run that it wants to resume.
type resumeRequest struct {
	Options
	suite *suite.Suite
	// datasetHash returns the hash of the cases that the options select.
	datasetHash func() string
}

func newResumeRequest(s *suite.Suite, o Options) resumeRequest {
	return resumeRequest{Options: o, suite: s, datasetHash: sync.OnceValue(func() string {
		digest := newDatasetDigest()
		for c, err := range (&Job{Suite: s, Options: o}).Selected() {
			if err == nil {
				digest.add(c)
			}
		}
		return digest.String()
	})}
}

func (w resumeRequest) newest(runs []store.RunRecord) (store.RunRecord, error) {
	// An exact match comes first. Failing that, the command line may select more cases than the run did, or leave out its variant.
	for _, matches := range []func(*eval.Run) bool{
		func(r *eval.Run) bool { return w.sameVariant(r) && w.sameSelection(r) },
		w.sameVariant,
		func(*eval.Run) bool { return true },
	} {
		candidates := slices.DeleteFunc(slices.Clone(runs), func(r store.RunRecord) bool {
			return !w.sameCommand(r) || !matches(r.Run) || w.conflictingFlag(r.Run) != ""
		})
		if len(candidates) > 0 {
			return candidates[max(0, slices.IndexFunc(candidates, store.RunRecord.Unfinished))], nil
		}
	}
	invalid := problem.InFile(w.suite.Path,
		fmt.Sprintf("there is nothing to resume: the store has no run of suite %q from this file", w.suite.Name),
		"run without --resume, or name the store that has it with --store")
	if len(runs) > 0 {
		nearest := runs[max(0, slices.IndexFunc(runs, store.RunRecord.Unfinished))]
		invalid.Cause = fmt.Sprintf("the store has no run of this command to resume; the nearest is %s, from `%s`",
			nearest.ID, CommandLine(nearest))
		invalid.Fix = "run without --resume, or add --resume to that command"
	}
	return store.RunRecord{}, invalid
}

func (w resumeRequest) byID(ctx context.Context, st *store.Store, runs []store.RunRecord, id string) (store.RunRecord, error) {
	run, err := st.RunRecord(ctx, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return run, problem.New(fmt.Sprintf("the store %s has no run %q", st, id),
			"copy the id from a run file or the history page, or use --store to name the store that has the run")
	case err != nil:
		return run, err
	case !slices.ContainsFunc(runs, func(r store.RunRecord) bool { return r.ID == id }):
		return run, problem.New(
			fmt.Sprintf("run %s belongs to the suite %s, not to %s", id, cmp.Or(run.SuiteFile, run.Suite), w.suite.Path),
			"name that suite")
	}
	if flag := w.conflictingFlag(run.Run); flag != "" {
		return run, problem.New(
			fmt.Sprintf("run %s is from `%s`, and resuming it with this %s would lose its results", id, CommandLine(run), flag),
			fmt.Sprintf("leave out %s, or start a new run", flag))
	}
	return run, nil
}

func (w resumeRequest) sameCommand(r store.RunRecord) bool {
	if r.Command == "" { // An earlier version stored none. A run with one repeat must not become a baseline.
		return w.Command != BaselineCommand || r.Setup.Repeats > 1 || r.Best != nil
	}
	return r.Command == string(w.Command)
}

func (w resumeRequest) sameVariant(r *eval.Run) bool {
	return w.Outputs != nil || r.Setup.OutputsOf == "" && r.Variant == w.Variant
}

// sameSelection reports whether a run has each part of the selection that the command line gives.
func (w resumeRequest) sameSelection(r *eval.Run) bool {
	if w.Repeats != 0 && w.Repeats != r.Setup.Repeats || w.NoJudge && !r.Setup.NoJudge {
		return false
	}
	pick := r.Setup.Pick
	sameCases := w.Failed && pick.FailedIn != "" || !w.Failed && sameSet(w.Pick.Cases, pick.Cases)
	sameSample := w.Pick.Sample == pick.Sample && w.Pick.Seed == pick.Seed
	sameFlags := w.Limit == r.Setup.Limit && sameSet(w.Tags, r.Setup.Tags) && sameCases && sameSample
	return !w.selectsCases() || sameFlags || !w.Failed && w.datasetHash() == r.Setup.DatasetHash
}

// conflictingFlag names a flag that asks for a different target than the run had, or for fewer samples. It returns "" if none does.
func (w resumeRequest) conflictingFlag(r *eval.Run) (flag string) {
	s := r.Setup
	fewerTags := len(w.Tags) > 0 && (len(s.Tags) == 0 || !containsAll(w.Tags, s.Tags))
	lowerLimit := w.Limit > 0 && (s.Limit == 0 || w.Limit < s.Limit)
	fewerCases := len(w.Pick.Cases) > 0 && (len(s.Pick.Cases) == 0 || !containsAll(w.Pick.Cases, s.Pick.Cases))
	smallerSample := w.Pick.Sample > 0 && (s.Pick.Sample == 0 || w.Pick.Sample < s.Pick.Sample || w.Pick.Seed != s.Pick.Seed)
	switch {
	case w.Outputs != nil && w.Outputs.ID != s.OutputsOf:
		return "--outputs"
	case w.Variant != "" && w.Variant != r.Variant:
		return "--variant"
	case w.Model != "" && w.Model != s.Model && w.Model != r.Model:
		return "--model"
	case w.Repeats != 0 && w.Repeats < s.Repeats:
		return "--repeats"
	case fewerTags && w.datasetHash() != s.DatasetHash:
		return "--tag"
	case lowerLimit && w.datasetHash() != s.DatasetHash:
		return "--limit"
	case w.Failed && s.Pick.FailedIn == "":
		return "--failed"
	case fewerCases && w.datasetHash() != s.DatasetHash:
		return "--case"
	case smallerSample && w.datasetHash() != s.DatasetHash:
		return "--sample"
	}
	return ""
}

func containsAll(all, some []string) bool {
	return !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(all, one) })
}

func sameSet(a, b []string) bool { return containsAll(a, b) && containsAll(b, a) }

func (o Options) selectsCases() bool {
	return len(o.Tags) > 0 || o.Limit > 0 || !o.Pick.IsZero() || o.Failed
}

// Inherit fills the options that o leaves unset from the run that is being resumed.
func (o Options) Inherit(previous *eval.Run) Options {
	setup := previous.Setup
	o.Variant, o.Model, o.Repeats = cmp.Or(o.Variant, previous.Variant), cmp.Or(o.Model, setup.Model), cmp.Or(o.Repeats, setup.Repeats)
	if o.Failed { // The cases that failed before that run, and not those that failed in it.
		o.Failed = false
		if o.selectsCases() {
			o.Pick.Cases, o.Pick.FailedIn = setup.Pick.Cases, setup.Pick.FailedIn
		}
	}
	if !o.selectsCases() {
		o.Tags, o.Limit, o.Pick = setup.Tags, setup.Limit, setup.Pick
	}
	o.NoJudge = o.NoJudge || setup.NoJudge
	return o
}

// CommandLine returns the command and the flags that chose a run's target and cases.
func CommandLine(r store.RunRecord) string {
	s, words := r.Setup, []string{"assay", cmp.Or(r.Command, string(RunCommand))}
	add := func(given bool, flag ...string) {
		if given {
			words = append(words, flag...)
		}
	}
	add(s.OutputsOf != "", "--outputs", "RUN")
	add(r.Variant != "" && s.OutputsOf == "", "--variant", r.Variant)
	add(s.Model != "", "--model", s.Model)
	add(s.Partial(), s.Selection())
	add(s.Repeats > 1 && r.Command != string(BaselineCommand), "--repeats", fmt.Sprint(s.Repeats))
	add(s.NoJudge, "--no-judge")
	return strings.Join(words, " ")
}
