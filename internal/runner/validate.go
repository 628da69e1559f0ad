package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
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

// maxProblems is where validation gives up on a dataset that is wrong throughout.
const maxProblems = 1000

// validateCases makes the first pass over the dataset. It counts the cases, shows them to the metrics,
// and collects every problem that can be found without a call.
func (j *Job) validateCases() problem.List {
	if j.Suite.Dataset == "" {
		return problem.List{problem.InFile(j.Suite.Path, `the suite has no "dataset_path"`,
			"add dataset_path: the file of cases, relative to this file")}
	}
	var problems problem.List
	var stray *eval.Case // the first case with an attachment outside any message
	var warned caseWarnings
	j.initReads()
	digest, tags := newDatasetDigest(), map[string]bool{}
	suppliesContext := j.outputs != nil || j.target == nil || target.MayRetrieve(j.target)
	for c, err := range j.Selected() {
		if len(problems) >= maxProblems {
			return problems
		}
		if err != nil {
			problems.AddAt(problem.Position{File: j.Suite.Dataset}, err)
			continue
		}
		j.Cases, j.AnyMustPass = j.Cases+1, j.AnyMustPass || c.MustPass
		digest.add(c)
		for _, tag := range c.Tags {
			tags[tag] = true
		}
		if stray == nil && c.HasStrayAttachment() {
			stray = c
		}
		problems = append(problems, j.validateForTarget(c)...)
		var reads eval.Reads
		for _, m := range j.Suite.Metrics {
			needs := m.Metric.Needs(c)
			problems = append(problems, j.validateForMetric(m, needs, c, suppliesContext)...)
			reads.Add(needs.Reads)
			reads.Add(eval.Reads{Fields: needs.Fields})
		}
		j.reads.addMetricReads(c, reads)
		old := j.outputs[c.ID]
		if old != nil && j.Options.Outputs.Setup.Kind != eval.RecordedTarget && !old[0].MatchesCaseIgnoringExpected(c) {
			warned.add(c, "was edited after its output was recorded; if the target reads the edited field, run it again without --outputs")
		}
		if j.target != nil {
			warned.add(c, target.CaseWarnings(j.target, c)...)
		}
		// Refuse tool_calls that a metric needs but cannot read. The target's Check has already done so for a row with no output.
		if j.target != nil && j.reads.recordedOutputs && c.Has("output") && slices.Contains(reads.Fields, "tool_calls") {
			_, err := c.RecordedCalls()
			problems.AddAt(c.Position, err)
		}
	}
	j.datasetHash = digest.String()
	if len(problems) > 0 {
		return problems
	}
	if j.target != nil {
		j.warnings = append(j.warnings, target.Warnings(j.target, j.Suite.TargetSettings(j.Options.Variant, j.Options.Model))...)
	}
	j.warnings = append(j.warnings, warned.lines()...)
	if stray != nil {
		j.warnings = append(j.warnings, fmt.Sprintf(`%s: the input of case %q names a file outside any message, so it is sent as text; `+
			`to attach the file, write [{"role": "user", "content": [PARTS]}]`, stray.Position, stray.ID))
	}
	if missing := len(j.outputs) - j.Cases; missing > 0 && !j.Options.selectsCases() {
		j.warnings = append(j.warnings,
			fmt.Sprintf("%d cases of the earlier run are no longer in the dataset, and were not scored", missing))
	}
	return j.validateTags(tags)
}

func (j *Job) targetKind() eval.TargetKind {
	_, setup := j.target.Describe()
	return setup.Kind
}

func (j *Job) validateForTarget(c *eval.Case) problem.List {
	if j.outputs != nil {
		return j.validateStoredOutputs(c)
	}
	if j.target == nil {
		return nil
	}
	problems := j.target.Check(c)
	if j.Cases == 1 && len(problems) == 0 {
		for _, planned := range j.target.Plan(target.Call{Case: c}) {
			j.Models = appendNew(j.Models, planned.Request.Model)
		}
	}
	return problems
}

func (j *Job) validateForMetric(m *metric.Built, needs metric.Needs, c *eval.Case, suppliesContext bool) problem.List {
	var problems problem.List
	problems.AddAt(c.Position, needs.Problems.Err())
	fields := needs.Fields
	if needs.Context && !suppliesContext {
		fields = append(slices.Clone(fields), "context")
	}
	for _, field := range fields {
		if !c.Has(field) {
			problems = append(problems, problem.At(c.Position,
				fmt.Sprintf("case %q has no %q field, which metric %q needs", c.ID, field, m.Name()),
				fmt.Sprintf("add %q to this case, or remove %q from %s", field, m.Name(), m.Position)))
		}
	}
	if observer, ok := m.Metric.(metric.Observer); ok && len(problems) == 0 {
		observer.Observe(c)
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

// validateRepeats refuses a rule on a value that needs more repeats than the job has.
func (j *Job) validateRepeats() problem.List {
	var problems problem.List
	for _, rule := range j.Suite.Gate.Rules {
		for _, m := range j.Suite.Metrics {
			if needed := repeatsNeeded(m, rule.Metric); needed > j.Options.Repeats {
				problems = append(problems, problem.At(rule.Position,
					fmt.Sprintf("%s needs %d repeats of each case, and this run has %d", rule.Metric, needed, j.Options.Repeats),
					fmt.Sprintf("pass --repeats %d", needed)))
			}
		}
	}
	return problems
}

func repeatsNeeded(m *metric.Built, value string) int {
	if repeater, ok := m.Metric.(metric.Repeater); ok {
		return repeater.RepeatsNeeded(value)
	}
	return 0
}

// knownTags lists the tags of the whole dataset, whatever is selected.
func (j *Job) knownTags() []string {
	tags := map[string]bool{}
	for c, err := range dataset.Read(j.Suite.Dataset, j.Suite.Encoding) {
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

// caseWarnings gives each warning once, with the first case that it is about.
type caseWarnings []caseWarning

type caseWarning struct {
	text  string
	first *eval.Case
	cases int
}

func (w *caseWarnings) add(c *eval.Case, texts ...string) {
	for _, text := range texts {
		i := slices.IndexFunc(*w, func(known caseWarning) bool { return known.text == text })
		if i < 0 {
			i, *w = len(*w), append(*w, caseWarning{text: text, first: c})
		}
		(*w)[i].cases++
	}
}

func (w caseWarnings) lines() (lines []string) {
	for _, one := range w {
		others := ""
		if one.cases > 1 {
			others = fmt.Sprintf(" (and %d more)", one.cases-1)
		}
		lines = append(lines, fmt.Sprintf("%s: case %q%s %s", one.first.Position, one.first.ID, others, one.text))
	}
	return lines
}

// datasetDigest identifies a sequence of cases by their ids and content.
type datasetDigest struct{ sum hash.Hash }

func newDatasetDigest() datasetDigest { return datasetDigest{sha256.New()} }

func (d datasetDigest) add(c *eval.Case) { _, _ = io.WriteString(d.sum, c.ID+"\x00"+c.Hash) }

func (d datasetDigest) String() string { return hex.EncodeToString(d.sum.Sum(nil)[:8]) }
