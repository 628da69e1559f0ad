package pairwise

import (
	"cmp"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// CaseOutputs is what the judge saw of one repeat of a case, with every candidate's output.
type CaseOutputs struct {
	CaseID   string   `json:"case_id"`
	Repeat   int      `json:"draw"`
	Input    string   `json:"input"`
	Expected any      `json:"expected,omitzero"`
	Context  []string `json:"context,omitempty"`
	// Fields holds the case's other fields that the rubric or the prompt reads.
	Fields map[string]any `json:"fields,omitempty"`
	// Outputs are in the order of the candidates. One that failed has its error in its place.
	Outputs []string `json:"outputs"`
}

// caseOutputs lists the cases in which the candidates' outputs differ.
func (t *Tournament) caseOutputs() (all []CaseOutputs) {
	reads, rows := t.judge.rubric.Reads(), map[[2]int]int{}
	reads.Add(t.judge.prompt.Reads(first, second, "rubric", "fence"))
	shown := func(r *eval.Result) string {
		if r.Error != "" {
			return "(failed: " + r.Error + ")"
		}
		return r.TextWithCalls()
	}
	for i, m := range t.Matches {
		if m.Case == nil {
			continue
		}
		at := t.indexes[i]
		key := [2]int{at.caseIndex, m.B.Repeat}
		if _, listed := rows[key]; !listed {
			rows[key], all = len(all), append(all, CaseOutputs{
				CaseID: m.Case.ID, Repeat: m.B.Repeat, Input: m.Case.Input(), Expected: m.Case.Fields["expected"], Context: m.Case.Context,
				Fields: m.Case.OwnFields(reads), Outputs: make([]string, len(t.runs)),
			})
		}
		outputs := all[rows[key]].Outputs
		outputs[at.a], outputs[at.b] = shown(m.A), shown(m.B)
	}
	return all
}

// guide returns the rubric for a person who labels pairs, as a template.
func (j *Judge) guide() string {
	return strings.TrimSpace(cmp.Or(j.rubric.Text(), j.prompt.Text(), builtinRubric))
}
