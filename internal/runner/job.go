package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/target"
)

// Command is a command that makes runs. The store keeps its name.
type Command string

// The commands that make runs.
const (
	RunCommand      Command = "run"
	BaselineCommand Command = "baseline"
	TestCommand     Command = "test"
	CompareCommand  Command = "compare"
)

// Options chooses what runs. The zero value runs the whole suite once.
type Options struct {
	// Command is the command that starts the run. Only the same command finds the run again with --resume.
	Command Command
	Variant string
	Model   string
	Tags    []string // a case needs any one of them
	Limit   int
	Pick    eval.Pick
	Repeats int
	// RepeatsIfLive stands in for a Repeats of 0, unless the outputs are recorded and so would only be the same again.
	RepeatsIfLive int
	NoJudge       bool
	// Outputs is an earlier run, with its results. Its outputs are scored again, and the target is not called.
	Outputs *eval.Run
	// Failed asks for the cases that failed in the last run. The caller puts them in Pick, or a resumed run has them.
	Failed bool
	// Group is the run's eval.Setup.Group.
	Group string
}

// Job is a suite and a selection of its cases, checked and ready to run.
type Job struct {
	Suite   *suite.Suite
	Options Options
	// Cases is how many cases are selected, and Samples how many samples they have in all.
	Cases, Samples int
	// MustPass has the ids of the selected cases that are marked must_pass.
	MustPass []string
	// Models names every model that the job may call.
	Models []string
	// Retirements has a warning for each of the job's models that its provider has retired or soon will. The run's warnings include them.
	Retirements []string
	// Commit is the git commit that an application's answers come from, if that is known.
	Commit string
	// Gated is set before Start if a gate will follow.
	Gated bool
	// Remote, if set before Preflight, has workers on other machines do the samples. They check their own keys and programs.
	Remote Remote

	target         target.Target
	scorer         *Scorer
	outputs        map[string][]eval.Result // Options.Outputs, by case
	sampled        map[string]bool          // the ids that --sample chose
	kind           eval.TargetKind          // of target, once targetKind has found it
	trials         int                      // the most recorded trials that a case has, or 0 if no id repeats
	recordedFields []string                 // as in eval.Setup
	datasetHash    string
	reads          fieldReads
	usesJudge      map[*metric.Built]bool // whether any case needs its judge
	modelMetrics   []string               // the main values of the metrics that call a model
	warnings       []string
}

// DefaultRepeats returns how often a live run repeats each case unless it is told: once, or as often as a metric's trials need.
func DefaultRepeats(s *suite.Suite) int {
	repeats := 1
	for _, m := range s.Metrics {
		repeats = max(repeats, m.MostTrials())
	}
	return repeats
}

// Prepare reads the dataset once and checks every case against the target and
// the metrics. It makes no call. The error lists every problem found.
func Prepare(s *suite.Suite, options Options) (*Job, error) {
	j := &Job{Suite: s, Options: options, scorer: NewScorer(s.Metrics, s.KeepThoughts), usesJudge: map[*metric.Built]bool{}}
	j.Options.Repeats = max(1, options.Repeats)
	var problems problem.List
	if options.Outputs != nil {
		j.outputs = map[string][]eval.Result{}
		cases, _ := eval.GroupByCase(slices.Clone(options.Outputs.Results)) // Validation edits them.
		for _, results := range cases {
			j.outputs[results[0].CaseID] = results
		}
		problems = j.validateEarlierRun()
		j.Options.Repeats = max(1, options.Outputs.Setup.Repeats)
	} else {
		var err error
		j.target, err = s.Target(options.Variant, options.Model)
		problems.AddAt(problem.Position{File: s.Path}, err)
		if err == nil && options.Repeats == 0 && j.targetKind() != eval.RecordedTarget {
			j.Options.Repeats = max(DefaultRepeats(s), options.RepeatsIfLive)
		}
	}
	problems = slices.Concat(problems, j.validateCases(), j.validateRepeats())
	if len(problems) > 0 {
		_ = j.Close()
		return nil, problems
	}
	j.Retirements = s.RetirementWarnings(j.Models, j.judgeModels())
	j.warnings = append(j.warnings, j.Retirements...)
	return j, nil
}

// judgeModels names the models that judge for the job's metrics and for its win_rate rule.
func (j *Job) judgeModels() (names []string) {
	s := j.Suite
	if j.Options.NoJudge {
		return nil
	}
	for _, m := range s.Metrics {
		if judge := cmp.Or(m.Definitions[0].Judge, s.JudgeModel); j.usesJudge[m] && slices.Contains(j.Models, judge) {
			names = append(names, judge)
		}
	}
	if slices.ContainsFunc(s.Gate.Rules, func(rule eval.Rule) bool { return rule.Metric == eval.WinRate }) {
		names = append(names, cmp.Or(s.Pairwise.Model, s.JudgeModel))
	}
	return names
}

// Preflight finds what would fail every case, such as a missing interpreter.
func (j *Job) Preflight(ctx context.Context) error {
	if j.Remote != nil {
		return nil
	}
	var problems problem.List
	if j.target != nil {
		problems.AddAt(j.Suite.At("target"), j.target.Preflight(ctx))
	}
	for _, m := range j.Suite.Metrics {
		if p, ok := m.Metric.(metric.Preflighter); ok {
			problems.AddAt(m.Position, p.Preflight(ctx, j.Options.Repeats))
		}
	}
	return cmp.Or(ctx.Err(), problems.Err())
}

// Close ends the target's processes. The suite stays open.
func (j *Job) Close() error {
	if j.target == nil {
		return nil
	}
	return j.target.Close()
}

// Header returns what is known of the job's run before it starts.
func (j *Job) Header() *eval.Run {
	s, o := j.Suite, j.Options
	run := &eval.Run{Format: eval.Format, Suite: s.Name, Variant: o.Variant, Dataset: s.DatasetPath, Gate: s.Gate, Usage: []eval.Usage{}}
	if o.Outputs != nil {
		run.Model, run.Variant, run.Setup = o.Outputs.Model, o.Outputs.Variant, o.Outputs.Setup
		run.Setup.OutputsOf, run.Setup.Resumed = o.Outputs.ID, 0
	} else {
		run.Model, run.Setup = j.describeTarget()
		run.Setup.Commit, run.Setup.RecordedFields = j.Commit, j.recordedFields
	}
	setup := &run.Setup
	setup.Thoughts = eval.ThoughtsSeparated
	if s.KeepThoughts {
		setup.Thoughts = eval.ThoughtsKept
	}
	setup.DatasetHash, setup.Repeats, setup.Model = j.datasetHash, o.Repeats, o.Model
	setup.Tags, setup.Limit, setup.NoJudge = o.Tags, o.Limit, o.NoJudge
	setup.Pick, setup.Group = o.Pick, o.Group
	if o.Outputs != nil && !setup.Partial() { // Scoring a partial run again does not make it a full one.
		setup.Tags, setup.Limit, setup.Pick = o.Outputs.Setup.Tags, o.Outputs.Setup.Limit, o.Outputs.Setup.Pick
	}
	for _, m := range s.Metrics {
		for _, d := range m.Definitions {
			if !j.usesJudge[m] {
				d.Judge, d.Trust = "", ""
			}
			if m.RepeatsNeeded(d.Name) <= o.Repeats {
				run.Definitions = append(run.Definitions, d)
			}
		}
	}
	return run
}
