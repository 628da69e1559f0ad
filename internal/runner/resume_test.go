package runner

import (
	"errors"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
)

func TestResumeRunsOnlyWhatIsMissingOrErrored(t *testing.T) {
	t.Parallel()
	const settings = exactMatch + "max_concurrency: 1\nmax_error_rate: 0.5"
	f := newFixture(t, numberedCases(5)...)
	f.target = func(r llm.Request) (string, error) {
		if r.CaseID == "c3" {
			return "", &llm.StopError{Err: errors.New("out of credit")}
		}
		return failingOn("c1")(r)
	}
	first, err := f.run(settings, Options{}, nil)
	wantError(t, err, "out of credit")
	testkit.Equal(t, "calls before the stop", f.takeCalls(), "c0/0 c1/0 c2/0 c3/0")
	testkit.Equal(t, "results before the stop", sampleIDs(first.Results), "c0/0 c1/0 c2/0")

	f.target = always("right")
	run := testkit.Must(f.run(settings, Options{}, first))
	testkit.Equal(t, "calls", f.takeCalls(), "c1/0 c3/0 c4/0")
	testkit.Equal(t, "results", sampleIDs(run.Results), "c0/0 c1/0 c2/0 c3/0 c4/0")
	testkit.Equal(t, "id", run.ID, first.ID)
	testkit.Equal(t, "errors, resumes and billed calls", []int{run.Errors, run.Setup.Resumed, run.Usage[0].Calls}, []int{0, 1, 5})
}

// A finished run has no journal, so only its stored results can save the calls.
func TestResumingAFinishedRunCallsOnlyForEditedCases(t *testing.T) {
	t.Parallel()
	f := newFixture(t, numberedCases(2)...)
	first := testkit.Must(f.run(exactMatch, Options{}, nil))
	testkit.Check(f.env.Store.FinishRun(t.Context(), first.ID))
	f.takeCalls()
	second := testkit.Must(f.run(exactMatch, Options{}, first))
	testkit.Equal(t, "calls", f.takeCalls(), "")
	testkit.Equal(t, "warned", strings.Contains(strings.Join(second.Warnings, "\n"), "had already finished"), true)

	f.writeCases(numberedCases(1)[0], `{"id": "c1", "input": "edited", "expected": "right"}`)
	third := testkit.Must(f.run(exactMatch, Options{}, second))
	testkit.Equal(t, "calls after an edit", f.takeCalls(), "c1/0")
	testkit.Equal(t, "billed calls", third.Usage[0].Calls+third.Usage[1].Calls, 3)
}

func TestResumeCallsAgainForAnUnreadableJudgeReply(t *testing.T) {
	t.Parallel()
	const settings = "metrics: [llm_judge]\nmax_error_rate: 1"
	f := newFixture(t, numberedCases(1)...)
	f.judge = always("No comment.")
	first := testkit.Must(f.run(settings, Options{}, nil))
	f.takeCalls()
	f.judge = always(`{"score": 5}`)
	run := testkit.Must(f.run(settings, Options{}, first))
	testkit.Equal(t, "calls", f.takeCalls(), "judge")
	testkit.Equal(t, "score", run.Metrics["judge_score"], 5)
}

func TestRescoringMakesNoTargetCall(t *testing.T) {
	t.Parallel()
	f := newFixture(t, numberedCases(2)...)
	f.target = failingOn("c1")
	first := testkit.Must(f.run(exactMatch+"max_error_rate: 0.5", Options{Repeats: 2}, nil))
	f.takeCalls()
	run := testkit.Must(f.run("metrics: [llm_judge]\nmax_error_rate: 0.5", Options{Outputs: first}, nil))
	testkit.Equal(t, "calls", f.takeCalls(), "judge judge")
	testkit.Equal(t, "statuses", statusCounts(run, "judge_score"), [4]int{2, 0, 0, 2})
	testkit.Equal(t, "source of the outputs", run.Setup.OutputsOf, first.ID)

	f.writeCases(`{"id": "c0", "input": "edited", "expected": "right"}`)
	_, err := f.prepare(exactMatch, Options{Outputs: first})
	wantError(t, err, `case "c0" has a different input`)
}

func TestRetriesMakeNewCallsAndStayOutOfTheMeans(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), newFixture(t, numberedCases(3)...)
	x := f.start("metrics: [exact_match, llm_judge]\ncache: all", Options{Repeats: 2}, nil)
	defer func() { testkit.Check(x.Close(ctx)) }()
	testkit.Check(x.Score(ctx))
	f.takeCalls()
	f.target = always("wrong")
	retried := testkit.Must(x.Retry(ctx, []string{"c2", "c0", "c2"}, []string{"exact_match"}))
	testkit.Equal(t, "order and repeat numbers", sampleIDs(retried), "c2/2 c0/2 c2/3")
	testkit.Equal(t, "scores", retried[0].Scores, map[string]float64{"exact_match": 0})
	for _, r := range f.requests {
		testkit.Equal(t, "bypasses the cache", r.Fresh, true)
	}
	testkit.Equal(t, "calls", f.takeCalls(), "c0/2 c2/2 c2/3")

	rescored := testkit.Must(x.Rescore(ctx, retried[:1], []string{"judge_score"}, false))
	testkit.Equal(t, "calls to re-score", f.takeCalls(), "judge")
	testkit.Equal(t, "new score", rescored[0].Score("judge_score").Status, eval.Scored)

	testkit.Check(errors.Join(x.Save(ctx), x.Load(ctx)))
	testkit.Equal(t, "mean", x.Run.Metrics["exact_match"], 1)
	testkit.Equal(t, "stored results", len(x.Run.Results), 6)
	testkit.Equal(t, "tokens of 9 target calls and 7 judge calls", x.Run.TotalTokens, 16*12)
}
