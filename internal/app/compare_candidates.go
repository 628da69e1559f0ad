package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// candidate is one side of a comparison: a run file, or a job. Until the job has
// run, Run holds a placeholder for each result, to check and estimate with.
type candidate struct {
	pairwise.NamedRun
	path string
	job  *runner.Job
	// previous is the run that the job resumes, or nil.
	previous *eval.Run
}

// addCandidates reads the run files and prepares the jobs, listing every problem before any call.
func (c *comparison) addCandidates() (err error) {
	s, paths := c.session.suite, c.RunFiles
	var problems problem.List
	c.judge, err = pairwise.ForSuite(s)
	problems.Add(err)
	for _, path := range paths {
		problems.Add(c.addRun(path))
	}
	jobs := c.jobs(s, len(paths))
	if len(paths)+len(jobs) < 2 {
		problems.Add(problem.New("there is nothing to compare",
			"name two run files, give --model twice, or add variants to the suite"))
	}
	for _, options := range jobs {
		if err := c.addJob(s, options); err != nil {
			problems.Add(err)
			break // the next would find the same problems in the dataset
		}
	}
	if len(problems) > 0 {
		return problems
	}
	if !c.Options.NoJudge {
		c.session.models = []string{c.judge.Definition.Judge}
	}
	c.makeNamesUnique()
	_, err = c.newTournament()
	return err
}

// jobs lists what has to be run: each model named, under each variant named.
func (c *comparison) jobs(s *suite.Suite, runs int) []runner.Options {
	models, variants := c.Models, c.Variants
	if runs+len(models)+len(variants) == 0 {
		variants = s.VariantNames()
	}
	var jobs []runner.Options
	for _, variant := range orDefault(variants) {
		for _, model := range orDefault(models) {
			options := c.Options
			options.Variant, options.Model = variant, model
			jobs = append(jobs, options)
		}
	}
	switch named := len(models)+len(variants) > 0; {
	case !named && runs != 1:
		return nil
	case named && runs+len(jobs) == 1:
		return append([]runner.Options{c.Options}, jobs...)
	}
	return jobs
}

// orDefault returns names or, if there are none, the one empty name that stands for the suite's own setting.
func orDefault(names []string) []string {
	if len(names) == 0 {
		return []string{""}
	}
	return names
}

func (c *comparison) addRun(path string) error {
	run, err := runfile.Open(path)
	if err != nil {
		return err
	}
	if run.Status != eval.Complete {
		return problem.InFile(path, fmt.Sprintf("this run is %s", run.Status), "finish it with assay run --resume")
	}
	if run, err = selectCases(run, path, c.Options); err != nil {
		return err
	}
	name := run.Variant
	if name == "" && run.Setup.Kind == eval.ModelTarget {
		name = run.Model
	}
	c.candidates = append(c.candidates, &candidate{NamedRun: pairwise.NamedRun{Name: cmp.Or(name, stem(path)), Run: run}, path: path})
	return nil
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func (c *comparison) addJob(s *suite.Suite, options runner.Options) error {
	options.Command = runner.CompareCommand
	job, err := runner.Prepare(s, options)
	if err != nil {
		return err
	}
	name := strings.TrimSpace(options.Variant + " " + options.Model)
	one := &candidate{NamedRun: pairwise.NamedRun{Name: name, Run: job.Header()}, job: job}
	if one.Name == "" && len(c.Models) == 0 {
		one.Name = s.Name
	}
	one.Name = cmp.Or(one.Name, one.Run.Model)
	c.candidates, c.toRun = append(c.candidates, one), append(c.toRun, one)
	for row, err := range job.Selected() {
		if err != nil {
			return err
		}
		for repeat := range job.Options.Repeats {
			placeholder := eval.Sample{Case: row, Repeat: repeat, Output: eval.Output{Text: fmt.Sprint(len(c.candidates), row.ID)}}
			one.Run.Results = append(one.Run.Results, eval.NewResult(&placeholder))
		}
	}
	return nil
}

// makeNamesUnique renames candidates that share a name: by their file, its whole path, and at last a number.
func (c *comparison) makeNamesUnique() {
	for _, rename := range []func(i int, one *candidate) string{
		func(_ int, one *candidate) string { return stem(cmp.Or(one.path, ".")) },
		func(_ int, one *candidate) string { return one.path },
		func(i int, one *candidate) string { return fmt.Sprintf("%s #%d", one.Name, i+1) },
	} {
		uses := map[string]int{}
		for _, one := range c.candidates {
			uses[one.Name]++
		}
		for i, one := range c.candidates {
			if uses[one.Name] > 1 {
				one.Name = cmp.Or(rename(i, one), one.Name)
			}
		}
	}
}

// newTournament lists the matches, or returns those listed before if no candidate can have changed since.
func (c *comparison) newTournament() (*pairwise.Tournament, error) {
	if c.fixedTournament != nil {
		return c.fixedTournament, nil
	}
	runs := make([]pairwise.NamedRun, len(c.candidates))
	for i, one := range c.candidates {
		runs[i] = one.NamedRun
	}
	t, err := pairwise.NewTournament(c.judge, runs, c.casesWithIDs)
	if err == nil && len(c.toRun) == 0 {
		c.fixedTournament = t
	}
	return t, err
}

// preflight finds what would stop a later candidate or the judge, before the first is paid for.
func (c *comparison) preflight(ctx context.Context) error {
	var problems problem.List
	models := slices.Clone(c.session.models)
	for _, one := range c.toRun {
		models = append(models, one.job.Models...)
		problems.Add(one.job.Preflight(ctx))
	}
	slices.Sort(models)
	estimator := runner.NewEstimator(c.session.env, c.session.suite, c.Cost)
	problems.Add(estimator.Check(slices.Compact(models)...))
	problems.Add(c.findPrevious(ctx))
	return cmp.Or(ctx.Err(), problems.Err())
}

// retirements warns of the candidates' and the judge's models that are near their retirement or past it.
func (c *comparison) retirements() []string {
	warnings := c.session.suite.RetirementWarnings(nil, c.session.models)
	for _, one := range c.toRun {
		warnings = append(warnings, one.job.Retirements...)
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

func (c *comparison) runCandidate(ctx context.Context, one *candidate) error {
	previous := one.previous
	c.note("running %s", one.Name)
	if previous != nil {
		c.Cost.Batch = c.Cost.Batch || previous.Setup.Batch // as in assay run, or its open batches would be lost
		c.warnOfDroppedCap(previous, c.Cost)
	}
	x, err := c.score(ctx, c.session.env, one.job, c.Cost, previous)
	if x == nil {
		return err
	}
	one.Run, c.runsBill = x.Run, c.runsBill.plus(Bill{x.Run.Usage, x.Run.Savings})
	x.Run.Stream = storedResults(ctx, x)
	for _, warning := range x.Run.Warnings {
		if !slices.Contains(one.job.Retirements, warning) { // The comparison gives those, once each.
			c.warn("%s: %s", one.Name, warning)
		}
	}
	return errors.Join(err, x.Close(ctx))
}

// findPrevious gives each candidate, under --resume, the newest run that compare made of it on the same cases.
// If a comparison of them was cut short, no run of an earlier, finished one stands in for those that it never reached.
func (c *comparison) findPrevious(ctx context.Context) error {
	if !c.Resume {
		return nil
	}
	runs, err := runner.RunsOf(ctx, c.session.env.Store, c.session.suite)
	key := func(r *eval.Run) [5]any {
		return [5]any{r.Variant, r.Model, r.Setup.DatasetHash, r.Setup.Repeats, r.Setup.OutputsOf}
	}
	runs = slices.DeleteFunc(runs, func(r store.RunRecord) bool {
		return r.Command != "" && r.Command != string(runner.CompareCommand) ||
			!slices.ContainsFunc(c.toRun, func(one *candidate) bool { return key(one.Run) == key(r.Run) })
	})
	if slices.ContainsFunc(runs, func(r store.RunRecord) bool { return r.InProgress }) {
		runs = slices.DeleteFunc(runs, func(r store.RunRecord) bool { return !r.InProgress })
	}
	for _, one := range c.toRun {
		if i := slices.IndexFunc(runs, func(r store.RunRecord) bool { return key(r.Run) == key(one.Run) }); i >= 0 {
			one.previous = runs[i].Run
			runs = slices.Delete(runs, i, i+1)
		}
	}
	return err
}

// finishRuns marks the comparison's own runs as finished, once it has no more use for them.
func (c *comparison) finishRuns(ctx context.Context) (err error) {
	for _, one := range c.toRun {
		err = cmp.Or(err, c.session.env.Store.FinishRun(ctx, one.Run.ID))
	}
	return err
}

func (c *comparison) close() {
	for _, one := range c.toRun {
		_ = one.job.Close() // its results are in, whatever becomes of its processes
	}
}
