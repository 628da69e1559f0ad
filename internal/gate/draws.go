package gate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
)

const (
	// The default budget covers three passes and the suspects' rounds; a small
	// suite needs the same rounds, so it gets a floor.
	defaultExtraRuns   = 5
	leastDefaultBudget = 200
	// mostFailures in a row end the attempts to draw a case.
	mostFailures = 2
)

// noMoreDraws says why a question cannot be settled by asking again.
type noMoreDraws string

func (n noMoreDraws) Error() string { return string(n) }

const drawsFailed noMoreDraws = "the extra draws failed or could not be scored"

// cannotDraw returns the reason why no extra draw can be had at all, or "".
func (d *decision) cannotDraw() noMoreDraws {
	switch {
	case d.Current.Setup.Kind == eval.RecordedTarget:
		return "recorded outputs cannot be drawn again"
	case d.Draw == nil:
		return "only `assay run --baseline` can ask again"
	case d.budget == 0:
		return "gate.max_extra_runs allows no extra draw"
	}
	return ""
}

// reader takes one number from a draw, if the draw has it.
type reader func(*eval.Result) (float64, bool)

// nth returns the case's nth readable extra draw, counting from 0. Lacking it, it
// gives NaN and says whether another call is worth making.
func (p *pair) nth(n int, read reader) (value float64, worthACall bool) {
	failures := 0
	for i := range p.fresh {
		v, ok := read(&p.fresh[i])
		switch {
		case !ok:
			failures++
		case n == 0:
			return v, false
		default:
			n, failures = n-1, 0
		}
	}
	return math.NaN(), failures < mostFailures
}

// extra returns the nth extra draw of each case, calling the target only for
// those that no rule has drawn that often. A case that keeps failing gives NaN.
//
// A case's nth draw is the same random variable whichever step first asks for it,
// so sharing draws between steps and rules biases none of them.
func (d *decision) extra(ctx context.Context, pairs []*pair, n int, read reader, why string) ([]float64, error) {
	values := make([]float64, len(pairs))
	for {
		var lacking []*pair
		for i, p := range pairs {
			var worthACall bool
			if values[i], worthACall = p.nth(n, read); worthACall {
				lacking = append(lacking, p)
			}
		}
		if len(lacking) == 0 {
			return values, nil
		}
		if err := d.draw(ctx, lacking, why); err != nil {
			return nil, err
		}
	}
}

func (d *decision) draw(ctx context.Context, pairs []*pair, why string) error {
	if d.report.ExtraCalls+len(pairs) > d.budget {
		return noMoreDraws(fmt.Sprintf("the budget of %s (gate.max_extra_runs) would be passed", count(d.budget, "extra call")))
	}
	d.progress("%s: asking %s again", why, count(len(pairs), "case"))
	values := d.openValues(pairs)
	results, err := d.Draw(ctx, ids(pairs), values)
	if err != nil {
		return err
	}
	if len(results) != len(pairs) {
		return fmt.Errorf("asked for %s and got %d", count(len(pairs), "extra draw"), len(results))
	}
	d.report.ExtraCalls += len(pairs)
	for i, p := range pairs {
		p.fresh = append(p.fresh, results[i])
		if r := &results[i]; r.Error != "" || slices.ContainsFunc(values, func(v string) bool { return failed(r, v) }) {
			d.report.ExtraErrors++
		}
	}
	return nil
}

// openValues names the values that a rule still open may read from these cases' draws.
func (d *decision) openValues(pairs []*pair) []string {
	values := []string{}
	for _, c := range d.checks {
		switch {
		case !c.open():
		case c.Metric == MustPass:
			for _, def := range d.mustPassValues() {
				values = append(values, def.Name)
			}
		case c.method == byCase && slices.ContainsFunc(pairs, func(p *pair) bool { return p.has(c.Tag) }):
			values = append(values, c.Metric)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func ids(pairs []*pair) []string {
	all := make([]string, len(pairs))
	for i, p := range pairs {
		all[i] = p.id
	}
	return all
}

// mostlyDrawn reports whether at least nine draws in ten have a value.
func mostlyDrawn(values []float64) bool {
	lacking := 0
	for _, v := range values {
		if math.IsNaN(v) {
			lacking++
		}
	}
	return 10*lacking <= len(values)
}
