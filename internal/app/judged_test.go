package app_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestCompareRunsEachModelAndBillsThemAll(t *testing.T) {
	p := newProject(t)
	r := app.CompareRequest{Request: request("compare.json"), Models: []string{"openai/quiz", "openai/other"}}
	r.Options.NoJudge = true
	result := testkit.Must(p.Compare(t.Context(), r))
	testkit.Equal(t, "calls", []int{p.model.Count("quiz"), p.model.Count("other")}, []int{cases, cases})
	testkit.Equal(t, "models on the bill", len(result.Bill.Usage), 2)
	testkit.Equal(t, "the file has the comparison", strings.Contains(p.read("compare.json"), result.Comparison.ID), true)

	_, err := p.Compare(t.Context(), app.CompareRequest{Request: request("compare.json")})
	wantProblems(t, err, "nothing to compare")
}

// calibrateJudge calibrates a judge against 40 labels, half of them best and half worst.
func (p *project) calibrateJudge(judge fakellm.Handler) (*app.CalibrateResult, error) {
	p.write("suite.yaml", "judge_model: openai/other\n"+strings.Replace(quizSuite, "exact_match", "helpfulness", 1))
	var rows strings.Builder
	for i := range 40 {
		fmt.Fprintf(&rows, `{"input": "question %d", "output": %q, "label": %d}`+"\n", i, []string{"gibberish", "fine"}[i%2], 1+4*(i%2))
	}
	p.write("labels.jsonl", rows.String())
	p.model.Handle(judge)
	r := app.CalibrateRequest{Request: request("judge.json"), Labels: "labels.jsonl", MinKappa: calibrate.DefaultMinKappa}
	return p.Calibrate(p.t.Context(), r)
}

func soundJudge(c fakellm.Call) fakellm.Reply {
	if strings.Contains(c.Text(), "gibberish") {
		return fakellm.Reply{Text: `{"reasoning": "useless", "score": 1}`}
	}
	return fakellm.Reply{Text: `{"reasoning": "helpful", "score": 5}`}
}

func TestCalibrateTrustsOnlyAJudgeThatAgrees(t *testing.T) {
	for trusted, judge := range map[bool]fakellm.Handler{true: soundJudge, false: fakellm.Say(`{"reasoning": "fine", "score": 5}`)} {
		p := newProject(t)
		result := testkit.Must(p.calibrateJudge(judge))
		testkit.Equal(t, "trusted", result.Report.Trusted, trusted)
		testkit.Equal(t, "unused, since the suite names no file", result.Unused, true)
		p.wantEvent("note: wrote judge.json")
	}
}

func TestAnOutageWritesNoCalibration(t *testing.T) {
	p := newProject(t)
	result, err := p.calibrateJudge(fakellm.Say("unreadable"))
	if err == nil || result.Report.Trusted || p.read("judge.json") != "" {
		t.Errorf("got %+v and %v, want an untrusted result, an error and no file", result, err)
	}
}

func TestPruneCacheDeletesOnlyOnceConfirmed(t *testing.T) {
	p := newProject(t)
	_, err := p.CacheStats(t.Context())
	testkit.Equal(t, "the error before any run", err, app.ErrNoStore)
	testkit.Must(p.calibrateJudge(soundJudge))
	prune := func(confirmed bool) *app.PruneResult {
		confirm := func(plan app.PrunePlan) (bool, error) {
			testkit.Equal(t, "responses in the plan", plan.Responses, 40)
			return confirmed, nil
		}
		return testkit.Must(p.PruneCache(t.Context(), app.PruneRequest{Before: time.Now().Add(time.Hour), Confirm: confirm}))
	}
	testkit.Equal(t, "the result without confirmation", prune(false), nil)
	result := prune(true)
	testkit.Equal(t, "deleted and left", []int{int(result.Responses), len(result.Left.Models)}, []int{40, 0})
}
