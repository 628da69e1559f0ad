package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// Fields maps each of a case's fields to the column or path of the dataset that it is read from.
type Fields map[string]string

// CaseField returns the name under which a case keeps a field that a suite names.
func CaseField(name string) string {
	if name = eval.FieldName(name); name == "expected_output" {
		return "expected"
	}
	return name
}

// Check returns the mistakes that can be found without the dataset. Each has the Key of its entry.
func (f Fields) Check() (problems problem.List) {
	seen := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		add := func(fix, format string, args ...any) {
			problems = append(problems, problem.AtKey("fields."+name, fmt.Sprintf(format, args...), fix))
		}
		switch field := CaseField(name); {
		case isBlank(f[name]):
			add("write the name of a column, or a path such as answers.0.text", "fields gives no column for %q", name)
		case seen[field] != "":
			add("keep one of them", "fields has both %q and %q", seen[field], name)
		case intendedField(field) != "" && !slices.Contains(optionalFields, field):
			add(fmt.Sprintf("did you mean %q?", intendedField(field)), "fields names %q, which is nearly one of assay's own fields", name)
		}
		seen[CaseField(name)] = name
	}
	return problems
}

// String returns the mapping as a line of a suite.
func (f Fields) String() string {
	var entries []string
	quoted := func(text string) string {
		if node, err := yamltree.Parse("", []byte("{a: "+text+", b: b}")); err != nil || eval.Text(node.Get("a").Value()) != text ||
			strings.HasSuffix(text, ":") {
			return yamltree.ToJSON(text)
		}
		return text
	}
	for _, name := range slices.Concat([]string{"id"}, eval.KnownFields(), slices.Sorted(maps.Keys(f))) {
		if entry := quoted(name) + ": " + quoted(f[name]); f[name] != "" && !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return "fields: {" + strings.Join(entries, ", ") + "}"
}

// FieldOf returns the case's field that holds the whole of a column, or "" if the column is not mapped that way.
func (f Fields) FieldOf(column string) string {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if eval.Fold(f[name]) == eval.Fold(column) {
			return CaseField(name)
		}
	}
	return ""
}

// InputColumn returns the name of the column that holds the input, or "" if the input is not mapped from a whole, named column.
func (f Fields) InputColumn() string {
	for name, text := range f {
		if CaseField(name) == "input" && !strings.ContainsAny(text, ".[") && !f.byPosition() {
			return strings.TrimSpace(text)
		}
	}
	return ""
}

// byPosition reports whether every column is named by its number, as those of a table with no header are.
func (f Fields) byPosition() bool {
	for _, text := range f {
		if n, err := strconv.Atoi(text); err != nil || n < 0 {
			return false
		}
	}
	return len(f) > 0
}

// answerFields give the answer away, or change with the system. What else is in the column that one is read from may do so too.
var answerFields = []string{
	"expected", "output", "label", "must_include", "test", "checks", "relevant", "expected_calls", "must_say", "scenario", "turns",
	"transcript", "tool_calls", "documents", "finished", "draw",
}

// mappedField is one entry of Fields, while a file is read.
type mappedField struct {
	field, text string
	path        path
	found       bool // in any row so far
}

// compile lists the entries, with that of input first.
func (f Fields) compile() (mapping []*mappedField) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		m := &mappedField{field: CaseField(name), text: strings.TrimSpace(f[name]), path: parsePath(strings.TrimSpace(f[name]))}
		if m.field == "input" {
			mapping = slices.Insert(mapping, 0, m)
		} else {
			mapping = append(mapping, m)
		}
	}
	return mapping
}

// mapsInput reports whether Fields has an entry for the input, which is then the first of the mapping.
func (r *reader) mapsInput() bool { return len(r.mapping) > 0 && r.mapping[0].field == "input" }

// locate returns the column of a row that the field is read from, and the rest of its path. The column is "" if the row lacks it.
func (m *mappedField) locate(row map[string]any) (column string, rest path) {
	if column = keyOf(row, m.text); column != "" { // a name with a dot in it
		return column, nil
	}
	p := m.path
	if column = keyOf(row, p[0]); column == "" && len(p) > 2 && isCasesKey(p[0]) && p[1] == eachStep { // from the top of the file
		column, p = keyOf(row, p[2]), p[2:]
	}
	if other := map[string]string{"messages": "input", "input": "messages"}[p[0]]; column == "" && other != "" && len(p) > 1 {
		column = keyOf(row, other)
	}
	return column, p[1:]
}

// addMappedRow adds the case of a row, or one for each entry of the lists that the path of input goes through.
func (r *reader) addMappedRow(row map[string]any, line int) error {
	var input path
	if column, rest := r.mapping[0].locate(row); r.mapsInput() && column != "" && slices.Contains(rest, eachStep) {
		input = append(path{column}, rest...)
	}
	if r.firstRow == nil {
		r.firstRow = maps.Clone(row)
	}
	added := false
	err := input.eachEntry(row, nil, func(positions []int) error {
		added = true
		fields, err := r.mapRow(row, input, positions, line)
		if err != nil {
			return r.rejectRow(err)
		}
		return r.addFields(fields, line)
	})
	if !added {
		return r.rejectRow(r.problem(line, "correct the path in fields, or remove the row", "this row has no entry at %q",
			r.mapping[0].text))
	}
	return err
}

// mapRow returns a case's fields. A column that is mapped whole is renamed. One that an answer or a list of cases is read from is
// left out, so that the target never sees the answers in it.
func (r *reader) mapRow(row map[string]any, input path, positions []int, line int) (map[string]any, error) {
	fields, values := maps.Clone(row), make([]any, len(r.mapping))
	for i, m := range r.mapping {
		column, rest := m.locate(row)
		if column == "" {
			continue
		}
		whole := append(path{column}, rest...)
		shared := whole.sharedLists(input)
		if len(rest) == 0 || shared > 0 || slices.Contains(answerFields, m.field) {
			delete(fields, column)
		}
		if last := slices.Index(rest, "-1"); last >= 0 && (m.field == "expected" || m.field == "output") {
			if turn := lastTurn(whole[:last+1].follow(row, positions[:shared])); turn != nil && !isAssistant(turn) {
				return nil, r.problem(line, "end the conversation with the assistant's answer, or remove the row",
					"fields reads %s from the last message, whose role is %q", m.field, eval.Text(turn["role"]))
			}
		}
		values[i] = mappedValue(m.field, rest.follow(row[column], positions[:shared]), len(rest) > 0)
		m.found = m.found || len(rest) == 0 || values[i] != nil
	}
	for i, m := range r.mapping {
		setMapped(fields, m.field, values[i])
	}
	return fields, nil
}

// lastTurn returns the last message of a conversation, or nil for any other value.
func lastTurn(value any) map[string]any {
	if text, isText := value.(string); isText {
		value = parseLiteral(text)
	}
	if value = asMessages(value); !eval.IsChat(value) {
		return nil
	}
	turns := value.([]any)
	last, _ := turns[len(turns)-1].(map[string]any)
	return last
}

func isAssistant(turn map[string]any) bool {
	return slices.Contains([]string{"assistant", "ai", "model"}, strings.ToLower(eval.Text(turn["role"])))
}

func mappedValue(field string, value any, fromPath bool) any {
	switch list, isList := value.([]any); {
	case fromPath && isList && len(list) == 0 && field == "expected": // a question with no answer, not the answer []
		return nil
	case field == "input":
		return asMessages(value)
	case field == "transcript" && lastTurn(value) != nil && isList:
		return asMessages(value)
	case fromPath && (field == "expected" || field == "output"):
		return asAnswer(value)
	}
	return value
}

// originalInput holds a row's own input where fields reads the input from another column, since it may be part of the question.
const originalInput = "original_input"

// setMapped sets a field, in place of any that the row has under the same name. A nil value leaves the field absent, so that a gap in
// the mapped column is never filled from another.
func setMapped(fields map[string]any, field string, value any) {
	for name, own := range fields {
		if CaseField(name) != field {
			continue
		}
		if delete(fields, name); field == "input" && !isBlank(eval.Text(own)) {
			fields[originalInput] = own
		}
	}
	if value != nil {
		fields[field] = value
	}
}

// unmatchedFields returns a problem for each entry of Fields that no row had a value for.
func (r *reader) unmatchedFields(columns []string, line int) (problems problem.List) {
	for _, m := range r.mapping {
		if m.found || m.field == "input" && r.missingInput != nil {
			continue
		}
		fix := "its columns are " + listColumns(columns)
		if column, rest := m.locate(r.firstRow); column != "" && len(rest) > 0 {
			fix = fmt.Sprintf("correct the path; in the first row, %q holds %s", column, eval.Clip(eval.Text(r.firstRow[column]), 200))
		} else if nearest := eval.Nearest(m.path[0], columns); nearest != "" {
			fix = fmt.Sprintf("did you mean %q?", nearest)
		}
		problems = append(problems, problem.At(r.at(line), fmt.Sprintf("fields reads %s from %q, which no row has", m.field, m.text), fix))
	}
	return problems
}
