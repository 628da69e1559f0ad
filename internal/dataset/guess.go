package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// usualNames has the names that published datasets give each field, the surest first. They only ever make a suggestion.
var usualNames = map[string][]string{
	"id": {"question_id", "task_id", "query_id", "qid", "uid", "uuid"},
	"input": {
		"question", "user_input", "instruction", "query", "prompt", "problem", "conversations", "conversation", "turns", "user_query",
		"user_message", "question_text", "inputs", "q", "text", "sentence", "topic",
	},
	"expected": {
		"ideal", "expected_answer", "expected_response", "ground_truth", "ground_truths", "reference", "reference_answer", "references",
		"best_answer", "correct_answer", "gold_answer", "golden_answer", "gold", "final_answer", "answer_key", "answer", "answers",
		"target",
		"canonical_solution", "solution", "completion",
	},
	"output": {
		"actual_output", "response", "prediction", "model_output", "model_answer", "generated_answer", "generation", "pred", "predicted",
	},
	"context": {"retrieval_context", "retrieved_contexts", "contexts", "reference_contexts", "passages", "passage"},
	"relevant": {
		"qrels", "relevant_ids", "relevant_docs", "relevant_doc_ids", "relevant_documents", "gold_docs", "gold_ids", "gold_doc_ids",
		"expected_ids", "expected_docs", "expected_doc_ids", "reference_context_ids",
	},
	"documents": {"retrieved_ids", "retrieved_docs", "retrieved_doc_ids", "retrieved_documents", "retrieved_context_ids", "retrieved"},
}

// neededColumn returns the column of a row that most likely holds a field that the suite needs, or "". uses names all such fields.
// Unlike columnFor, it also tries the names that have another meaning in other suites.
func neededColumn(field string, row map[string]any, uses []string) string {
	column := columnFor(field, row)
	switch expected := eval.FieldNamed(row, "expected"); {
	case column != "" || !slices.Contains(uses, field):
	case field == "expected":
		return eval.FieldNamed(row, "label")
	case field == "relevant" && !slices.Contains(uses, "expected") && eval.IsNested(structured(row[expected])):
		return expected
	}
	return column
}

// columnFor returns the column of a row that most likely holds a field, or "".
func columnFor(field string, row map[string]any) string {
	for _, name := range usualNames[field] {
		if column := eval.FieldNamed(row, name); column != "" {
			return column
		}
	}
	return ""
}

// guessFields returns the mapping that a row with no input most likely needs. It has no input if the row gives no clue to it.
func guessFields(row map[string]any) Fields {
	guess := Fields{}
	for _, field := range []string{"id", "input", "expected", "output", "context"} {
		if column := columnFor(field, row); column != "" && eval.FieldNamed(row, field) == "" {
			guess[field] = escapeDots(column)
		}
	}
	if eval.FieldNamed(row, "expected_output") != "" {
		delete(guess, "expected")
	}
	answer := eval.FieldNamed(row, "answer")
	if answer != "" && guess["output"] == "" && strings.HasPrefix(eval.Fold(guess["expected"]), "ground_truth") {
		guess["output"] = answer // as Ragas names them
	}
	if column := guess["expected"]; column != "" {
		guess["expected"] += textWithin(structured(row[column]))
	}
	if column := eval.FieldNamed(row, "type"); column != "" && eval.FieldNamed(row, "category") != "" {
		guess["question_type"] = column // as in TruthfulQA, where it is not the type that by_type reads
	}
	switch column := guess["input"]; {
	case column == "":
		return guessNested(row, guess)
	case lastTurn(row[column]) != nil && isAssistant(lastTurn(row[column])) && guess["expected"] == "":
		maps.Copy(guess, splitChat(column, structured(row[column]), "expected"))
	case lastTurn(row[column]) == nil && eval.Fold(column) == "turns": // as in MT-Bench
		guess["input"], guess[column] = column+".0", column+".1:"
		if _, each := row[guess["expected"]].([]any); each {
			guess["expected"] += ".0"
		}
	}
	if column := eval.FieldNamed(row, "output"); column != "" && eval.Fold(guess["input"]) == "instruction" && guess["expected"] == "" {
		guess["expected"] = column // as in Alpaca
	}
	return guess
}

func escapeDots(key string) string { return strings.ReplaceAll(key, ".", `\.`) }

// structured returns the list or map that a text holds, or else the value itself.
func structured(value any) any {
	if text, isText := value.(string); isText {
		return cmp.Or(parseLiteral(text), value)
	}
	return value
}

// textWithin returns the rest of the path to the answers in a value such as SQuAD's {"text": […], "answer_start": […]}.
func textWithin(value any) string {
	if list, _ := value.([]any); len(list) > 0 && textWithin(list[0]) != "" {
		return ".#" + textWithin(list[0])
	}
	if fields, _ := value.(map[string]any); fields["text"] != nil {
		return ".text"
	}
	return ""
}

// splitChat returns the mapping that makes a conversation's last turn a field, and the turns before it the input.
func splitChat(column string, chat any, field string) Fields {
	key := "content"
	if turns, _ := chat.([]any); len(turns) > 0 {
		if first, _ := turns[0].(map[string]any); first["value"] != nil {
			key = "value"
		}
	}
	return Fields{"input": column + ".0:-1", field: column + ".-1." + key}
}

// guessNested looks for the question within the row's lists and maps. The fields of the levels above it are added to it.
func guessNested(row map[string]any, outer Fields) Fields {
	for _, column := range slices.Sorted(maps.Keys(row)) {
		value, prefix := structured(row[column]), escapeDots(column)+"."
		if list, _ := value.([]any); len(list) > 0 {
			value, prefix = list[0], prefix+eachStep+"."
		}
		inner, _ := value.(map[string]any)
		guess := guessFields(inner)
		for _, field := range []string{"id", "input", "expected", "expected_output", "context", "output"} {
			if name := eval.FieldNamed(inner, field); name != "" && guess[CaseField(field)] == "" {
				guess[CaseField(field)] = escapeDots(name)
			}
		}
		if guess["input"] != "" {
			for field, within := range guess {
				outer[field] = prefix + within
			}
			break
		}
	}
	return outer
}

func listColumns(columns []string) string {
	const shown = 30
	var quoted []string
	for _, column := range columns[:min(len(columns), shown)] {
		quoted = append(quoted, eval.Quote(column))
	}
	if len(columns) > shown {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}

// PasteFix is the fix of a problem that a mapping solves.
func (f Fields) PasteFix() string { return "put this line in the suite:\n    " + f.String() }

// lacksInput reports whether a row has nothing that a case's input could be made of.
func lacksInput(fields map[string]any) bool {
	if fields["input"] != nil || eval.FieldNamed(fields, "input") != "" || fields["scenario"] != nil || eval.FirstTurn(fields) != "" {
		return false
	}
	_, chat := fields["messages"].([]any)
	return !chat && !eval.IsNested(structured(fields[eval.FieldNamed(fields, "transcript")]))
}

// hasInputColumn reports whether the file is known to have a column for the input, though a row may leave it empty.
func (r *reader) hasInputColumn() bool {
	if r.mapsInput() {
		return r.mapping[0].found
	}
	return namesAny(r.header, "input") && r.mapping == nil
}

// missingInputProblem shows the columns of a file whose rows have no input, and the mapping that it needs. It is made once, from the
// first row, so that every row has the same problem.
func (r *reader) missingInputProblem(fields map[string]any, line int) error {
	if r.missingInput == nil {
		row := fields
		if r.firstRow != nil {
			row = r.firstRow
		}
		columns, guess := slices.Sorted(maps.Keys(row)), guessFields(row)
		if r.header != nil {
			columns = r.header
		}
		for _, field := range []string{"expected", "relevant", "documents"} {
			needed := slices.Contains(r.Uses, field) || r.uses(field)
			has := guess[field] != "" || slices.ContainsFunc(columns, func(name string) bool { return CaseField(eval.Fold(name)) == field })
			if column := neededColumn(field, row, r.Uses); needed && !has && column != "" {
				guess[field] = escapeDots(column)
			}
		}
		for _, m := range r.mapping {
			if m.found && m.field != "input" && m.text != guess["input"] {
				guess[m.field] = m.text
			}
		}
		cause, fix := `this row has no "input"`, guess.PasteFix()
		if r.mapsInput() {
			cause = fmt.Sprintf("this row has nothing at %q, which fields reads the input from", r.mapping[0].text)
		}
		if guess["input"] == "" {
			guess["input"] = cmp.Or(eval.Nearest("input", columns), "COLUMN")
			fix = "name the column that is sent to the target, with a line like this in the suite:\n    " + guess.String()
		}
		r.missingInput = []string{fix, cause + "; its columns are " + cmp.Or(listColumns(columns), "none")}
	}
	return r.problem(line, r.missingInput[0], "%s", r.missingInput[1])
}
