package dataset

import (
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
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
	if notAvailable().MatchString(cell) {
		return nil, t.problem(line, `leave the cell empty, or write [] for an empty list; write an id of that name as ["`+cell+`"]`,
			"%s is %s, which seems to stand for no value", field, eval.Quote(cell))
	}
	return splitIDs(cell), nil
}

var (
	notAvailable = lazy.Regexp(`^(?i:#?n/a|none|null|nan|[-–—])$`)
	listMarker   = lazy.Regexp(`(?m)^[ \t]*(?:[-*•]|\d+[.)])[ \t]+`)
)

// splitIDs reads ids or names as people type them: with separators, in quotes, as a bulleted or numbered list, or as a Python tuple.
func splitIDs(cell string) any {
	if strings.HasPrefix(cell, "[") && strings.HasSuffix(cell, "]") || strings.HasPrefix(cell, "('") && strings.HasSuffix(cell, ")") {
		cell = cell[1 : len(cell)-1]
	}
	if strings.IndexAny(cell, `"'`) == 0 {
		if quoted := parseLiteral("[" + strings.TrimSuffix(cell, ",") + "]"); quoted != nil {
			return quoted
		}
	}
	if markers := len(listMarker().FindAllString(cell, -1)); markers > 1 || strings.IndexAny(cell, "-*•") == 0 {
		cell = listMarker().ReplaceAllString(cell, "") // a lone "1. Introduction" is a title
	}
	separators := ",，、"
	if i := strings.IndexAny(cell, "\n;；|"); i >= 0 { // then a comma is part of an id, such as a title
		separators = string([]rune(cell[i:])[0])
	}
	entries := []any{}
	for entry := range strings.FieldsFuncSeq(cell, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if !isBlank(entry) {
			entries = append(entries, strings.TrimSpace(entry))
		}
	}
	return entries
}
