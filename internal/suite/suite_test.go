package suite

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/registry"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/yamltree"
)

const fullSuite = `name: support
dataset_path: ..\datasets\qa.jsonl
model: claude-sonnet-5-5
system_prompt: {file: system.md}
prompt: "{{ input }}"
params: {max_tokens: 1024, temperature: 0.5}
judge_model: local/qwen3
x-limit: &limit {max_drop: 0.15}
providers:
  local: {api: openai, base_url: "http://127.0.0.1:8080/v1", api_key_env: LOCAL_KEY, requests_per_minute: 600}
prices:
  local/qwen3: {input: 0.2, cached_input: 0.05, output: 0.6}
variants:
  terse: {system_prompt: Answer in one line., params: {max_tokens: 64, temperature: null}}
  app: {target: {http: {url: "http://127.0.0.1:1/", body: {q: "{{ input }}"}}}}
  as_is:
metrics:
  - rouge
  - {type: rouge, stem: true, name: stemmed}
  - {type: json_schema, schema: reply.schema.json, required: true}
  - type: llm_judge
gate:
  confirm: true
  on_inconclusive: warn
  rules:
    - {metric: stemmed_rouge_1, max_drop: 0}
    - {metric: judge_score, <<: *limit, min: 3.5, tag: refunds}
    - {metric: p95_latency_ms, max_rise: 500, max: 3000}
    - {metric: win_rate, min: 0.5}
export:
  pushgateway: http://127.0.0.1:9091
  influxdb: {url: "http://127.0.0.1:8086", org: acme, bucket: evals, token_env: INFLUX_TOKEN}
online:
  redact: ['\d{3}-\d{4}-\d{4}']
  alerts:
    - {metric: judge_score, below: 3.0, window: 60m, min_samples: 10, every: 1m}
`

// loadText loads a suite beside the files that full names, and gives its problems without the folder.
func loadText(t *testing.T, text string) (s *Suite, problems string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "configs")
	testkit.Write(t, dir, "system.md", "\ufeffBe brief.\r\n")
	testkit.Write(t, dir, "reply.schema.json", `{"type": "object"}`)
	s, err := Load(testkit.Write(t, dir, "qa.yaml", text), nil)
	if s != nil {
		t.Cleanup(func() { _ = s.Close() })
	}
	if err == nil {
		return s, ""
	}
	if _, ok := problem.As(err); !ok {
		t.Fatalf("%v is not a problem.List", err)
	}
	return s, strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
}

func mustLoad(t *testing.T, text string) *Suite {
	t.Helper()
	s, problems := loadText(t, text)
	if problems != "" {
		t.Fatal(problems)
	}
	return s
}

func valueNames(s *Suite) (names []string) {
	for _, d := range s.Definitions() {
		names = append(names, d.Name)
	}
	return names
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	s := mustLoad(t, "max_error_rate: 0\nonline: {max_cost_per_day: 1}")
	got := eval.Text([]any{s.Name, s.Dataset, s.MaxConcurrency, s.Cache, s.MaxErrorRate,
		s.Online.SampleRate, time.Duration(s.Online.Retention).Hours(), valueNames(s), s.RunsCode()})
	if want := `["qa","",10,"judge",0,0.05,720,["score"],false]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFullSuite(t *testing.T) {
	t.Parallel()
	s := mustLoad(t, fullSuite)
	if want := filepath.Join(s.Dir, "..", "datasets", "qa.jsonl"); s.Dataset != want {
		t.Errorf("the dataset is %s", s.Dataset)
	}
	got := strings.Join(valueNames(s), " ")
	if got != "rouge_l rouge_1 rouge_2 rouge_lsum stemmed stemmed_rouge_1 stemmed_rouge_2 stemmed_rouge_lsum json_schema judge_score" {
		t.Errorf("the values are %s", got)
	}
	if !slices.Equal(s.VariantNames(), []string{"terse", "app", "as_is"}) ||
		s.Gate.Rules[1].Position.Line != 27 || s.At("online.alerts.0").Line != 36 {
		t.Errorf("variants %v, rule at %v", s.VariantNames(), s.Gate.Rules[1].Position)
	}
}

func TestVariants(t *testing.T) {
	t.Parallel()
	s := mustLoad(t, fullSuite)
	for choice, want := range map[[2]string]string{
		{"", ""}:             `["model","Be brief.\n",{"max_tokens":1024,"temperature":0.5}]`,
		{"terse", ""}:        `["model","Answer in one line.",{"max_tokens":64}]`,
		{"app", ""}:          `["application","Be brief.\n",null]`,
		{"app", "local/own"}: `["model","Be brief.\n",{"max_tokens":1024,"temperature":0.5}]`,
	} {
		built, err := s.Target(choice[0], choice[1])
		if err != nil {
			t.Fatal(err)
		}
		name, setup := built.Describe()
		got := eval.Text([]any{setup.Kind, setup.SystemPrompt, setup.Params})
		if got != want || choice[1] != "" && name != choice[1] || built.Close() != nil {
			t.Errorf("%v gives %s, %s", choice, name, got)
		}
	}
	if _, err := s.Target("tesre", ""); err == nil || !strings.Contains(err.Error(), `did you mean "terse"?`) {
		t.Errorf("an unknown variant gives %v", err)
	}
	if _, err := s.Target("", "mystery"); err == nil || !strings.HasPrefix(err.Error(), "--model: ") {
		t.Errorf("an unknown model gives %v", err)
	}
}

func TestRunsCode(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		fullSuite: false, "metrics: [code_tests]": true, "variants: {a: {target: {command: [cat]}}}": true,
	} {
		if got := mustLoad(t, text).RunsCode(); got != want {
			t.Errorf("%.40q: %v", text, got)
		}
	}
}

func TestBundleBuildsTheSameSuiteWithoutItsFiles(t *testing.T) {
	t.Parallel()
	s := mustLoad(t, fullSuite)
	var sent Bundle
	if err := json.Unmarshal([]byte(eval.Text(s.Bundle())), &sent); err != nil || os.RemoveAll(s.Dir) != nil {
		t.Fatal(err)
	}
	copied, err := FromBundle(sent, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer copied.Close()
	if got, want := eval.Text([]any{copied.File, copied.Definitions()}), eval.Text([]any{s.File, s.Definitions()}); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if _, err := copied.Env.ReadFile(testkit.Write(t, t.TempDir(), "local.txt", "x")); err == nil {
		t.Error("a bundled suite read a file of this machine")
	}
}

func TestPrefixedAggregatesKeepApart(t *testing.T) {
	t.Parallel()
	s := mustLoad(t, "metrics: [classify, {type: classify, name: intent}]")
	summary := eval.Summary{Metrics: map[string]float64{}, Statistics: map[string]eval.Statistic{}}
	c := &eval.Case{Fields: map[string]any{"input": "q", "expected": "a"}}
	for i, output := range []string{"a", "b"} {
		result := eval.Result{Output: eval.Output{Text: output}, Scores: map[string]float64{s.Metrics[i].Name(): float64(1 - i)}}
		aggregate := s.Metrics[i].NewAggregate()
		aggregate.Add(c, []eval.Result{result})
		aggregate.Finish(&summary)
	}
	if got := eval.Text(summary.Metrics); got != `{"intent_macro_f1":0,"macro_f1":1}` {
		t.Errorf("got %s", got)
	}
}

// invalidSuites pairs suites with the one problem that each has. shape marks those that the schema can see.
var invalidSuites = []struct {
	text, want string
	shape      bool
}{
	{"\ndataset: a.jsonl", "qa.yaml:2: unknown key \"dataset\" in the suite\n  fix: did you mean \"dataset_path\"?", true},
	{"- a", "this is not a suite", true},
	{"max_concurrency: 0", "of 1 or more", true},
	{"max_concurrency: 1.5", "a whole number", true},
	{"max_error_rate: 2", "from 0 to 1", true},
	{"cache: always", "use one of none, judge, all", true},
	{"online: {retention: 30 days}", "not a length of time", true},
	{"prices: {a/b: {output: 1}}", `prices.a/b has no "input"`, true},
	{"prompt: {path: a.md}", "must be text or {file: path}", true},
	{"metrics: [rogue]", `did you mean "rouge"?`, true},
	{"metrics:\n  - contains: {value: x}", "{type: contains, …}", true},
	{"metrics:\n  - type: rouge\n    stemm: true", "qa.yaml:3: unknown key \"stemm\" in metric rouge\n  fix: did you mean \"stem\"?", true},
	{"metrics: [{type: rouge, stem: 2}]\ngate: {rules: [{metric: rouge_l, min: 0}]}", "true or false", true},
	{"gate: {rules: [{metric: score, maxdrop: 0.1}]}", `did you mean "max_drop"?`, true},
	{"gate: {rules: [{min: 0.1}]}", `has no "metric"`, true},
	{"gate: {rules: [{metric: score, max_drop: -1}]}", "of 0 or more", true},
	{"variants: {a: {metrics: [rouge]}}", `unknown key "metrics" in variants.a`, true},

	{"encoding: korean-ish", "there is no encoding", false},
	{"\nprompt: {file: gone.md}", "qa.yaml:2: cannot read gone.md", false},
	{"model: mystery\nvariants: {a: {}, b: {}}", `qa.yaml:1: model "mystery"`, false},
	{"variants:\n  a:\n    model: mystery", `qa.yaml:3: model "mystery"`, false},
	{"\njudge_model: mystery", `qa.yaml:2: model "mystery"`, false},
	{"providers:\n  local: {api: openai}", `qa.yaml:2: provider "local" has no base_url`, false},
	{"model: claude-sonnet-5-5\nprompt: |\n  a\n  {{ input | uper }}", `qa.yaml:4: there is no filter "uper"`, false},
	{"pairwise: {rubric: '{% if %}'}", "not valid Jinja", false},
	{"metrics:\n  - type: regex\n    pattern: (", "qa.yaml:3: ", false},
	{"metrics:\n  - rouge\n  - {type: rouge, stem: true}", `qa.yaml:3: this metric and the one on line 2 both report "rouge_l"`, false},
	{"metrics: [{type: f1, name: win_rate}]", `cannot be called "win_rate"`, false},
	{"metrics: [{type: f1, min: 80}]", `min 80 is outside the range of "f1"`, false},
	{"metrics: [{type: llm_judge, prefilter: {metric: rouge_l, below: 0.5}}]", `reads "rouge_l", which no metric`, false},
	{"metrics: [rouge]\ngate: {rules: [{metric: rouge, min: 0}]}", `did you mean "rouge_l", the main value of rouge?`, false},
	{"gate: {rules: {metric: score}}", "sets no limit", false},
	{"gate: {rules: [{metric: score, max_drop: 2}]}", "can never be exceeded", false},
	{"gate: {rules: [{metric: score, min: 0.9, max: 0.1}]}", "can never pass", false},
	{"gate: {rules: [{metric: p95_latency_ms, max_drop: 100}]}", "use max_rise", false},
	{"gate: {rules: [{metric: p95_first_token_ms, max_drop: 100}]}", "use max_rise", false},
	{"online: {alerts: [{metric: p95_first_token_ms, above: 100}]}", "the monitor cannot watch", false},
	{"gate: {rules: [{metric: win_rate, max_drop: 0.1}]}", "takes min and no other limit", false},
	{"export: {pushgateway: 'localhost:9091'}", "not an http or https URL", false},
	{"export: {influxdb: {url: 'http://127.0.0.1'}}", "a bucket or a database", false},
	{"online:\n  redact:\n    - a\n    - (?=b)", "qa.yaml:4: redact: ", false},
	{"online: {alerts: [{metric: scroe, below: 0.5}]}", `did you mean "score"?`, false},
	{"online: {alerts: [{metric: score}]}", "either below or above", false},
	{"online: {alerts: [{metric: score, below: 3}]}", "outside the range", false},
	{"metrics: [classify]\nonline: {alerts: [{metric: macro_f1, below: 0.5}]}", "only for a whole run", false},
}

func TestEachMistakeIsOneProblem(t *testing.T) {
	t.Parallel()
	for _, row := range invalidSuites {
		if _, problems := loadText(t, row.text); !strings.Contains(problems, row.want) || strings.Count("\n"+problems, "\nqa.yaml") != 1 {
			t.Errorf("%q gives\n%s\nwant only %q", row.text, problems, row.want)
		}
	}
}

func TestProblemsComeTogetherWithWhatWasBuilt(t *testing.T) {
	t.Parallel()
	s, problems := loadText(t, "gate: {confirm: perhaps}\nmetrics: [f1, rogue]\nmodle: x\ndataset_path: a.csv")
	var lines []string
	for line := range strings.Lines(problems) {
		if place, _, _ := strings.Cut(line, " "); place != "" {
			lines = append(lines, place)
		}
	}
	if !slices.Equal(lines, []string{"qa.yaml:1:", "qa.yaml:2:", "qa.yaml:3:"}) ||
		filepath.Base(s.Dataset) != "a.csv" || len(s.Metrics) != 1 {
		t.Errorf("got %v and\n%s", s, problems)
	}
}

func TestRuleCannotNameAnUntrustedJudge(t *testing.T) {
	t.Parallel()
	c := checker{Suite: mustLoad(t, "metrics: [llm_judge]\ngate: {rules: [{metric: judge_score, min: 3}]}")}
	c.Metrics[0].Definitions[0].Trust = eval.Untrusted
	if c.checkRules(); !strings.Contains(c.problems.Error(), `qa.yaml:2: the judge of "judge_score" is not trusted`) {
		t.Errorf("got %q", c.problems)
	}
}

func TestSchemaFileIsCurrent(t *testing.T) {
	t.Parallel()
	checkGenerated(t, "schema/suite.schema.json", string(Schema()))
}

func TestSchemaAgreesWithLoad(t *testing.T) {
	t.Parallel()
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("suite.json", parsed) != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("suite.json")
	validate := func(text string) error {
		root, err := yamltree.Parse("qa.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return schema.Validate(root.Value())
	}
	valid := []string{
		fullSuite, "metrics: rouge\ngate:\nname: 2026",
		"metrics: [{type: contains, value: 30, not: true}]", "target: {command: [sleep, 1], timeout: 1m30s}",
	}
	for _, text := range valid {
		if mustLoad(t, text); validate(text) != nil {
			t.Errorf("the schema refuses %.40q: %v", text, validate(text))
		}
	}
	for _, row := range invalidSuites {
		if err := validate(row.text); (err != nil) != row.shape {
			t.Errorf("%q: the schema gives %v", row.text, err)
		}
	}
	for _, metricType := range registry.Types() {
		if text := "metrics: [{type: " + metricType.Name + ", no_such_option: 1}]"; validate(text) == nil {
			t.Errorf("the schema takes %q", text)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(fullSuite)
	for _, row := range invalidSuites {
		f.Add(row.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := FromBundle(Bundle{Path: "qa.yaml", Text: text}, nil)
		if _, ok := problem.As(err); err != nil && !ok {
			t.Fatal(err)
		}
		if s != nil {
			_ = s.Close()
		}
	})
}
