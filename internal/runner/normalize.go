package runner

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay/assay/internal/eval"
)

// separateThoughts returns a sample as the metrics see it, whatever its source: with its thoughts apart, unless the suite keeps them.
func (s *Scorer) separateThoughts(sample *eval.Sample) *eval.Sample {
	if s.keepThoughts || !eval.HasThoughts(sample.Text) {
		return sample
	}
	separated := *sample
	separated.SeparateThoughts()
	return &separated
}

// thoughtsSetting returns the Thoughts of a run's setup.
func (s *Scorer) thoughtsSetting() string {
	if s.keepThoughts {
		return eval.ThoughtsKept
	}
	return eval.ThoughtsApart
}

// normalizeCalls gives each call's arguments one spelling: no spaces, and no needless escapes. A judge is
// shown them as text, and the journal and the run file each respell the JSON that they keep.
func normalizeCalls(calls []eval.ToolCall) []eval.ToolCall {
	calls = slices.Clone(calls)
	for i, call := range calls {
		arguments := jsontext.Value(call.Arguments).Clone()
		if arguments.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) == nil {
			calls[i].Arguments = []byte(arguments)
		}
	}
	return calls
}
