package app

import (
	"bytes"
	"context"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
)

// warnOfBrokenRules adds to a complete run that has no gate a warning for each rule that it broke.
func warnOfBrokenRules(ctx context.Context, job *runner.Job, x *runner.Execution) error {
	var failure error
	warnings := gate.BrokenRules(x.Run, func(yield func(eval.Result) bool) {
		if !job.AnyMustPass {
			return
		}
		for line, err := range x.Lines(ctx) {
			// Few cases are marked, so most lines need no decoding.
			if err == nil && !bytes.Contains(line, []byte(`"must_pass"`)) {
				continue
			}
			var r eval.Result
			if err == nil {
				r, err = runfile.Decode(line)
			}
			if failure = err; err != nil || !yield(r) {
				return
			}
		}
	})
	x.Run.Warnings = append(x.Run.Warnings, warnings...)
	return failure
}
