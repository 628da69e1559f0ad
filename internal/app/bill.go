package app

import (
	"errors"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
)

// Bill is what a use case spent on model calls, and what it saved.
type Bill struct {
	Usage   []eval.Usage
	Savings []eval.Saving
}

// plus adds two bills.
func (b Bill) plus(other Bill) Bill {
	sum := Bill{slices.Concat(b.Usage, other.Usage), slices.Clone(b.Savings)}
	for _, saving := range other.Savings {
		i := slices.IndexFunc(sum.Savings, func(known eval.Saving) bool { return known.By == saving.By })
		if i < 0 {
			sum.Savings = append(sum.Savings, saving)
			continue
		}
		_, sum.Savings[i].CostUSD = eval.TotalUsage([]eval.Usage{{CostUSD: sum.Savings[i].CostUSD}, {CostUSD: saving.CostUSD}})
		sum.Savings[i].Calls += saving.Calls
	}
	return sum
}

// reportSpending tells what a command that stopped short has spent, and how to continue.
func (a *App) reportSpending(err error, bill Bill, how string) {
	if _, badInput := problem.As(err); badInput && len(bill.Usage) == 0 {
		return
	}
	if errors.Is(err, pipeline.ErrCostCap) {
		how += " and raise --max-cost"
	}
	a.note("%s\nwhat was paid for is kept: to continue, %s", report.CostSummary(bill.Usage, bill.Savings), how)
}
