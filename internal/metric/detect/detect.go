// Package detect finds the kinds of failure that need no model, such as an answer that was cut off or is in the wrong language.
// Runs, assay failures and the production page count them, and the metric free_of lets a suite gate on them.
//
// Every check prefers missing a failure to flagging a sound answer. All must be fast, since they run on every sample of every run.
package detect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// The kinds of failure.
const (
	CutOff          = "cut off"
	Empty           = "empty"
	Refused         = "refused"
	Repeating       = "repeating itself"
	WrongLanguage   = "wrong language"
	InvalidJSON     = "invalid JSON"
	MissingToolCall = "missing tool call"
	WrongToolCall   = "wrong tool call"
	ToolLoop        = "tool loop"
	MissedDocument  = "missed document"
)

// Kinds lists the kinds of failure.
func Kinds() []string {
	return []string{CutOff, Empty, Refused, Repeating, WrongLanguage, InvalidJSON, MissingToolCall, WrongToolCall, ToolLoop, MissedDocument}
}

// Finding is one kind of failure in one sample.
type Finding struct {
	Kind string
	// Evidence says what shows it.
	Evidence string
	// Step is the number, from 1, of the first wrong step in Output.Steps, or 0.
	Step int
	// Metric names the value whose score showed the failure. It is empty if the output alone did.
	Metric string
}

// Finder finds failures in the samples of one run or monitor. The zero value looks at outputs alone.
type Finder struct {
	// Definitions are the values whose scores tell more, such as which document was missed.
	Definitions []eval.Definition
	// Prompts are the run's own. If they name a language, they may well ask for an answer in that one.
	Prompts [2]string
}

// ForRun returns the Finder of a run.
func ForRun(run *eval.Run) Finder {
	return Finder{Definitions: run.Definitions, Prompts: [2]string{run.Setup.SystemPrompt, run.Setup.Prompt}}
}

// Find returns the failures of a sample, with at most one of each kind. A sample whose target failed has none.
func (f Finder) Find(r *eval.Result) (found []Finding) {
	if r.Error != "" {
		return nil
	}
	add := func(finding Finding) {
		if finding.Evidence != "" && !slices.ContainsFunc(found, func(known Finding) bool { return known.Kind == finding.Kind }) {
			found = append(found, finding)
		}
	}
	_, text := eval.SplitThoughts(r.Text)
	text = strings.TrimSpace(text)
	// What the expected answer does too is no failure: the case may ask for a refusal.
	check := func(kind string, evidence func(text string) string) {
		if why := evidence(text); why != "" && !anyExpected(r, func(answer string) bool {
			return answer == text || evidence(answer) != ""
		}) {
			add(Finding{Kind: kind, Evidence: why})
		}
	}
	add(Finding{Kind: CutOff, Evidence: reportedCutOff(&r.Output)})
	if r.Refused {
		add(Finding{Kind: Refused, Evidence: "the provider withheld the answer"})
	}
	if found == nil && len(r.ToolCalls) == 0 && r.Documents == nil {
		check(Empty, emptiness)
	}
	expected, _ := r.Expected.(string)
	check(CutOff, func(text string) string { return abruptEnding(text, isSentence(expected)) })
	check(Refused, refusal)
	check(Repeating, repetition)
	check(InvalidJSON, brokenJSON)
	add(Finding{Kind: WrongLanguage, Evidence: f.wrongLanguage(r, text)})
	for i := range f.Definitions {
		add(f.fromScore(r, &f.Definitions[i], text))
	}
	add(callAsText(&r.Output))
	add(garbledCall(&r.Output))
	add(toolLoop(&r.Output))
	return found
}

func anyExpected(r *eval.Result, is func(answer string) bool) bool {
	c := eval.Case{Fields: map[string]any{"expected": r.Expected}}
	return slices.ContainsFunc(c.ExpectedAnswers(), func(answer string) bool { return is(strings.TrimSpace(answer)) })
}

func emptiness(text string) string {
	if strings.Trim(text, " \t\r\n\u200b\ufeff") == "" {
		return "the output has no text and no tool call"
	}
	return ""
}

// Counts counts the cases of each kind. A case counts once, however many of its samples have the kind.
type Counts map[string]int

// AddCase counts the samples of one case.
func (c Counts) AddCase(f Finder, results []eval.Result) {
	for _, kind := range f.KindsOf(results) {
		c[kind]++
	}
}

// KindsOf returns the kinds that any of the results has.
func (f Finder) KindsOf(results []eval.Result) (kinds []string) {
	for i := range results {
		for _, finding := range f.Find(&results[i]) {
			if !slices.Contains(kinds, finding.Kind) {
				kinds = append(kinds, finding.Kind)
			}
		}
	}
	return kinds
}

// Sorted returns the counts, the largest first.
func (c Counts) Sorted() (sorted []eval.FailureCount) {
	for kind, cases := range c {
		sorted = append(sorted, eval.FailureCount{Kind: kind, Cases: cases})
	}
	slices.SortFunc(sorted, func(a, b eval.FailureCount) int { return cmp.Or(b.Cases-a.Cases, cmp.Compare(a.Kind, b.Kind)) })
	return sorted
}
