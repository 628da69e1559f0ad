package runner

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/problem"
)

// maxTags limits how many tags get a summary, in case a dataset tags each case differently.
const maxTags = 500

// tally accumulates a run's counts and summaries from its results, which must arrive in dataset order.
type tally struct {
	metrics      []*metric.Built
	all          *aggregator
	byTag        map[string]*aggregator
	byDifficulty map[string]*aggregator
	tagsLeftOut  bool

	samples, errors, cutOff, refused int
	masked, withThoughts, unanswered int
	callsAsText, unansweredCases     int
	atMaxTurns, atMaxSteps           int
	// listAnswers counts the outputs that are a JSON list, where expected is read as a list of acceptable answers.
	listAnswers int
	// forbidden counts the samples that failed with HTTP 403. forbiddenScores counts such scores, by value.
	forbidden       int
	forbiddenScores map[string]int
	endings         eval.UnknownEndings
	firstError      string
	firstScoreError map[string]string
	worst           eval.WorstCases
	finder          detect.Finder
	failures        detect.Counts

	current     *eval.Case
	caseResults []eval.Result
}

func newTally(metrics []*metric.Built, run *eval.Run) *tally {
	return &tally{
		metrics: metrics, all: newAggregator(metrics), worst: eval.WorstCases{Definitions: run.Definitions},
		byTag: map[string]*aggregator{}, byDifficulty: map[string]*aggregator{}, firstScoreError: map[string]string{},
		forbiddenScores: map[string]int{}, finder: detect.ForRun(run), failures: detect.Counts{},
	}
}

func (t *tally) add(c *eval.Case, r *eval.Result) {
	if t.current == nil || c.ID != t.current.ID {
		t.finishCase()
		t.current = c
	}
	t.caseResults = append(t.caseResults, *r)
	t.samples++
	if r.Error != "" {
		if t.errors++; t.errors == 1 {
			t.firstError = r.Error
		}
		if strings.Contains(r.Error, llm.ForbiddenMarker) {
			t.forbidden++
		}
	} else if r.HasNoAnswer() && !r.Refused {
		t.unanswered++
	}
	if r.Thoughts != "" {
		t.withThoughts++
	}
	if r.UnknownEnding != "" {
		t.endings.Add(eval.UnknownEndings{Count: 1, Words: []string{r.UnknownEnding}})
	}
	switch r.Ended {
	case eval.EndMaxTurns:
		t.atMaxTurns++
	case eval.EndMaxSteps:
		t.atMaxSteps++
	}
	if r.CutOff {
		t.cutOff++
	}
	if r.Refused {
		t.refused++
	}
	if r.HasCallAsText() {
		t.callsAsText++
	}
	if answersWithList(r) {
		t.listAnswers++
	}
	if r.Masked {
		t.masked++
	}
	for name, note := range r.Notes {
		if note.Status == eval.Errored && t.firstScoreError[name] == "" {
			t.firstScoreError[name] = note.Reason
		}
		if note.Status == eval.Errored && strings.Contains(note.Reason, llm.ForbiddenMarker) {
			t.forbiddenScores[name]++
		}
	}
}

func answersWithList(r *eval.Result) bool {
	answers, _ := r.Expected.([]any)
	isList := func(text string) bool {
		return strings.HasPrefix(strings.TrimSpace(text), "[") && json.Valid([]byte(text))
	}
	return len(answers) > 0 && isList(r.Text) &&
		!slices.ContainsFunc(answers, func(answer any) bool { return eval.IsNested(answer) || isList(eval.Text(answer)) })
}

// listWarnings warns if a metric that compares texts was given such lists, since it compares the output with each entry.
func (t *tally) listWarnings() []string {
	for _, m := range t.metrics {
		if t.listAnswers > 0 && slices.Contains(comparesEachAnswer, m.Definitions[0].Type) {
			return []string{fmt.Sprintf(
				`%d of %d outputs are a JSON list, but %s reads a list in "expected" as several acceptable answers; `+
					`to expect the whole list, write it as one answer, such as ["[1, 2]"]`, t.listAnswers, t.samples, m.Name())}
		}
	}
	return nil
}

// comparesEachAnswer has the metric types that take the best match among a case's expected answers.
var comparesEachAnswer = []string{"exact_match", "f1", "classify", "contains", "by_type"}

func (t *tally) finishCase() {
	c := t.current
	if len(t.caseResults) == 0 {
		return
	}
	t.all.add(c, t.caseResults)
	for _, tag := range c.Tags {
		if t.byTag[tag] == nil && len(t.byTag) == maxTags {
			t.tagsLeftOut = true
		} else {
			t.aggregatorFor(t.byTag, tag).add(c, t.caseResults)
		}
	}
	if c.Difficulty != "" {
		t.aggregatorFor(t.byDifficulty, c.Difficulty).add(c, t.caseResults)
	}
	t.worst.Add(t.caseResults...)
	t.failures.AddCase(t.finder, t.caseResults)
	if !slices.ContainsFunc(t.caseResults, func(r eval.Result) bool { return r.Error == "" }) {
		t.unansweredCases++
	}
	t.caseResults = nil // an aggregate may have kept the slice
}

func (t *tally) aggregatorFor(groups map[string]*aggregator, name string) *aggregator {
	if groups[name] == nil {
		groups[name] = newAggregator(t.metrics)
	}
	return groups[name]
}

// writeTo writes the counts and summaries into run.
func (t *tally) writeTo(run *eval.Run) {
	t.finishCase()
	run.Samples, run.Errors, run.CutOff, run.Refused = t.samples, t.errors, t.cutOff, t.refused
	run.Failures, run.Unanswered = t.failures.Sorted(), t.unansweredCases
	run.Summary, run.ByTag, run.ByDifficulty = t.all.summary(true), summaries(t.byTag), summaries(t.byDifficulty)
}

func summaries(groups map[string]*aggregator) map[string]eval.Summary {
	out := make(map[string]eval.Summary, len(groups))
	for name, g := range groups {
		out[name] = g.summary(false)
	}
	return out
}

// excessErrors describes the errors if their share is above rate, and otherwise returns "".
func (t *tally) excessErrors(rate float64) string {
	exceeds := func(errors, total int) bool { return float64(errors) > rate*float64(total)+1e-9 }
	if exceeds(t.errors, t.samples) {
		return fmt.Sprintf("%d of %d samples failed, which is above max_error_rate %g; the first error: %s",
			t.errors, t.samples, rate, t.firstError)
	}
	for _, v := range t.all.values {
		// Samples whose target failed were checked above, so they do not count here.
		name, errors := v.definition.Name, v.counts.Errored-t.errors
		if total := v.counts.Scored + v.counts.FailedRequired + errors; exceeds(errors, total) {
			return fmt.Sprintf("%d of %d %s scores errored, which is above max_error_rate %g; the first error: %s",
				errors, total, name, rate, t.firstScoreError[name])
		}
	}
	return ""
}

// allDeniedProblem returns a problem if the target or a judge answered every request with HTTP 403. It
// matters for small runs, since a larger one stops after the first few.
func (t *tally) allDeniedProblem() error {
	invalid := func(first string) error {
		return problem.New("every request was denied; the first: "+first, "check the key, or whether a firewall blocks these requests")
	}
	if t.samples > 0 && t.forbidden == t.samples {
		return invalid(t.firstError)
	}
	for _, v := range t.all.values {
		if name := v.definition.Name; t.forbiddenScores[name] > 0 && v.counts.Scored == 0 {
			return invalid(t.firstScoreError[name])
		}
	}
	return nil
}
