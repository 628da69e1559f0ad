package dataset

import (
	"maps"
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
	if r.padsWithNulls {
		for _, field := range []string{"tool_calls", "transcript", "checks"} {
			dropNulls(fields[field])
		}
	}
	if len(r.Uses) == 0 {
		return nil
	}
	for name, value := range fields {
		field := eval.Fold(name)
		if !r.uses(field) {
			continue
		}
		if r.padsWithNulls {
			dropNulls(value)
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

// dropNulls removes the null keys of maps. Parquet gives every entry of a column the keys of all the others, such as the arguments
// of another tool.
func dropNulls(value any) {
	list, _ := value.([]any)
	if fields, isMap := value.(map[string]any); isMap {
		maps.DeleteFunc(fields, func(_ string, entry any) bool { return entry == nil })
		list = slices.Collect(maps.Values(fields))
	}
	for _, entry := range list {
		dropNulls(entry)
	}
}

func (r *reader) decodeField(field string, value any, line int) (any, error) {
	text, isText := value.(string)
	switch {
	case isText && isBlank(text):
		return nil, nil
	case !isText || field == "scenario":
		return value, nil
	}
	if decoded := parseLiteral(text); decoded != nil {
		return decoded, nil
	}
	if strings.HasPrefix(strings.TrimSpace(text), "{") || startsNested(text) && strings.ContainsAny(text, `"'“”‘`) {
		return nil, r.problem(line, "write it with straight double quotes, and close each quote and bracket",
			"%s starts as a JSON list or map, but is not valid JSON", field)
	}
	return value, nil
}

// parseUsedCell reads the cell of an optional field. Ids, names and phrases may also be typed with separators between them.
func (t *table) parseUsedCell(field, cell string, line int) (any, error) {
	value, err := t.decodeField(field, cell, line)
	if _, isText := value.(string); !isText || field == "scenario" || field == "mocks" {
		return value, err
	}
	switch cell = strings.TrimSpace(cell); field {
	case "turns":
		return []any{cell}, nil
	case "must_say":
		return t.parseList(field, cell, line)
	}
	if strings.HasPrefix(cell, "[") && strings.HasSuffix(cell, "]") {
		cell = cell[1 : len(cell)-1]
	}
	separator := ","
	if i := strings.IndexAny(cell, "\n;|"); i >= 0 { // then a comma is part of an id, such as a title
		separator = cell[i : i+1]
	}
	entries := []any{}
	for entry := range strings.SplitSeq(cell, separator) {
		if !isBlank(entry) {
			entries = append(entries, strings.TrimSpace(entry))
		}
	}
	return entries, nil
}
