package judge

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/judgekit"
	"github.com/assay/assay/internal/problem"
)

// criterion is one quality that a judge scores separately, or one category that it may pick. Its field names are part of the fingerprint.
type criterion struct{ Name, Description string }

func newLLMJudge(o Options, env metric.Env) (metric.Metric, error) {
	r := &rubricGrader{preset: preset{name: "llm_judge", showsExpected: true, showsContext: true}, main: "judge_score"}
	var problems problem.List
	var err error
	r.userRubric, err = judgekit.ParseTemplate(o.Rubric)
	problems.Add(err)
	if r.userPrompt, err = judgekit.ParseTemplate(o.Prompt); r.userPrompt != nil && err == nil && !r.userPrompt.Uses("trace") {
		err = judgekit.RequireVariable(r.userPrompt, "output")
	}
	problems.Add(err)
	if r.traceUse = traceIfAny; o.Trace != nil && !*o.Trace {
		r.traceUse = traceTurnedOff
	}
	if r.traceUse == traceTurnedOff && r.userPrompt != nil {
		problems.Add(problem.AtKey("trace", "your own prompt already decides whether the judge reads the trace",
			`remove "trace", and use {{ output }} or {{ trace }} in the prompt`))
	}
	r.criteria = namedEntries(o.Criteria)
	problems.Add(checkCriteria(r.criteria))
	problems.Add(r.setAgentOptions(o.AgentOptions))
	r.low, r.high, err = parseScale(o.Scale)
	problems.Add(err)
	if err == nil && o.Choices != nil {
		problems.Add(r.setChoices(o))
	}
	if r.userPrompt != nil && r.userRubric != nil {
		problems.Add(judgekit.RequireVariable(r.userPrompt, "rubric"))
	}
	if len(problems) > 0 {
		return nil, problems
	}
	if env.Common.Extract != nil && o.Trace == nil && r.userPrompt == nil { // The suite asks for a verdict on one part of the answer.
		r.traceUse = traceTurnedOff
	}
	return newJudge(r, o.Settings, env)
}

func (r *rubricGrader) setChoices(o Options) (err error) {
	if o.Categories != nil {
		return problem.AtKey("choices", "a reply that is one of the choices has no room for a category",
			`remove "categories", or remove "choices" to have the judge reply in JSON`)
	}
	if o.Criteria != nil {
		return problem.AtKey("choices", "choices give a single score, so they cannot be combined with criteria",
			`remove "criteria", or remove "choices" to have the judge reply in JSON`)
	}
	if r.choices, err = judgekit.NewChoices(o.Choices, o.Prompt); err != nil {
		return err
	}
	values := slices.Sorted(maps.Values(o.Choices))
	low, high := values[0], values[len(values)-1]
	switch {
	case low == high:
		return problem.AtKey("choices", "every choice has the same score", "give the better answers higher scores")
	case o.Scale == nil:
		r.low, r.high = low, high
	case low < r.low || high > r.high:
		return problem.AtKey("choices", fmt.Sprintf("the choices run from %g to %g, outside the scale [%g, %g]", low, high, r.low, r.high),
			`widen "scale", or remove it`)
	}
	return nil
}

// parseScale reads [worst, best], {min, max}, "1-5", or the top of a scale that starts at 1.
func parseScale(value any) (low, high float64, err error) {
	var ends []any
	switch v := value.(type) {
	case nil:
		return 1, 5, nil
	case []any:
		ends = v
	case map[string]any:
		if len(v) == 2 {
			ends = []any{v["min"], v["max"]}
		}
	default:
		ends = []any{1, v}
		if from, to, ok := strings.Cut(eval.Text(v), "-"); ok {
			ends = []any{from, to}
		}
	}
	if len(ends) == 2 {
		low, high = wholeNumber(ends[0]), wholeNumber(ends[1])
	}
	if low < high {
		return low, high, nil
	}
	return 0, 0, problem.AtKey("scale", eval.Text(value)+" is not a scale",
		"write the worst and the best score as whole numbers, such as [1, 5] or [0, 1]")
}

// wholeNumber returns NaN for anything but a whole number.
func wholeNumber(value any) float64 {
	number, err := strconv.ParseFloat(strings.TrimSpace(eval.Text(value)), 64)
	if err != nil || number != math.Trunc(number) || math.IsInf(number, 0) {
		return math.NaN()
	}
	return number
}

// namedEntries reads a map of names to descriptions, or a list whose entries
// are names, such maps, or {name, description}.
func namedEntries(value any) []criterion {
	entries, isList := value.([]any)
	if !isList && value != nil {
		entries = []any{value}
	}
	var criteria []criterion
	for _, entry := range entries {
		described, isMap := entry.(map[string]any)
		switch {
		case !isMap:
			criteria = append(criteria, criterion{Name: eval.Text(entry)})
		case isList && len(described) == 2 && described["name"] != nil && described["description"] != nil:
			criteria = append(criteria, criterion{eval.Text(described["name"]), eval.Text(described["description"])})
		default:
			for _, name := range slices.Sorted(maps.Keys(described)) {
				criteria = append(criteria, criterion{name, eval.Text(described[name])})
			}
		}
	}
	return criteria
}

func checkCriteria(criteria []criterion) error {
	taken := map[string]bool{"reason": true, "judge_score": true}
	for _, c := range criteria {
		invalid := strings.ContainsFunc(c.Name,
			func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' })
		if invalid || c.Name == "" {
			return problem.AtKey("criteria",
				fmt.Sprintf("%q cannot name a criterion, since reports and rules use the name as one word", c.Name),
				`use one word and describe it, as in {tone: "Polite and direct"}, or put free text in "rubric"`)
		}
		if taken[strings.ToLower(c.Name)] {
			return problem.AtKey("criteria", fmt.Sprintf("the name %q is already taken", c.Name), "give this criterion another name")
		}
		taken[strings.ToLower(c.Name)] = true
	}
	return nil
}
