package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/target"
)

// maxProblems is the number of different problems at which validation gives up on a dataset that is wrong throughout.
const maxProblems = 1000

// validateCases makes the first pass over the dataset. It counts the cases, shows them to the metrics,
// and collects every problem that can be found without a call.
func (j *Job) validateCases() problem.List {
	if j.Suite.Dataset == "" {
		return problem.List{problem.InFile(j.Suite.Path, `the suite has no "dataset_path"`,
			"add dataset_path: the file of cases, relative to this file")}
	}
	var found dataset.Problems
	j.initReads()
	v := newCaseSurvey(j)
	for c, err := range j.Selected() {
		if found.Kinds() >= maxProblems {
			break
		}
		if found.AddRow(j.Suite.Dataset, err); err != nil {
			continue
		}
		if j.Cases++; c.MustPass {
			j.MustPass = append(j.MustPass, c.ID)
		}
		v.add(c)
		found.Add(j.validateCase(c, v))
	}
	j.datasetHash = v.digest.String()
	v.countSamples()
	if found.Kinds() > 0 {
		return v.suggestFields(found.List())
	}
	j.warnings = append(j.warnings, v.warnings()...)
	return append(v.checkRetrieval(), j.validateTags(v.tags)...)
}

// validateCase checks a case, and each of its trials that will be scored, against the target and the metrics.
func (j *Job) validateCase(c *eval.Case, v *caseSurvey) (problems problem.List) {
	rows := []*eval.Case{c}
	if c.Trials != nil && j.reads.recordedOutputs {
		rows = c.Trials
	}
	var reads eval.Reads
	var warnings []string
	for _, row := range rows {
		if row == c || j.outputs == nil {
			problems = append(problems, j.validateForTarget(row)...)
		}
		for _, m := range j.Suite.Metrics {
			needs := m.Metric.Needs(row)
			found := j.validateForMetric(m, needs, row, v.suppliesContext)
			if observer, ok := m.Metric.(metric.Observer); ok && len(found) == 0 && row == c {
				observer.Observe(c)
			}
			problems = append(problems, found...)
			reads.Add(needs.Reads)
			reads.Add(eval.Reads{Fields: needs.Fields})
		}
		if j.target != nil {
			warnings = appendNew(warnings, target.CaseWarnings(j.target, row)...)
		}
		// Refuse a recorded field that a metric needs but cannot read. The target's Check has already done so for a row with no output.
		if j.target != nil && j.reads.recordedOutputs && row.Has("output") {
			problems = append(problems, row.CheckRecorded(reads.Fields)...)
		}
	}
	j.reads.addMetricReads(c, reads)
	v.read.Add(reads)
	v.warned.add(c, append(warnings, j.surveySteps(c, reads)...)...)
	return problems
}

// targetKind is first called while the job is prepared, before goroutines share it.
func (j *Job) targetKind() eval.TargetKind {
	if j.kind == "" {
		_, setup := j.target.Describe()
		j.kind = setup.Kind
	}
	return j.kind
}

func (j *Job) validateForTarget(c *eval.Case) problem.List {
	if j.outputs != nil {
		return j.validateStoredOutputs(c)
	}
	if j.target == nil {
		return nil
	}
	problems := j.checkWithTarget(c)
	if j.Cases == 1 && len(problems) == 0 {
		for _, planned := range j.target.Plan(target.Call{Case: j.forTarget(c)}) {
			j.Models = appendNew(j.Models, planned.Request.Model)
		}
	}
	return problems
}

func (j *Job) validateForMetric(m *metric.Built, needs metric.Needs, c *eval.Case, suppliesContext bool) problem.List {
	var problems problem.List
	problems.AddAt(c.Position, needs.Problems.Err())
	fields := needs.Fields
	if needs.Context && !suppliesContext && !j.hasRecordedContext(c) {
		fields = append(slices.Clone(fields), "context")
	}
	for _, field := range fields {
		if !c.Has(field) {
			problems = append(problems, problem.At(c.Position,
				fmt.Sprintf("case %q has no %q field, which metric %q needs", c.ID, field, m.Name()),
				fmt.Sprintf("add %q to this case, or remove %q from %s", field, m.Name(), m.Position)))
		}
	}
	if needs.Judge {
		j.usesJudge[m] = true
	}
	if len(needs.Models) > 0 && (!needs.Judge || !j.Options.NoJudge) {
		j.Models = appendNew(j.Models, needs.Models...)
		j.modelMetrics = appendNew(j.modelMetrics, m.Name())
	}
	return problems
}

// hasRecordedContext reports whether a row that is scored as it was recorded has passages, such as the texts of its documents.
func (j *Job) hasRecordedContext(c *eval.Case) bool {
	if !j.reads.recordedOutputs || c.Has("context") {
		return false
	}
	output, _ := c.RecordedOutput()
	return output.Context != nil
}

// validateTags refuses a tag that no case has, in a flag or in a rule. It also refuses a job with no case to run.
func (j *Job) validateTags(selected map[string]bool) problem.List {
	var problems problem.List
	known, inDataset := sync.OnceValue(j.knownTags), problem.Position{File: j.Suite.Dataset}
	for _, tag := range j.Options.Tags {
		if !selected[tag] && !slices.Contains(known(), tag) {
			problems = append(problems, problem.At(inDataset, fmt.Sprintf("--tag %q selects no case", tag), suggestTags(known())))
		}
	}
	for _, rule := range j.Suite.Gate.Rules {
		if rule.Tag != "" && !selected[rule.Tag] && !slices.Contains(known(), rule.Tag) {
			problems = append(problems, problem.At(rule.Position, fmt.Sprintf("no case has the tag %q that this rule gates", rule.Tag),
				suggestTags(known())))
		}
	}
	if j.Cases == 0 && len(problems) == 0 {
		return problem.List{problem.At(inDataset, "no case here has an output in the earlier run", "give --outputs a run of this suite")}
	}
	return problems
}

// validateRepeats refuses trials, or else a rule on a value, that needs more repeats than the job has.
func (j *Job) validateRepeats() problem.List {
	if j.Cases == 0 { // No row could be read, so recorded trials are yet to be counted.
		return nil
	}
	var problems problem.List
	for _, m := range j.Suite.Metrics {
		problems.Add(m.CheckTrials(j.Options.Repeats))
	}
	if len(problems) > 0 {
		return problems
	}
	for _, rule := range j.Suite.Gate.Rules {
		for _, m := range j.Suite.Metrics {
			if needed := m.RepeatsNeeded(rule.Metric); needed > j.Options.Repeats {
				fix := fmt.Sprintf("pass --repeats %d", needed)
				if j.trials > 0 {
					fix = fmt.Sprintf(`record %d trials of each case, each with its own "draw"`, needed)
				}
				problems = append(problems, problem.At(rule.Position,
					fmt.Sprintf("%s needs %d repeats of each case, and this run has %d", rule.Metric, needed, j.Options.Repeats), fix))
			}
		}
	}
	return problems
}

// knownTags lists the tags of the whole dataset, whatever is selected.
func (j *Job) knownTags() []string {
	tags := map[string]bool{}
	for c, err := range j.allCases() {
		if err == nil {
			for _, tag := range c.Tags {
				tags[tag] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(tags))
}

func suggestTags(tags []string) string {
	const shown = 20
	switch {
	case len(tags) == 0:
		return `add "tags" to the cases; none has any`
	case len(tags) > shown:
		tags = append(tags[:shown:shown], "…")
	}
	return "use one of " + strings.Join(tags, ", ")
}
