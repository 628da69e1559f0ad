package dataset

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// optionalFields are those that mean something only in a suite that uses them. Each holds a list or a map, but for scenario.
var optionalFields = []string{"relevant", "documents", "expected_calls", "must_say", "turns", "mocks", "scenario"}

// uses reports whether the suite gives one of the optionalFields its meaning.
func (s *Source) uses(field string) bool {
	// A suite that knows which documents are relevant takes recorded ones as what was retrieved.
	retrieved := field == "documents" && s.Recorded && slices.Contains(s.Uses, "relevant")
	return retrieved || slices.Contains(s.Uses, field) && slices.Contains(optionalFields, field)
}

// decodeUsedFields gives the optional fields that the suite uses their usual names, and reads those that hold JSON as text, as
// cells and Parquet columns do.
func (r *reader) decodeUsedFields(fields map[string]any, line int) error {
	if len(r.Uses) == 0 {
		return nil
	}
	for name, value := range fields {
		field := eval.Fold(name)
		if !r.uses(field) {
			continue
		}
		value, err := r.decodeField(field, value, line)
		if err != nil {
			return err
		}
		if name != field && fields[field] != nil && eval.Text(fields[field]) != eval.Text(value) {
			return r.problem(line, "keep one of them", "this case has both %q and %q, and they differ", field, name)
		}
		if delete(fields, name); value != nil {
			fields[field] = value
		}
	}
	return nil
}

func (r *reader) decodeField(field string, value any, line int) (any, error) {
	text, isText := value.(string)
	switch {
	case isText && isBlank(text):
		return nil, nil
	case !isText || field == "scenario":
		return value, nil
	}
	decoded, err := r.parseStructured(text)
	switch trimmed := strings.TrimSpace(text); {
	case decoded != nil:
		return decoded, nil
	case err != nil && strings.ContainsAny(trimmed, `"'“”‘`):
		return nil, r.problem(line, "write it with straight double quotes, and close each quote and bracket",
			"%s starts as a JSON list or map, but is not valid JSON", field)
	}
	return value, nil
}
