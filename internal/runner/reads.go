package runner

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/target"
	"github.com/assay/assay/internal/template"
)

// fieldReads says which fields of its cases a job reads. validateCases fills it in, and later passes hash those fields.
type fieldReads struct {
	// recordedOutputs means that the dataset's own output and tool_calls fields are what gets scored.
	recordedOutputs  bool
	target, pairwise eval.Reads
	// earlierPrompts is what the prompts of the run in Options.Outputs read.
	earlierPrompts eval.Reads
	// firstCase is what the metrics read of the first case. byCase has an entry for each case of which they read something else.
	firstCase *eval.Reads
	byCase    map[string]eval.Reads
}

func (j *Job) initReads() {
	c, pairwise := &j.reads, j.Suite.Pairwise
	c.pairwise = templateReads(pairwise.Rubric, pairwise.Prompt)
	switch outputs := j.Options.Outputs; {
	case outputs != nil:
		c.earlierPrompts = templateReads(&eval.Source{Text: outputs.Setup.SystemPrompt}, &eval.Source{Text: outputs.Setup.Prompt})
		// A run without WithCalls hashed tool_calls as part of each case. This job must do the same, or the ids would not match.
		c.recordedOutputs = slices.ContainsFunc(outputs.Results, func(r eval.Result) bool { return r.Hashes.WithCalls != "" })
	case j.target != nil:
		c.target, c.recordedOutputs = target.Reads(j.target), j.targetKind() == eval.RecordedTarget
	}
}

func templateReads(sources ...*eval.Source) (reads eval.Reads) {
	for _, source := range sources {
		if source != nil {
			parsed, _ := template.Parse(*source) // loading the suite reports any error
			reads.Add(parsed.Reads())
		}
	}
	return reads
}

// addMetricReads records what the metrics read of a case.
func (r *fieldReads) addMetricReads(c *eval.Case, reads eval.Reads) {
	reads.Add(r.pairwise)
	reads.Fields = slices.DeleteFunc(slices.Clone(reads.Fields), func(name string) bool {
		return !eval.IsBookkeeping(name) || r.recordedOutputs && name == "output"
	})
	if r.firstCase == nil {
		r.firstCase, r.byCase = &reads, map[string]eval.Reads{}
	}
	if reads.WholeCase != r.firstCase.WholeCase || !slices.Equal(reads.Fields, r.firstCase.Fields) {
		r.byCase[strings.Clone(c.ID)] = reads
	}
}

// cases streams the dataset. After validateCases, each case has its Hashes.
func (j *Job) cases() iter.Seq2[*eval.Case, error] {
	cases := dataset.Read(j.Suite.Dataset, j.Suite.Encoding)
	if j.reads.recordedOutputs {
		cases = dataset.WithRecordedCalls(cases)
	}
	if j.reads.firstCase == nil {
		return cases
	}
	return func(yield func(*eval.Case, error) bool) {
		for c, err := range cases {
			if err == nil {
				c.Hashes = j.hashes(c)
			}
			if !yield(c, err) {
				return
			}
		}
	}
}

func (j *Job) hashes(c *eval.Case) eval.Hashes {
	metrics, unusual := j.reads.byCase[c.ID]
	if !unusual {
		metrics = *j.reads.firstCase
	}
	reads := j.reads.target
	if old := j.outputs[c.ID]; old != nil { // The earlier run knows what its target read.
		reads = eval.Reads{Fields: slices.Collect(maps.Keys(old[0].Hashes.Fields)), WholeCase: old[0].Hashes.Target != ""}
	}
	return c.HashesFor(reads, metrics)
}

// validateRecordedCalls refuses a row whose tool_calls a metric needs but cannot read. The target's
// Check has already done so for a row that has no output.
func (j *Job) validateRecordedCalls(c *eval.Case, metrics eval.Reads) (err error) {
	if j.reads.recordedOutputs && c.Has("output") && slices.Contains(metrics.Fields, "tool_calls") {
		_, err = c.RecordedCalls()
	}
	return err
}
