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

// fieldReads is what a job reads of its cases. The survey finds it out, and later passes hash it.
type fieldReads struct {
	// recordedOutputs means that the rows' output and tool_calls are the answers.
	recordedOutputs  bool
	target, pairwise eval.Reads
	// earlierPrompts is what the prompts of the run that gave Options.Outputs read.
	earlierPrompts eval.Reads
	// firstCase is what the metrics read of the first case, and unusual what they read of each case where that differs.
	firstCase *eval.Reads
	byCase    map[string]eval.Reads
}

func (j *Job) initReads() {
	c, pairwise := &j.reads, j.Suite.Pairwise
	c.pairwise = templateReads(pairwise.Rubric, pairwise.Prompt)
	switch outputs := j.Options.Outputs; {
	case outputs != nil:
		c.earlierPrompts = templateReads(&eval.Source{Text: outputs.Setup.SystemPrompt}, &eval.Source{Text: outputs.Setup.Prompt})
		// A run that took calls as content has ids to match.
		c.recordedOutputs = slices.ContainsFunc(outputs.Results, func(r eval.Result) bool { return r.Hashes.WithCalls != "" })
	case j.target != nil:
		c.target, c.recordedOutputs = target.Reads(j.target), j.targetKind() == eval.RecordedTarget
	}
}

func templateReads(sources ...*eval.Source) (reads eval.Reads) {
	for _, source := range sources {
		if source != nil {
			parsed, _ := template.Parse(*source) // loading the suite reports a fault
			reads.Add(parsed.Reads())
		}
	}
	return reads
}

// addMetricReads keeps what the metrics read of a case.
func (n *fieldReads) addMetricReads(c *eval.Case, reads eval.Reads) {
	reads.Add(n.pairwise)
	reads.Fields = slices.DeleteFunc(slices.Clone(reads.Fields), func(name string) bool {
		return !eval.IsBookkeeping(name) || n.recordedOutputs && name == "output"
	})
	if n.firstCase == nil {
		n.firstCase, n.byCase = &reads, map[string]eval.Reads{}
	}
	if reads.WholeCase != n.firstCase.WholeCase || !slices.Equal(reads.Fields, n.firstCase.Fields) {
		n.byCase[strings.Clone(c.ID)] = reads
	}
}

// cases streams the dataset. Once the survey is over, each case has its Hashes.
func (j *Job) cases() iter.Seq2[*eval.Case, error] {
	cases := dataset.Read(j.Suite.Dataset, j.Suite.Encoding)
	if j.reads.recordedOutputs {
		cases = dataset.Recorded(cases)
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

// validateRecordedCalls refuses a recorded row whose calls a metric needs and cannot have. Check has refused one with no output either.
func (j *Job) validateRecordedCalls(c *eval.Case, metrics eval.Reads) (err error) {
	if j.reads.recordedOutputs && c.Has("output") && slices.Contains(metrics.Fields, "tool_calls") {
		_, err = c.RecordedCalls()
	}
	return err
}
