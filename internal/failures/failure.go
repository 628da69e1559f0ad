package failures

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/judge/judgekit"
)

// maxShownCharacters limits each text that a judge is shown of a failure. A trace gets four times as many.
const maxShownCharacters = 6000

func newFailure(r *eval.Result, scores string) *Failure {
	shown := func(text string) string { return eval.CutMiddle(text, maxShownCharacters) }
	output := shown(r.TextWithCalls())
	if r.Trace != nil {
		output, _ = r.Steps().Excerpt(4 * maxShownCharacters)
	}
	return &Failure{
		input: shown(eval.InputText(r.Input)), output: output, expected: shown(eval.Text(r.Expected)),
		context: shown(strings.Join(r.Context, "\n\n")), scores: shown(scores), known: scores != "", example: exampleOf(r, scores, 0),
	}
}

func (f *Failure) blocks() []judgekit.Block {
	blocks := []judgekit.Block{
		{Name: "input", Text: f.input}, {Name: "context", Text: f.context}, {Name: "expected", Text: f.expected},
		{Name: "output", Text: f.output}, {Name: "scores", Text: f.scores},
	}
	return slices.DeleteFunc(blocks, func(b judgekit.Block) bool { return b.Text == "" })
}

// failingScores lists the main values that a sample fails, with their reasons. It is empty for a sample that passes.
func failingScores(r *eval.Result, definitions []eval.Definition) string {
	var lines []string
	scoresOnly := eval.Result{Scores: r.Scores}
	for i, d := range definitions {
		if scoresOnly.Failed(definitions[i : i+1]) {
			line := fmt.Sprintf("%s is %.3g, on a scale from %g to %g: %s", d.Name, r.Scores[d.Name], d.Min, d.Max, r.Notes[d.Name].Reason)
			lines = append(lines, strings.TrimSuffix(line, ": "))
		}
	}
	return strings.Join(lines, "\n")
}
