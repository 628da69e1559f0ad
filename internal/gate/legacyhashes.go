package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// upgradeLegacyBaseline reads the baseline again if it may be from a version of assay that included
// recorded outputs in a case's hash: tool calls, or any of the current run's RecordedFields.
func (d *decision) upgradeLegacyBaseline(ctx context.Context) error {
	now := d.Current.Setup
	if d.Baseline == nil || d.Baseline.Format >= eval.BaselineFormat ||
		d.Baseline.Setup.Kind != eval.RecordedTarget || now.Kind != eval.RecordedTarget {
		return nil
	}
	d.legacy = !d.was.anyCalls && !d.was.hashedCalls && (d.now.anyCalls || d.now.hashedCalls && now.RecordedFields == nil)
	hashed := func(field string) bool { return !slices.Contains(d.Baseline.Setup.RecordedFields, field) }
	if !d.legacy && !slices.ContainsFunc(now.RecordedFields, hashed) {
		return nil
	}
	stored, errStored := d.Baseline.AllResults()
	current, err := d.Current.AllResults()
	if err = cmp.Or(errStored, err); err != nil {
		return err
	}
	upgraded := *d.Baseline
	cases, _ := eval.GroupByCase(current)
	upgraded.Results = upgradeLegacyHashes(stored, cases)
	if d.was, err = readSide(ctx, &upgraded, d.sampler); err == nil {
		d.restoredToolCalls = d.legacy && d.was.anyCalls
	}
	return err
}

// upgradeLegacyHashes returns such a baseline's results with the ids and hashes that their cases have now. That version did
// not store the calls. So if a case's calls have changed, its old hash cannot match, and its stored fields are matched instead.
func upgradeLegacyHashes(stored []eval.Result, current [][]eval.Result) []eval.Result {
	before, _ := eval.GroupByCase(stored)
	byHash := func(r *eval.Result) string {
		if r.Hashes.WithCalls != "" {
			return explicitID(r.CaseID, r.CaseHash) + "\x00" + r.Hashes.WithCalls
		}
		return explicitID(r.CaseID, r.CaseHash) + "\x00" + r.CaseHash
	}
	byFields := func(r *eval.Result) string {
		return eval.Fingerprint(explicitID(r.CaseID, r.CaseHash), eval.Text(r.Input), eval.Text(r.Expected), r.Context)
	}
	// The texts of recorded documents have become the context, which that version left empty.
	withoutDocuments := func(r *eval.Result) string {
		if r.Documents == nil {
			return byFields(r)
		}
		return byFields(&eval.Result{CaseID: r.CaseID, CaseHash: r.CaseHash, Input: r.Input, Expected: r.Expected})
	}
	renamed, taken := make([]bool, len(before)), make([]bool, len(current))
	for _, key := range []func(*eval.Result) string{byHash, byFields, withoutDocuments} {
		free := map[string][]int{}
		for i, samples := range before {
			if !renamed[i] {
				k := key(&samples[0])
				free[k] = append(free[k], i)
			}
		}
		for j, samples := range current {
			now := &samples[0]
			if k := key(now); !taken[j] && len(free[k]) > 0 {
				i := free[k][0]
				free[k], renamed[i], taken[j] = free[k][1:], true, true
				for n := range before[i] {
					old := &before[i][n]
					if old.CaseHash == now.Hashes.WithCalls { // which proves that it made these calls
						old.ToolCalls = now.ToolCalls
					}
					old.CaseID, old.CaseHash, old.Hashes.Read = now.CaseID, now.CaseHash, now.Hashes.Read
				}
			}
		}
	}
	return slices.Concat(before...)
}
