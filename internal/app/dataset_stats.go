package app

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/store"
)

// DatasetStats counts what a dataset covers, and how its cases did in the store's latest complete runs, at most
// maxRuns of them. passAt says what counts as a failure. It also returns the dataset's path.
func (a *App) DatasetStats(
	ctx context.Context, request DatasetRequest, maxRuns int, passAt dataset.PassThreshold,
) (*dataset.Stats, string, error) {
	d, err := a.openDataset(request)
	defer d.close()
	if err != nil {
		return nil, "", err
	}
	stats := dataset.NewStats()
	if err := d.source().Each(stats.Add).Err(); err != nil {
		return nil, "", err
	}
	if err := a.addHistory(ctx, d, stats, maxRuns, passAt); err != nil {
		return nil, "", err
	}
	stats.Finish()
	return stats, d.Path, a.writeFindings(d, stats)
}

// addHistory adds the results of the suite's runs or, with no suite, those of any dataset with the same file name.
func (a *App) addHistory(ctx context.Context, d openedDataset, stats *dataset.Stats, maxRuns int, passAt dataset.PassThreshold) error {
	st, err := store.OpenExisting(ctx, a.StoreLocation)
	if st == nil {
		return err
	}
	defer st.Close()
	var filter store.RunFilter
	if d.suite != nil {
		filter.Suite = d.suite.Name
	}
	runs, err := st.Runs(ctx, filter)
	runs = slices.DeleteFunc(runs, func(run *eval.Run) bool {
		return run.Status != eval.Complete || d.suite == nil && filepath.Base(run.Dataset) != filepath.Base(d.Path)
	})
	values := map[string]bool{}
	for _, run := range runs[:min(len(runs), maxRuns)] {
		for _, definition := range run.Definitions {
			values[definition.Name] = true
		}
		for line, err := range st.ResultLines(ctx, run.ID) {
			var result eval.Result
			if err == nil {
				result, err = runfile.Decode(line)
			}
			if err != nil {
				return fmt.Errorf("run %s: %w", run.ID, err)
			}
			stats.AddResult(run, &result, passAt)
		}
	}
	if passAt.Metric != "" && len(runs) > 0 && !values[passAt.Metric] {
		fix := eval.Suggest(passAt.Metric, slices.Sorted(maps.Keys(values)))
		return problem.New("no run of this dataset has the value "+eval.Quote(passAt.Metric), fix)
	}
	return err
}
