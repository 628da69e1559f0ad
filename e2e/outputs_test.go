//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

// newProjectWithEveryFile has a suite that names a file of every kind, a baseline, a run and a sheet.
func newProjectWithEveryFile(t *testing.T) (*project, *fakellm.Server) {
	p, fake := newQuiz(t, 3, `prompt: {file: prompt.md}
metrics:
  - exact_match
  - {type: llm_judge, rubric: {file: rubric.md}, calibration: judge.json}
pairwise: {calibration: pairs.json}
variants:
  terse: {system_prompt: {file: terse.md}}
  app: {target: {python: "app.py:answer", dir: src}}
  script: {target: {command: [sh, answer.sh]}}
`)
	fake.Handle(approvingJudge(wrongBelow(0)))
	for name, content := range map[string]string{
		"prompt.md": "{{ input }}", "rubric.md": "Is it right?", "terse.md": "Be brief.", "src/app.py": "def answer(case): return 'yes'\n",
		"answer.sh": "echo yes\n", "other.jsonl": "{broken\n" + quizCases(1), "other.csv": "Notes\ninput;expected\n\xc8\xaf\xba\xd2;b\n",
		"labels.jsonl": `{"input": "q0", "output": "yes", "label": 4}` + "\n", "other.yaml": "dataset_path: other.jsonl\n",
	} {
		p.write(name, content)
	}
	p.assay(0, "baseline", "-c", "suite.yaml", "-o", "base.json")
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json")
	p.assay(0, "dataset", "sample", "run.json", "-o", "sheet.xlsx", "--store", "other.db")
	return p, fake
}

func TestAnOutputReplacesNothingOfValue(t *testing.T) {
	t.Parallel()
	p, fake := newProjectWithEveryFile(t)
	p.write("copy.db", p.read(".assay/assay.db"))
	const conflict = "<<<<<<< HEAD\n  \"run_id\": \"a\",\n=======\n  \"run_id\""
	p.write("conflict.json", strings.Replace(p.read("base.json"), `  "run_id"`, conflict, 1))
	p.assay(0, "report", "run.json", "-o", "export.csv")
	p.write("labelled.csv", strings.Replace(p.read("export.csv"), "\n", ",Label\n", 1))
	for link, target := range map[string]string{"link.md": "prompt.md", "here": ".", "dangling.json": "new.json"} {
		if err := os.Symlink(target, p.path(link)); err != nil {
			t.Fatal(err)
		}
	}
	const run, check = "run -c suite.yaml ", "check --baseline run.json --current run.json "
	calls := fake.Count()
	for command, want := range map[string]string{
		run + "-o rubric.md":                           "a file that suite.yaml names",
		run + "-o link.md":                             "a file that suite.yaml names",
		run + "-o terse.md":                            "a file that suite.yaml names",
		run + "-o src/app.py":                          "a file that suite.yaml names",
		run + "-o answer.sh":                           "a file that suite.yaml names",
		run + "-o judge.json":                          "a file that suite.yaml names",
		run + "-o pairs.json":                          "a file that suite.yaml names",
		run + "-o copy.db":                             "store",
		run + "-o sheet.xlsx":                          "label",
		run + "-o other.csv":                           "a dataset",
		run + "--limit 1 -o base.json":                 "a baseline",
		run + "--no-judge -o conflict.json":            "a baseline",
		run + "--outputs run.json -o run.json":         "reads",
		run + "--baseline run.json --report base.json": "a baseline",
		run + "--baseline base.json --report new.json -o ./new.json":         "another output",
		run + "--baseline base.json --report dangling.json -o here/new.json": "another output",
		"baseline -c suite.yaml --report new.json -o new.json":               "another output",
		"baseline -c suite.yaml -o judge.json":                               "a file that suite.yaml names",
		check + "-o base.json":                                               "a baseline",
		check + "-o other.yaml":                                              "a suite",
		check + "-c suite.yaml -o prompt.md":                                 "a file that suite.yaml names",
		"compare -c suite.yaml --variant terse -o base.json":                 "a baseline",
		"calibrate -c suite.yaml --labels labels.jsonl -o base.json":         "a baseline",
		"calibrate -c suite.yaml --labels labels.jsonl -o pairs.json":        "a file that suite.yaml names",
		"report run.json -o cases.jsonl":                                     "dataset",
		"report run.json -o other.jsonl":                                     "a dataset",
		"report run.json -o labelled.csv":                                    "a label sheet",
		"report run.json --config suite.yaml -o rubric.md":                   "a file that suite.yaml names",
		"dataset check -c suite.yaml -o prompt.md":                           "a file that suite.yaml names",
		"dataset stats cases.jsonl -o labels.jsonl":                          "a label sheet",
		"dataset diff cases.jsonl cases.jsonl -o base.json":                  "a baseline",
	} {
		args := strings.Fields(command)
		before, _ := os.ReadFile(p.path(args[len(args)-1]))
		p.assay(2, args...).says(want, "--force")
		if after, _ := os.ReadFile(p.path(args[len(args)-1])); string(after) != string(before) {
			t.Errorf("%s changed its file", command)
		}
	}
	for _, name := range []string{"assay.db", "assay.db-wal", "../here/.assay/assay.db-shm"} {
		p.assay(2, "run", "-c", "suite.yaml", "--force", "-o", ".assay/"+name).says("the store in use")
	}
	if fake.Count() != calls {
		t.Errorf("%d calls were made before a refusal", fake.Count()-calls)
	}
	p.assay(0, "run", "-c", "suite.yaml", "--limit", "1", "-o", "base.json", "--force")
	p.want("base.json", "cases", "1")
	p.assay(0, "report", "run.json", "-o", "other.csv", "--force")
}

func TestAnOutputNeverReplacesAFileThatACaseNames(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 0, "metrics: [checks]\n")
	p.write("shape.json", `{"type": "object"}`)
	p.write("dot.gif", "GIF89a\x01\x00\x01\x00\x00\x00\x00;")
	p.write("cases.jsonl", `{"input": "q0", "checks": [{"type": "contains", "value": "yes"}]}
{"input": [{"role": "user", "content": [{"type": "image", "path": "dot.gif"}]}], `+
		`"checks": [{"type": "json_schema", "schema": "shape.json"}]}`)
	for _, name := range []string{"dot.gif", "shape.json"} {
		p.assay(2, "run", "-c", "suite.yaml", "--limit", "1", "-o", name).says("names", "--force")
	}
}

func TestAnOutputStillReplacesAnEarlierOne(t *testing.T) {
	t.Parallel()
	p, _ := newProjectWithEveryFile(t)
	p.write("notes.txt", "some notes")
	for _, command := range []string{
		"run -c suite.yaml --limit 2 -o run.json",
		"run -c suite.yaml --baseline base.json -o again.jsonl --report notes.txt",
		"run -c suite.yaml --baseline base.json -o /dev/null --report /dev/null",
		"baseline -c suite.yaml -o base.json",
		"report run.json -o export.csv",
		"report run.json -o page.txt",
		"report run.json -f markdown --baseline base.json -o page.txt",
		"compare -c suite.yaml run.json base.json -o compare.json",
		"dataset check cases.jsonl -o findings.json",
		"dataset stats cases.jsonl -o findings.json",
		"dataset diff cases.jsonl labels.jsonl -o findings.json",
	} {
		p.assay(0, strings.Fields(command)...)
		p.assay(0, strings.Fields(command)...)
	}
	for _, flags := range [][]string{nil, {"-o", "./judge.json"}} {
		p.assay(1, append([]string{"calibrate", "-c", "suite.yaml", "--labels", "labels.jsonl"}, flags...)...).says("wrote")
	}
	p.assay(0, "run", "-c", "suite.yaml", "-o", "base.json").says("base.json was a baseline")
	p.want("base.json", "samples", "3")
}

func TestARunThatFailsIsWrittenBesideTheBaseline(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 4, exactRule+"max_concurrency: 1\n")
	p.recordBaseline()
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json")
	p.assay(0, "run", "-c", "suite.yaml", "-o", "part.json", "--limit", "2")
	p.assay(2, "run", "-c", "suite.yaml", "--outputs", "part.json", "-o", "baseline.json").says("a baseline")
	baseline, run := p.read("baseline.json"), p.read("run.json")
	beside := func(code int, name, want string, flags ...string) {
		t.Helper()
		said := p.assay(code, append([]string{"run", "-c", "suite.yaml", "-o", name + ".json"}, flags...)...)
		written, _ := filepath.Glob(p.path(name + "-*.json"))
		if len(written) != 1 || p.read("baseline.json") != baseline || p.read("run.json") != run {
			t.Fatalf("a file was replaced, or %v is not one new file", written)
		}
		said.says(name+".json was kept", "wrote "+filepath.Base(written[0]))
		p.want(filepath.Base(written[0]), "per_case_results.#", want)
		_ = os.Remove(written[0])
	}
	fake.Handle(wrongBelow(4))
	beside(1, "baseline", "4", "--baseline", "run.json")
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		return map[bool]fakellm.Reply{true: {Text: "yes"}, false: {Status: 400, Text: "bad request"}}[c.Prompt() == "q0"]
	})
	beside(3, "baseline", "4")
	p.assay(3, "run", "-c", "suite.yaml", "-o", "part.json")
	p.want("part.json", "status", "incomplete")
	fake.Handle(func(fakellm.Call) fakellm.Reply { return fakellm.Reply{Status: 401, Text: "wrong key"} })
	beside(2, "baseline", "0")
	p.runQuiz(2) // An earlier run must not pass for this one.
	p.want("run.json", "status", "incomplete")
}

func TestABaselineWithRowsCutOrDoubledIsRefused(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 4, exactRule)
	p.recordBaseline()
	lines := strings.SplitAfter(p.read("baseline.json"), "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"case_id"`) })
	calls := fake.Count()
	p.write("baseline.json", strings.Join(slices.Concat(lines[:first], lines[first+3:]), ""))
	p.assay(2, gatedRun...).says("baseline.json", "9 rows", `"samples" is 12`, "fix:")
	p.write("baseline.json", strings.Join(slices.Concat(lines[:first+1], lines[first:first+1], lines[first+2:]), ""))
	p.assay(2, gatedRun...).says(`case "c0" with "draw": 0 appears twice`)
	if fake.Count() != calls {
		t.Errorf("%d calls were made", fake.Count()-calls)
	}
}
