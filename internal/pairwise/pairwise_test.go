package pairwise_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/testkit"
)

func load(t *testing.T, yaml string) (*pairwise.Judge, error) {
	t.Helper()
	s, err := suite.Load(testkit.Write(t, t.TempDir(), "suite.yaml", "judge_model: gpt-judge\n"+yaml), nil)
	if err != nil {
		t.Fatal(err)
	}
	return pairwise.ForSuite(s)
}

// entrant makes a run with one case for each word of outputs.
func entrant(name, outputs string) pairwise.NamedRun {
	run := &eval.Run{Model: name, Setup: eval.Setup{Kind: eval.ModelTarget}}
	for i, text := range strings.Fields(outputs) {
		run.Results = append(run.Results, eval.Result{CaseID: fmt.Sprint("c", i), Input: fmt.Sprint("question ", i),
			Output: eval.Output{Text: text}})
	}
	run.Cases = len(run.Results)
	return pairwise.NamedRun{Name: name, Run: run}
}

// stub is a judge that answers from the two outputs in its prompt.
type stub struct {
	calls  atomic.Int64
	decide func(first, second string) (string, error)
}

var blocks = regexp.MustCompile(`(?s)<first-\w+>\n(.*)\n</first-\w+>\n\n<second-\w+>\n(.*)\n</second-`)

func (s *stub) Ask(_ context.Context, request llm.Request) (llm.Reply, error) {
	s.calls.Add(1)
	shown := blocks.FindStringSubmatch(request.Messages[0].Content)
	winner, err := s.decide(shown[1], shown[2])
	return llm.Reply{Text: fmt.Sprintf(`{"reason": "because", "winner": %q}`, winner), Finish: llm.Finished}, err
}

// byLetter prefers the earlier first letter, and cannot read a pair with "?" in it.
func byLetter(first, second string) (string, error) {
	switch {
	case first == "?":
		return "both", nil
	case first[0] < second[0]:
		return "first", nil
	case first[0] > second[0]:
		return "Second", nil
	}
	return "tie", nil
}

func tournament(t *testing.T, yaml string, entrants ...pairwise.NamedRun) *pairwise.Tournament {
	t.Helper()
	j, err := load(t, yaml)
	if err != nil {
		t.Fatal(err)
	}
	tournament, err := pairwise.NewTournament(j, entrants, nil)
	if err != nil {
		t.Fatal(err)
	}
	return tournament
}

func play(t *testing.T, judge *stub, yaml string, entrants ...pairwise.NamedRun) *pairwise.Comparison {
	t.Helper()
	c, err := tournament(t, yaml, entrants...).Run(t.Context(), judge, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func counts(p pairwise.Pair) string {
	return fmt.Sprintf("%d-%d, %d ties (%d flips, %d identical), %d errored", p.Wins, p.Losses, p.Ties, p.Flips, p.Identical, p.Errored)
}

func TestWinRateLeavesOutErrorsAndListsUnreadableReplies(t *testing.T) {
	judge := &stub{decide: byLetter}
	old, next := entrant("old", "a a a a a a c c same b1 b x"), entrant("new", "b b b b b b a a same b2 ? x")
	next.Run.Results[11].Error = "timeout"
	c := play(t, judge, "", old, next)
	p := c.Pairs[0]
	if got := counts(p); got != "6-2, 2 ties (0 flips, 1 identical), 2 errored" || judge.calls.Load() != 21 {
		t.Errorf("got %s in %d calls", got, judge.calls.Load())
	}
	testkit.Near(t, "the win rate", p.WinRate, 0.7)
	testkit.Near(t, "its low end", p.Low, 0.3968)
	testkit.Near(t, "its high end", p.High, 0.8922)
	testkit.Near(t, "the error rate", new(c.ErrorRate()), 2.0/12)
	if u := c.Unreadable; len(u) != 1 || u[0].CaseID != "c10" || u[0].First != "new" || !strings.Contains(u[0].Raw, "both") {
		t.Errorf("unreadable: %+v", u)
	}
	lost := slices.DeleteFunc(p.Cases, func(c pairwise.CaseVerdict) bool { return c.Winner != pairwise.B })
	if len(lost) != 2 || lost[0].CaseID != "c6" || lost[0].OutputA != "c" || lost[0].Reason != "because" {
		t.Errorf("lost: %+v", lost)
	}
}

func TestJudgeThatAlwaysPicksTheFirstGivesOnlyFlips(t *testing.T) {
	c := play(t, &stub{decide: func(_, _ string) (string, error) { return "first", nil }}, "", entrant("old", "a a a"),
		entrant("new", "b bb b"))
	if got := counts(c.Pairs[0]); got != "0-0, 3 ties (3 flips, 0 identical), 0 errored" || c.Bias.AlwaysFirst != 3 ||
		c.Candidates[1].Rank != 1 {
		t.Errorf("got %s, %+v", got, c)
	}
	testkit.Near(t, "the flip rate", c.Bias.FlipRate, 1)
	testkit.Near(t, "the first position's share", c.Bias.FirstShare, 1)
}

func TestRankingWithAndWithoutLengthControl(t *testing.T) {
	longer := &stub{decide: func(first, second string) (string, error) {
		return map[bool]string{true: "first", false: "second"}[len(first) > len(second)], nil
	}}
	c := play(t, longer, "", entrant("short", strings.Repeat("a ", 20)), entrant("long", strings.Repeat("aaaaaaaaa ", 20)),
		entrant("middle", strings.Repeat("aaa ", 20)))
	short, long, middle := c.Candidates[0], c.Candidates[1], c.Candidates[2]
	if short.Rank != 3 || long.Rank != 1 || middle.Rank != 2 || !long.WonOrLostAll || middle.WonOrLostAll || len(c.Pairs) != 3 {
		t.Errorf("candidates: %s", eval.Text(c.Candidates))
	}
	if *long.LengthControlled.Rating >= *long.Rating || *long.Low > *long.Rating-0.5 || *long.High < *long.Rating {
		t.Errorf("length control took nothing from the longest: %s", eval.Text(long))
	}
	testkit.Near(t, "the longer output's share", c.Bias.LongerShare, 1)
	testkit.Near(t, "the middle one's win rate", middle.Overall.WinRate, 0.5)
	if *c.Bias.LengthCorrelation < 0.85 {
		t.Errorf("the link with length is %g", *c.Bias.LengthCorrelation)
	}
}

func TestFailingARequiredMetricLosesWithNoCall(t *testing.T) {
	old, next := entrant("old", "z z"), entrant("new", "a a")
	for i, passes := range []float64{1, 0} {
		old.Run.Results[i].Scores, next.Run.Results[i].Scores = map[string]float64{"exact_match": passes},
			map[string]float64{"exact_match": 0}
	}
	judge := &stub{decide: byLetter}
	c := play(t, judge, "metrics: [{type: exact_match, required: true}]", old, next)
	if got := counts(c.Pairs[0]); got != "1-0, 1 ties (0 flips, 0 identical), 0 errored" || judge.calls.Load() != 0 {
		t.Errorf("got %s in %d calls", got, judge.calls.Load())
	}
}

func TestBatchGetsEveryOrderInOneRound(t *testing.T) {
	judge := &stub{decide: func(_, _ string) (string, error) { return "", llm.ErrPending }}
	_, err := tournament(t, "", entrant("old", "a a a"), entrant("new", "b b b")).Run(t.Context(), judge, nil)
	if !errors.Is(err, llm.ErrPending) || judge.calls.Load() != 6 {
		t.Errorf("got %v after %d calls, want pending after 6", err, judge.calls.Load())
	}
}

func TestWarnings(t *testing.T) {
	old, next := entrant("gpt-old", "a a a"), entrant("claude-new", "b b")
	old.Run.Results[1].CaseHash, next.Run.Results[1].CaseHash = "first", "edited"
	c := play(t, &stub{decide: byLetter}, "", old, next)
	got := strings.Join(c.Warnings, "\n")
	if c.Cases != 1 || *c.Candidates[0].Low >= 0 || len(c.Warnings) != 3 || !strings.Contains(got, "same family as gpt-old") ||
		!strings.Contains(got, "cover all 3 of its") {
		t.Errorf("%d cases, with warnings:\n%s", c.Cases, got)
	}
	c = play(t, &stub{decide: func(_, _ string) (string, error) { return "", errors.New("down") }}, "", entrant("old", "a"),
		entrant("new", "b"))
	if c.Pairs[0].WinRate != nil || c.Candidates[0].Rating != nil || !strings.Contains(fmt.Sprint(c.Warnings), "no ranking") {
		t.Errorf("a judge that is down gave %s", eval.Text(c))
	}
}

func TestBadSettings(t *testing.T) {
	for section, want := range map[string]string{
		`{prompt: "{{ first }} or?"}`:                                          `never uses "second"`,
		`{choices: {A: first, B: second}}`:                                     "has none",
		`{prompt: "{{ first }} {{ second }}", choices: {A: first, a: second}}`: "there twice",
	} {
		if _, err := load(t, "pairwise: "+section); err == nil || !strings.Contains(err.Error(), want) ||
			!strings.Contains(err.Error(), "suite.yaml:2") {
			t.Errorf("%s: got %v, want %q", section, err, want)
		}
	}
	j, _ := load(t, `pairwise: {rubric: "About {{ ctiy }}"}`)
	if _, err := pairwise.NewTournament(j, []pairwise.NamedRun{entrant("a", "x"), entrant("b", "y")}, nil); err == nil ||
		!strings.Contains(err.Error(), "ctiy") {
		t.Errorf("got %v for a misspelt name", err)
	}
	if _, err := pairwise.NewTournament(j, []pairwise.NamedRun{entrant("a", "x"), entrant("b", "")}, nil); err == nil ||
		!strings.Contains(err.Error(), "share no case") {
		t.Errorf("got %v for runs with no case in common", err)
	}
}
