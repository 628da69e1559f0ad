package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// reparseBaseline handles a baseline whose replies were parsed differently from this run's, as to
// thoughts or tool calls. Otherwise that difference would look like a change in the target.
func (d *decision) reparseBaseline(ctx context.Context) error {
	if d.Baseline == nil {
		return nil
	}
	before, now := d.Baseline.Setup, d.Current.Setup
	if before.Thoughts == "" && before.Fingerprint == now.Fingerprint && d.now.anyTools {
		if err := d.reparseToolCalls(ctx); err != nil {
			return err
		}
	}
	if before.Thoughts == eval.ThoughtsSeparated && now.Thoughts == eval.ThoughtsKept {
		d.warn("This run has keep_thoughts and the baseline did not, which alone may change the scores. Record the baseline again.")
	}
	if before.Thoughts == eval.ThoughtsSeparated || now.Thoughts != eval.ThoughtsSeparated {
		return nil
	}
	hasThoughts := func(r *eval.Result) bool { return eval.HasThoughts(r.Text) }
	n, err := d.reparse(ctx, d.comparedValues(""), hasThoughts, (*eval.Result).SeparateThoughts)
	if n > 0 {
		d.warn("The baseline's scores include the model's thoughts in %s, but this run scores only the answers. %s "+
			"Record the baseline again, or set keep_thoughts: true if a metric checks the tags.", eval.Count(n, "output"), d.reparseNote())
	}
	return err
}

// parsedAlike reports whether the baseline's replies would give the same outputs if they were parsed as this run's were.
func (d *decision) parsedAlike() bool {
	before := d.Baseline.Setup.Thoughts
	return before == d.Current.Setup.Thoughts || before == "" && !d.was.scoredThoughts && !d.now.anyTools
}

// reparseToolCalls handles a baseline from a version of assay that read a model's text as a tool call even when tools were offered.
func (d *decision) reparseToolCalls(ctx context.Context) error {
	values := d.comparedValues("tool_calls")
	if len(values) == 0 {
		return nil
	}
	mayBeCall := func(r *eval.Result) bool { return len(r.ToolCalls) == 0 && strings.ContainsAny(r.Text, "{[") }
	n, err := d.reparse(ctx, values, mayBeCall, func(r *eval.Result) { r.ToolsOffered = true })
	if n > 0 {
		d.warn("The baseline may have read the text of %s as tool calls, and this run does not. %s Record the baseline again.",
			eval.Count(n, "output"), d.reparseNote())
	}
	return err
}

func (d *decision) reparseNote() string {
	if d.Rescore == nil {
		return "That alone may explain the verdict."
	}
	return "Those outputs were scored again for the rules that compare case by case."
}

// comparedValues names the values that rules compare case by case: those of one metric type, or all if kind is "".
func (d *decision) comparedValues(kind string) (values []string) {
	for _, c := range d.checks {
		if c.method == byCase && (kind == "" || c.def.Type == kind) && !slices.Contains(values, c.Metric) {
			values = append(values, c.Metric)
		}
	}
	return values
}

// reparse corrects the baseline's misparsed outputs, scores them again if it can, and returns their number.
func (d *decision) reparse(
	ctx context.Context, values []string, misparsed func(*eval.Result) bool, correct func(*eval.Result),
) (int, error) {
	corrected := map[*sample]bool{}
	err := d.was.fetch(ctx, d.storedCases(d.was, d.shared), func(_ *storedCase, s *sample, r *eval.Result) {
		if r.Error == "" && misparsed(r) {
			corrected[s] = true
		}
	})
	d.was.corrections = append(d.was.corrections, func(r *eval.Result) {
		if r.Error == "" && misparsed(r) {
			correct(r)
		}
	})
	if err != nil || d.Rescore == nil || len(values) == 0 {
		return len(corrected), err
	}
	return len(corrected), d.rescoreShared(ctx, values, func(s *sample) bool { return corrected[s] })
}
