package calibrate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

var (
	fivePoint = eval.Definition{Name: "judge_score", Min: 1, Max: 5}
	unit      = eval.Definition{Name: "f1", Max: 1}
	graded    = Scale{Kind: Graded, Min: 1, Max: 5}
)

func scored(value float64) eval.Score {
	return eval.Score{Name: "judge_score", Value: value, Note: eval.Note{Status: eval.Scored}}
}

func items(labels, scores []float64) []Item {
	all := make([]Item, len(labels))
	for i := range all {
		all[i] = Item{CaseID: fmt.Sprint("c", i), Label: labels[i], Score: scored(scores[i])}
	}
	return all
}

// The expected values are scikit-learn's and SciPy's.
func TestAgreement(t *testing.T) {
	a := MeasureAgreement([]float64{1, 2, 3, 3, 4, 5}, []float64{1, 3, 3, 4, 4, 4}, graded)
	testkit.Near(t, "agreement", a.Agreement, 0.5)
	testkit.Near(t, "kappa", a.Kappa, 0.3571)
	testkit.Near(t, "weighted kappa", a.WeightedKappa, 0.8235)
	testkit.Near(t, "Spearman", a.Spearman, 0.8611)
	testkit.Near(t, "Kendall", a.Kendall, 0.8058)
	if got := fmt.Sprint(a.Confusion.Counts[4], a.Confusion.Labels); got != "[0 0 0 1 0] [1 2 3 4 5]" {
		t.Errorf("confusion: %s", got)
	}
	a = MeasureAgreement([]float64{0, 0, 0, 0, 1, 1}, []float64{1, 3, 3, 4, 4, 4}, Scale{Kind: PassFail, Max: 1, Pass: 4})
	testkit.Near(t, "sensitivity", &a.Sensitivity.Value, 1)
	testkit.Near(t, "its low end", &a.Sensitivity.Low, 0.3424)
	testkit.Near(t, "specificity", &a.Specificity.Value, 0.75)
	a = MeasureAgreement([]float64{0}, []float64{5}, Scale{Kind: PassFail, Max: 1, Pass: 4})
	testkit.Equal(t, "sensitivity with no pass", a.Sensitivity, nil)
	testkit.Near(t, "agreement of fractions", MeasureAgreement([]float64{2.5, 3.33, 4.49}, []float64{3, 2.67, 5}, graded).Agreement, 2.0/3)
	for _, same := range [][]float64{nil, {3}, {3, 3}} {
		if a := MeasureAgreement(same, same, graded); a.Kappa != nil || a.Spearman != nil || !strings.HasPrefix(eval.Text(a), "{\"n\"") {
			t.Errorf("%v gave %s", same, eval.Text(a))
		}
	}
}

func TestTrust(t *testing.T) {
	labels, scores := slices.Repeat([]float64{1, 2, 3, 3, 4, 5}, 5), slices.Repeat([]float64{1, 3, 3, 4, 4, 4}, 5)
	same := slices.Repeat([]float64{5}, 30)
	for want, r := range map[string]*Report{
		"true: weighted kappa 0.824 is at least 0.6":                    Assess(items(labels, scores), fivePoint, graded, 0.6),
		"false: weighted kappa 0.824 is below 0.9":                      Assess(items(labels, scores), fivePoint, graded, 0.9),
		"false: at least 30 scored labels are needed, and there is 1":   Assess(items(labels[:1], labels), fivePoint, graded, 0.6),
		"false: at least 30 scored labels are needed, and there are 29": Assess(items(labels[:29], labels), fivePoint, graded, 0.6),
		"false: kappa is undefined":                                     Assess(items(same, same), fivePoint, graded, 0.6),
	} {
		if got := fmt.Sprint(r.Trusted, ": ", r.Reason); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestReportCountsWhatItLeavesOutAndListsTheWorstFirst(t *testing.T) {
	all := items([]float64{5, 5, 3, 1, 1}, []float64{0.75, 0, 0.5, 0, 0})
	all[3].Score.Status, all[4].Score.Status = eval.Errored, eval.FailedRequired
	r := Assess(all, unit, graded, 0.6)
	if r.N != 3 || r.Errored != 1 || r.Skipped != 1 || len(r.Disagreements) != 2 || r.Disagreements[0].CaseID != "c1" ||
		*r.Disagreements[1].Score != 4 {
		t.Errorf("got %s", eval.Text(r))
	}
}

func rows(cells string) []*eval.Case {
	var all []*eval.Case
	for i, cell := range strings.Split(cells, "|") {
		all = append(all, &eval.Case{Fields: map[string]any{"label": cell}, Position: problem.Position{File: "labels.csv", Line: i + 2}})
	}
	return all
}

func describe(l Labels, err error) string {
	if err != nil {
		return err.Error()
	}
	var values []float64
	for _, r := range l.Rows {
		values = append(values, r.Label)
	}
	return fmt.Sprint(l.Scale.Kind, " ", values, " ", l.Blank)
}

func TestLabelsAsPeopleTypeThem(t *testing.T) {
	rate := eval.Definition{Name: "hallucination_rate", Max: 1, LowerIsBetter: true}
	for _, row := range []struct {
		d           eval.Definition
		cells, want string
	}{
		{fivePoint, "4| 3.5 |2,5||\u00a0|５", "graded [4 3.5 2.5 5] 2"},
		{fivePoint, "PASS|failed|Yes|n|TRUE|0", "pass_fail [1 0 1 0 1 0] 0"},
		{fivePoint, "1|0", "pass_fail [1 0] 0"},
		{fivePoint, "1|1", "graded [1 1] 0"},
		{unit, "1|0", "pass_fail [1 0] 0"},
		{unit, "1|0.25", "graded [1 0.25] 0"},
		{rate, "1|0", "graded [1 0] 0"},
		{rate, "yes", "labels.csv:2: the label \"yes\" could mean either end"},
		{fivePoint, "4|8", "labels.csv:3: the label 8 is outside the scale from 1 to 5"},
		{fivePoint, "4|pass", "labels.csv:2: the label 4 is a grade"},
		{fivePoint, "4|good|NaN", "labels.csv:4: the label \"NaN\" is neither"},
		{fivePoint, "1,250", "is neither"},
		{fivePoint, "|", "labels.csv: none of the 2 rows has a label"},
	} {
		if got := describe(ReadLabels(rows(row.cells), row.d, 4, [2]float64{row.d.Min, row.d.Max})); !strings.Contains(got, row.want) {
			t.Errorf("%s: got %s, want %s", row.cells, got, row.want)
		}
	}
	if got := describe(ReadPreferences(rows("1|2.0|A|Output 2|Tie|first|"))); got != "pairwise [1 0 1 0 0.5 1] 1" {
		t.Errorf("preferences: %s", got)
	}
	if got := describe(ReadPreferences(rows("0"))); !strings.Contains(got, "1, 2 or tie") {
		t.Errorf("a preference of 0: %s", got)
	}
}

func runOf(scores []float64) *eval.Run {
	run := &eval.Run{}
	for i, value := range scores {
		r := eval.Result{CaseID: fmt.Sprint("c", i)}
		r.Set(scored(value))
		run.Results = append(run.Results, r)
	}
	return run
}

func TestCorrectedMean(t *testing.T) {
	scores := []float64{1, 3, 3, 4, 4, 4, 2, 3, 3, 4, 4, 4, 5, 5, 5, 5}
	run, labelled := runOf(scores), items([]float64{1, 2, 3, 3, 4, 5}, scores)
	run.Results = append(run.Results, run.Results[15]) // a second repeat is no further case
	c := CorrectMean(run, labelled, fivePoint, graded)
	testkit.Near(t, "the estimate", c.Value, 3.5627)
	testkit.Near(t, "its low end", c.Low, 2.4943)
	testkit.Near(t, "its high end", c.High, 4.6311)

	prefiltered := fivePoint
	prefiltered.Audit = 0.1
	run.Results[6].Notes = map[string]eval.Note{"judge_score": {Status: eval.Scored, Audited: true}}
	if c := CorrectMean(run, labelled, prefiltered, graded); c.Unlabelled != 1 {
		t.Errorf("%d unlabelled cases under a prefilter, want the 1 audited", c.Unlabelled)
	}
	c = CorrectMean(run, items([]float64{0, 1, 1}, scores), fivePoint, Scale{Kind: PassFail, Max: 1, Pass: 4})
	if c.Value != nil || c.Undefined == "" {
		t.Errorf("three pass/fail labels gave %s", eval.Text(c))
	}
}

// TestCorrectedMeanCoversPeoplesOnRecordedRatings picks 100 of HANNA's stories, 500 times.
func TestCorrectedMeanCoversPeoplesOnRecordedRatings(t *testing.T) {
	var human, judge []float64
	var truth, judged float64
	stories := testkit.Rows[struct {
		Human  struct{ Coherence [3]float64 }
		Judges map[string]struct{ Coherence float64 }
	}](t, "summaries/story_ratings.jsonl")
	for _, s := range stories {
		rating, score := (s.Human.Coherence[0]+s.Human.Coherence[1]+s.Human.Coherence[2])/3, s.Judges["ChatGPT"].Coherence
		human, judge = append(human, rating), append(judge, score)
		truth, judged = truth+rating/float64(len(stories)), judged+score/float64(len(stories))
	}
	const trials = 500
	run, all, covered, width := runOf(judge), items(human, judge), 0, 0.0
	for seed := range uint64(trials) {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		c := CorrectMean(run, all[:100], fivePoint, graded)
		if width += (*c.High - *c.Low) / 2 / trials; *c.Low <= truth && truth <= *c.High {
			covered++
		}
	}
	t.Logf("people %.3f, judge %.3f; covered %d of %d with a mean half-width of %.3f", truth, judged, covered, trials, width)
	if covered < 0.93*trials || math.Abs(judged-truth+1.664) > 0.001 {
		t.Error("want 93% covered, from a judge that is 1.664 too low")
	}
}

func TestCascadeProposal(t *testing.T) {
	// Of 100 samples, the small judge is wrong on some at each score; the ranges then leave 0, 2, 4, 5 and 25 wrong.
	var samples []CascadeScores
	for small, wrong := range map[float64]int{5: 0, 1: 2, 2: 2, 4: 1, 3: 20} {
		for i := range 20 {
			strong := small
			if i < wrong {
				strong = 5
			}
			samples = append(samples, CascadeScores{scored(small), scored(strong)})
		}
	}
	failed := eval.Score{Note: eval.Note{Status: eval.Errored}}
	p := ProposeCascade(append(samples, CascadeScores{scored(5), failed}), fivePoint, 0.9)
	if !slices.Equal(p.Escalate, []float64{3, 4}) || !p.Proven || p.N != 100 || p.Errored != 1 || p.Ranges[2].Escalated != 40 ||
		p.Ranges[3].Passed {
		t.Errorf("got %s", eval.Text(p))
	}
	testkit.Near(t, "the chosen range's p", &p.Ranges[2].P, 0.0237)
	testkit.Near(t, "the next range's p", &p.Ranges[3].P, 0.0576)
	if p := ProposeCascade(samples[:20], fivePoint, 0.9); p.Proven || !slices.Equal(p.Escalate, []float64{1, 5}) {
		t.Errorf("20 samples proved %v", p.Escalate)
	}
	yesOrNo := slices.Repeat([]CascadeScores{{scored(1), scored(1)}, {scored(0), scored(1)}, {failed, scored(0)}}, 20)
	if p := ProposeCascade(yesOrNo, unit, 0.9); !slices.Equal(p.Escalate, []float64{0, 0}) ||
		len(p.Ranges) != 2 || p.Ranges[0].Escalated != 40 {
		t.Errorf("got %s", eval.Text(p))
	}
}

func TestKappaHasNoIntervalWhenOneSideIsConstant(t *testing.T) {
	same, varied := []float64{3, 3, 3}, []float64{1, 2, 3}
	for _, a := range []Agreement{MeasureAgreement(same, varied, graded), MeasureAgreement(varied, same, graded)} {
		if a.Kappa == nil || a.KappaInterval != nil || a.WeightedKappaInterval != nil {
			t.Errorf("kappa is %v, with the intervals %v and %v", a.Kappa, a.KappaInterval, a.WeightedKappaInterval)
		}
	}
}
