package report

import (
	"testing"

	"github.com/assay/assay/internal/eval"
)

func TestABillShowsWhatIsKnownAndNamesTheRest(t *testing.T) {
	for want, usage := range map[string][]eval.Usage{
		"Cost $0.0870 plus an unknown amount (the target reported no cost for 2 calls): 4 calls, tokens unknown.": {
			{Model: "app", Calls: 2, UnreportedCalls: 2}, {Model: "judge", Calls: 2, CostUSD: new(0.087)},
		},
		"Cost unknown (the provider counted no tokens for 1 call), but at least $0.5000: 3 calls, tokens unknown.": {
			{Model: "m", Calls: 3, UncountedCalls: 1, KnownCostUSD: 0.5},
		},
		"Cost unknown (no price for m): 1 call, tokens unknown.": {{Model: "m", Calls: 1}},
		"Cost $1.00: 1 call, tokens unknown. Up to $0.0013 more for 3 calls that got no answer.": {
			{Calls: 1, CostUSD: new(1.0), LostCalls: 3, LostMaxUSD: new(0.00121)},
		},
		"Cost $0.00: 0 calls, 0 tokens. That leaves out 1 call that got no answer and may have been billed.": {
			{CostUSD: new(0.0), LostCalls: 1},
		},
	} {
		if got := CostSummary(usage, nil); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
