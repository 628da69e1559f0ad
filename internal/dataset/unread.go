package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// maxSurveyedFields limits the fields that a Survey keeps, in case each row has names of its own.
const maxSurveyedFields = 1000

// Survey finds the fields of a dataset that a suite would pass over, though they are plainly the question or the answer.
type Survey struct {
	// Fields is the suite's mapping, which each suggestion extends.
	Fields Fields
	// Uses is that of the suite's Source.
	Uses []string
	// Examples has each field's first value that is not empty.
	Examples map[string]any

	answered      *eval.Case // the first case whose conversation ends with the answer
	answeredCases int
}

// Add takes the next case.
func (s *Survey) Add(c *eval.Case) {
	if s.Examples == nil {
		s.Examples = map[string]any{}
	}
	for name, value := range c.Fields {
		if known, seen := s.Examples[name]; known == nil && (seen || len(s.Examples) < maxSurveyedFields) {
			if value == "" {
				value = nil
			}
			s.Examples[name] = value
		}
	}
	// With another expected answer, a last turn of the assistant's is a prefill, for the model to continue.
	if n := len(c.Messages); n > 1 && c.Messages[n-1].Role == "assistant" && !c.Has("output") &&
		(!c.Has("expected") || c.Text("expected") == c.Messages[n-1].Content) {
		s.answered, s.answeredCases = cmp.Or(s.answered, c), s.answeredCases+1
	}
}

// Mapping returns the suite's mapping with what it most likely needs for the cases to have a field. It is nil if there is no clue.
func (s *Survey) Mapping(field string) Fields {
	more := Fields{}
	switch column := neededColumn(field, s.Examples, s.Uses); {
	case s.Examples[field] != nil:
	case column != "" && field == "expected" && isList(s.Examples[column]) && isList(s.Examples["turns"]): // an answer for each turn
		if more[field] = column + ".0"; slices.Contains(s.Uses, "turns") {
			more[field] = column + ".-1"
		}
	case column != "" && (field == "relevant" || field == "documents"):
		more[field] = cmp.Or(s.Fields[column], escapeDots(column))
	case column != "":
		more[field] = escapeDots(column) + textWithin(s.Examples[column])
	case field == "expected" && eval.FieldNamed(s.Examples, "instruction") != "" && s.Examples["output"] != nil:
		more[field], more["input"] = "output", eval.FieldNamed(s.Examples, "instruction") // as in Alpaca, whose input only adds to it
	case field == "output" && eval.FieldNamed(s.Examples, "answer") != "" && s.Examples["expected"] != nil:
		more[field] = eval.FieldNamed(s.Examples, "answer")
	case s.answered != nil && (field == "expected" || field == "output"):
		more = splitChat(cmp.Or(s.Fields["input"], "messages"), nil, field)
		if strings.HasPrefix(s.Fields["input"], "conversations") { // ShareGPT's, which has no "content"
			more[field] = s.Fields["input"] + ".-1.value"
		}
	}
	if len(more) == 0 {
		return nil
	}
	if column := columnFor("context", s.Examples); field == "output" && strings.HasPrefix(eval.Fold(column), "retriev") {
		more["context"] = column // what the recorded answer was made from
	}
	return s.extended(more)
}

func (s *Survey) extended(more Fields) Fields {
	whole := Fields{}
	maps.Copy(whole, s.Fields)
	maps.Copy(whole, more)
	return whole
}

// MappingFix says how to read a field that no case has from another column. It is "" if some case has the field, or if there is no
// column that could hold it.
func (s *Survey) MappingFix(field string) string {
	if mapping := s.Mapping(field); mapping != nil {
		return mapping.PasteFix()
	}
	own := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Examples)), func(name string) bool {
		return slices.Contains(eval.KnownFields(), name) || slices.Contains(s.Uses, name) || s.Fields[name] != ""
	})
	if s.Examples[field] != nil || s.Fields[field] != "" || len(own) == 0 {
		return ""
	}
	return fmt.Sprintf("read it from another column (%s), with a line like this in the suite:\n    %s",
		listColumns(own), s.extended(Fields{field: "COLUMN"}))
}

// Warnings names those fields. target and metrics are what the suite reads, and recorded means that it calls no target.
func (s *Survey) Warnings(target, metrics eval.Reads, recorded bool) (warnings []string) {
	unread := func(column string, by ...eval.Reads) bool {
		return column != "" && !slices.ContainsFunc(by, func(reads eval.Reads) bool {
			return slices.ContainsFunc(reads.Fields, func(name string) bool { return eval.Fold(name) == eval.Fold(column) })
		})
	}
	add := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if s.answered != nil && !recorded {
		add("%s: the input of %s ends with the assistant's turn, so the target is shown the answer; to make that turn the expected "+
			"answer, put this in the suite: %s", s.answered.Position, eval.Count(s.answeredCases, "case"), s.chatMapping())
	} else if mapping := s.Mapping("expected"); mapping != nil && s.answered == nil {
		if column := parsePath(mapping["expected"])[0]; unread(column, target, metrics) && column != "label" &&
			(column != "output" || !recorded) {
			add(`nothing reads the field %q, and no case has "expected"; if it holds the right answer, put this in the suite: %s`,
				column, mapping)
		}
	}
	if column := columnFor("context", s.Examples); recorded && strings.HasPrefix(eval.Fold(column), "retriev") && unread(column, metrics) {
		mapping := Fields{"context": column}
		maps.Copy(mapping, s.Fields)
		add("nothing reads the field %q; if it holds the passages that were retrieved, put this in the suite: %s", column, mapping)
	}
	if target.WholeCase || recorded && isList(s.Examples["transcript"]) { // a transcript holds its own question
		return warnings
	}
	if isList(s.Examples["turns"]) && !recorded && !slices.Contains(s.Uses, "turns") && unread("turns", target) {
		add(`the cases have "turns", but only their input is asked; to play every turn and score the last answer, ` +
			`add "conversation: {}" to the suite`)
	}
	questions := []string{"question", "user_input", "instruction", "query", "problem"}
	if !recorded {
		questions = append(questions, "prompt", originalInput, "choices", "options", "a", "b", "c", "d")
	}
	var names, template []string
	for _, name := range questions {
		column := eval.FieldNamed(s.Examples, name)
		if len(name) == 1 && (eval.FieldNamed(s.Examples, "a") == "" || eval.FieldNamed(s.Examples, "c") == "") {
			continue
		}
		if unread(column, target) && (!recorded || unread(column, metrics) && !metrics.WholeCase) &&
			eval.Text(s.Examples[column]) != eval.Text(s.Examples["input"]) {
			names, template = append(names, column), append(template, "{{ "+eval.Fold(column)+" }}")
		}
	}
	switch {
	case names != nil && recorded:
		add("nothing reads %s, which may be the question; a judge is shown only the input", listColumns(names))
	case names != nil:
		add("the target is never shown %s, which may be part of the question; to show it, "+
			"give the suite a prompt such as \"{{ input }} %s\"",
			listColumns(names), strings.Join(template, " "))
	}
	return warnings
}

func isList(value any) bool {
	_, ok := value.([]any)
	return ok
}

// chatMapping is the suite's mapping, changed so that the last turn is the expected answer.
func (s *Survey) chatMapping() Fields {
	bare := Survey{Fields: s.Fields, answered: s.answered}
	return bare.Mapping("expected")
}
