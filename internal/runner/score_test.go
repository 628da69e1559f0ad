package runner

import (
	"errors"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

const exactMatch = "metrics: [exact_match]\n"

func TestPrepareReportsEveryProblemTogether(t *testing.T) {
	t.Parallel()
	f := newFixture(t,
		`{"id": "a", "input": "q"}`, `{"id": "b", "input": "q", "expected": "x"}`, `{"id": "c"}`, `{"id": "d", "input": "r"}`)
	_, err := f.prepare(exactMatch, Options{Variant: "absent"})
	problems, _ := problem.As(err)
	testkit.Equal(t, "problems", len(problems), 4)
	wantError(t, err, `"absent"`, `cases.jsonl:1: case "a" has no "expected"`, `cases.jsonl:3: case "c" has no "input"`, `cases.jsonl:4:`)
}

func TestPrepareRefusesUnknownTagsAndBrokenRowsPastTheLimit(t *testing.T) {
	t.Parallel()
	const tagged = `{"input": "q", "expected": "x", "tags": ["refunds"]}`
	f := newFixture(t, tagged)
	_, err := f.prepare(exactMatch+"gate: {rules: [{metric: exact_match, tag: billing, min: 1}]}", Options{Tags: []string{"refund"}})
	wantError(t, err, `--tag "refund" selects no case`, `no case has the tag "billing"`, "use one of refunds")
	f.writeCases(tagged, `{"id": "late"}`)
	_, err = f.prepare(exactMatch, Options{Limit: 1})
	wantError(t, err, "cases.jsonl:2:")
}

func TestResultsAreInDatasetOrderWhenTheFirstCallIsSlowest(t *testing.T) {
	t.Parallel()
	f, lastCalled := newFixture(t, numberedCases(3)...), make(chan struct{})
	f.target = func(r llm.Request) (string, error) {
		if r.CaseID == "c0" && r.Repeat == 0 {
			<-lastCalled
		} else if r.CaseID == "c2" && r.Repeat == 1 {
			close(lastCalled)
		}
		return "right", nil
	}
	run := testkit.Must(f.run(exactMatch+"max_concurrency: 2", Options{Repeats: 2}, nil))
	testkit.Equal(t, "order", sampleIDs(run.Results), "c0/0 c0/1 c1/0 c1/1 c2/0 c2/1")
	testkit.Equal(t, "cases, samples and tokens", []int{run.Cases, run.Samples, run.TotalTokens}, []int{3, 6, 72})
}

func TestAFailedRequiredMetricSkipsTheJudges(t *testing.T) {
	t.Parallel()
	f := newFixture(t, numberedCases(1)[0], `{"id": "c1", "input": "q", "expected": "something else"}`)
	run := testkit.Must(f.run("metrics: [llm_judge, {type: exact_match, required: true}]", Options{}, nil))
	testkit.Equal(t, "calls", f.takeCalls(), "c0/0 c1/0 judge")
	testkit.Equal(t, "statuses", statusCounts(run, "judge_score"), [4]int{1, 1, 0, 0})
	testkit.Equal(t, "reason", run.Results[1].Score("judge_score").Reason, "failed the required exact_match")
	testkit.Equal(t, "the mean of 4 and the scale's lowest, 1", run.Metrics["judge_score"], 2.5)
}

func TestNoJudgeSkipsTheJudges(t *testing.T) {
	t.Parallel()
	f := newFixture(t, numberedCases(2)...)
	run := testkit.Must(f.run("metrics: [llm_judge, exact_match]", Options{NoJudge: true}, nil))
	testkit.Equal(t, "calls", f.takeCalls(), "c0/0 c1/0")
	testkit.Equal(t, "statuses", statusCounts(run, "judge_score"), [4]int{0, 0, 2, 0})
}

func TestErrorsAreCountedAndNeverScoredZero(t *testing.T) {
	t.Parallel()
	f := newFixture(t, numberedCases(4)...)
	f.target = failingOn("c1")
	f.judge = func(r llm.Request) (string, error) {
		if strings.Contains(r.Messages[0].Content, "question 2") {
			return "I would rather not say.", nil
		}
		return `{"score": 4}`, nil
	}
	run := testkit.Must(f.run("metrics: [exact_match, llm_judge]\nmax_error_rate: 0.5", Options{}, nil))
	testkit.Equal(t, "errors", run.Errors, 1)
	testkit.Equal(t, "scores of the failed sample", len(run.Results[1].Scores), 0)
	testkit.Equal(t, "means", []float64{run.Metrics["exact_match"], run.Metrics["judge_score"]}, []float64{1, 4})
	testkit.Equal(t, "exact_match", statusCounts(run, "exact_match"), [4]int{3, 0, 0, 1})
	testkit.Equal(t, "judge_score", statusCounts(run, "judge_score"), [4]int{2, 0, 0, 2})
}

func TestARunIsIncompleteAboveTheErrorRate(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		failing          []string
		judgeReply, want string
	}{
		"at the rate":        {[]string{"c0"}, `{"score": 4}`, ""},
		"the target's calls": {[]string{"c0", "c3"}, `{"score": 4}`, "2 of 4 samples failed"},
		"a metric's scores":  {[]string{"c0"}, "No comment.", "3 of 3 judge_score scores errored"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, numberedCases(4)...)
			f.target, f.judge = failingOn(tc.failing...), always(tc.judgeReply)
			run, err := f.run("metrics: [llm_judge]\nmax_error_rate: 0.25", Options{}, nil)
			wantStatus := eval.Complete
			if tc.want != "" {
				wantStatus = eval.Incomplete
				wantError(t, err, tc.want)
			}
			testkit.Equal(t, "too many errors", errors.Is(err, ErrTooManyErrors), tc.want != "")
			testkit.Equal(t, "stored status", testkit.Must(f.env.Store.Run(t.Context(), run.ID)).Status, wantStatus)
			testkit.Equal(t, "stored results", len(run.Results), 4)
		})
	}
}

func TestMeansByTagAndDifficultyCountEachCaseOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t,
		`{"id": "good", "input": "q", "expected": "right", "tags": ["a", "b"], "difficulty": "easy"}`,
		`{"id": "flaky", "input": "q", "expected": "right", "tags": ["b"], "difficulty": "hard"}`,
		`{"id": "bad", "input": "q", "expected": "other", "difficulty": "hard"}`)
	f.target = func(r llm.Request) (string, error) {
		switch {
		case r.Repeat == 1 && r.CaseID == "good":
			return "", errors.New("the server broke")
		case r.Repeat == 1 && r.CaseID == "flaky":
			return "wrong", nil
		}
		return "right", nil
	}
	run := testkit.Must(f.run(exactMatch+"max_error_rate: 0.5", Options{Repeats: 2}, nil))
	var cases []int
	var means []float64
	for _, s := range []eval.Summary{run.Summary, run.ByTag["a"], run.ByTag["b"], run.ByDifficulty["easy"], run.ByDifficulty["hard"]} {
		cases, means = append(cases, s.Cases), append(means, s.Metrics["exact_match"])
	}
	testkit.Equal(t, "cases", cases, []int{3, 1, 2, 1, 2})
	testkit.Equal(t, "means", means, []float64{0.5, 1, 0.75, 1, 0.25})
}

func TestADatasetThatChangesAfterValidationFailsTheRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, numberedCases(2)...)
	x := f.start(exactMatch, Options{}, nil)
	f.writeCases(numberedCases(3)...)
	wantError(t, x.Score(t.Context()), "cases.jsonl changed")
	testkit.Check(x.Close(t.Context()))
}
