package runner

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay/assay/internal/eval"
)

// separateThoughts returns a sample as the metrics see it: with its thoughts moved out of the text, unless the suite keeps them.
func (s *Scorer) separateThoughts(sample *eval.Sample) *eval.Sample {
	if s.keepThoughts || !eval.HasThoughts(sample.Text) {
		return sample
	}
	separated := *sample
	separated.SeparateThoughts()
	return &separated
}

// thoughtsSetting returns the value for eval.Setup.Thoughts.
func (s *Scorer) thoughtsSetting() string {
	if s.keepThoughts {
		return eval.ThoughtsKept
	}
	return eval.ThoughtsSeparated
}

// normalizeCalls rewrites each call's arguments without spaces or needless escapes. The journal and the run file each
// reformat the JSON that they store, and a judge must see the same text whichever it came from.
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
