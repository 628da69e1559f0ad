package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// emptyStringCell is how a cell holds the empty string, since an empty cell means that the field is absent.
const emptyStringCell = `""`

// parseColumn converts a cell to the value of the field that its column holds. A mapped column, or one that only some suites use, may
// hold any Python literal. Other columns are read as they always were, since their values are in stored hashes.
func (t *table) parseColumn(column int, cell string, line int) (any, error) {
	field := cmp.Or(t.mapped[column], t.columns[column])
	if folded := eval.Fold(field); t.uses(folded) {
		return t.parseUsedCell(folded, unescapeFormula(cell), line)
	}
	if t.mapped[column] == "" {
		return t.parseCell(field, cell, line)
	}
	if slices.Contains([]string{"input", "expected", "context", "tags", "must_include"}, field) {
		if value := parseLiteral(cell); value != nil && (field != "input" || lastTurn(value) != nil) {
			return value, nil
		}
	}
	return t.parseCell(field, cell, line)
}

// parseCell converts a cell to the value of its column's field. nil means that the field is absent.
func (t *table) parseCell(field, cell string, line int) (any, error) {
	known := slices.Contains(eval.KnownFields(), field)
	if cell == emptyStringCell || cell == "" && !known {
		return "", nil
	}
	if known && isBlank(cell) {
		return nil, nil
	}
	cell = unescapeFormula(cell)
	switch field {
	case "id", "output", "type", "test", "max_lines", "must_pass", "difficulty", "added_by", "added_at", "reviewed_at", "notes":
		return cell, nil
	case "checks":
		return t.parseChecks(cell, line)
	}
	value, err := t.parseStructured(cell)
	if errors.Is(err, errTooDeep) {
		return nil, t.jsonProblem(err, line)
	}
	list, isList := value.([]any)
	switch field {
	case "input", "messages":
		return t.parseInput(cell, list, line)
	case "tags", "must_include":
		if isList {
			return list, nil
		}
		return t.parseList(field, strings.TrimSpace(cell), line)
	case "expected", "expected_output", "source":
		if value != nil {
			return value, nil
		}
	}
	// In other columns a JSON object is most often a document for the prompt, to be left as it is.
	if isList {
		return list, nil
	}
	if field == "context" {
		return cell, nil
	}
	return parseScalar(cell), nil
}

// parseScalar converts a cell to a number or a boolean, but only if writing that value again gives the same text.
func parseScalar(cell string) any {
	switch {
	case yamltree.IsNumber(cell):
		return json.Number(cell)
	case cell == "true", cell == "false":
		return cell == "true"
	}
	return cell
}

// parseStructured reads a cell that holds a JSON list or map, or a list as Python prints one.
func (t *table) parseStructured(cell string) (any, error) {
	cell = strings.TrimSpace(cell)
	if !strings.HasPrefix(cell, "[") && !strings.HasPrefix(cell, "{") {
		return nil, nil
	}
	value, err := t.parser.parse([]byte(cell))
	if err == nil {
		return value, nil
	}
	// YAML reads Python's quotes alike, unless they hold escapes.
	if (strings.HasPrefix(cell, "['") || strings.HasPrefix(cell, "[{'")) && !strings.Contains(cell, `\`) {
		if node, err := yamltree.Parse("", []byte(cell)); err == nil && node.Kind == yamltree.List {
			return node.Value(), nil
		}
	}
	return nil, err
}

// parseInput returns a conversation as a list of messages. Any other text, JSON included, stays as it is.
func (t *table) parseInput(cell string, list []any, line int) (any, error) {
	if len(list) > 0 {
		if first, _ := list[0].(map[string]any); first["role"] != nil && (first["content"] != nil || first["tool_calls"] != nil) {
			return list, nil
		}
		return cell, nil
	}
	start := strings.Join(strings.Fields(cell[:min(len(cell), 40)]), "")
	if strings.HasPrefix(start, `[{"role"`) || strings.HasPrefix(start, `[{'role'`) || strings.HasPrefix(start, `[{“role”`) {
		return nil, t.problem(line, `write it as [{"role": "user", "content": "…"}], with straight double quotes`,
			"the input starts as a list of chat messages, but is not valid JSON")
	}
	return cell, nil
}

// parseList reads a list as people type one: one entry per line, or entries with one kind of separator between them.
func (t *table) parseList(field, cell string, line int) (any, error) {
	if inner, ok := strings.CutPrefix(cell, "["); ok && strings.HasSuffix(inner, "]") && !strings.Contains(inner, "[") {
		if strings.ContainsAny(inner, `"“”‘`) || strings.HasPrefix(inner, "'") {
			return nil, t.problem(line, `write it as ["a", "b"] with straight double quotes, or as a, b`,
				"%s looks like a JSON list, but is not valid JSON", field)
		}
		cell = strings.TrimSuffix(inner, "]")
	}
	if field == "tags" {
		return cell, nil // eval.NewCase splits them, in every format
	}
	entries := splitAtCommas(cell)
	separators := []string{"\n", ";", "|"}
	if i := slices.IndexFunc(separators, func(s string) bool { return strings.Contains(cell, s) }); i >= 0 {
		entries = strings.Split(cell, separators[i])
	}
	list := make([]any, len(entries))
	for i, entry := range entries {
		list[i] = strings.TrimSpace(entry)
	}
	return list, nil
}

// splitAtCommas splits at each comma that is not between two digits, so 1,250 stays whole.
func splitAtCommas(text string) []string {
	isDigit := func(i int) bool { return i >= 0 && i < len(text) && '0' <= text[i] && text[i] <= '9' }
	var entries []string
	start := 0
	for i := range len(text) {
		if text[i] == ',' && (!isDigit(i-1) || !isDigit(i+1)) {
			entries, start = append(entries, text[start:i]), i+1
		}
	}
	return append(entries, text[start:])
}

// parseChecks reads a case's checks, written as JSON, as YAML like a suite's metrics, or as a list of type names.
func (t *table) parseChecks(cell string, line int) (any, error) {
	if value, _ := t.parseStructured(cell); value != nil {
		return value, nil
	}
	if !strings.ContainsAny(cell, ":[") && !strings.HasPrefix(cell, "- ") {
		return t.parseList("checks", cell, line)
	}
	node, err := yamltree.Parse("", []byte(cell))
	if problems, failed := problem.As(err); failed {
		return nil, t.problem(line, `write a list of metrics, such as [{"type": "contains", "value": "refund"}]`,
			"checks: %s", problems[0].Cause)
	}
	return node.Value(), nil
}

// escapeFormula puts an apostrophe before text that a spreadsheet would run as a formula.
func escapeFormula(text string) string {
	if text == "" || !strings.ContainsRune("=+-@\t\r", rune(text[0])) || yamltree.IsNumber(text) {
		return text
	}
	if hasBalancedQuotes("'" + text) {
		return "''" + text
	}
	return "'" + text
}

// unescapeFormula undoes escapeFormula, but leaves a quotation such as '-' is a hyphen as it is.
func unescapeFormula(cell string) string {
	for _, prefix := range []string{"''", "'"} {
		if text, ok := strings.CutPrefix(cell, prefix); ok && escapeFormula(text) == cell {
			return text
		}
	}
	return cell
}

// hasBalancedQuotes reports whether the single quotes pair up, not counting apostrophes inside words.
func hasBalancedQuotes(text string) bool {
	quotes := 0
	runes := []rune(text)
	for i, r := range runes {
		if r == '\'' && (i == 0 || i == len(runes)-1 || !unicode.In(runes[i-1], unicode.Latin) || !unicode.In(runes[i+1], unicode.Latin)) {
			quotes++
		}
	}
	return quotes%2 == 0
}
