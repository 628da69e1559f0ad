package app

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// plannedRun is one suite's part of a TestRequest.
type plannedRun struct {
	RunRequest
	// name tells the suite from the others.
	name string
	// suite is nil if it does not load. Its run then says why.
	suite *suite.Suite
	// err, if set, is why the suite is not run.
	err error
}

// planTest works out each suite's request, and refuses before anything is spent what is wrong with the suites together.
func (a *App) planTest(ctx context.Context, request TestRequest, shared []ReportFile) (plan []*plannedRun, err error) {
	for _, file := range request.Suites {
		one := &plannedRun{RunRequest: request.RunRequest, name: shortName(file)}
		one.Config, one.keepResults = file, len(shared) > 0
		s, err := suite.Load(file, nil)
		if s != nil {
			defer s.Close()
		}
		if plan = append(plan, one); err == nil {
			one.suite, one.name = s, path.Join(path.Dir(one.name), s.Name)
		}
	}
	nameApart(plan)
	err = cmp.Or(checkFilesApart(plan), a.checkSharedReports(plan, shared))
	if err == nil && (request.Resume || request.Options.Failed) {
		err = a.planFromStore(ctx, plan)
	}
	if err == nil {
		err = divideSelection(plan, request.Options)
	}
	for _, one := range plan {
		one.Cost.SharedCap = cmp.Or(one.Cost.SharedCap, runner.NewSharedCap(one.Options.Group))
	}
	return plan, err
}

// nameApart names by their files the suites that have the same name in one project.
func nameApart(plan []*plannedRun) {
	for _, byFile := range []func(string) string{shortName, filepath.ToSlash} {
		count := map[string]int{}
		for _, one := range plan {
			count[one.name]++
		}
		for _, one := range plan {
			if count[one.name] > 1 {
				one.name = byFile(one.Config)
			}
		}
	}
}

// checkFilesApart refuses two suites that would share a baseline or an output by accident, as qa.yaml and qa.yml would.
func checkFilesApart(plan []*plannedRun) error {
	var problems problem.List
	for i, one := range plan {
		for _, other := range plan[:i] {
			if shortName(one.Config) == shortName(other.Config) {
				problems = append(problems, problem.InFile(one.Config,
					fmt.Sprintf("this suite and %s would share their baseline and their results", other.Config), "rename one of the files"))
				continue
			}
			records := one.Options.Command == runner.BaselineCommand
			if one.suite == nil || other.suite == nil || one.Gate.Baseline != "" || records && one.Output != "" {
				continue
			}
			// A suite may name another's baseline on purpose, to be gated against it.
			file, named := baselineOf(one.suite, one.BaselineDir), one.suite.Baseline != "" || other.suite.Baseline != ""
			if sameFile(file, baselineOf(other.suite, other.BaselineDir)) && (records || !named) {
				problems = append(problems, problem.InFile(one.Config,
					fmt.Sprintf("this suite and %s have the same baseline, %s", other.Config, file),
					"give each its own under the key baseline"))
			}
		}
	}
	return problems.Err()
}

func (a *App) checkSharedReports(plan []*plannedRun, shared []ReportFile) error {
	var outputs []outputFile
	for _, file := range shared {
		outputs = append(outputs, outputFile{path: file.Path})
	}
	for _, one := range plan {
		if len(outputs) == 0 || one.DryRun {
			break
		}
		inputs := []string{one.Config, one.Gate.Baseline, one.OutputsFile, one.Output}
		if err := a.overwriteGuard(one.Force).check(one.suite, inputs, outputs...); err != nil {
			return err
		}
	}
	return nil
}

// planFromStore does the part of a plan that depends on earlier runs.
func (a *App) planFromStore(ctx context.Context, plan []*plannedRun) error {
	st, err := store.Open(ctx, a.StoreLocation)
	if err != nil {
		return err
	}
	defer st.Close()
	if plan[0].Resume {
		if err := planResume(ctx, st, plan); err != nil {
			return err
		}
	}
	// Under --failed a suite that never ran is left out. If none ever ran, each says so as an error.
	var unrun []*plannedRun
	for _, one := range plan {
		if one.suite != nil && one.Options.Failed && !one.Resume {
			if runs, err := runner.RecentRunsOf(ctx, st, one.suite); err != nil {
				return err
			} else if len(runs) == 0 {
				unrun = append(unrun, one)
			}
		}
	}
	for _, one := range unrun {
		if len(unrun) < len(plan) {
			one.err = NothingToRun("it has no earlier run for --failed to look at")
		}
	}
	return nil
}

// planResume continues one earlier command. A suite that it never reached starts afresh with that command's
// selection, since a run of that suite from some other day would be no test of today's files.
func planResume(ctx context.Context, st *store.Store, plan []*plannedRun) error {
	var found []store.RunRecord
	var firstErr error
	defaultRepeats := map[string]int{} // by run
	for _, one := range plan {
		if one.suite != nil {
			choice, err := runner.ChooseRunToResume(ctx, st, one.suite, one.Options, one.ResumeRun)
			if firstErr = cmp.Or(firstErr, err); err == nil {
				found = append(found, choice.RunRecord)
				defaultRepeats[choice.ID] = runner.DefaultRepeats(one.suite)
				if one.Options.Command == runner.BaselineCommand {
					defaultRepeats[choice.ID] = max(defaultRepeats[choice.ID], BaselineRepeats)
				}
			}
		}
	}
	if len(found) == 0 {
		return firstErr
	}
	slices.SortFunc(found, func(a, b store.RunRecord) int { return b.StartedAt.Compare(a.StartedAt) })
	chosen := found[max(0, slices.IndexFunc(found, store.RunRecord.Unfinished))]
	for _, one := range plan {
		if one.Options.Group = cmp.Or(chosen.Setup.Group, one.Options.Group); one.suite == nil {
			continue
		}
		runs, err := runner.RunsOf(ctx, st, one.suite)
		if err != nil {
			return err
		}
		related := func(r store.RunRecord) bool { return r.ID == chosen.ID || r.Setup.Group == one.Options.Group }
		if i := slices.IndexFunc(runs, related); i >= 0 {
			one.ResumeRun = runs[i].ID
			continue
		}
		repeats, was := one.Options.Repeats, chosen.Setup
		one.Resume, one.ResumeRun, one.Options = false, "", one.Options.Inherit(chosen.Run)
		if was.Kind == eval.RecordedTarget || was.Repeats == defaultRepeats[chosen.ID] {
			one.Options.Repeats = repeats // That run's repeats came from its suite or the default, and not from --repeats.
		}
		if one.Cost.Batch = one.Cost.Batch || chosen.Setup.Batch; one.Options.Pick.FailedIn != "" {
			one.Options.Failed, one.Options.Pick.FailedIn, one.Options.Pick.Cases = true, "", nil
		}
	}
	return nil
}

// divideSelection leaves out each suite that has none of the cases or tags asked for, and refuses one that no suite has.
func divideSelection(plan []*plannedRun, given runner.Options) error {
	var ids []string
	tags, allRead := map[string]bool{}, true
	for _, one := range plan {
		o := &one.Options
		if len(o.Pick.Cases) == 0 && (len(o.Tags) == 0 || len(plan) == 1) {
			continue
		}
		var cases map[string]*eval.Case
		if one.suite != nil {
			cases = suiteCases(one.suite)
		}
		if len(cases) == 0 {
			allRead = false
			continue
		}
		selected, own := false, map[string]bool{}
		for id, c := range cases {
			ids = append(ids, id)
			for _, tag := range c.Tags {
				own[tag], tags[tag] = true, true
			}
			selected = selected || eval.TagsSelect(o.Tags, c.Tags) && (len(o.Pick.Cases) == 0 || slices.Contains(o.Pick.Cases, id))
		}
		if selected {
			o.Tags = slices.DeleteFunc(slices.Clone(o.Tags), func(tag string) bool { return !own[tag] })
		} else {
			one.err = NothingToRun(eval.Setup{Tags: o.Tags, Pick: o.Pick}.Selection() + " selects none of its cases")
		}
	}
	if !allRead || len(ids) == 0 {
		return nil
	}
	slices.Sort(ids)
	problems := runner.UnknownCases(given.Pick.Cases, slices.Compact(ids))
	for _, tag := range given.Tags {
		if !tags[tag] {
			problems = append(problems, problem.New(fmt.Sprintf("--tag %q selects no case in any suite", tag), "check its spelling"))
		}
	}
	if len(problems) == 0 && !slices.ContainsFunc(plan, func(one *plannedRun) bool { return one.err == nil }) {
		return problem.New(eval.Setup{Tags: given.Tags, Pick: given.Pick}.Selection()+" selects no case", "leave out one of these flags")
	}
	return problems.Err()
}

// expandPaths puts the suite's short name in the request's paths.
func (r *RunRequest) expandPaths() {
	r.Reports = slices.Clone(r.Reports)
	paths := []*string{&r.Output, &r.OutputsFile, &r.Gate.Baseline, &r.Gate.Report}
	for i := range r.Reports {
		paths = append(paths, &r.Reports[i].Path)
	}
	for _, file := range paths {
		*file = strings.ReplaceAll(*file, suitePlaceholder, filepath.FromSlash(shortName(r.Config)))
	}
}
