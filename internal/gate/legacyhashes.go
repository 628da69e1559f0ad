package gate

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// hasLegacyHashes reports whether the baseline may be from a version of assay that included recorded tool calls in a case's hash.
func hasLegacyHashes(baseline, current *eval.Run) bool {
	hasCalls := func(r *eval.Result) bool { return r.Hashes.WithCalls != "" || len(r.ToolCalls) > 0 }
	return baseline != nil && baseline.Setup.Kind == eval.RecordedTarget && current.Setup.Kind == eval.RecordedTarget &&
		!anySample(baseline.Results, hasCalls) && anySample(current.Results, hasCalls)
}

// upgradeLegacyHashes returns such a baseline's results with the ids and hashes that their cases have now. That version did
// not store the calls. So if a case's calls have changed, its old hash cannot match, and its stored fields are matched instead.
func upgradeLegacyHashes(stored []eval.Result, current [][]eval.Result) []eval.Result {
	before, _ := eval.GroupByCase(slices.Clone(stored))
	byHash := func(r *eval.Result) string {
		if r.Hashes.WithCalls != "" {
			return explicitID(r) + "\x00" + r.Hashes.WithCalls
		}
		return explicitID(r) + "\x00" + r.CaseHash
	}
	byFields := func(r *eval.Result) string {
		return eval.Fingerprint(explicitID(r), eval.Text(r.Input), eval.Text(r.Expected), r.Context)
	}
	renamed, taken := make([]bool, len(before)), make([]bool, len(current))
	for _, key := range []func(*eval.Result) string{byHash, byFields} {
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
					old.CaseID, old.CaseHash = now.CaseID, now.CaseHash
				}
			}
		}
	}
	return slices.Concat(before...)
}

// restoredToolCalls reports whether upgradeLegacyHashes gave the baseline tool calls that its scores ignored.
func (d *decision) restoredToolCalls() bool {
	return hasLegacyHashes(d.Baseline, d.Current) &&
		slices.ContainsFunc(d.shared, func(p *pair) bool { return len(p.baseline[0].ToolCalls) > 0 })
}

// explicitID returns a case's id, or "" if the id was derived from its content.
func explicitID(r *eval.Result) string {
	if r.CaseHash != "" && strings.HasPrefix(r.CaseID, eval.DefaultID(r.CaseHash)) {
		return ""
	}
	return r.CaseID
}
