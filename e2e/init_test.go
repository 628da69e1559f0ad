package e2e

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestEachTasksSuiteRunsAndIsGated(t *testing.T) {
	t.Parallel()
	for task, tc := range map[string]struct{ answer, values string }{
		"summary":  {"A short summary.", "rouge_l bertscore faithfulness"},
		"qa":       {"30 days", "exact_match f1 groundedness hallucination_rate"},
		"rag":      {"unknown", "exact_match f1 groundedness hallucination_rate"},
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
