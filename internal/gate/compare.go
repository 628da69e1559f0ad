package gate

import (
	"context"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// Compare describes how two runs differ in the given values and in their p95 times. It makes no calls, ignores
// the runs' own rules and accepts unfinished runs. Each value must have the same definition in both runs.
//
// The report has an entry in Rules for each value, the cases that changed, and what changed in the setup.
// It has no overall verdict. Runs that share no case give a problem.Problem. Unlike Decide, it does not
// refuse runs that leave no score to compare, as under --no-judge, since their times and setups may still differ.
func Compare(ctx context.Context, before, after *eval.Run, values []eval.Definition) (*Report, error) {
	d, err := compareValues(ctx, before, after, values)
	if err != nil {
		return nil, err
	}
	return d.report, d.listCases(ctx)
}

// CompareValues is Compare without the lists of cases, which take much of its time and memory.
func CompareValues(ctx context.Context, before, after *eval.Run, values []eval.Definition) (*Report, error) {
	d, err := compareValues(ctx, before, after, values)
	if err != nil {
		return nil, err
	}
	return d.report, nil
}

func compareValues(ctx context.Context, before, after *eval.Run, values []eval.Definition) (*decision, error) {
	// The default rules say which changes are large enough to list. They cover only main values, and no untrusted judge.
	values = slices.Clone(values)
	for i := range values {
		values[i].Main, values[i].Trust = true, ""
	}
	baseline, current, rules := *before, *after, Rules(eval.Gate{}, values)
	baseline.Definitions, current.Definitions = values, values
	_, streamedBefore := before.Metrics[eval.P95FirstToken]
	if _, streamed := after.Metrics[eval.P95FirstToken]; streamed && streamedBefore {
		rules = append(rules, eval.Rule{Metric: eval.P95FirstToken, MaxRise: new(0.0)})
	}
	d := newDecision(Input{Baseline: &baseline, Current: &current, Gate: eval.Gate{Confirm: new(false), Rules: rules}})
	d.allowMissing, d.report.Verdict = true, ""
	if err := d.checkRules(ctx); err != nil {
		return nil, err
	}
	// A case that one run left out, or did not reach, says nothing about the dataset.
	overlap, sameSelection := &d.report.Dataset, before.Setup.Pick.IsZero() && before.Setup.Selection() == after.Setup.Selection()
	if before.Status != eval.Complete || before.Setup.Partial() && !sameSelection {
		overlap.Added = nil
	}
	if after.Status != eval.Complete {
		overlap.NotRun, overlap.Removed = overlap.NotRun+len(overlap.Removed), nil
	}
	d.noteChanges()
	return d, nil
}
