package structured

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
	"github.com/assay/assay/internal/problem"
)

// maxFieldValues limits the field_NAME values of a dataset whose keys are data, such as names or dates.
const maxFieldValues = 50

type fieldsOptions struct {
	Fields     []string `json:"fields,omitempty" doc:"Lists the top-level keys to score. Default: every key of each case's expected object."` //nolint:lll
	Unfence    bool     `json:"unfence,omitzero" doc:"If true, JSON inside a Markdown code fence is accepted too. Default: false."`
	IgnoreCase bool     `json:"ignore_case,omitzero" doc:"If true, letter case and surrounding space are ignored in texts. Default: false."`
}

// jsonFields scores the share of an expected object's top-level keys whose values are right.
type jsonFields struct {
	fieldsOptions
	// reported lists the keys that have a value of their own.
	reported []string
	warnings []string
}

func newFields(o fieldsOptions, env metric.Env) (metric.Metric, error) {
	m := &jsonFields{fieldsOptions: o, reported: o.Fields}
	if o.Fields != nil && len(o.Fields) == 0 {
		return nil, problem.AtKey("fields", "fields is empty, so nothing would be scored", "list some keys, or remove it to score them all")
	}
	if o.Fields == nil && env.ExpectedKeys != nil {
		m.reported = env.ExpectedKeys(maxFieldValues)
	}
	if o.Fields == nil && len(m.reported) > maxFieldValues {
		m.reported, m.warnings = nil, []string{fmt.Sprintf(`the expected objects have more than %d different keys, so %s reports none `+
			`of them by itself; list the keys that matter under "fields"`, maxFieldValues, env.Name("json_fields"))}
	}
	return m, nil
}

// FieldValuePrefix starts the name of each value that json_fields reports for one key.
const FieldValuePrefix = "field_"

func (m *jsonFields) Values() []eval.Definition {
	values := metric.UnitValues(m.fieldsOptions, "json_fields")
	for _, key := range m.reported {
		values = append(values, metric.UnitValues([]bool{m.Unfence, m.IgnoreCase}, FieldValuePrefix+text.ValueName(key))...)
	}
	return values
}

func (m *jsonFields) Warnings() []string { return m.warnings }

func (m *jsonFields) Needs(c *eval.Case) metric.Needs {
	needs := metric.Needs{Fields: metric.ExpectedField()}
	if _, err := ExpectedObject(c); c.Has("expected") {
		needs.Problems.AddAt(c.Position, err)
	}
	return needs
}

// ExpectedObject returns a case's expected value as a JSON object, with its keys in NFC.
func ExpectedObject(c *eval.Case) (map[string]any, error) {
	value, err := decodeIfJSON(c.Fields["expected"])
	if err != nil {
		return nil, checkExpected(c)
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, problem.New(fmt.Sprintf(`"expected" of case %q is %s, and json_fields needs an object`, c.ID, formatValue(value)),
			`write it as in {"total": 12}, or use json_equal`)
	}
	return withNFCKeys(object), nil
}

func (m *jsonFields) Score(_ context.Context, in *metric.Input) ([]eval.Score, error) {
	want, err := ExpectedObject(in.Case)
	if err != nil {
		return nil, err
	}
	if m.Fields != nil {
		maps.DeleteFunc(want, func(key string, _ any) bool {
			return !slices.ContainsFunc(m.Fields, func(listed string) bool { return text.NFC(listed) == key })
		})
	}
	differences, reason := m.compare(want, in.Text)
	scores := []eval.Score{{Note: eval.Note{Status: eval.Skipped, Reason: "the case expects no field that is scored"}}}
	if len(want) > 0 {
		scores[0] = metric.Partial(float64(len(want)-len(differences))/float64(len(want)), reason)
	}
	for _, key := range m.reported {
		score := metric.Pass()
		if _, expected := want[text.NFC(key)]; !expected {
			score.Status = eval.Skipped
		} else if difference, wrong := differences[text.NFC(key)]; wrong {
			score = metric.Fail(difference)
		}
		scores = append(scores, score)
	}
	return scores, nil
}

// compare returns what is wrong with each expected key that is wrong, and one reason for them all.
func (m *jsonFields) compare(want map[string]any, output string) (differences map[string]string, reason string) {
	value, unreadable := parseOutput(output, m.Unfence)
	got, isObject := value.(map[string]any)
	if unreadable == nil && !isObject {
		unreadable = fmt.Errorf("the output is %s, not an object", formatValue(value))
	}
	got, differences = withNFCKeys(got), map[string]string{}
	var reasons []string
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if difference := m.difference(key, want[key], got); difference != "" {
			differences[key], reasons = difference, append(reasons, difference)
		}
		if unreadable != nil {
			differences[key] = fmt.Sprintf("expected %s, but %v", formatValue(want[key]), unreadable)
		}
	}
	if unreadable != nil {
		return differences, unreadable.Error()
	}
	return differences, text.JoinFirst(reasons, 5)
}

func (m *jsonFields) difference(key string, want any, object map[string]any) string {
	got, given := object[key]
	if !given {
		return fmt.Sprintf("%s is missing, expected %s", key, formatValue(want))
	}
	if m.IgnoreCase {
		want, got = eval.MapLeaves(want, foldText), eval.MapLeaves(got, foldText)
	}
	found := comparison{subset: true}.difference(key, want, got)
	if strings.HasSuffix(found, " is missing") || strings.Contains(found, " has length ") { // These show neither value.
		found += fmt.Sprintf(" (%s is %s, expected %s)", key, formatValue(got), formatValue(want))
	}
	return found
}

func foldText(leaf any) any {
	if s, ok := leaf.(string); ok {
		return text.NormalizeLabel(s)
	}
	return leaf
}
