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

// content is what a job reads of its cases. The survey finds it out, and later passes hash it.
type content struct {
	// recorded means that the rows' output and tool_calls are the answers.
	recorded         bool
	target, pairwise eval.Reads
	// earlierPrompts is what the prompts of the run that gave Options.Outputs read.
	earlierPrompts eval.Reads
	// usual is what the metrics read of the first case, and unusual what they read of each case where that differs.
	usual   *eval.Reads
	unusual map[string]eval.Reads
}

func (j *Job) startContent() {
	c, pairwise := &j.content, j.Suite.Pairwise
	c.pairwise = readsOf(pairwise.Rubric, pairwise.Prompt)
	switch outputs := j.Options.Outputs; {
	case outputs != nil:
		c.earlierPrompts = readsOf(&eval.Source{Text: outputs.Setup.SystemPrompt}, &eval.Source{Text: outputs.Setup.Prompt})
		// A run that took calls as content has ids to match.
		c.recorded = slices.ContainsFunc(outputs.Results, func(r eval.Result) bool { return r.Hashes.WithCalls != "" })
	case j.target != nil:
		c.target, c.recorded = target.Reads(j.target), j.kind() == eval.RecordedTarget
	}
}

func readsOf(sources ...*eval.Source) (reads eval.Reads) {
	for _, source := range sources {
		if source != nil {
			parsed, _ := template.Parse(*source) // loading the suite reports a fault
			reads.Add(parsed.Reads())
		}
	}
	return reads
}

// note keeps what the metrics read of a case.
func (n *content) note(c *eval.Case, reads eval.Reads) {
	reads.Add(n.pairwise)
	reads.Fields = slices.DeleteFunc(slices.Clone(reads.Fields), func(name string) bool {
		return !eval.IsBookkeeping(name) || n.recorded && name == "output"
	})
	if n.usual == nil {
		n.usual, n.unusual = &reads, map[string]eval.Reads{}
	}
	if reads.WholeCase != n.usual.WholeCase || !slices.Equal(reads.Fields, n.usual.Fields) {
		n.unusual[strings.Clone(c.ID)] = reads
	}
}

// cases streams the dataset. Once the survey is over, each case has its Hashes.
func (j *Job) cases() iter.Seq2[*eval.Case, error] {
	cases := dataset.Read(j.Suite.Dataset, j.Suite.Encoding)
	if j.content.recorded {
		cases = dataset.Recorded(cases)
	}
	if j.content.usual == nil {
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
	metrics, unusual := j.content.unusual[c.ID]
	if !unusual {
		metrics = *j.content.usual
	}
	reads := j.content.target
	if old := j.outputs[c.ID]; old != nil { // The earlier run knows what its target read.
		reads = eval.Reads{Fields: slices.Collect(maps.Keys(old[0].Hashes.Fields)), WholeCase: old[0].Hashes.Target != ""}
	}
	return c.HashesFor(reads, metrics)
}

// checkCalls refuses a recorded row whose calls a metric needs and cannot have. Check has refused one with no output either.
func (j *Job) checkCalls(c *eval.Case, metrics eval.Reads) (err error) {
	if j.content.recorded && c.Has("output") && slices.Contains(metrics.Fields, "tool_calls") {
		_, err = c.RecordedCalls()
	}
	return err
}
