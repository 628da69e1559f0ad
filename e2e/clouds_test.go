package e2e

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

const cloudSuite = `dataset_path: cases.jsonl
model: azure/support-prod
judge_model: vertex/claude-opus-5-5
max_concurrency: 1
providers:
  azure: {deployments: {support-prod: gpt-6.2-sol}, stream: true}
  bedrock: {stream: true}
  vertex: {stream: true}
metrics: [exact_match, {type: llm_judge, rubric: Is it right?}]
`

func TestEachCloudRunsStreamedAndPriced(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 3, "")
	p.write("suite.yaml", cloudSuite)
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if c.Schema == "" {
			return fakellm.Reply{Text: "yes"}
		}
		return yesModelAndJudge(c)
	})
	for name, path := range map[string]string{
		"azure/support-prod":                     "/openai/v1/chat/completions",
		"bedrock/us.anthropic.claude-sonnet-5-5": "/model/us.anthropic.claude-sonnet-5-5/converse-stream",
		"vertex/gemini-3.8-flash":                "/publishers/google/models/gemini-3.8-flash:streamGenerateContent?alt=sse",
	} {
		before := fake.Count()
		p.runQuiz(0, "--model", name, "--max-cost", "1").omits("unknown")
		p.want("run.json", "metrics.exact_match", "1", "metrics.judge_score", "4", "statistics.p95_first_token_ms.scored", "3")
		if sent := fake.Calls()[before].Path; !strings.HasSuffix(sent, path) || p.json("run.json").Get("usage.0.cost_usd").Num <= 0 {
			t.Errorf("%s was asked at %s, and used %s", name, sent, p.json("run.json").Get("usage"))
		}
	}
	p.runQuiz(2, "--batch").says("--batch cannot be used with vertex/claude-opus-5-5")
}

func TestADryRunNeedsNoCloudSettings(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", quizCases(3))
	p.write("suite.yaml", cloudSuite)
	p.assay(0, "run", "--config", "suite.yaml", "--dry-run").says("azure/support-prod", "$")
}

func TestABrokenStreamIsRetriedAndAResumedOneKeepsItsTime(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 4, exactQuiz+"max_concurrency: 1\nproviders: {openai: {stream: true}}\n")
	var calls atomic.Int64
	fake.Handle(func(fakellm.Call) fakellm.Reply {
		switch calls.Add(1) {
		case 1:
			return fakellm.Reply{Text: "yes, but only half of it", Midway: &fakellm.Reply{Missing: true}}
		case 4:
			return fakellm.Reply{Status: 429, Code: "insufficient_quota"}
		}
		return fakellm.Reply{Text: "yes"}
	})
	p.runQuiz(3)
	first := p.json("run.json").Get("per_case_results.0.first_token_ms").Raw
	p.runQuiz(0, "--resume")
	p.want("run.json", "metrics.exact_match", "1", "statistics.p50_first_token_ms.scored", "4", "per_case_results.0.first_token_ms", first)
	if calls.Load() != 6 {
		t.Errorf("%d calls for four cases, one broken stream and one refusal", calls.Load())
	}
}

func TestADeploymentWithAnotherModelIsAChange(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 3, "")
	suite := "dataset_path: cases.jsonl\nmodel: azure/prod\ncache: all\n" + exactQuiz + "providers: {azure: {deployments: {prod: "
	p.write("suite.yaml", suite+"gpt-6.2-sol}}}\n")
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json", "--repeats", "1")
	p.write("suite.yaml", suite+"gpt-4o-mini}}}\n")
	p.runQuiz(0, "--baseline", "baseline.json").omits("Nothing that assay can see changed")
	if fake.Count() != 6 {
		t.Errorf("%d calls for three cases under two models", fake.Count())
	}
}

func TestUnknownAzureCostsAreReported(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 3, exactQuiz)
	p.runQuiz(0, "--model", "azure/gpt-4o", "--batch").says("3 calls with no known batch rate")
	fake.Handle(fakellm.Script(fakellm.Reply{Status: 400, Code: "content_filter"}, fakellm.Reply{Text: "yes"}))
	p.runQuiz(0, "--model", "azure/gpt-4o").says("refused 1 of 3", "Cost unknown (the provider counted no tokens for 1 call)")
}
