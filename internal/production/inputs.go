package production

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
)

// InputSet is a set of inputs. A production sample duplicates a case if it has the same input, whatever their outputs or contexts.
type InputSet map[string]bool

// KnownInputs returns the inputs of a dataset, which may be absent or have no cases yet.
func KnownInputs(path, encoding string) (InputSet, error) {
	known := InputSet{}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return known, nil
	}
	// Appending nothing validates the file and, unlike Read, accepts one with no cases.
	if _, err := dataset.Append(path, encoding, nil); err != nil {
		return nil, err
	}
	for c, err := range dataset.Read(path, encoding) {
		if err == nil {
			known.Add(c.Fields["input"])
		}
	}
	return known, nil
}

// AddSample adds the sample's input, and reports whether it is new. If the suite has its own system prompt, AddSample also
// removes production's from the sample, since a case that kept it would never test a change to the suite's.
func (in InputSet) AddSample(s *Sample, suiteHasSystemPrompt bool) bool {
	isNew := in.Add(s.CaseFields()["input"])
	if n := eval.LeadingSystemTurns(s.Input); suiteHasSystemPrompt && n > 0 {
		s.Input = s.Input.([]any)[n:]
		isNew = isNew && in.Add(s.CaseFields()["input"])
	}
	return isNew
}

// Add adds an input, and reports whether it is new. It ignores differences in spacing.
func (in InputSet) Add(input any) bool {
	key := eval.Fingerprint(strings.Fields(norm.NFC.String(eval.Text(input))))
	isNew := !in[key]
	in[key] = true
	return isNew
}
