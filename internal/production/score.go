package production

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/production/alert"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/monitor"
)

// eventScorer scores one suite's stored events, for a server or a worker.
type eventScorer struct {
	Options
	suite  *suite.Suite
	scorer *runner.Scorer
	stack  *pipeline.Stack
}

// newEventScorer checks for what would fail every event, such as a missing API key. The error is a problem.List.
func newEventScorer(ctx context.Context, o Options, s *suite.Suite) (*eventScorer, error) {
	sc := &eventScorer{Options: o, suite: s, scorer: runner.NewScorer(s.Metrics, s.KeepThoughts), stack: newPipeline(o, s)}
	var problems problem.List
	var models, judges []string
	for _, built := range s.Metrics {
		needs := built.Metric.Needs(typicalCase())
		if at := slices.IndexFunc(needs.Fields, isDatasetOnly); at >= 0 {
			o.Log.Warn(fmt.Sprintf("%s needs %q, so it is skipped for events that have none", built.Name(), needs.Fields[at]))
			continue
		}
		problems.AddAt(built.Position, sc.stack.Check(needs.Models...))
		if models = append(models, needs.Models...); needs.Context {
			o.Log.Warn(fmt.Sprintf(`%s needs "context", so it is skipped for events that have none`, built.Name()))
		}
		if needs.Judge {
			judges = append(judges, needs.Models...)
		}
		if p, ok := built.Metric.(metric.Preflighter); ok {
			problems.AddAt(built.Position, p.Preflight(ctx, 1))
		}
	}
	for _, warning := range s.RetirementWarnings(models, judges) {
		o.Log.Warn(warning)
	}
	slices.Sort(models)
	for _, name := range slices.Compact(models) {
		if _, known := s.Models.Price(name); !known && s.Online.MaxCostPerDay == nil { // With a budget, the pipeline refuses it instead.
			o.Log.Warn(fmt.Sprintf("the price of %s is not known, so the judges' cost has only what its server reports", name))
		}
	}
	o.Metrics.initScoreCounters(s)
	return sc, problems.Err()
}

// typicalCase stands in for a production event when a metric is asked what it needs.
func typicalCase() *eval.Case {
	sample, _ := (&event.Event{RequestID: "typical", Input: "?", Context: []string{"?"}}).Sample() // It has an input.
	return sample.Case
}

func isDatasetOnly(field string) bool {
	return field == "expected" || field == "test" || field == "checks"
}

// scoreAndSave scores an event and stores the result. An error comes from the store or from ctx, and leaves the event unscored.
func (sc *eventScorer) scoreAndSave(ctx context.Context, stored store.Event) error {
	began := time.Now()
	sample, err := DecodeSample(stored)
	if err != nil {
		return err
	}
	result, err := sc.score(ctx, &sample.Event)
	if err != nil {
		return err
	}
	body, err := json.Marshal(map[string]any{"scores": result.Scores, "notes": result.Notes})
	if err != nil {
		return err
	}
	rows := sc.scoreRows(&sample.Event, &result)
	sample.Scores, sample.Notes = result.Scores, result.Notes
	withFailures := slices.Concat(rows, sc.failureRows(&sample))
	ctx = context.WithoutCancel(ctx)
	return cluster.Retry(ctx, func() error {
		first, err := sc.Env.Store.SaveScores(ctx, stored, body, withFailures)
		if first {
			sc.Metrics.recordScores(sc.suite, &result, rows, time.Since(began))
		}
		return err
	})
}

func (sc *eventScorer) score(ctx context.Context, e *event.Event) (eval.Result, error) {
	var result eval.Result
	if e.Error != "" {
		sc.noteUnscored(&result, eval.Note{Status: eval.Errored, Reason: e.Error})
		return result, nil
	}
	if e.OnlyCallsTools() {
		sc.noteUnscored(&result, eval.Note{Status: eval.Skipped, Reason: "the model only called tools"})
		return result, nil
	}
	sample, err := e.Sample()
	if err != nil {
		sc.noteUnscored(&result, eval.Note{Status: eval.Errored, Reason: err.Error()})
		return result, nil
	}
	timeout := cluster.WorkTimeout(sc.JobTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	asker := &eventAsker{stack: sc.stack}
	result, err = sc.scorer.Score(limited, sample, runner.ScoreOptions{Asker: asker, SkipIfFieldMissing: true})
	if err != nil && (ctx.Err() != nil || errors.Is(err, cluster.ErrStoreDown)) {
		return result, err
	}
	if err != nil && limited.Err() != nil {
		err = fmt.Errorf("scoring took longer than %s", timeout)
	}
	if err != nil {
		sc.noteUnscored(&result, eval.Note{Status: eval.Errored, Reason: err.Error()})
	}
	if asker.overBudget.Load() {
		sc.skipOverBudget(&result, sample.Case)
	}
	return result, nil
}

// noteUnscored gives a note to every value that has no score yet.
func (sc *eventScorer) noteUnscored(result *eval.Result, note eval.Note) {
	for _, built := range sc.suite.Metrics {
		for _, score := range built.ScoresWithNote(note) {
			if result.Score(score.Name).Status == "" {
				result.Set(score)
			}
		}
	}
}

// skipOverBudget marks as skipped the metrics that failed because the budget is spent, so they do not count as judge errors.
func (sc *eventScorer) skipOverBudget(result *eval.Result, c *eval.Case) {
	for _, built := range sc.suite.Metrics {
		if result.Score(built.Name()).Status == eval.Errored && len(built.Metric.Needs(c).Models) > 0 {
			for _, score := range built.ScoresWithNote(eval.Note{Status: eval.Skipped, Reason: alert.BudgetSpent}) {
				result.Set(score)
			}
		}
	}
}

// scoreRows returns the rows that means, charts and alerts are computed from.
func (sc *eventScorer) scoreRows(e *event.Event, result *eval.Result) []store.Score {
	unbiased := sc.isUnbiased(e)
	var conversation string
	if e.Conversation != "" {
		conversation = eval.Fingerprint(e.Conversation)
	}
	var rows []store.Score
	for _, d := range sc.suite.Definitions() {
		score := result.Score(d.Name)
		row := store.Score{Metric: d.Name, Counted: unbiased && inAuditSample(e, d, score), Conversation: conversation}
		if score.Status.HasValue() {
			row.Value = &score.Value
		}
		if score.Status.HasValue() || score.Status == eval.Errored {
			rows = append(rows, row)
		}
	}
	if e.LatencyMS != nil && result.Score(alert.LatencyMetric).Status == "" {
		rows = append(rows, store.Score{Metric: alert.LatencyMetric, Value: e.LatencyMS, Counted: unbiased})
	}
	return rows
}

// isUnbiased reports whether an event counts in means: under exclude_forced, only if the random sample would have had it.
func (sc *eventScorer) isUnbiased(e *event.Event) bool {
	online := sc.suite.Online
	return !e.Force || !online.ExcludeForced || monitor.Sampled(e.SampleKey(), online.SampleRate)
}

// inAuditSample reports whether a score may count in the mean. A prefilter sends the judge a random audit and
// every low scorer. Only the audit is unbiased: the other low scorers would drag the mean down.
func inAuditSample(e *event.Event, d eval.Definition, score eval.Score) bool {
	if score.Status == eval.FailedRequired && d.Audit > 0 { // A required metric failed, so the prefilter never chose.
		return monitor.Sampled("audit:"+e.RequestID, d.Audit)
	}
	return score.Stratum == "" || score.Audited
}
