package app_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func (p *project) recordBaseline() *app.RunResult {
	return testkit.Must(p.Baseline(p.t.Context(), app.RunRequest{Request: request("base.json")}))
}

func TestRunScoresEveryCaseAndWritesItsFile(t *testing.T) {
	p := newProject(t)
	result := testkit.Must(p.Run(t.Context(), app.RunRequest{Request: request("run-{timestamp}.json")}))
	testkit.Equal(t, "exact_match", result.Run.Metrics["exact_match"], 1)
	testkit.Equal(t, "verdict", result.Gate, nil)
	path := "run-" + result.Run.ID + ".json"
	testkit.Equal(t, "results in the file", len(testkit.Must(runfile.Read(path)).Results), cases)
	testkit.Equal(t, "events", p.events.lines, []string{"progress: 6 of 6", "note: wrote " + path})
}

func TestRunListsEveryProblemBeforeAnyCall(t *testing.T) {
	p := newProject(t)
	p.write("suite.yaml", quizSuite+"max_concurency: 2\n")
	r := app.RunRequest{Request: request("run.json"), Gate: app.GateOptions{Baseline: "none.json", Notify: []string{"mail"}}}
	r.Problems = problem.List{{Cause: "from the caller"}}
	result, err := p.Run(t.Context(), r)
	wantProblems(t, err, "from the caller", `"mail"`, "none.json: there is no such baseline", "suite.yaml:6")
	testkit.Equal(t, "result", result, nil)
	testkit.Equal(t, "calls", p.model.Count(), 0)
}

func TestADryRunOnlyEstimates(t *testing.T) {
	p := newProject(t)
	r := app.RunRequest{Request: request("base.json")}
	r.DryRun = true
	estimate := testkit.Must(p.Baseline(t.Context(), r)).Estimate
	testkit.Equal(t, "estimated calls", estimate.Models[0].Calls.High, cases*app.BaselineRepeats)
	testkit.Equal(t, "calls", p.model.Count(), 0)
	testkit.Equal(t, "the baseline", p.read("base.json"), "")
}

func TestAFailedGateIsAResultThatPublishSendsOn(t *testing.T) {
	p := newProject(t)
	p.recordBaseline()
	p.model.Handle(fakellm.Say("no"))
	gated := app.GateOptions{Baseline: "base.json", Report: "report.json", Notify: []string{"slack"}}
	result := testkit.Must(p.Run(t.Context(), app.RunRequest{Request: request("run.json"), Gate: gated}))
	testkit.Equal(t, "verdict", result.Gate.Verdict, gate.Fail)
	testkit.Equal(t, "the report before Publish", p.read("report.json"), "")
	p.wantEvent("warning: the Slack message cannot be sent")

	testkit.Check(p.Publish(t.Context(), result))
	testkit.Equal(t, "the report has the run", strings.Contains(p.read("report.json"), result.Run.ID), true)
	p.wantEvent("annotation: the Slack message was not sent")

	calls := p.model.Count()
	checked := testkit.Must(p.Check(t.Context(), app.CheckRequest{Current: "run.json", Gate: app.GateOptions{Baseline: "base.json"}}))
	testkit.Equal(t, "Check's verdict", checked.Gate.Verdict, gate.Fail)
	testkit.Equal(t, "calls after Check", p.model.Count(), calls)
}

func TestAWorseRunReplacesTheBaselineOnlyIfAccepted(t *testing.T) {
	p := newProject(t)
	testkit.Equal(t, "samples", p.recordBaseline().Run.Samples, cases*app.BaselineRepeats)
	first := p.read("base.json")
	p.model.Handle(fakellm.Say("no"))
	testkit.Equal(t, "passed", p.recordBaseline().Gate.Passed, false)
	testkit.Equal(t, "the baseline is kept", p.read("base.json") == first, true)

	accepted := app.RunRequest{Request: request("base.json"), Resume: true, Gate: app.GateOptions{Accept: "cheaper"}}
	testkit.Must(p.Baseline(t.Context(), accepted))
	testkit.Equal(t, "the new baseline's score", testkit.Must(runfile.Read("base.json")).Metrics["exact_match"], 0)
}

func TestAPartOfTheSuiteCannotReplaceTheBaseline(t *testing.T) {
	p := newProject(t)
	p.recordBaseline()
	calls, r := p.model.Count(), app.RunRequest{Request: request("base.json")}
	r.Options.Limit = 2
	_, err := p.Baseline(t.Context(), r)
	wantProblems(t, err, "guards less")
	_, err = p.Run(t.Context(), r)
	wantProblems(t, err, "a partial run would write over it")
	testkit.Equal(t, "calls", p.model.Count(), calls)
}

func TestARunThatReachesItsCapHasAResultAndResumes(t *testing.T) {
	p := newProject(t)
	r := app.RunRequest{Request: request("run.json")}
	r.Cost.MaxCostUSD = new(0.0)
	stopped, err := p.Run(t.Context(), r)
	if !errors.Is(err, pipeline.ErrCostCap) || stopped.Run.Status != eval.Incomplete {
		t.Fatalf("got %+v and %v, want an incomplete run and the cap's error", stopped, err)
	}
	resumed := testkit.Must(p.Run(t.Context(), app.RunRequest{Request: request("run.json"), Resume: true}))
	testkit.Equal(t, "id", resumed.Run.ID, stopped.Run.ID)
	testkit.Equal(t, "status", resumed.Run.Status, eval.Complete)
	p.wantEvent("warning: this run had --max-cost 0")
}

func TestAnOutputMayNotReplaceAnInput(t *testing.T) {
	p := newProject(t)
	inputs := map[string]string{"cases.jsonl": "the suite's dataset", "suite.yaml": "the suite", "assay.db": "the store"}
	for output, phrase := range inputs {
		_, err := p.Run(t.Context(), app.RunRequest{Request: request(output)})
		wantProblems(t, err, "this is "+phrase)
	}
	testkit.Equal(t, "calls", p.model.Count(), 0)
}
