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

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/target"
)

// caseSurvey is what the first pass learns of the selected cases as a whole.
type caseSurvey struct {
	job             *Job
	suppliesContext bool
	digest          datasetDigest
	tags            map[string]bool
	fields          dataset.Survey
	read            eval.Reads // by any metric, of any case
	rows, trials    int        // in all, and the most that one case has
	warned          caseWarnings
	anyRanking      bool // whether any row records what was retrieved, in a suite that scores that
}

func newCaseSurvey(j *Job) *caseSurvey {
	return &caseSurvey{
		job: j, digest: newDatasetDigest(), tags: map[string]bool{},
		fields:          dataset.Survey{Fields: j.Suite.Fields, Uses: j.Suite.DatasetSource().Uses},
		suppliesContext: j.outputs != nil || j.target == nil || target.MayRetrieve(j.target),
	}
}

func (v *caseSurvey) add(c *eval.Case) {
	j := v.job
	v.digest.add(c)
	v.rows, v.trials, j.Samples = v.rows+max(1, len(c.Trials)), max(v.trials, len(c.Trials)), j.Samples+len(j.outputs[c.ID])
	for _, tag := range c.Tags {
		v.tags[tag] = true
	}
	v.fields.Add(c)
	if !v.anyRanking && j.reads.recordedOutputs && slices.Contains(v.fields.Uses, "relevant") {
		output, _ := c.RecordedOutput()
		v.anyRanking = output.Ranking() != nil
	}
	if j.reads.recordedOutputs && c.Hashes.WithCalls != "" {
		j.recordedFields = appendNew(j.recordedFields, c.RecordedFields()...)
	}
	if c.HasStrayAttachment() {
		v.warned.add(c, `names a file in its input outside any message, so it is sent as text; `+
			`to attach the file, write [{"role": "user", "content": [PARTS]}]`)
	}
	if old := j.outputs[c.ID]; old != nil && j.Options.Outputs.Setup.Kind != eval.RecordedTarget && !old[0].MatchesCaseIgnoringExpected(c) {
		v.warned.add(c, "was edited after its output was recorded; if the target reads the edited field, run it again without --outputs")
	}
	if c.Trials != nil && j.target != nil && !j.reads.recordedOutputs {
		v.warned.add(c, `has a row for each "draw", but the target is called anew, so it runs as one case; --repeats sets how often`)
	}
}

// countSamples fills in the job's Samples. Recorded trials decide its repeats too.
func (v *caseSurvey) countSamples() {
	switch j := v.job; {
	case j.outputs != nil:
	case v.trials > 0 && j.reads.recordedOutputs:
		if asked := j.Options.Repeats; asked > 1 && asked != v.trials && j.Options.Command != BaselineCommand {
			j.warnings = append(j.warnings, "--repeats is not used: each recorded trial is scored once")
		}
		j.trials, j.Options.Repeats, j.Samples, j.recordedFields = v.trials, v.trials, v.rows, appendNew(j.recordedFields, "draw")
	default:
		j.Samples = j.Cases * j.Options.Repeats
	}
	slices.Sort(v.job.recordedFields)
}

func (v *caseSurvey) warnings() (warnings []string) {
	j := v.job
	if j.target != nil {
		warnings = target.Warnings(j.target, j.Suite.TargetSettings(j.Options.Variant, j.Options.Model))
	}
	warnings = slices.Concat(warnings, v.warned.lines(), j.unknownHiddenFields(v.fields.Examples), v.unreadFields())
	if missing := len(j.outputs) - j.Cases; missing > 0 && !j.Options.selectsCases() {
		warnings = append(warnings, fmt.Sprintf("%d cases of the earlier run are no longer in the dataset, and were not scored", missing))
	}
	return warnings
}

// unreadFields warns of fields that are plainly the question or the answer, and that nothing reads.
func (v *caseSurvey) unreadFields() []string {
	j := v.job
	if j.target == nil { // the earlier run had the warnings
		return nil
	}
	metrics := v.read
	metrics.Add(j.reads.pairwise)
	metrics.Add(eval.Reads{Fields: j.Suite.Hidden}) // the user knows of these
	return v.fields.Warnings(j.reads.target, metrics, j.reads.recordedOutputs)
}

// suggestFields gives a problem about a missing field the mapping that supplies it, if another column plainly holds the field.
func (v *caseSurvey) suggestFields(problems problem.List) problem.List {
	for i, p := range problems {
		for _, column := range slices.Sorted(maps.Values(v.fields.Fields)) {
			if strings.Contains(p.Cause, fmt.Sprintf("has no %q", column)) && v.fields.Examples[column] == nil &&
				v.fields.Fields[column] == "" {
				problems[i].Fix = fmt.Sprintf("write %q in its place, since fields gives the column that name",
					v.fields.Fields.FieldOf(column))
			}
		}
		for _, field := range []string{"expected", "output", "context"} {
			missing := strings.Contains(p.Cause, fmt.Sprintf("has no %q", field)) ||
				strings.Contains(p.Cause, fmt.Sprintf("has no recorded %q", field))
			if fix := v.fields.MappingFix(field); missing && fix != "" {
				problems[i].Fix = strings.TrimPrefix(p.Fix+"; or ", "; or ") + fix
			}
		}
		if mapping := v.fields.Mapping("relevant"); mapping != nil && strings.Contains(p.Cause, `but no "relevant"`) {
			problems[i].Fix = mapping.PasteFix()
		}
	}
	return problems
}

// checkRetrieval refuses a dataset in which a retrieval metric could score no case at all.
func (v *caseSurvey) checkRetrieval() (problems problem.List) {
	j := v.job
	at := slices.IndexFunc(j.Suite.Metrics, func(m *metric.Built) bool { return m.Definitions[0].TopK > 0 })
	if at < 0 || j.Options.selectsCases() || j.Cases == 0 {
		return nil
	}
	refuse := func(field, fix string) {
		if other := v.fields.MappingFix(field); other != "" {
			fix += "; or " + other
		}
		cause := fmt.Sprintf("no case has %q, which metric %q needs", field, j.Suite.Metrics[at].Name())
		problems = append(problems, problem.InFile(j.Suite.Dataset, cause, fix))
	}
	if v.fields.Examples["relevant"] == nil {
		refuse("relevant", "give each case the ids of the documents that answer it")
	}
	if j.target != nil && j.reads.recordedOutputs && !v.anyRanking {
		refuse("documents", "give each case the ids that were retrieved, best first")
	}
	return problems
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
