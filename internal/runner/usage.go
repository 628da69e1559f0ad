package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// updateUsage brings the run's usage and savings, and the warnings about them, up to date.
func (x *Execution) updateUsage(ctx context.Context) (err error) {
	run, models, app, warnings := x.Run, x.Calls.Stack, x.sampler.Usage(), x.Calls.BatchWarnings()
	if x.job.Remote != nil {
		// The journal also has what a worker paid for before it died.
		journal := x.env.Store.SharedJournal(run.ID)
		if models, err = x.Calls.IncludingWorkers(ctx, journal); err != nil {
			return err
		}
		journaled := &sampler{journal: journal, name: run.Model}
		if err := journaled.restoreUsage(ctx); err != nil {
			return err
		}
		app = journaled.Usage()
	}
	for _, report := range x.workerReports() {
		for _, warning := range report.Warnings {
			if !slices.Contains(run.Warnings, warning) {
				warnings = append(warnings, "on one worker: "+warning)
			}
		}
	}
	if x.Calls.capped && len(app) > 0 && app[0].UnreportedCalls > 0 {
		warnings = append(warnings, fmt.Sprintf("--max-cost does not cover the answers for which %s reported no cost; "+
			"return cost_usd with each output to count them", run.Model))
	}
	usage := append([]eval.Usage{}, slices.Concat(x.Calls.earlierUsage, app, models.Usage())...)
	run.Warnings = appendNew(run.Warnings, append(warnings, x.job.Suite.PriceWarnings(usage)...)...)
	run.Savings = models.Savings()
	if run.Usage, err = x.Calls.AddLostCalls(ctx, usage); err != nil || models.SpentUSD() != nil {
		return err
	}
	// Some call's cost is unknown. Only the journal has its upper bound, and a finished run's journal is dropped,
	// so the account must keep that amount.
	return x.Calls.account.SetAtLeast(ctx, eval.KnownUSD(slices.Concat(x.Calls.earlierUsage, app))+models.WorstCaseUSD(), 0)
}

// appendNew appends those of more that list does not have yet.
func appendNew(list []string, more ...string) []string {
	for _, text := range more {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}
