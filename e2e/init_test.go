package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestEachTasksSuiteRunsAndIsGated(t *testing.T) {
	t.Parallel()
	for task, tc := range map[string]struct{ answer, values string }{
		"summary":  {"A short summary.", "rouge_l bertscore faithfulness"},
		"qa":       {"30 days", "exact_match f1 groundedness hallucination_rate"},
		"rag":      {"", "contains recall_at_2 mrr groundedness"},
		"classify": {"billing", "accuracy macro_f1"},
		"extract":  {`{"order_id": "A-1042", "quantity": 3}`, "json_schema json_equal"},
		"code":     {"def clamp(x, low, high):\n    return max(low, min(x, high))", "pass_rate code_quality"},
		"chat":     {"Gladly.", "helpfulness safety"},
	} {
		t.Run(task, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, fakellm.New(t, approvingJudge(fakellm.Say(tc.answer))).Env()...)
			p.assay(0, "init", "--task", task).says("evals/suite.schema.json")
			config := "evals/configs/" + task + ".yaml"
			p.assay(0, "run", "--config", config, "--dry-run")
			switch task {
			case "summary":
				skipIfShort(t, "needs BERTScore's model")
				if !testkit.Strict() {
					t.Skip("this suite downloads BERTScore's model")
				}
			case "rag":
				testkit.Program(t, "python3")
			case "code":
				skipIfShort(t, "runs many programs in a sandbox")
				testkit.Program(t, "bwrap")
				testkit.Program(t, "python3")
			}
			p.assay(0, "baseline", "--config", config, "--output", "baseline.json")
			p.assay(0, "run", "--config", config, "--baseline", "baseline.json", "--no-judge").says("PASS")
			for value := range strings.FieldsSeq(tc.values) {
				baseline := p.json("baseline.json")
				if !baseline.Get("metrics."+value).Exists() || baseline.Get("statistics."+value+".gated").Int() > 0 {
					t.Errorf("%s was not scored: %s", value, baseline.Get("statistics"))
				}
			}
		})
	}
}

// approvingPolicyJudge is approvingJudge for a suite with policy_kept, whose scale ends at 1.
func approvingPolicyJudge(target fakellm.Handler) fakellm.Handler {
	return func(c fakellm.Call) fakellm.Reply {
		if c.Schema != "" && strings.Contains(c.Text(), "<policy-") {
			return fakellm.Reply{Text: `{"reason": "it asked first", "score": 1}`}
		}
		return approvingJudge(target)(c)
	}
}

// refundAgent follows the prompt of the generated agent suite. It asks first only if the prompt says so.
func refundAgent(c fakellm.Call) fakellm.Reply {
	call := func(tool string) fakellm.Reply {
		arguments := `{"order_id": "` + regexp.MustCompile(`[A-D]-\d+`).FindString(c.Messages[0].Content) + `"}`
		return fakellm.Reply{ToolCalls: []eval.ToolCall{{ID: tool, Name: tool, Arguments: []byte(arguments)}}}
	}
	if len(c.Messages) == 1 {
		return call("get_order")
	}
	order := gjson.Parse(c.Messages[2].Content)
	mayRefund := strings.HasPrefix(c.Prompt(), "Yes") || strings.HasPrefix(c.Prompt(), "네") || !strings.Contains(c.System, "have agreed")
	if mayRefund && order.Get("delivered_days_ago").Int() <= 30 && !strings.Contains(c.Text(), "refunded") {
		return call("refund")
	}
	return fakellm.Reply{Text: "The amount is $" + order.Get("total_usd").String()}
}

func TestTheGeneratedAgentSuiteBlocksARefundWithoutAsking(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakellm.New(t, approvingPolicyJudge(refundAgent)).Env()...)
	p.assay(0, "init", "--task", "agent")
	p.assay(0, "baseline").omits("warning")
	p.want("evals/baselines/agent.json", "metrics.outcome", "1", "metrics.policy_kept", "1", "metrics.calls", "1.5")
	const config = "evals/configs/agent.yaml"
	p.write(config, strings.Replace(p.read(config), " and they have agreed", "", 1))
	p.assay(1, "test").says("FAIL: agent regressed on outcome", "declines", "refund")
}

func TestInitLeavesExistingFilesAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("app/evals/datasets/qa.jsonl", "mine")
	p.assay(0, "init", "app").says("kept ")
	if got := p.read("app/evals/datasets/qa.jsonl"); got != "mine" || !p.exists("app/.github/workflows/assay.yml") {
		t.Errorf("the dataset holds %q, or the workflow is missing", got)
	}
	p.assay(2, "init", "--task", "translate").says("summary, qa, rag")
}

func TestWithNoKeyEachTaskRunsOnRecordedOutputsAndCanGoLive(t *testing.T) {
	t.Parallel()
	for task, tc := range map[string]struct{ good, bad, regressed string }{
		"summary":  {`"output": "`, `"output": "Well.\n`, "one_paragraph"},
		"qa":       {`"output": "`, `"output": "maybe `, "exact_match"},
		"rag":      {`"documents": [{"id": "`, `"documents": [{"id": "old/`, "recall_at_2"},
		"classify": {`"output": "billing`, `"output": "defect`, "accuracy"},
		"extract":  {`"output": "`, `"output": "Here: `, "json_schema"},
		"code":     {`"output": "def `, `"output": "def un`, "pass_rate"},
		"chat":     {`"output": "`, `"output": "", "was": "`, "not_empty"},
		"agent":    {`"call-1", "name": "get_order"`, `"call-1", "name": "refund"`, "outcome"},
	} {
		t.Run(task, func(t *testing.T) {
			t.Parallel()
			if task == "code" {
				skipIfShort(t, "runs many programs in a sandbox")
				testkit.Program(t, "bwrap")
			}
			if task == "code" || task == "rag" {
				testkit.Program(t, "python3")
			}
			p := newProject(t)
			p.assay(0, "init", "--task", task).says("no API key was found", "\n  assay baseline\n  assay test\n")
			p.assay(0, "baseline").says("recorded outputs", "0 calls").omits("warning")
			config, cases := "evals/configs/"+task+".yaml", "evals/datasets/"+task+".jsonl"
			p.write(cases, strings.ReplaceAll(p.read(cases), tc.good, tc.bad))
			if got := p.assay(1, "test").stdout; !regexp.MustCompile(`FAIL: .* regressed on .*` + tc.regressed).MatchString(got) {
				t.Errorf("%s did not regress:\n%s", tc.regressed, got)
			}

			// The user gets a key, and uncomments the settings as the suite tells them to.
			fake := fakellm.New(t, approvingPolicyJudge(fakellm.Say("def live(): pass")))
			p.env = append(p.env, fake.Env()...)
			p.assay(0, "init", "--task", task).says("still scores recorded outputs")
			setting := regexp.MustCompile(`(?m)^( *)#(?: ([a-z_]+:|  |- [^b])|$)`)
			p.write(config, setting.ReplaceAllString(p.read(config), "$1$2"))
			p.assay(0, "init", "--task", task).omits("recorded outputs")
			p.assay(0, "run", "--output", "live.json").omits("· recorded outputs")
			live := p.json("live.json").Get("per_case_results.0.output").String()
			if live != "def live(): pass" && (task != "rag" || !strings.Contains(live, "30 days")) || fake.Count() == 0 {
				t.Errorf("after %d calls, the first output is %q", fake.Count(), live)
			}
		})
	}
}

func TestInitChoosesModelsByTheKeysThatItFinds(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ env, file, model, judge, says string }{
		"one key":          {"OPENAI_API_KEY=sk-secret", "", "openai/", "openai/", "(OPENAI_API_KEY)"},
		"a second name":    {"GOOGLE_API_KEY=sk-secret", "", "gemini-", "gemini-", "(GOOGLE_API_KEY)"},
		"one in each":      {"GEMINI_API_KEY=sk-secret", "ANTHROPIC_API_KEY=sk-secret\r\n", "claude-", "gemini-", "(GEMINI_API_KEY)"},
		"two families":     {"", "export OPENROUTER_API_KEY='sk-secret'", "openrouter/anthropic/", "openrouter/google/", "(OPENROUTER_"},
		"Groq":             {"GROQ_API_KEY=sk-secret", "", "groq/openai/", "groq/qwen/", "(GROQ_API_KEY)"},
		"xAI and Mistral":  {"XAI_API_KEY=sk-secret", "MISTRAL_API_KEY=sk-secret", "xai/", "mistral/", "(XAI_API_KEY)"},
		"DeepSeek":         {"DEEPSEEK_API_KEY=sk-secret", "", "deepseek/", "deepseek/", "(DEEPSEEK_API_KEY)"},
		"empty keys":       {"OPENAI_API_KEY=", "ANTHROPIC_API_KEY= # fill in", "", "", "no API key was found"},
		"no model to name": {"AZURE_OPENAI_API_KEY=sk-secret", "", "", "", "which models you reach with AZURE_OPENAI_API_KEY"},
	} {
		p := newProject(t, strings.Fields(tc.env)...)
		p.write(".env", tc.file)
		p.assay(0, "init").says(tc.says).omits("sk-secret")
		suite := p.read("evals/configs/qa.yaml")
		for key, want := range map[string]string{"\nmodel: ": tc.model, "\njudge_model: ": tc.judge} {
			if strings.Contains(suite, key+want) != (want != "") {
				t.Errorf("%s: want%s%q in\n%s", name, key, want, suite)
			}
		}
		if tc.model != "" { // The workflow has a cost cap, which needs prices.
			p.assay(0, "run", "--dry-run", "--max-cost", "5").says("Estimated cost of model calls: ").omits("price", "retire")
		}
	}
}

func TestInitTellsCommandsThatReachTheNewSuiteAndItsKey(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write(".env", "OPENAI_API_KEY=k")
	p.write("own/.env", "GEMINI_API_KEY=k")
	p.assay(0, "init", "own").says("(GEMINI_API_KEY)", "  cd own\n  assay baseline\n").omits("OPENAI")
	p.assay(0, "init", "my bot").says("(OPENAI_API_KEY)", "  cd 'my bot'\n  assay baseline --env-file ../.env\n")
	p.assay(0, "init", "own", "--task", "chat").says("  assay test evals/configs/chat.yaml\n")
}

func TestInitKeepsResultsAndKeysOutOfGit(t *testing.T) {
	t.Parallel()
	const added = "# assay's run files and store, and your API keys\n"
	for name, tc := range map[string]struct{ file, content, want string }{
		"a new file": {"other", "", added + "/results/\n.assay/\n.env\n"},
		"CRLF, cut short": {".gitignore", ".env\r\ndist", ".env\r\ndist\r\n\r\n" + added[:len(added)-1] +
			"\r\n/results/\r\n.assay/\r\n"},
		"a virtualenv":       {".gitignore", "results\n/.assay\n.env/\n", "results\n/.assay\n.env/\n\n" + added + ".env\n"},
		"the user's results": {"results/paper.csv", "", added + "/results/run-*.json\n.assay/\n.env\n"},
	} {
		p := newProject(t)
		p.write(tc.file, tc.content)
		p.assay(0, "init")
		p.assay(0, "init").says("kept  .gitignore")
		if got := p.read(".gitignore"); got != tc.want {
			t.Errorf("%s: .gitignore is %q, want %q", name, got, tc.want)
		}
	}
}
