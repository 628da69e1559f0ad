package gate

import (
	"cmp"

	"github.com/assay/assay/internal/eval"
)

// The limits of a suite that has no rules.
const (
	defaultDrop       = 0.02
	defaultJudgedDrop = 0.15 // on a five-point scale
	defaultRiseMS     = 500.0
)

// Rules returns the rules in force: those of the gate section or, where it has
// none, one for each metric's main value and one for p95 latency.
func Rules(section eval.Gate, definitions []eval.Definition) []eval.Rule {
	if len(section.Rules) > 0 {
		return section.Rules
	}
	var rules []eval.Rule
	for _, def := range definitions {
		if !def.Main {
			continue
		}
		limit := defaultLimit(def)
		if def.LowerIsBetter {
			rules = append(rules, eval.Rule{Metric: def.Name, MaxRise: &limit})
		} else {
			rules = append(rules, eval.Rule{Metric: def.Name, MaxDrop: &limit})
		}
	}
	return append(rules, eval.Rule{Metric: eval.P95Latency, MaxRise: new(defaultRiseMS)})
}

func defaultLimit(def eval.Definition) float64 {
	switch span := def.Max - def.Min; {
	case span == 4 || span == 5:
		return defaultJudgedDrop
	case span > 1 && def.Judge != "":
		return defaultJudgedDrop * span / 4
	case def.Max > 1: // leaves out a cosine, whose span is 2 but whose usual values are from 0 to 1
		return defaultDrop * span
	}
	return defaultDrop
}

func definition(run *eval.Run, name string) (eval.Definition, bool) {
	if eval.IsPercentile(name) || name == eval.WinRate {
		return eval.Definition{Name: name, LowerIsBetter: eval.IsPercentile(name)}, true
	}
	return run.Definition(name)
}

func isComplete(run *eval.Run) bool { return run.Status == eval.Complete || run.Status == "" }

func whyIncomplete(run *eval.Run) string {
	return cmp.Or(run.Stopped, "its status is "+string(run.Status))
}

// alwaysJudged reports whether a judge gives every score of a value. by_type and checks use a judge for some cases only.
func alwaysJudged(def eval.Definition) bool {
	return def.Judge != "" && def.Type != "by_type" && def.Type != "checks"
}

func skippedByNoJudge(def eval.Definition, run *eval.Run) bool {
	return run.Setup.NoJudge && def.Judge != ""
}
