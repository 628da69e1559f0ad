package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
	Out      string      `xml:"system-out"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// JUnit writes a test for each rule and each case. In a gated run, tests fail
// only if the gate did: its failed rules, and the cases that broke or are out of bounds.
// With no gate, a case fails when a main value is at the bottom of its scale.
func (v View) JUnit(w io.Writer) error { return writeJUnit(w, v.junitSuite()) }

func (v View) junitSuite() junitSuite {
	s := junitSuite{Name: junitName(v.Run), Time: v.Run.DurationSeconds, Out: v.markdownPage().Text()}
	broken := map[string]gate.CaseChange{}
	if v.Gate != nil {
		uses := map[string]int{}
		for _, o := range v.Gate.Rules {
			test := ruleTest(v.Gate, o)
			if uses[test.Name]++; uses[test.Name] > 1 { // GitLab would show only one of them.
				test.Name += fmt.Sprintf(" (%d)", uses[test.Name])
			}
			s.add(test, "rules")
		}
		for _, c := range slices.Concat(v.Gate.OutOfBounds, v.Gate.Broken) {
			broken[c.CaseID] = c
		}
	}
	for results := v.Run.Results; len(results) > 0; {
		worst, n := eval.WorstCases{Definitions: v.Run.Definitions}, 0
		for ; n < len(results) && results[n].CaseID == results[0].CaseID; n++ {
			worst.Add(results[n])
		}
		s.add(v.caseTest(append(worst.Results(), results[0])[0], broken), "cases")
		results = results[n:]
	}
	return s
}

func writeJUnit(w io.Writer, suites ...junitSuite) error {
	encoded, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suites  []junitSuite
	}{Suites: suites}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+EscapeCICommands(string(encoded))+"\n")
	}
	return err
}

// junitName tells apart the runs of one suite, since CI systems merge the tests of all reports by class and name.
// The suite's own model is left out, so that a test keeps its history when that changes.
func junitName(run *eval.Run) string {
	name := run.Suite
	for _, choice := range []string{run.Variant, run.Setup.Model} {
		if choice != "" {
			name += "[" + choice + "]"
		}
	}
	return OneLine(name)
}

func (s *junitSuite) add(c junitCase, class string) {
	c.Class, c.Name = s.Name+"."+class, OneLine(c.Name)
	s.Cases, s.Tests = append(s.Cases, c), s.Tests+1
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

func ruleTest(report *gate.Report, o gate.Outcome) junitCase {
	test := junitCase{Name: RuleName(o), Out: OneLine(strings.TrimSpace(describeOutcome(o) + " " + o.NotEnforced))}
	message := &junitMessage{Message: OneLine(explain(o, markdownLimits)), Detail: OneLine(listNames(o.Cases, 100))}
	switch {
	case o.Verdict == gate.Pass:
	case o.Verdict == gate.Skipped || report.Passed:
		test.Skipped = message
	default:
		test.Failure = message
	}
	return test
}

func (v View) caseTest(result eval.Result, broken map[string]gate.CaseChange) junitCase {
	test, limits := junitCase{Name: result.CaseID}, displayLimits{textLength: 2000}
	message := func(e caseBlock) *junitMessage {
		return &junitMessage{Message: OneLine(e.caption), Detail: (&Page{blocks: []any{e}}).Text()}
	}
	change, broke := broken[result.CaseID]
	switch {
	case broke && !v.Gate.Passed:
		test.Failure = message(changeBlock(v.Run, change, limits))
	case broke:
		test.Out = message(changeBlock(v.Run, change, limits)).Detail
	case result.Errored():
		test.Error = message(resultBlock(v.Run, &result, limits))
	case v.Gate == nil && hasWorstScore(v.Run, &result):
		test.Failure = message(resultBlock(v.Run, &result, limits))
	}
	return test
}

func hasWorstScore(run *eval.Run, result *eval.Result) bool {
	return slices.ContainsFunc(run.Definitions, func(d eval.Definition) bool {
		value, ok := result.Scores[d.Name]
		return ok && d.Main && value == d.Worst()
	})
}
