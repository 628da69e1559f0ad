// Package runner runs a suite: it calls the target for each case, scores the outputs and aggregates them into a run.
//
// Prepare validates the dataset and returns a Job. Job.Start returns an Execution, and Execution.Score does the work.
// Scorer is the only code that scores. A live run, a re-score, a batch, a worker and the production monitor differ
// only in where a sample comes from and where its scores go. The package prints nothing; callers poll Progress.
package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
)

// Scorer scores samples with a suite's metrics. It is safe for concurrent use.
type Scorer struct {
	metrics      []*metric.Built
	sliceQueues  map[*metric.Built]*sliceQueue
	keepThoughts bool
}

// NewScorer returns a scorer over metrics, which the caller closes. keepThoughts is the suite's setting.
func NewScorer(metrics []*metric.Built, keepThoughts bool) *Scorer {
	s := &Scorer{metrics: metrics, keepThoughts: keepThoughts, sliceQueues: map[*metric.Built]*sliceQueue{}}
	for _, m := range metrics {
		if scorer, ok := m.Metric.(metric.SliceScorer); ok {
			s.sliceQueues[m] = newSliceQueue(scorer)
		}
	}
	return s
}

// ScoreOptions holds the options for scoring one sample. The zero value runs every metric.
type ScoreOptions struct {
	Asker llm.Asker
	// NoJudge skips each score that needs a judge.
	NoJudge bool
	// SkipIfFieldMissing skips a metric that needs a field or context that the sample lacks. Production traffic, for one, has no expected.
	SkipIfFieldMissing bool
	// Unfiltered judges even what a prefilter would leave out.
	Unfiltered bool
	// Only, if not nil, limits scoring to these values and those that they depend on.
	Only []string
	// OnSaving, if not nil, is called for each judge call that a prefilter or cascade avoided.
	OnSaving func(eval.SavingKind, llm.Request)
}

// step is a metric, with what it needs to score one case.
type step struct {
	*metric.Built
	needs metric.Needs
}

// Score scores a sample: first with the metrics that need no judge, and then, unless a required one failed, with the judges.
// A metric that fails gives errored scores. Score returns only the errors for which llm.MustPropagate is true.
func (s *Scorer) Score(ctx context.Context, sample *eval.Sample, opts ScoreOptions) (eval.Result, error) {
	sample.ToolCalls = normalizeCalls(sample.ToolCalls)
	sample = s.separateThoughts(sample)
	result := eval.NewResult(sample)
	in := &metric.Input{Sample: sample, Asker: opts.Asker, Earlier: &result, Unfiltered: opts.Unfiltered, ReportSaved: opts.OnSaving}
	var blocked *eval.Note // why no judge may see this sample
	var pending error
	for _, st := range s.steps(sample.Case, opts.Only) {
		scores, err := s.scoreStep(forMetric(ctx, st), st, in, opts, blocked)
		if errors.Is(err, llm.ErrPending) && !st.Common.Required && st.needs.Judge {
			pending = err // the other judges can join the same batch
			continue
		}
		if err != nil {
			return result, err
		}
		for _, score := range scores {
			result.Set(score)
		}
		if st.Common.Required && blocked == nil {
			blocked = judgeBlocker(st.Built, scores[0])
		}
	}
	return result, pending
}

func (s *Scorer) scoreStep(ctx context.Context, st step, in *metric.Input, opts ScoreOptions, blocked *eval.Note) ([]eval.Score, error) {
	if opts.SkipIfFieldMissing {
		if missing := missingField(st.needs, in.Sample); missing != "" {
			return st.ScoresWithNote(eval.Note{Status: eval.Skipped, Reason: fmt.Sprintf("the sample has no %q", missing)}), nil
		}
	}
	switch {
	case st.needs.Judge && opts.NoJudge:
		return st.ScoresWithNote(eval.Note{Status: eval.Skipped, NoJudge: true}), nil
	case st.needs.Judge && blocked != nil:
		note := *blocked
		if st.Definitions[0].Audit > 0 {
			note.Stratum = eval.StratumLow // Its value is known without a judge, so it must not be estimated from the audit.
		}
		return st.ScoresWithNote(note), nil
	}
	if queue := s.sliceQueues[st.Built]; queue != nil {
		return st.ScoreWith(ctx, in, queue.score)
	}
	return st.Score(ctx, in)
}

// judgeBlocker takes a required metric's main score. It returns the note that every judge gets instead
// of running, or nil if the judges may run.
func judgeBlocker(m *metric.Built, main eval.Score) *eval.Note {
	switch {
	case main.Status == eval.Errored:
		return &eval.Note{Status: eval.Errored, Reason: fmt.Sprintf("the required %s could not be scored", m.Name())}
	case main.Status == eval.Skipped || m.Passes(main):
		return nil
	}
	return &eval.Note{Status: eval.FailedRequired, Reason: "failed the required " + m.Name()}
}

// missingField names a field that a metric needs and the sample lacks, or returns "".
func missingField(needs metric.Needs, sample *eval.Sample) string {
	for _, field := range needs.Fields {
		if !sample.Case.Has(field) {
			return field
		}
	}
	if needs.Context && len(sample.Context) == 0 {
		return "context"
	}
	return ""
}

// steps orders the metrics for one case, so that each runs after those that it depends on.
func (s *Scorer) steps(c *eval.Case, only []string) []step {
	steps := make([]step, len(s.metrics))
	for i, m := range s.metrics {
		steps[i] = step{m, m.Metric.Needs(c)}
	}
	if only != nil {
		steps = selectSteps(steps, only)
	}
	slices.SortStableFunc(steps, func(a, b step) int { return a.stage() - b.stage() })
	return steps
}

func (st step) stage() int {
	switch {
	case st.needs.Judge && st.Common.Required:
		return 2
	case st.needs.Judge:
		return 3
	case len(st.needs.Scores) > 0:
		return 1
	}
	return 0
}

func (st step) reportsAny(values []string) bool {
	return slices.ContainsFunc(st.Definitions, func(d eval.Definition) bool { return slices.Contains(values, d.Name) })
}

// selectSteps keeps the steps that report the wanted values, those whose scores they read, and, if one is a judge, the required ones.
func selectSteps(steps []step, wanted []string) []step {
	wanted, judged := slices.Clone(wanted), false
	for _, st := range steps {
		if st.reportsAny(wanted) {
			wanted, judged = append(wanted, st.needs.Scores...), judged || st.needs.Judge
		}
	}
	return slices.DeleteFunc(steps, func(st step) bool {
		blocksJudges := judged && st.Common.Required
		return !blocksJudges && !st.reportsAny(wanted)
	})
}

// separateThoughts returns a sample as the metrics see it: with its thoughts moved out of the text, unless the suite keeps them.
func (s *Scorer) separateThoughts(sample *eval.Sample) *eval.Sample {
	if s.keepThoughts || !eval.HasThoughts(sample.Text) {
		return sample
	}
	separated := *sample
	separated.SeparateThoughts()
	return &separated
}

// normalizeCalls rewrites each call's arguments without spaces or needless escapes. The journal and the run file each
// reformat the JSON that they store, and a judge must see the same text whichever it came from.
func normalizeCalls(calls []eval.ToolCall) []eval.ToolCall {
	calls = slices.Clone(calls)
	for i, call := range calls {
		arguments := jsontext.Value(call.Arguments).Clone()
		if arguments.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) == nil {
			calls[i].Arguments = []byte(arguments)
		}
	}
	return calls
}
