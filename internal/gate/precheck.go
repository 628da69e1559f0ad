package gate

import "context"

// PrecheckCases adds to Precheck the faults that show once the run's cases are known: no case is shared
// with the baseline, or no rule would apply to them. in.Current has a placeholder for every score that the
// run could give, so whatever is refused here Decide would refuse too, after the calls were paid for.
func PrecheckCases(ctx context.Context, in Input) error {
	if err := Precheck(in); err != nil {
		return err
	}
	d := &decision{Input: in, report: newReport(in)}
	for _, step := range []func(context.Context) error{d.matchCases, d.planChecks} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	for _, c := range d.checks {
		if c.method == byAggregate {
			d.compareAggregates(c)
		}
	}
	return d.requireAQualityRule()
}
