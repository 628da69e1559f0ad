package e2e

import "testing"

func TestALiveRunRepeatsEachCaseAsOftenAsItsTrialsNeed(t *testing.T) {
	t.Parallel()
	const suite = "dataset_path: ../cases.jsonl\ntarget: {command: [cat]}\n"
	p := newProject(t)
	p.write("evals/cases.jsonl", `{"input": "a", "expected": "a"}`)
	p.write("evals/configs/a.yaml", suite+"metrics: [{type: contains, trials: [2, 4]}]\n")
	p.assay(2, "run", "--repeats", "3").says("needs 4 repeats of each case, and this run has 3")
	p.assay(0, "baseline")
	p.want("evals/baselines/a.json", "setup.repeats", "4")
	p.assay(0, "test", "--output", "{suite}.json")
	p.want("a.json", "setup.repeats", "4", "metrics.contains_all_of_4", "1")

	// A suite that the resumed command never reached does not take over the other's repeats.
	p.write("evals/configs/b.yaml", suite+"metrics: [contains]\n")
	p.assay(0, "test", "--resume", "--output", "{suite}.json")
	p.want("a.json", "setup.repeats", "4")
	p.want("b.json", "setup.repeats", "1")
}
