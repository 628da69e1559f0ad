package e2e

import "testing"

func TestTheFirstAnswerOfAConversationCanHaveChecks(t *testing.T) {
	t.Parallel()
	const suite = "dataset_path: cases.yaml\ntarget: {command: [cat]}\nmetrics: [checks]\n"
	p := newProject(t)
	p.write("cases.yaml", `
- {id: passes, turns: [{user: Hello, checks: [{type: contains, value: Bye, not: true}]}, Bye]}
- {id: fails, turns: [{user: Hi, checks: [{type: contains, value: Bye}]}, Bye]}
`)
	p.write("suite.yaml", suite+"conversation: {}\n")
	p.assay(0, "run", "suite.yaml", "--output", "run.json").says("turn 1: contains")
	p.want("run.json", "per_case_results.#.input|@ugly", `["Hello","Hi"]`, "metrics.checks", "0.5",
		`per_case_results.0.trace.#(role=="user")#.text|@ugly`, `["Hello","Bye"]`)
	p.assay(0, "dataset", "check", "cases.yaml")

	p.write("suite.yaml", suite)
	p.assay(2, "run", "suite.yaml").says(`case "passes" has "turns" and no "input"`, "conversation: {}")
}
