package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testkit"
)

func TestPublishedAgentRunsGiveTheReferencesPassRates(t *testing.T) {
	t.Parallel()
	p, published := newProject(t), testkit.Shared(t, "agents/airline.jsonl.gz")
	suite := func(dataset, fields string) {
		p.write("suite.yaml", fmt.Sprintf("dataset_path: %q\nfields: {%s}\n", dataset, fields)+
			"metrics: [{type: outcome, failed: ^Error, writes: ['book_*', 'cancel_*', 'update_*', 'send_*'], trials: [1, 2, 3, 4]}]")
	}
	suite(published, "")
	p.assay(2, "run", "-c", "suite.yaml").says(`add "transcript: messages" to the suite's fields`)
	suite(published, "id: task_id, draw: trial, transcript: messages")
	p.assay(0, "run", "-c", "suite.yaml").says("stops at a tool's result")

	file := testkit.Must(os.Open(published))
	defer file.Close()
	decoder := json.NewDecoder(testkit.Must(gzip.NewReader(file)))
	p.writeRows("runs.jsonl", 120, func(int) (row map[string]any) {
		testkit.Check(decoder.Decode(&row))
		row["finished"] = row["ended"] != "step_limit"
		return row
	})
	suite("runs.jsonl", "id: task_id, draw: trial, transcript: messages")
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json").says("30 cases").omits("stops at a tool's result")
	reference := gjson.GetBytes(testkit.Must(os.ReadFile(testkit.Shared(t, "agents/expected.json"))), "airline.repeats.outcome")
	for k := 1; k <= 4; k++ {
		p.wantNear("run.json", fmt.Sprint("metrics.outcome_all_of_", k), reference.Get(fmt.Sprint("pass_hat_k.", k)).Num, 1e-9)
		p.wantNear("run.json", fmt.Sprint("metrics.outcome_any_of_", k), reference.Get(fmt.Sprint("pass_at_k.", k)).Num, 1e-9)
	}
}

func TestARunUnderAnotherNameIsNotSilentlyTakenForNoCalls(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: runs.jsonl\nmetrics: [{type: tool_calls, forbid: [refund]}]")
	run := recordedRefund(7, 0, 1, 7)["transcript"].([]any)
	const hint = `add "transcript: trajectory"`
	p.writeRows("runs.jsonl", 1, func(int) map[string]any { return map[string]any{"input": "Hi", "output": "Done.", "trajectory": run} })
	p.assay(0, "run", "-c", "suite.yaml").says("as having made no tool call", hint)
	p.writeRows("runs.jsonl", 1, func(int) map[string]any { return map[string]any{"input": run[:len(run)-1], "output": "Done."} })
	p.assay(0, "run", "-c", "suite.yaml").omits("as having made no tool call")
}
