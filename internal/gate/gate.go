// Package gate decides whether a run is worse than its baseline. When chance could explain a drop, it retries
// cases until it can tell. It makes those calls through the callbacks in Input, and does no I/O of its own.
//
// A "value" is one named number that a metric reports, such as rouge_l. A "drop" is a change in the
// direction that a rule limits, so under max_rise it is a rise.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// Input holds the two runs, which may stream their results, and the callbacks through which the gate makes further calls.
type Input struct {
	// Baseline is nil on a first run, when only min and max are checked.
	Baseline *eval.Run
	Current  *eval.Run
	Gate     eval.Gate
	// Accept is the reason given for a deliberate trade-off.
	Accept string

	// Retry retries cases: it calls the current target once more for each, bypassing every cache, and scores at
	// least the named values, with no prefilter. Results are in the order of caseIDs. It is nil if retries are impossible.
	Retry func(ctx context.Context, caseIDs, values []string) ([]eval.Result, error)
	// Rescore scores stored outputs again under the current metrics, for at least the named values. With unfiltered,
	// it bypasses any prefilter. Results are in the order given. It is nil if no call can be made.
	Rescore func(ctx context.Context, results []eval.Result, values []string, unfiltered bool) ([]eval.Result, error)
	// JudgePairs has a pairwise judge compare each current output with the baseline's at the same index,
	// in both orders. It is nil if no call can be made.
	JudgePairs func(ctx context.Context, baseline, current []eval.Result) ([]Preference, error)
	// Progress, if not nil, is told what the gate is about to spend calls on.
	Progress func(doing string)
}

// Preference is a pairwise judge's verdict on one case.
type Preference struct {
	// Score is 1 where the current output wins, 0 where it loses and 0.5 for a tie.
	Score   float64
	Flip    bool // the two orders disagreed, which makes a tie
	Errored bool
	Reason  string
}

// ErrIncomplete is wrapped by the error for a current run that did not finish.
var ErrIncomplete = errors.New("the gate cannot check an incomplete run")

// tolerance absorbs rounding, so that a drop equal to its limit passes.
const tolerance = 1e-9

// decision is the state of one call to Decide.
type decision struct {
	Input
	report  *Report
	sampler *sampler
	// was is the baseline, and now the current run.
	was, now *side
	// legacy marks a baseline that may have hashed its recorded tool calls and not scored them.
	// restoredToolCalls means that they are known.
	legacy, restoredToolCalls bool
	// recordedTrials means that the outputs are recorded, but are samples: some case has several that differ.
	recordedTrials bool
	// listed holds the cases whose texts the report shows, and keptWhole counts the results kept for it.
	listed    []listedCase
	keptWhole int
	// cases holds every case of the current run, and shared holds those that the baseline has too.
	cases, shared []*pair
	checks        []*check
	// rescored names the values for which the baseline's outputs were scored again.
	rescored []string
	// remembered names the values whose history counts.
	remembered []string
	// testedRules counts the rules that are compared case by case.
	testedRules float64
	retryBudget int
	// allowMissing skips a rule whose tag or scores the current run lacks. Otherwise that is an error.
	allowMissing bool
}

// Decide gates the current run, and changes neither run. If the runs cannot be compared, the error is a problem.Problem
// or a problem.List. If the current run is unfinished, it wraps ErrIncomplete. A callback's error is returned as it is.
func Decide(ctx context.Context, in Input) (*Report, error) {
	if !isComplete(in.Current) {
		return nil, fmt.Errorf("%w: %s", ErrIncomplete, whyIncomplete(in.Current))
	}
	if err := Precheck(in); err != nil {
		return nil, err
	}
	d := newDecision(in)
	if err := d.checkRules(ctx); err != nil {
		return nil, err
	}
	if err := d.requireAQualityRule(); err != nil {
		return nil, err
	}
	if err := d.listCases(ctx); err != nil {
		return nil, err
	}
	d.noteChanges()
	if d.Baseline != nil {
		d.flagCaseChanges()
		d.flagLoosenedRules()
	}
	d.setOverallVerdict()
	return d.report, nil
}

// checkRules gives every rule its outcome, and adds the outcomes to the report.
func (d *decision) checkRules(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		d.matchCases, d.planChecks, d.reparseBaseline, d.rescoreBaseline, d.compareWithoutRetries, d.checkMustPass, d.confirmWithRetries,
	} {
		if err := cmp.Or(step(ctx), ctx.Err()); err != nil {
			return err
		}
	}
	d.addOutcomes()
	return nil
}

// compareWithoutRetries decides every rule that needs no retry. It runs before any
// retry, so that retries are scored only for the rules that are still undecided.
func (d *decision) compareWithoutRetries(ctx context.Context) error {
	d.remembered = d.valuesWithHistory()
	untagged := 0.0
	for _, c := range d.checks {
		if c.method == byCase {
			if err := d.collectScores(ctx, c); err != nil {
				return err
			}
		}
		if c.method == byCase { // collectScores skips a rule that has nothing to compare
			if d.testedRules++; c.Tag == "" {
				untagged++
			}
		}
	}
	for _, c := range d.checks {
		switch c.method {
		case byCase:
			// More rules must not cause more false failures, but rules on tags must not blunt those on the whole suite.
			if c.rivals = d.testedRules; c.Tag == "" {
				c.rivals = untagged
			}
			d.compareScores(c)
		case byTiming:
			d.compareTimes(c)
		case byAggregate:
			d.compareAggregates(c)
		case byWinRate:
			if err := d.checkWinRate(ctx, c); err != nil {
				return err
			}
		case byBounds, notCompared:
		}
	}
	return nil
}

// confirmWithRetries decides the remaining rules by retrying cases.
func (d *decision) confirmWithRetries(ctx context.Context) error {
	// Rules on times go last. They can often reuse the retries made for scores, and their own retries need no scoring.
	for _, m := range []method{byCase, byTiming} {
		confirm, withoutRetries := d.confirmScores, d.decideScoresWithoutRetries
		if m == byTiming {
			confirm, withoutRetries = d.confirmTimes, d.decideTimesWithoutRetries
		}
		for _, c := range d.checks {
			if c.method != m || !c.undecided() {
				continue
			}
			err := confirm(ctx, c)
			if why, ok := errors.AsType[cannotRetryError](err); ok {
				d.warn("%s: decided without further retries, because %s.", c.name(), why)
				withoutRetries(c, why)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// addOutcomes completes each rule's outcome and adds it to the report.
func (d *decision) addOutcomes() {
	r := d.report
	for _, c := range d.checks {
		d.checkUnjudgedCases(c)
		d.checkErroredCases(c)
		d.checkEditedCases(c)
		d.fillFigures(c)
		d.checkBounds(c)
		d.warnAboutGradualDrop(c)
		d.noteNotEnforced(c)
		r.Rules = append(r.Rules, c.Outcome)
		if c.Verdict == Fail || c.Verdict == Inconclusive {
			r.Regressions = append(r.Regressions, c.Outcome)
		} else if c.improved {
			r.Improvements = append(r.Improvements, c.Outcome)
		}
	}
}

func (d *decision) setOverallVerdict() {
	r := d.report
	if r.ExtraErrors > 0 {
		d.warn("%d of %s failed or could not be scored; they count neither for nor against the change.",
			r.ExtraErrors, eval.Count(r.ExtraCalls, "retry"))
	}
	switch {
	case slices.ContainsFunc(r.Regressions, func(o Outcome) bool { return o.Verdict == Fail }):
		r.Verdict = Fail
	case len(r.Regressions) > 0:
		r.Verdict = Inconclusive
	}
	warnOnly := r.Verdict == Inconclusive && d.Gate.OnInconclusive == "warn"
	if warnOnly {
		d.warn("The verdict is inconclusive, but the gate passes because the suite has on_inconclusive: warn.")
	}
	r.Passed = r.Verdict == Pass || warnOnly || d.Accept != ""
}

func newDecision(in Input) *decision {
	r := &Report{
		Format: eval.Format, Verdict: Pass, Suite: in.Current.Suite, Accepted: in.Accept, Current: runInfo(in.Current),
		Warnings: []string{}, Changes: []string{}, Rules: []Outcome{}, Regressions: []Outcome{}, Improvements: []Outcome{},
		Broken: []CaseChange{}, Fixed: []CaseChange{}, Flaky: []CaseChange{},
	}
	if in.Baseline != nil {
		r.Baseline = new(runInfo(in.Baseline))
		r.Baseline.Recordings = len(in.Baseline.Recordings) + 1
	}
	return &decision{Input: in, report: r, allowMissing: in.Accept != "" || in.Current.Setup.Partial()}
}

func runInfo(run *eval.Run) RunInfo {
	s := RunInfo{RunID: run.ID, Model: run.Model, Samples: max(run.Samples, len(run.Results)), CostUSD: run.EstimatedCostUSD}
	s.Resumed, s.SystemPrompt, s.Prompt, s.Params = run.Setup.Resumed, run.Setup.SystemPrompt, run.Setup.Prompt, run.Setup.Params
	if p95, ok := run.Metrics[eval.P95Latency]; ok {
		s.P95LatencyMS = &p95
	}
	if p95, ok := run.Metrics[eval.P95FirstToken]; ok {
		s.P95FirstTokenMS = &p95
	}
	for _, u := range run.Usage {
		if u.Role == eval.TargetRole && u.Calls > 0 && u.CostUSD != nil && !run.Setup.Batch {
			s.AnswerCostUSD = new(*u.CostUSD / float64(u.Calls))
		}
	}
	return s
}

func (d *decision) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.report.Warnings, text) {
		d.report.Warnings = append(d.report.Warnings, text)
	}
}

func (d *decision) progress(format string, args ...any) {
	if d.Progress != nil {
		d.Progress(fmt.Sprintf(format, args...))
	}
}
