package gate

import (
	"slices"

	"github.com/assay/assay/internal/eval"
)

// Test is a part of a verdict, for a test framework.
type Test struct {
	Name string `json:"name"`
	// Result is Pass, Fail or Skipped.
	Result Verdict `json:"result"`
	Text   string  `json:"text"`
}

// CaseTestName names the test of a must_pass case.
func CaseTestName(id string) string { return MustPass + "[" + id + "]" }

// TestNames names the tests of a run that is still to be made, given its header and its must_pass cases.
func TestNames(run *eval.Run, mustPass []string) (names []string) {
	for _, rule := range Rules(run.Gate, run.Definitions) {
		if name := RuleName(rule.Metric, rule.Tag); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, id := range mustPass {
		names = append(names, CaseTestName(id))
	}
	return names
}
