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

// Entrant is a run, with its results, under the name that it competes by.
type Entrant struct {
	Name string
	Run  *eval.Run
}

// Tournament is every match among some runs: each two of them, on each case
// that all share, draw against draw.
type Tournament struct {
	// Matches are by case, in the first run's order.
	Matches []Match

	judge    *Judge
	entrants []Entrant
	seats    []seat // one a match
	cases    int
}

// seat places a match: the number of its case, and of its two entrants.
type seat struct{ index, a, b int }

// NewTournament lines up the matches of two or more runs. cases holds the
// suite's cases by id, for their fields that a run does not keep; one that is
// missing or has changed is rebuilt from the run. The error is an problem.List.
func NewTournament(j *Judge, entrants []Entrant, cases map[string]*eval.Case) (*Tournament, error) {
	t := &Tournament{judge: j, entrants: entrants}
	draws, order := gather(entrants)
	var problems problem.List
	for _, id := range order {
		if !shared(draws[id]) {
			continue
		}
		c, err := CaseOf(draws[id][0][0], cases)
		if problems.Add(problem.Position{File: entrants[0].Name}, err); err == nil {
			problems.Add(problem.Position{File: entrants[0].Name}, j.Check(c).Err())
			t.seat(c, draws[id])
		}
	}
	if t.cases == 0 && len(problems) == 0 {
		problems = problem.List{{Cause: "the runs share no case, so there is nothing to compare", Fix: "make every run from the same dataset and selection"}}
	}
	return t, problems.Err()
}

// gather groups results by case, then by entrant.
func gather(entrants []Entrant) (draws map[string][][]*eval.Result, order []string) {
	draws = map[string][][]*eval.Result{}
	for e, entrant := range entrants {
		for i := range entrant.Run.Results {
			r := &entrant.Run.Results[i]
			if draws[r.CaseID] == nil {
				draws[r.CaseID], order = make([][]*eval.Result, len(entrants)), append(order, r.CaseID)
			}
			draws[r.CaseID][e] = append(draws[r.CaseID][e], r)
		}
	}
	return draws, order
}

func shared(byEntrant [][]*eval.Result) bool {
	for _, results := range byEntrant {
		if len(results) == 0 || !results[0].SameCase(byEntrant[0][0]) {
			return false
		}
	}
	return true
}

// CaseOf returns the case that a result answered: the one in cases if it is
// unchanged, and otherwise as much of it as the result keeps.
func CaseOf(r *eval.Result, cases map[string]*eval.Case) (*eval.Case, error) {
	var find eval.Finder
	if c := cases[r.CaseID]; c != nil {
		if r.Answers(c) {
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

func (t *Tournament) seat(c *eval.Case, byEntrant [][]*eval.Result) {
	for a, as := range byEntrant {
		for b := a + 1; b < len(byEntrant); b++ {
			for draw := range min(len(as), len(byEntrant[b])) {
				t.Matches = append(t.Matches, Match{c, as[draw], byEntrant[b][draw]})
				t.seats = append(t.seats, seat{t.cases, a, b})
			}
		}
	}
	t.cases++
}

// Warner is an Asker with something to say about its calls, such as that they were throttled.
type Warner interface{ Warnings() []string }

// Play judges every match and sums up. The caller fills in the comparison's id,
// time and cost. Errors are those of JudgeAll.
func (t *Tournament) Play(ctx context.Context, asker llm.Asker, progress func(done, total int)) (*Comparison, error) {
	verdicts, err := t.judge.JudgeAll(ctx, asker, t.Matches, progress)
	if err != nil {
		return nil, err
	}
	// Resampling many matches takes seconds, and the replies are in the journal by now.
	c, err := interrupt.Await(ctx, func() (*Comparison, error) { return t.sumUp(verdicts), nil })
	if warner, ok := asker.(Warner); ok && err == nil {
		c.Warnings = append(c.Warnings, warner.Warnings()...)
	}
	return c, err
}

func (t *Tournament) sumUp(verdicts []Verdict) *Comparison {
	c := t.sideBySide(verdicts)
	c.Judge, c.Trust = t.judge.Definition.Judge, t.judge.Definition.Trust
	c.Bias, c.Unreadable = MeasureBias(t.Matches, verdicts), t.unreadable(verdicts)
	for a, entrant := range t.entrants {
		for b := a + 1; b < len(t.entrants); b++ {
			c.Pairs = append(c.Pairs, t.pair(a, b, verdicts))
		}
		c.warn(t.judge.FamilyWarning(entrant.Name, entrant.Run))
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

// Unjudged returns the comparison with no match played: the candidates' own figures, and no pairs.
func (t *Tournament) Unjudged() *Comparison { return t.sideBySide(nil) }

func (t *Tournament) sideBySide(verdicts []Verdict) *Comparison {
	c := &Comparison{
		Format: eval.Format, Suite: t.judge.suite.Name, Status: eval.Complete, Cases: t.cases,
		Pairs: []Pair{}, Unreadable: []Unreadable{}, Warnings: []string{},
	}
	for e, entrant := range t.entrants {
		c.Candidates = append(c.Candidates, t.candidate(e, verdicts))
		c.warn(differentMetrics(t.entrants[0], entrant))
		if cases := entrant.Run.Cases; cases > t.cases {
			c.warn(fmt.Sprintf("%d cases were compared, as the others are not in every run or not selected; the metrics of %s are over all its %d", t.cases, entrant.Name, cases))
		}
		for _, d := range entrant.Run.Definitions {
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
	return fmt.Sprintf("the pairwise judge %s is of the same family as %s, and judges favour their own family; set pairwise.model to another", j.model.Name, name)
}

func differentMetrics(head, other Entrant) string {
	for _, d := range head.Run.Definitions {
		if theirs, ok := other.Run.Definition(d.Name); ok && theirs.Fingerprint != d.Fingerprint {
			return fmt.Sprintf("%s and %s were scored under different settings of %s, so those values cannot be compared", head.Name, other.Name, d.Name)
		}
	}
	return ""
}
