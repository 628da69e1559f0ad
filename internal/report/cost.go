package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// CostLine says what a run cost, and what each means of spending less saved.
func CostLine(run *eval.Run) string {
	bill := Bill(run.Usage, run.Savings)
	if len(run.Usage) == 0 && (run.TotalTokens > 0 || run.EstimatedCostUSD == nil || *run.EstimatedCostUSD > 0) { // Another program's file may have only the totals.
		bill = fmt.Sprintf("Cost %s: %s.", USD(run.EstimatedCostUSD), Count(run.TotalTokens, "token"))
	}
	return bill + fmt.Sprintf(" Took %.1f s.", run.DurationSeconds)
}

// Bill says what some calls cost, and what was saved on them.
func Bill(usage []eval.Usage, savings []eval.Saving) string {
	tokens, cost := eval.Total(usage)
	calls, uncounted, unpriced := 0, 0, []string{}
	for _, u := range usage {
		calls, uncounted = calls+u.Calls, uncounted+u.UncountedCalls
		if u.CostUSD == nil && u.UncountedCalls == 0 && !slices.Contains(unpriced, u.Model) {
			unpriced = append(unpriced, u.Model)
		}
	}
	text := "Cost " + USD(cost)
	if len(unpriced) > 0 {
		text += " (no price for " + listed(unpriced, 3) + ")"
	} else if uncounted > 0 {
		text += " (the provider counted no tokens for " + Count(uncounted, "call") + ")"
	}
	spent := Count(tokens, "token")
	if whole := eval.AllCounted(usage); !whole && tokens == 0 {
		spent = "tokens unknown"
	} else if !whole {
		spent = "at least " + spent
	}
	text += fmt.Sprintf(": %s, %s.", Count(calls, "call"), spent)
	var saved []string
	for _, s := range savings {
		if s.Calls > 0 || s.CostUSD != nil && *s.CostUSD != 0 {
			saved = append(saved, saving(s))
		}
	}
	if len(saved) == 0 {
		return text
	}
	return text + " Saved by " + strings.Join(saved, ", by ") + "."
}

func saving(s eval.Saving) string {
	calls := Count(s.Calls, "call")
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
