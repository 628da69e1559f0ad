package gate

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// Verdict is the outcome of a rule, or of the whole gate.
type Verdict string

// The verdicts. Only a single rule can be skipped.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
)

// MustPass is the Metric of the outcome that covers the cases marked must_pass.
const MustPass = "must_pass"

// DocumentKind is the kind of stored document that holds a Report, under its run's id.
const DocumentKind = "report"

// Report is the gate's result, and the content of the report file.
type Report struct {
	Format int `json:"format"`
	// Passed is the verdict after --accept and on_inconclusive; it decides the exit code.
	Passed  bool    `json:"passed"`
	Verdict Verdict `json:"verdict"`
	// Summary is the report as Markdown. The caller fills it in.
	Summary  string `json:"summary"`
	Suite    string `json:"suite"`
	Accepted string `json:"accepted,omitempty"`
	// Baseline is nil on a first run.
	Baseline *RunInfo `json:"baseline,omitempty"`
	Current  RunInfo  `json:"current"`
	// Alarms say that the change loosened a rule, or edited or removed cases. Reports show them first.
	Alarms   []string `json:"alarms,omitempty"`
	Warnings []string `json:"warnings"`
	// Changes says what differs from the baseline. With none, any drop is drift in the model, unless Application is set.
	Changes []string `json:"changes"`
	// Application marks a target whose code may have changed with no entry in Changes.
	Application bool `json:"application,omitzero"`
	// ChangedFiles is nil where the application's changed files are unknown. The caller fills it in.
	ChangedFiles *ChangedFiles `json:"diff,omitempty"`
	// ExtraCalls counts the retries.
	ExtraCalls int `json:"extra_calls"`
	// ExtraErrors counts the retries that failed or could not be scored.
	ExtraErrors int `json:"extra_errors,omitzero"`
	// Rescored counts the stored outputs that were scored again, for a changed metric or a prefilter.
	Rescored int `json:"rescored,omitzero"`
	// Rules has an entry for every rule; Regressions repeats those that failed or
	// are inconclusive, and Improvements those that got better beyond chance.
	Rules        []Outcome `json:"rules"`
	Regressions  []Outcome `json:"regressions"`
	Improvements []Outcome `json:"improvements"`
	// Broken, Fixed and Flaky list cases, the largest change first.
	Broken []CaseChange `json:"broken"`
	Fixed  []CaseChange `json:"fixed"`
	Flaky  []CaseChange `json:"flaky"`
	// OutOfBounds lists the cases behind the min and max rules that failed, the furthest from the bound first.
	OutOfBounds []CaseChange `json:"out_of_bounds,omitempty"`
	Dataset     Overlap      `json:"dataset"`
	// Tests is the verdict as a test framework shows it. The caller fills it in.
	Tests []Test `json:"tests,omitempty"`
	// Histories is only in the store's copy of a report. The caller fills it in.
	Histories *Histories `json:"histories,omitempty"`
}

// ChangedFiles lists the files of the working tree that differ from the baseline's commit.
type ChangedFiles struct {
	Commit string   `json:"commit"`
	Files  []string `json:"files"`
	// More counts the files left out of a long list.
	More int `json:"more,omitzero"`
}

// RunInfo names one of the two runs, with its cost and speed.
type RunInfo struct {
	RunID   string `json:"run_id"`
	Model   string `json:"model"`
	Samples int    `json:"samples"`
	// Resumed is the run's count of resumes when it was gated. If it is resumed again, this report is out of date.
	Resumed int      `json:"resumed,omitzero"`
	CostUSD *float64 `json:"cost_usd"`
	// AnswerCostUSD is what one answer of the target cost on average, with no judge.
	// It is nil where that is unknown, or was a batch's reduced price.
	AnswerCostUSD   *float64 `json:"answer_cost_usd,omitempty"`
	P95LatencyMS    *float64 `json:"p95_latency_ms,omitempty"`
	P95FirstTokenMS *float64 `json:"p95_first_token_ms,omitempty"`
	// Recordings counts a baseline's recordings: its own, and those of its history.
	Recordings int `json:"recordings,omitzero"`
	// SystemPrompt, Prompt and Params are those of the run's setup.
	SystemPrompt string         `json:"system_prompt,omitempty"`
	Prompt       string         `json:"prompt,omitempty"`
	Params       map[string]any `json:"params,omitempty"`
}

// Outcome is one rule's result. Values are over the cases that both runs
// share, and nil where undefined.
type Outcome struct {
	Metric  string    `json:"metric"`
	Tag     string    `json:"tag,omitempty"`
	Rule    eval.Rule `json:"rule"`
	Verdict Verdict   `json:"verdict"`
	// Reason is one sentence on how the verdict was reached.
	Reason string `json:"reason"`
	// NotEnforced says what part of the rule went unchecked, and why. A rule that passed may have one.
	NotEnforced string `json:"not_enforced,omitempty"`
	// NeedsBaseline is set when all that NotEnforced has to say is that there is no baseline yet.
	NeedsBaseline bool     `json:"needs_baseline,omitzero"`
	BaselineValue *float64 `json:"baseline_value"`
	CurrentValue  *float64 `json:"current_value"`
	// Delta is current minus baseline, and Low and High are its 95% interval.
	Delta    *float64 `json:"delta"`
	DeltaPct *float64 `json:"delta_pct"`
	Low      *float64 `json:"low"`
	High     *float64 `json:"high"`
	// BaselineInterval and CurrentInterval are each value's own 95% interval.
	BaselineInterval *[2]float64 `json:"baseline_interval,omitempty"`
	CurrentInterval  *[2]float64 `json:"current_interval,omitempty"`
	// WhyIntervalSpansZero is a plain reason, for a rule that failed although Low and High enclose zero.
	WhyIntervalSpansZero string `json:"why_interval_spans_zero,omitempty"`
	// EstimatedDelta is the real change, as the cases' history and retries suggest it. ChanceBeyondLimit is
	// the chance that the real change is beyond the limit. Both are nil unless they gave the verdict.
	EstimatedDelta    *float64 `json:"estimated_delta,omitempty"`
	ChanceBeyondLimit *float64 `json:"chance_beyond_limit,omitempty"`
	// P is the one-sided p of the test that gave the verdict, if one did.
	P *float64 `json:"p,omitempty"`
	// Detectable is the smallest drop that one run of this suite finds with 80% power, without retries.
	// Where chance plays no part, it is the smallest drop beyond the limit that the scores can show.
	Detectable *float64 `json:"smallest_detectable_drop,omitempty"`
	// Steady is set if Detectable holds only for a drop that shows in every repeat.
	Steady   bool `json:"steady,omitzero"`
	Compared int  `json:"compared"`
	// Cases names the cases that got worse, the worst first.
	Cases []string `json:"cases"`
	// Unchecked names the must_pass cases that had no score.
	Unchecked []string `json:"unchecked_cases,omitempty"`
	// CasesOutOfBounds names the cases behind a failed min or max, the furthest first. If no case got worse, Cases names them too.
	CasesOutOfBounds []string `json:"cases_out_of_bounds,omitempty"`
}

// CaseChange is one case before and after. A broken case shows its best output in the baseline and its worst new one.
// Past the first maxCasesWithText of a list, a case has its scores but no texts.
type CaseChange struct {
	CaseID    string    `json:"case_id"`
	Metric    string    `json:"metric"`
	Input     string    `json:"input"`
	Expected  string    `json:"expected,omitempty"`
	OldOutput string    `json:"old_output"`
	NewOutput string    `json:"new_output"`
	OldScores []float64 `json:"old_scores"`
	NewScores []float64 `json:"new_scores"` // the run's own samples, then any retries
	// EarlierScores holds the scores of each recording before the baseline's own, the oldest first.
	EarlierScores [][]float64 `json:"earlier_scores,omitempty"`
	// History compares the scores in words: "passed 15 of 15 before, failed 3 of 3 now".
	History string `json:"history,omitempty"`
	// OldValues and NewValues hold the two outputs' scores for retrieval and for the answer, if the suite has both.
	OldValues map[string]float64 `json:"old_values,omitempty"`
	NewValues map[string]float64 `json:"new_values,omitempty"`
	// Old and New are the two outputs in parts, if they have tool calls, documents or a trace. Only New may have the trace.
	Old      *eval.Output `json:"old,omitempty"`
	New      *eval.Output `json:"new,omitempty"`
	Reason   string       `json:"reason,omitempty"`
	MustPass bool         `json:"must_pass,omitzero"`
	// Confirmed marks a broken or fixed case whose change is not the luck of one sample:
	// it held over at least four samples, or chance plays no part.
	Confirmed bool `json:"confirmed,omitzero"`
}

// Outputs returns the case's two outputs, in parts where the report has them.
func (c *CaseChange) Outputs() (before, after *eval.Output) {
	return cmp.Or(c.Old, &eval.Output{Text: c.OldOutput}), cmp.Or(c.New, &eval.Output{Text: c.NewOutput})
}

// BrokenUnconfirmed reports whether every rule passed, and each broken case may only have had bad luck.
func (r *Report) BrokenUnconfirmed() bool {
	return r.Verdict == Pass && !slices.ContainsFunc(r.Broken, func(c CaseChange) bool { return c.Confirmed })
}

// BeyondLimit reports whether the measured change is beyond the rule's limit. Chance can excuse such a change,
// and errors or edited cases can leave a rule inconclusive without one.
func (o Outcome) BeyondLimit() bool {
	return o.Delta != nil &&
		(o.Rule.MaxDrop != nil && -*o.Delta > *o.Rule.MaxDrop+tolerance || o.Rule.MaxRise != nil && *o.Delta > *o.Rule.MaxRise+tolerance)
}

// Overlap says which cases the two runs share, and names the others.
type Overlap struct {
	Shared  int      `json:"shared"`
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
	Edited  []string `json:"edited,omitempty"`
	// NotRun counts the baseline's cases that --tag or --limit left out.
	NotRun int `json:"not_run,omitzero"`
}
