package gate

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// hashedCalls reports whether the baseline may be from a version that took recorded tool calls as a case's content.
func hashedCalls(baseline, current *eval.Run) bool {
	hasCalls := func(r *eval.Result) bool { return r.Hashes.WithCalls != "" || len(r.ToolCalls) > 0 }
	return baseline != nil && baseline.Setup.Kind == eval.RecordedTarget && current.Setup.Kind == eval.RecordedTarget &&
		!anyDraw(baseline.Results, hasCalls) && anyDraw(current.Results, hasCalls)
}

// withoutHashedCalls returns such a baseline's results with the ids and hashes that their cases have now.
// It kept no calls, so where they have changed since, its hash cannot be checked and the fields that it did keep decide.
func withoutHashedCalls(stored []eval.Result, current [][]eval.Result) []eval.Result {
	before, _ := group(slices.Clone(stored))
	exact := func(r *eval.Result) string {
		if r.Hashes.WithCalls != "" {
			return ownID(r) + "\x00" + r.Hashes.WithCalls
		}
		return ownID(r) + "\x00" + r.CaseHash
	}
	alike := func(r *eval.Result) string {
		return eval.Fingerprint(ownID(r), eval.Text(r.Input), eval.Text(r.Expected), r.Context)
	}
	renamed, taken := make([]bool, len(before)), make([]bool, len(current))
	for _, key := range []func(*eval.Result) string{exact, alike} {
		free := map[string][]int{}
		for i, draws := range before {
			if !renamed[i] {
				k := key(&draws[0])
				free[k] = append(free[k], i)
			}
		}
		for j, draws := range current {
			now := &draws[0]
			if k := key(now); !taken[j] && len(free[k]) > 0 {
				i := free[k][0]
				free[k], renamed[i], taken[j] = free[k][1:], true, true
				for draw := range before[i] {
					old := &before[i][draw]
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

// regainedCalls reports whether withoutHashedCalls gave the baseline calls that its scores took no account of.
func (d *decision) regainedCalls() bool {
	return hashedCalls(d.Baseline, d.Current) && slices.ContainsFunc(d.shared, func(p *pair) bool { return len(p.old[0].ToolCalls) > 0 })
}

// ownID is empty for an id that comes from the content.
func ownID(r *eval.Result) string {
	if r.CaseHash != "" && strings.HasPrefix(r.CaseID, eval.DefaultID(r.CaseHash)) {
		return ""
	}
	return r.CaseID
}
