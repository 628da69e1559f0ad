package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// CostLine says what a run cost, what the cache and other savings saved, and how long it took.
func CostLine(run *eval.Run) string {
	bill := CostSummary(run.Usage, run.Savings)
	// A run file from another program may have only the totals.
	if len(run.Usage) == 0 && (run.TotalTokens > 0 || run.EstimatedCostUSD == nil || *run.EstimatedCostUSD > 0) {
		bill = fmt.Sprintf("Cost %s: %s.", USD(run.EstimatedCostUSD), eval.Count(run.TotalTokens, "token"))
	}
	return bill + fmt.Sprintf(" Took %.1f s.", run.DurationSeconds)
}

// CostSummary says what some calls cost, and what was saved on them.
func CostSummary(usage []eval.Usage, savings []eval.Saving) string {
	tokens, cost := eval.TotalUsage(usage)
	calls := 0
	for _, u := range usage {
		calls += u.Calls
	}
	text := "Cost " + USD(cost)
	switch known := eval.KnownUSD(usage); {
	case cost != nil:
	case slices.ContainsFunc(usage, func(u eval.Usage) bool { return u.CostUSD != nil && *u.CostUSD > 0 }):
		text = fmt.Sprintf("Cost %s plus an unknown amount (%s)", USD(&known), whyUnknown(usage))
	case known > 0:
		text += fmt.Sprintf(" (%s), but at least %s", whyUnknown(usage), USD(&known))
	default:
		text += " (" + whyUnknown(usage) + ")"
	}
	spent := eval.Count(tokens, "token")
	if whole := eval.AllTokensCounted(usage); !whole && tokens == 0 {
		spent = "tokens unknown"
	} else if !whole {
		spent = "at least " + spent
	}
	text += fmt.Sprintf(": %s, %s.", eval.Count(calls, "call"), spent) + describeLostCalls(usage)
	var saved []string
	lost := ""
	for _, s := range savings {
		if s.CostUSD != nil && *s.CostUSD < 0 { // A cascade's small model can cost more than the calls that it spares.
			lost += fmt.Sprintf(" The %s cost about %s more than it saved (%s spared).", s.By, USD(new(-*s.CostUSD)),
				eval.Count(s.Calls, "call"))
		} else if s.Calls > 0 || s.CostUSD != nil && *s.CostUSD != 0 {
			saved = append(saved, describeSaving(s))
		}
	}
	if len(saved) > 0 {
		text += " Saved by " + strings.Join(saved, ", by ") + "."
	}
	return text + lost
}

// whyUnknown names the parts of a bill that have no cost.
func whyUnknown(usage []eval.Usage) string {
	var reasons, unpriced []string
	uncounted, unreported := 0, 0
	for _, u := range usage {
		uncounted, unreported = uncounted+u.UncountedCalls, unreported+u.UnreportedCalls
		if u.CostUSD == nil && u.UncountedCalls+u.UnreportedCalls == 0 && !slices.Contains(unpriced, u.Model) {
			unpriced = append(unpriced, u.Model)
		}
	}
	if unreported > 0 {
		reasons = append(reasons, "the target reported no cost for "+eval.Count(unreported, "call"))
	}
	if len(unpriced) > 0 {
		reasons = append(reasons, "no price for "+listNames(unpriced, 3))
	}
	if uncounted > 0 {
		reasons = append(reasons, "the provider counted no tokens for "+eval.Count(uncounted, "call"))
	}
	return strings.Join(reasons, "; ")
}

// describeLostCalls mentions the calls that got no reply but may have been billed. It gives an amount only if each has a known maximum.
func describeLostCalls(usage []eval.Usage) string {
	calls, most, bounded := 0, 0.0, true
	for _, u := range usage {
		if calls += u.LostCalls; u.LostMaxUSD != nil {
			most += *u.LostMaxUSD
		} else if u.LostCalls > 0 {
			bounded = false
		}
	}
	which := eval.Count(calls, "call") + " that got no answer"
	switch {
	case calls == 0, bounded && most == 0:
		return ""
	case bounded:
		return fmt.Sprintf(" Up to %s more for %s.", USD(new(math.Ceil(most*1e4-1e-6)/1e4)), which)
	}
	return fmt.Sprintf(" That leaves out %s and may have been billed.", which)
}

func describeSaving(s eval.Saving) string {
	calls := eval.Count(s.Calls, "call")
	if s.By == eval.ByBatch && s.CostUSD != nil && *s.CostUSD == 0 {
		calls += " with no known batch rate"
	} else if s.By == eval.ByBatch {
		calls += " at half price"
	}
	switch {
	case s.CostUSD == nil:
		return fmt.Sprintf("%s %s", s.By, calls)
	case s.By == eval.ByPrefilter || s.By == eval.ByCascade:
		return fmt.Sprintf("%s about %s (%s)", s.By, USD(s.CostUSD), calls)
	}
	return fmt.Sprintf("%s %s (%s)", s.By, USD(s.CostUSD), calls)
}
