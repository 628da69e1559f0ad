package pairwise

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// NamedRun is a run, and the name that the comparison shows for it.
type NamedRun struct {
	Name string
	Run  *eval.Run
}

// Tournament holds every match among some runs: one for each pair of runs, each case that all the runs share, and each repeat.
type Tournament struct {
	// Matches are by case, in the first run's order.
	Matches []Match

	judge   *Judge
	runs    []*entrant
	indexes []matchIndex // one for each match
	cases   int
}

// matchIndex holds the indexes of a match's case and of its two runs.
type matchIndex struct{ caseIndex, a, b int }

// NewTournament lists the matches of two or more runs, which may stream their results. suiteCases, if not nil, returns the suite's cases
// with some ids, which supply the fields that a run does not store. A case that is missing or has changed is rebuilt from the run.
func NewTournament(j *Judge, runs []NamedRun, suiteCases func(ids map[string]bool) map[string]*eval.Case) (*Tournament, error) {
	t := &Tournament{judge: j}
	for _, named := range runs {
		e, err := readEntrant(named)
		if err != nil {
			return nil, err
		}
		t.runs = append(t.runs, e)
	}
	shared, differing := sharedCases(t.runs), map[string]bool{}
	if len(shared) == 0 {
		return nil, problem.List{problem.New("the runs share no case, so there is nothing to compare",
			"make every run from the same dataset and selection")}
	}
	for _, byRun := range shared {
		if !allIdentical(byRun) {
			differing[byRun[0].id] = true
		}
	}
	for _, e := range t.runs {
		if err := e.load(differing); err != nil {
			return nil, err
		}
		e.cases, e.byID = nil, nil
	}
	var cases map[string]*eval.Case
	if suiteCases != nil && len(differing) > 0 {
		cases = suiteCases(differing)
	}
	var problems problem.List
	for _, byRun := range shared {
		if !differing[byRun[0].id] {
			t.addMatches(nil, byRun)
			continue
		}
		c, err := CaseOf(byRun[0].results[0], cases)
		if problems.AddAt(problem.Position{File: runs[0].Name}, err); err == nil {
			problems.AddAt(problem.Position{File: runs[0].Name}, j.Check(c).Err())
			t.addMatches(c, byRun)
		}
	}
	return t, problems.Err()
}

// CaseOf returns the case that a result answered: the one in cases if it is
// unchanged, and otherwise as much of it as the result keeps.
func CaseOf(r *eval.Result, cases map[string]*eval.Case) (*eval.Case, error) {
	var find eval.AttachmentFinder
	if c := cases[r.CaseID]; c != nil {
		if r.MatchesCase(c) {
			return c, nil
		}
		find = c.FindAttachment
	}
	fields := map[string]any{"id": r.CaseID, "input": r.Input}
	if r.Expected != nil {
		fields["expected"] = r.Expected
	}
	return eval.NewCaseWith(fields, problem.Position{}, find)
}

// identical stands for any match on a case whose outputs are all equal. It is a tie that takes no call.
var identical = Match{A: &eval.Result{}, B: &eval.Result{}}

// addMatches adds the matches on one case. c is nil if all of them are identical.
func (t *Tournament) addMatches(c *eval.Case, byRun []*entry) {
	for a, first := range byRun {
		for b := a + 1; b < len(byRun); b++ {
			for repeat := range min(len(first.outputs), len(byRun[b].outputs)) {
				m := identical
				if c != nil {
					m = Match{c, first.results[repeat], byRun[b].results[repeat]}
				}
				t.Matches, t.indexes = append(t.Matches, m), append(t.indexes, matchIndex{t.cases, a, b})
			}
		}
	}
	t.cases++
}

// Warner is an Asker that has warnings about its calls, such as that they were throttled.
type Warner interface{ Warnings() []string }

// Run judges every match and summarizes the verdicts. The caller fills in the comparison's id,
// time and cost. Errors are those of JudgeAll.
func (t *Tournament) Run(ctx context.Context, asker llm.Asker, progress func(done, total int)) (*Comparison, error) {
	verdicts, err := t.judge.JudgeAll(ctx, asker, t.Matches, progress)
	if err != nil {
		return nil, err
	}
	// Resampling many matches takes seconds, and the replies are in the journal by now.
	c, err := interrupt.Await(ctx, func() (*Comparison, error) { return t.summarize(verdicts), nil })
	if warner, ok := asker.(Warner); ok && err == nil {
		c.Warnings = append(c.Warnings, warner.Warnings()...)
	}
	return c, err
}

func (t *Tournament) summarize(verdicts []Verdict) *Comparison {
	c := t.newComparison(verdicts)
	c.Judge, c.Trust = t.judge.Definition.Judge, t.judge.Definition.Trust
	c.Fingerprint, c.Rubric = t.judge.Definition.Fingerprint, t.judge.guide()
	c.Bias, c.Unreadable = MeasureBias(t.Matches, verdicts), t.unreadableReplies(verdicts)
	for a, named := range t.runs {
		for b := a + 1; b < len(t.runs); b++ {
			c.Pairs = append(c.Pairs, t.summarizePair(a, b, verdicts))
		}
		c.warn(t.judge.FamilyWarning(named.Name, named.Run))
	}
	if err := t.rank(c.Candidates, verdicts); err != nil {
		c.warn("no ranking: " + err.Error())
	}
	c.warn(t.judge.Warning)
	if c.ErrorRate() > t.judge.suite.MaxErrorRate {
		c.Status = eval.Incomplete
	}
	return c
}

// WithoutJudging returns the comparison without judging any match: the candidates' own metrics, and no pairs.
func (t *Tournament) WithoutJudging() *Comparison { return t.newComparison(nil) }

func (t *Tournament) newComparison(verdicts []Verdict) *Comparison {
	c := &Comparison{
		Format: eval.Format, Suite: t.judge.suite.Name, Status: eval.Complete, Cases: t.cases,
		Pairs: []Pair{}, Unreadable: []Unreadable{}, Warnings: []string{}, Outputs: t.caseOutputs(),
	}
	for e, named := range t.runs {
		c.Candidates = append(c.Candidates, t.summarizeCandidate(e, verdicts))
		c.warn(metricMismatchWarning(t.runs[0].NamedRun, named.NamedRun))
		if cases := named.Run.Cases; cases > t.cases {
			c.warn(fmt.Sprintf("only the %d cases that every run has were compared; the metrics of %s cover all %d of its cases",
				t.cases, named.Name, cases))
		}
		for _, d := range named.Run.Definitions {
			if !slices.ContainsFunc(c.Definitions, func(known eval.Definition) bool { return known.Name == d.Name }) {
				c.Definitions = append(c.Definitions, d)
			}
		}
	}
	return c
}

func (c *Comparison) warn(warning string) {
	if warning != "" {
		c.Warnings = append(c.Warnings, warning)
	}
}

// FamilyWarning returns a warning if the judge is of the same family as a run's model, and otherwise "".
func (j *Judge) FamilyWarning(name string, run *eval.Run) string {
	if run.Setup.Kind != eval.ModelTarget {
		return ""
	}
	own, _ := j.suite.Models.Resolve(j.model.Name)
	other, err := j.suite.Models.Resolve(run.Model)
	if err != nil || own.Family == "" || own.Family != other.Family {
		return ""
	}
	return fmt.Sprintf("the pairwise judge %s is of the same family as %s, and judges favour their own family; "+
		"set pairwise.model to a model of another family", j.model.Name, name)
}

func metricMismatchWarning(head, other NamedRun) string {
	for _, d := range head.Run.Definitions {
		if theirs, ok := other.Run.Definition(d.Name); ok && theirs.Fingerprint != d.Fingerprint {
			return fmt.Sprintf("%s and %s were scored with different settings for %s, so those values cannot be compared",
				head.Name, other.Name, d.Name)
		}
	}
	return ""
}
