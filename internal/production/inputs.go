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

// Inputs is a set of questions. A production sample repeats a case when it asks
// the same, whatever answer or context either has.
type Inputs map[string]bool

// KnownInputs returns the inputs of a dataset, which may be absent or have no cases yet.
func KnownInputs(path, encoding string) (Inputs, error) {
	known := Inputs{}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return known, nil
	}
	// Appending nothing reports the file's faults, of which having no cases is not one.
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

// Add reports whether input is new to the set, spacing aside.
func (in Inputs) Add(input any) bool {
	key := eval.Fingerprint(strings.Fields(norm.NFC.String(eval.Text(input))))
	isNew := !in[key]
	in[key] = true
	return isNew
}
