package dataset

import (
	"errors"
	"iter"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// Source is a dataset's file and how to read it. The path's extension decides the format.
type Source struct {
	Path string
	// Encoding is "" for UTF-8. A byte-order mark overrides it.
	Encoding string
	Fields   Fields
	// Recorded means that the rows' own outputs are scored, so that they are no part of a case's content.
	Recorded bool
	// Uses names the fields, such as relevant, that the suite gives a meaning. In any other suite they are the user's own.
	Uses []string
	// NeedsInput refuses a row that has only a scenario, since the suite has no simulated user to open the conversation.
	// It also refuses a row that has only turns, unless the suite uses them.
	NeedsInput bool
	// DuplicateIDs allows an id to repeat, as in a file with several people's labels for one case.
	DuplicateIDs bool
	// Find locates attachments. By default they are looked for beside the dataset.
	Find eval.AttachmentFinder
	// Check, if not nil, is given each case that Append would add, as the file would give it back. Any problem keeps them all out.
	Check func(*eval.Case) problem.List
}

// Cases streams the cases in order. Rows with one id and different draws come as one case with Trials, in the place of the first.
//
// An error is a problem.List and comes with a nil case. After an invalid row, reading continues if the next row can be found. A
// duplicate id and a file with no cases are errors too.
func (s Source) Cases() iter.Seq2[*eval.Case, error] {
	return func(yield func(*eval.Case, error) bool) {
		r := s.newReader(yield)
		if r.Find == nil {
			r.Find = AttachmentFinder(s.Path)
		}
		err := r.openAndRead()
		if err == nil && !r.yielded {
			err = r.problem(0, `add a row with an "input"`, "the dataset has no cases")
		}
		if err != nil && !errors.Is(err, errStopped) {
			var problems problem.List
			problems.Add(err)
			yield(nil, problems)
		}
	}
}

func (s Source) newReader(yield func(*eval.Case, error) bool) *reader {
	r := &reader{Source: s, yield: yield, mapping: s.Fields.compile(), parser: jsonParser{depth: 1}}
	if !s.DuplicateIDs {
		r.seen = map[uint64]firstUse{}
	}
	return r
}
