package report

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
)

// SuiteOutcome is how one suite of several ended.
type SuiteOutcome string

// The outcomes of a suite.
const (
	SuiteInvalid      SuiteOutcome = "invalid" // its input is wrong
	SuiteIncomplete   SuiteOutcome = "incomplete"
	SuiteFailed       SuiteOutcome = "failed"
	SuiteInconclusive SuiteOutcome = "inconclusive"
	SuitePassed       SuiteOutcome = "passed"
	SuiteSkipped      SuiteOutcome = "skipped"
)

// suiteOutcomes puts the most serious first.
var suiteOutcomes = []SuiteOutcome{SuiteInvalid, SuiteIncomplete, SuiteFailed, SuiteInconclusive, SuitePassed, SuiteSkipped}

// SuiteResult is what became of one suite. Its View has no Run if none started.
type SuiteResult struct {
	View
	// Name tells the suite from the others. File is its YAML file.
	Name, File string
	// Err is why the suite has no verdict, or why its files were not written.
	Err error
	// Skipped says why the command selected none of its cases.
	Skipped string
}

// Outcome says how the suite ended. An error outranks a verdict.
func (s SuiteResult) Outcome() SuiteOutcome {
	switch _, invalid := problem.As(s.Err); {
	case invalid:
		return SuiteInvalid
	case s.Err != nil:
		return SuiteIncomplete
	case s.Skipped != "":
		return SuiteSkipped
	case s.Gate == nil || s.Gate.Passed:
		return SuitePassed
	case s.Gate.Verdict == gate.Inconclusive:
		return SuiteInconclusive
	}
	return SuiteFailed
}

// Headline gives the suite's outcome and its main cause in one line.
func (s SuiteResult) Headline() (Tone, string) {
	switch problems, invalid := problem.As(s.Err); {
	case invalid:
		first := problems[0]
		first.Fix = ""
		return Bad, fmt.Sprintf("ERROR: %s: %s", s.Name, eval.Clip(first.Error(), 200))
	case errors.Is(s.Err, context.Canceled):
		return Warning, "INTERRUPTED: " + s.Name
	case s.Err != nil:
		return Bad, fmt.Sprintf("INCOMPLETE: %s: %s", s.Name, eval.Clip(s.Err.Error(), 200))
	case s.Skipped != "":
		return Faint, fmt.Sprintf("SKIPPED: %s: %s", s.Name, s.Skipped)
	}
	return s.View.Headline()
}

// Suites is the result of one command over several suites, in the order that they ran.
type Suites []SuiteResult

// Outcome is the most serious outcome of any suite.
func (all Suites) Outcome() SuiteOutcome { return all.worstFirst()[0].Outcome() }

// Passed reports whether the change may be merged.
func (all Suites) Passed() bool { return all.Outcome() == SuitePassed || all.Outcome() == SuiteSkipped }

// Verdict is the worst of the suites' verdicts. It is empty if a suite could not be gated, or none was.
func (all Suites) Verdict() (verdict gate.Verdict) {
	order := []gate.Verdict{"", gate.Pass, gate.Inconclusive, gate.Fail}
	for _, s := range all {
		if s.Err != nil {
			return ""
		}
		if s.Gate != nil && slices.Index(order, s.Gate.Verdict) > slices.Index(order, verdict) {
			verdict = s.Gate.Verdict
		}
	}
	return verdict
}

func (all Suites) worstFirst() Suites {
	return slices.SortedStableFunc(slices.Values(all), func(a, b SuiteResult) int {
		return cmp.Compare(slices.Index(suiteOutcomes, a.Outcome()), slices.Index(suiteOutcomes, b.Outcome()))
	})
}

// title counts the suites by outcome.
func (all Suites) title() (Tone, string) {
	counts := map[SuiteOutcome]int{}
	for _, s := range all {
		counts[s.Outcome()]++
	}
	var parts []string
	for _, outcome := range suiteOutcomes {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
		}
	}
	tone, _ := all.worstFirst()[0].Headline()
	return tone, eval.Count(len(all), "suite") + ": " + strings.Join(parts, ", ")
}

func (all Suites) costLine() string {
	var usage []eval.Usage
	for _, s := range all {
		if s.Run != nil {
			usage = append(usage, s.Run.Usage...)
		}
	}
	return CostSummary(usage, nil)
}

// Single reports whether there is one suite and its own report says everything, so that no summary is needed.
func (all Suites) Single() bool { return len(all) == 1 && all[0].Run != nil && all[0].Err == nil }

// Terminal is the summary that follows the suites' own pages. It ends with a line a suite.
func (all Suites) Terminal() *Page {
	p := &Page{}
	if p.Title(all.title()); len(all) > 1 {
		p.Line(Faint, "%s", all.costLine())
	}
	for _, s := range all {
		tone, text := s.Headline()
		p.Line(tone, "%s", text)
	}
	return p
}

// Markdown is one pull request comment: a line a suite, and then each suite's report, the worst first. The reports
// share the size limit, and one that needs less than its part leaves the rest to those after it.
func (all Suites) Markdown() string {
	if all.Single() {
		return all[0].Markdown()
	}
	summary := all.worstFirst().Terminal()
	var pages []*Page
	for _, s := range all.worstFirst() {
		if s.Run != nil {
			pages = append(pages, s.markdownPage())
		}
	}
	const separator, smallestPart = "\n---\n\n", 2000
	text := summary.Markdown(maxMarkdownBytes / 2)
	for i, page := range pages {
		room := maxMarkdownBytes - len(text) - len(separator)
		if room < smallestPart {
			return text + fmt.Sprintf("\n_The reports of %s are left out to fit the size limit._\n", eval.Count(len(pages)-i, "suite"))
		}
		text += separator + page.Markdown(max(smallestPart, room/(len(pages)-i)))
	}
	return text
}

// Brief gives a title and a line a suite, and then the details of those that did not pass, for a chat message.
func (all Suites) Brief() (title string, lines []string) {
	if all.Single() {
		return all[0].Brief()
	}
	var details []string
	for _, s := range all.worstFirst() {
		_, headline := s.Headline()
		if lines = append(lines, headline); s.Run != nil && s.Outcome() != SuitePassed {
			_, more := s.Brief()
			details = append(append(details, s.Name+":"), more...)
		}
	}
	_, title = all.title()
	return title, slices.Concat(lines, []string{all.costLine()}, details)
}

// JUnit writes one file with a test suite for each. One that has no verdict gets a test that says why.
func (all Suites) JUnit(w io.Writer) error {
	var suites []junitSuite
	for _, s := range all {
		one := junitSuite{Name: OneLine(s.Name)}
		if s.Run != nil {
			one = s.junitSuite()
		}
		if _, headline := s.Headline(); s.Err != nil {
			one.add(junitCase{Name: "run", Error: &junitMessage{Message: OneLine(headline), Detail: EscapeControls(s.Err.Error())}},
				"suite")
		} else if s.Skipped != "" {
			one.add(junitCase{Name: "run", Skipped: &junitMessage{Message: OneLine(s.Skipped)}}, "suite")
		}
		suites = append(suites, one)
	}
	return writeJUnit(w, suites...)
}

// JSON writes the report file of several suites. Its first keys mean what they do in the report of one.
func (all Suites) JSON(w io.Writer) error {
	type entry struct {
		Name    string       `json:"name"`
		File    string       `json:"file"`
		Outcome SuiteOutcome `json:"outcome"`
		Reason  string       `json:"reason,omitempty"`
		Report  *gate.Report `json:"report,omitempty"`
	}
	var entries []entry
	for _, s := range all {
		e := entry{s.Name, s.File, s.Outcome(), s.Skipped, s.Gate}
		if s.Gate != nil {
			e.Report = new(*s.Gate)
			e.Report.Summary = s.Markdown()
		}
		if s.Err != nil {
			e.Reason = s.Err.Error()
		}
		entries = append(entries, e)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Format  int          `json:"format"`
		Passed  bool         `json:"passed"`
		Verdict gate.Verdict `json:"verdict,omitempty"`
		Summary string       `json:"summary"`
		Suites  []entry      `json:"suites"`
	}{eval.Format, all.Passed(), all.Verdict(), all.Markdown(), entries})
}
