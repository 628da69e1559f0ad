package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// runQuiz runs the project's suite into run.json.
func (p *project) runQuiz(code int, more ...string) output {
	p.t.Helper()
	return p.assay(code, append([]string{"run", "--config", "suite.yaml", "--output", "run.json"}, more...)...)
}

const exactQuiz = "metrics: [exact_match]\n"

func TestTransientFailuresAreRetriedAndAreNotLatency(t *testing.T) {
	skipIfShort(t, "waits between retries")
	t.Parallel()
	p, fake := newQuiz(t, 1, exactQuiz)
	var firstCall, firstRetry atomic.Int64
	script := fakellm.Script(fakellm.Reply{Status: 429, RetryAfter: "1"}, fakellm.Reply{Status: 500},
		fakellm.Reply{Status: 529}, fakellm.Reply{Hangup: true}, fakellm.Reply{Text: "yes"})
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if now := time.Now().UnixMilli(); !firstCall.CompareAndSwap(0, now) {
			firstRetry.CompareAndSwap(0, now)
		}
		return script(c)
	})
	p.runQuiz(0)
	p.want("run.json", "metrics.exact_match", "1", "usage.0.calls", "1")
	run := p.json("run.json")
	if wait := firstRetry.Load() - firstCall.Load(); wait < 1000 {
		t.Errorf("retried after %d ms", wait)
	}
	if rest := run.Get("duration_seconds").Float() - run.Get("per_case_results.0.latency_ms").Float()/1000; rest < 3 {
		t.Errorf("only %.1f s of the run lie outside the latency, and the waits take over 3", rest)
	}
}

func TestAFatalErrorStopsTheRunAtOnce(t *testing.T) {
	t.Parallel()
	for cause, tc := range map[string]struct {
		reply fakellm.Reply
		code  int
	}{
		"a wait of 24h":            {fakellm.Reply{Status: 429, RetryAfter: "86400"}, 3},
		"quota or credit is spent": {fakellm.Reply{Status: 429, Code: "insufficient_quota"}, 3},
		"key in OPENAI_API_KEY":    {fakellm.Reply{Status: 401}, 2},
		"check the model's name":   {fakellm.Reply{Status: 404, Code: "model_not_found"}, 2},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			p, fake := newQuiz(t, 200, exactQuiz)
			fake.Handle(fakellm.Script(tc.reply))
			out := p.runQuiz(tc.code)
			if said := strings.Count(out.stdout+out.stderr, cause); said != 1 || fake.Count() > 30 {
				t.Errorf("%d calls, and the cause is named %d times:\n%s%s", fake.Count(), said, out.stdout, out.stderr)
			}
		})
	}
}

func TestAnAbsentServerOrKeyStopsTheRun(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 200, exactQuiz)
	p.env = append(p.env, "ANTHROPIC_API_KEY=")
	p.runQuiz(2, "--model", "claude-sonnet-5-5").says("ANTHROPIC_API_KEY is not set")
	fake.Close()
	p.runQuiz(3).says("cannot reach the server")
}

// yesModelAndJudge answers "yes" as a target and gives a 4 as a judge.
func yesModelAndJudge(c fakellm.Call) fakellm.Reply {
	if c.Model == "quiz" {
		return fakellm.Reply{Text: "yes"}
	}
	return fakellm.Reply{Text: `{"reason": "fine", "score": 4}`}
}

func TestAModelThatRejectsTemperature(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 5, "judge_model: claude-new\nmetrics: [llm_judge]\n")
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if c.Temperature().Exists() {
			return fakellm.Reply{Status: 400, Text: "temperature is not supported"}
		}
		return yesModelAndJudge(c)
	})
	p.runQuiz(0)
	p.want("run.json", "metrics.judge_score", "4")
	p.write("suite.yaml", quizSuite+exactQuiz+"params: {temperature: 0}\n")
	p.runQuiz(2).says("temperature is not supported", "in params")
}

func TestCutOffRepliesAreShownAndCosted(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 2, exactQuiz)
	fake.Handle(fakellm.Script(fakellm.Reply{Finish: llm.CutOff, Tokens: llm.Tokens{Input: 500_000, Output: 250_000}}))
	p.runQuiz(0).says("cut off")
	p.want("run.json", "per_case_results.0.cut_off", "true", "estimated_cost_usd", "2")
}

func TestACostThatIsNotKnownIsNull(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 2, exactQuiz)
	isNull := func() {
		t.Helper()
		if cost := p.json("run.json").Get("estimated_cost_usd").Raw; cost != "null" {
			t.Errorf("the cost is %s", cost)
		}
	}
	p.runQuiz(0, "--model", "openai/quiz-mini")
	isNull()
	fake.Handle(fakellm.Script(fakellm.Reply{Text: "yes", NoUsage: true}))
	p.runQuiz(0)
	isNull()
}

func TestToolsOnEveryProvider(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 0,
		"tools: [{name: refund, parameters: {type: object, properties: {order: {type: integer, minimum: 1}}}}]\nmetrics: [tool_calls]\n")
	p.write("cases.jsonl", `{"input": "Refund order 7", "expected": [{"name": "refund", "arguments": {"order": 7}}]}`)
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		minimum := c.Body.Get("@dig:minimum|0").Raw
		return fakellm.Reply{ToolCalls: []eval.ToolCall{
			{ID: "1", Name: c.Tools[0], Arguments: []byte(`{"order":` + strings.Replace(minimum, "1", "7", 1) + `}`)},
		}}
	})
	for _, name := range []string{"claude-x", "gpt-x", "gemini-x"} {
		p.runQuiz(0, "--model", name)
		p.want("run.json", "metrics.tool_calls", "1")
	}
}

func TestNoKeyReachesAFileOrTheTerminal(t *testing.T) {
	t.Parallel()
	const localKey, gatewayToken, password = "local-fake-key-1", "gateway-fake-token-2", "url-fake-password-3"
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		echo := c.Key() + " " + c.Header.Get("X-Gateway")
		switch {
		case c.Prompt() == "q0":
			return fakellm.Reply{Status: 400, Text: "bad request from " + echo}
		case strings.HasSuffix(c.Model, "locked"):
			return fakellm.Reply{Status: 401, Text: "wrong key " + echo}
		}
		return fakellm.Reply{Text: `{"reason": "` + echo + `", "score": 4}`}
	})
	p := newProject(t, append(fake.Env(), "LOCAL_KEY="+localKey, "GATEWAY_TOKEN="+gatewayToken)...)
	p.write("cases.jsonl", quizCases(3))
	p.write("suite.yaml", quizSuite+`judge_model: local/judge
cache: all
metrics: [llm_judge]
providers:
  local: {api: openai, base_url: "`+fake.URL+`/v1", api_key_env: LOCAL_KEY, headers: {X-Gateway: "${GATEWAY_TOKEN}"}}
  basic: {api: openai, base_url: "`+strings.Replace(fake.URL, "://", "://me:"+password+"@", 1)+`/v1"}
`)
	secrets := []string{fakellm.AnthropicKey, fakellm.OpenAIKey, fakellm.GoogleKey, localKey, gatewayToken, password, "bWU6dXJsLWZha2Ut"}
	run := func(code int, args ...string) {
		p.assay(code, append([]string{"run", "--config", "suite.yaml", "--model"}, args...)...).says("[hidden]").omits(secrets...)
	}
	for _, name := range []string{"claude-x", "gpt-x", "gemini-x", "local/x", "basic/x"} {
		run(3, name)
	}
	run(3, "claude-y", "--batch")
	run(2, "local/locked")
	files := 0
	if err := filepath.WalkDir(p.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "suite.yaml" {
			return err
		}
		content, err := os.ReadFile(path)
		files++
		for _, secret := range secrets {
			if strings.Contains(string(content), secret) {
				t.Errorf("%s holds %s", path, secret)
			}
		}
		return err
	}); err != nil || files < 8 {
		t.Errorf("read %d files: %v", files, err)
	}
}

func TestOneModelIsBatchedInBothOfOpenAIsProtocols(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 0, exactQuiz)
	p.write("cases.jsonl", `{"input": "q0", "expected": "yes"}
{"input": [{"role": "user", "content": [{"type": "input_file", "file_url": "https://example.com/a.pdf"}]}], "expected": "yes"}
{"input": "q2", "expected": "yes"}
`)
	fake.Handle(fakellm.Say("yes"))
	p.runQuiz(0, "--batch")
	p.want("run.json", "metrics.exact_match", "1", "statistics.exact_match.scored", "3")
	if sizes := fake.Batches(); !slices.Equal(sizes, []int{2, 1}) {
		t.Errorf("the batches had %v requests", sizes)
	}
}

func TestAReasoningJudgeGetsMoreTokens(t *testing.T) {
	t.Parallel()
	for judge, want := range map[string]int{
		"{model: claude-opus-4-6": 1024, "{model: claude-sonnet-5-5": 4096, "{model: gpt-6.2-sol": 4096,
		"{model: gpt-6.2-sol, params: {max_tokens: 500}": 500,
	} {
		p, fake := newQuiz(t, 1, "metrics: ["+judge+", type: llm_judge, rubric: Is it right?}]\n")
		fake.Handle(yesModelAndJudge)
		if p.runQuiz(0); fake.Calls()[1].MaxTokens != want {
			t.Errorf("%s: the cap was %d, want %d", judge, fake.Calls()[1].MaxTokens, want)
		}
	}
}
