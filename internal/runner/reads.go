package runner

import (
	"maps"
	"slices"
	"strings"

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
	r, pairwise := &j.reads, j.Suite.Pairwise
	r.pairwise = templateReads(pairwise.Rubric, pairwise.Prompt)
	switch outputs := j.Options.Outputs; {
	case outputs != nil:
		r.earlierPrompts = templateReads(&eval.Source{Text: outputs.Setup.SystemPrompt}, &eval.Source{Text: outputs.Setup.Prompt})
		// A run without WithCalls hashed tool_calls as part of each case. This job must do the same, or the ids would not match.
		r.recordedOutputs = slices.ContainsFunc(outputs.Results, func(r eval.Result) bool { return r.Hashes.WithCalls != "" })
	case j.target != nil:
		r.target, r.recordedOutputs = target.Reads(j.target), j.targetKind() == eval.RecordedTarget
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
		return r.recordedOutputs && name == "output"
	})
	if r.firstCase == nil {
		r.firstCase, r.byCase = &reads, map[string]eval.Reads{}
	}
	if reads.WholeCase != r.firstCase.WholeCase || !slices.Equal(reads.Fields, r.firstCase.Fields) {
		r.byCase[strings.Clone(c.ID)] = reads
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
