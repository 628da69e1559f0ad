// Package gate decides whether a run is worse than its baseline. Where chance
// could explain a drop it asks for more draws, through callbacks: it calls no
// model and renders nothing itself.
package gate

import (
	"context"

	"github.com/assay/assay/internal/eval"
)

// Input is two runs, with their results, and the means to learn more about them.
type Input struct {
	// Baseline is nil on a first run, when only min and max are checked.
	Baseline *eval.Run
	Current  *eval.Run
	Gate     eval.Gate
	// Accept is the reason given for a deliberate trade-off.
	Accept string

	// Draw asks the current target once more for each case, past every cache,
	// and scores at least the named values, with no prefilter. Results come in
	// the order asked. It is nil where no more draws can be had.
	Draw func(ctx context.Context, caseIDs, values []string) ([]eval.Result, error)
	// Rescore scores stored outputs of shared cases under the current metrics:
	// at least the named values, and with unfiltered, past any prefilter.
	// Results come in the order given. It is nil where no call can be made.
	Rescore func(ctx context.Context, results []eval.Result, values []string, unfiltered bool) ([]eval.Result, error)
	// Prefer judges each current output against the baseline's at the same index,
	// in both orders. It is nil where no call can be made.
	Prefer func(ctx context.Context, baseline, current []eval.Result) ([]Preference, error)
	// Progress, if not nil, is told what the gate is about to spend calls on.
	Progress func(doing string)
}

// Preference is a pairwise judge's verdict on one case.
type Preference struct {
	// Score is 1 where the current output wins, 0 where it loses and 0.5 for a tie.
	Score   float64
	Flip    bool // the two orders disagreed, which makes a tie
	Errored bool
	Reason  string
}

// Decide gates the current run. Runs that cannot be compared give an
// eval.Problem; an error from a callback is returned as it is.
func Decide(ctx context.Context, in Input) (*Report, error) {
	return nil, eval.Problem{Cause: "the gate has no rules yet"}
}
