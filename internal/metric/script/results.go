package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

func (o options) validateValues() error {
	for i, name := range o.ValueNames {
		switch {
		case o.Convention == eval.Promptfoo:
			return problem.AtKey("values", "the promptfoo convention gives one pass or fail", `remove "values"`)
		case name == "" || name == "reason" || name == "skip":
			return problem.AtKey("values", "a value cannot be called "+eval.Quote(name), "choose another name")
		case slices.Contains(o.ValueNames[:i], name):
			return problem.AtKey("values", "values has "+eval.Quote(name)+" twice", "keep one")
		}
	}
	return nil
}

func (s *scorer) Values() []eval.Definition {
	if len(s.ValueNames) == 0 {
		return []eval.Definition{s.value}
	}
	values := slices.Repeat([]eval.Definition{s.value}, len(s.ValueNames))
	for i, name := range s.ValueNames {
		values[i].Name, values[i].Fingerprint = name, eval.Fingerprint(s.value.Fingerprint, name)
	}
	return values
}

// readScores reads what the scorer returned for one sample.
func (s *scorer) readScores(result gjson.Result) ([]eval.Score, error) {
	if s.Convention == eval.Promptfoo {
		score, err := s.readPromptfoo(result)
		return []eval.Score{score}, err
	}
	names := s.ValueNames
	if len(names) == 0 {
		score, err := s.readResult(result)
		if others := s.unlisted.note(result, []string{"score"}); err != nil && others != nil && !result.Get("score").Exists() {
			err = fmt.Errorf("%w, or add values: [%s] to the metric", err, strings.Join(others, ", "))
		}
		return []eval.Score{score}, err
	}
	if !result.IsObject() {
		return nil, fmt.Errorf("the scorer returned %s; return an object with the keys %s", eval.Clip(result.Raw, 100),
			strings.Join(names, ", "))
	}
	s.unlisted.note(result, names)
	given, scores := result.Map(), make([]eval.Score, len(names))
	for i, name := range names {
		var err error
		switch value := given[name]; {
		case given["skip"].Type == gjson.True || value.Exists() && value.Type == gjson.Null:
			scores[i].Status = eval.Skipped
		case !value.Exists():
			err = fmt.Errorf("the scorer returned no %q; return null where a value does not apply", name)
		default:
			scores[i], err = s.readResult(value)
		}
		if err != nil {
			scores[i].Note = eval.Note{Status: eval.Errored, Reason: err.Error()}
		} else if reason := given["reason"].String(); i == 0 && reason != "" && !given[name].Get("reason").Exists() {
			scores[i].Reason = reason
		}
	}
	return scores, nil
}

// unlistedKeys collects the keys under which a scorer returned scores that the suite does not report.
type unlistedKeys struct {
	mu   sync.Mutex
	keys []string
}

// note records and returns the result's keys that hold a score and are not listed.
func (u *unlistedKeys) note(result gjson.Result, listed []string) (others []string) {
	const most = 20
	if !result.IsObject() {
		return nil
	}
	for key, value := range result.ForEach {
		if (value.IsBool() || value.Type == gjson.Number) && key.Str != "skip" && !slices.Contains(listed, key.Str) && len(others) < most {
			others = append(others, key.Str)
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.keys = slices.Compact(slices.Sorted(slices.Values(append(u.keys, others...))))
	u.keys = u.keys[:min(len(u.keys), most)]
	return others
}

// Warnings names the scores that were returned and not used.
func (s *scorer) Warnings() []string {
	s.unlisted.mu.Lock()
	defer s.unlisted.mu.Unlock()
	if len(s.unlisted.keys) == 0 {
		return nil
	}
	return []string{fmt.Sprintf(`the scorer %s also returned %s; to report such a value, list it under the metric's "values"`,
		s.value.Name, eval.ListFirst(s.unlisted.keys, 5, eval.Quote))}
}

// readResult takes true or false, a number, or an object with a score and a reason.
func (s *scorer) readResult(result gjson.Result) (eval.Score, error) {
	score, value := eval.Score{}, result
	if result.IsObject() {
		score.Reason, value = result.Get("reason").String(), result.Get("score")
		if result.Get("skip").Type == gjson.True {
			score.Status = eval.Skipped
			return score, nil
		}
	}
	switch value.Type {
	case gjson.True:
		score.Value = s.value.Max
	case gjson.False:
		score.Value = s.value.Min
	case gjson.Number:
		if score.Value = value.Num; value.Num < s.value.Min || value.Num > s.value.Max {
			return score, fmt.Errorf(`the scorer returned %v, outside its scale of %v to %v; set "scale"`,
				value.Num, s.value.Min, s.value.Max)
		}
	default:
		return score, fmt.Errorf("the scorer returned %s; return true, false, a number or {score, reason}", eval.Clip(result.Raw, 100))
	}
	if score.Reason == "" && s.value.Normalize(score.Value) < 0.5 {
		score.Reason = s.describe(value)
	}
	return score, nil
}

func (s *scorer) describe(result gjson.Result) string {
	return eval.Clip(cmp.Or(s.Function, strings.Join(strings.Fields(s.Code), " ")), 100) + " gave " + eval.Clip(result.Raw, 100)
}
