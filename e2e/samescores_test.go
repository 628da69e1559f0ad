//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/registry"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/encodertest"
	"github.com/assay/assay/internal/testkit/fakellm"
)

var moreSeeds = flag.Uint64("more-seeds", 0, "how many seeds the tests of every path and of random sequences try beyond their usual ones")

// metricSet is the metrics of one suite. Those that start programs have their own, which is smaller and may be skipped.
type metricSet struct {
	name, metrics  string
	cases, repeats int
	// require skips the test if a prerequisite is missing.
	require func(t *testing.T)
	// adapt, if not nil, gives the nth case what these metrics need.
	adapt func(n int, c *seededCase)
}

var metricSets = []metricSet{
	{name: "built-in", cases: len(caseShapes), repeats: 2, require: func(*testing.T) {}, metrics: `
  - {type: by_type}
  - {type: checks}
  - {type: exact_match}
  - {type: classify}
  - {type: contains, value: FORBIDDEN, not: true, required: true}
  - {type: regex, pattern: '(?i)sorry'}
  - {type: free_of}
  - {type: f1}
  - {type: bleu}
  - {type: chrf}
  - {type: rouge}
  - {type: json_equal}
  - {type: json_schema, schema: {type: array}}
  - {type: tool_calls}
  - {type: expr, name: size, expr: '1 / (1 + len(output) + len(context) + len(toJSON(tool_calls)))'}
  - {type: expr, name: used_tokens, expr: 'tokens / 1000'}
  - {type: expr, name: used_money, expr: cost_usd}
  - {type: bertscore, model: $ENCODER, idf: true}
  - {type: similarity, model: $SENTENCES}
  - {type: similarity, name: hosted_similarity, model: fake/embedder}
  - {type: llm_judge, criteria: [tone, facts], cascade: {model: fake/small}}
  - {type: summary_quality}
  - {type: faithfulness}
  - {type: groundedness, rubric: Be strict.}
  - {type: helpfulness, prefilter: {metric: f1, below: 0.9, audit: 0.5}}
  - {type: safety}
  - {type: code_quality}
`},
	{name: "structured", cases: essentialShapes, repeats: 2, require: func(*testing.T) {}, adapt: withFieldsAndDocuments, metrics: `
  - {type: json_fields, trials: [2]}
  - {type: number, value: '{{ total }}', extract: {path: total}, trials: [1, 2]}
  - {type: retrieval, k: [1, 3]}
  - {type: expr, name: steps_seen, expr: '1 / (1 + len(toJSON(map(trace, .text))) + len(ended))'}
  - {type: bertscore, model: $ENCODER, value: Oslo, extract: {path: city}}
  - {type: outcome}
  - {type: trace_counts, max_calls: 1}
  - {type: goal_met}
  - {type: policy_kept, policy: Be kind.}
  - {type: context_precision}
  - {type: context_recall}
`},
	{name: "programs", cases: essentialShapes, repeats: 1, require: requireProgramMetrics, metrics: `
  - {type: python, function: 'scorers.py:digest', workers: 1, interpreter: $PYTHON}
  - {type: node, function: 'scorers.cjs:digest', name: node_digest, workers: 1}
  - {type: code_tests, program: "answer = {{ output | tojson }}\n{{ test }}", timeout: 2m, interpreter: $PYTHON}
  - {type: faithfulness, name: kill_point} # gives every target a call to be killed in
`},
}

func requireProgramMetrics(t *testing.T) {
	testkit.Program(t, "python3")
	testkit.Program(t, "node")
	if _, err := sandbox.Open(t.Context(), sandbox.Bubblewrap, ""); err != nil {
		testkit.Missing(t, "%v", err)
	}
}

// Each scorer gives a checksum of all that it is given, but for the times.
const (
	pythonDigest = `import json, zlib
def digest(output, case):
    case = {key: value for key, value in case.items() if not key.endswith("_ms")}
    return zlib.crc32(json.dumps([output, case], sort_keys=True).encode()) / 2**32
`
	nodeDigest = `exports.digest = (output, { latency_ms, first_token_ms, ...rest }) =>
  [...JSON.stringify([output, rest])].reduce((sum, letter) => (31 * sum + letter.codePointAt(0)) % 1000003, 0) / 1000003;
`
)

func TestEveryMetricTypeIsInAMetricSet(t *testing.T) {
	t.Parallel()
	for _, kind := range registry.Types() {
		if !slices.ContainsFunc(metricSets, func(set metricSet) bool {
			return strings.Contains(set.metrics, "{type: "+kind.Name+"}") || strings.Contains(set.metrics, "{type: "+kind.Name+",")
		}) {
			t.Errorf("add %s to metricSets, with options under which its scores vary", kind.Name)
		}
	}
}

// A live run, a re-score, a run that was killed and resumed, and a distributed run must
// agree on every sample and in the summary, whatever the target and the metric.
func TestEveryPathGivesTheSameScores(t *testing.T) {
	skipIfShort(t, "runs every metric on every kind of target")
	t.Parallel()
	var postgresURL string
	if os.Getenv("ASSAY_TEST_POSTGRES") != "" {
		postgresURL = newDatabase(t)
		newProject(t, "ASSAY_STORE="+postgresURL).startWorkers(2, "--allow-code")
	}
	for seed := range 1 + *moreSeeds {
		for i, target := range seededTargets {
			for j, set := range metricSets {
				t.Run(fmt.Sprintf("seed %d/%s/%s", seed, target.name, set.name), func(t *testing.T) {
					t.Parallel()
					set.require(t)
					s := newSeededSuite(t, rand.New(rand.NewPCG(seed, uint64(i*len(metricSets)+j))), target, set)
					s.comparePaths(t, target, postgresURL)
				})
			}
		}
	}
}

// seededSuite is a project with a generated suite, and the server of its models.
type seededSuite struct {
	*project
	random  *rand.Rand
	repeats string
	fake    *fakellm.Server
	models  fakellm.Handler
}

func newSeededSuite(t *testing.T, r *rand.Rand, target seededTarget, set metricSet) *seededSuite {
	cases := seededCases(r, set.cases)
	for i := range cases {
		if set.adapt != nil {
			set.adapt(i, &cases[i])
		}
	}
	s := &seededSuite{project: newProject(t), random: r, models: seededModels(r.Uint64(), cases)}
	if s.repeats = strconv.Itoa(set.repeats); target.repeatsDiffer {
		s.repeats = "2"
	}
	s.fake = fakellm.New(t, s.models)
	metrics := os.Expand(set.metrics, func(name string) string {
		if name == "PYTHON" {
			return strconv.Quote(systemPython(t))
		}
		return strconv.Quote(encodertest.Tiny(map[string]string{"ENCODER": "bert", "SENTENCES": "sentences"}[name]))
	})
	s.write("suite.yaml", fmt.Sprintf(`name: %q
dataset_path: cases.jsonl
providers: {fake: {api: openai, base_url: "%s/v1"}}
judge_model: fake/judge
cache: none
max_error_rate: 1
max_concurrency: %d
%s
metrics:%s`, t.Name(), s.fake.URL, 1+r.IntN(6), target.setUp(t, s.project, cases), metrics))
	var rows strings.Builder
	for _, c := range cases {
		if c.row["context"] == nil && !target.retrieves && strings.Contains(metrics, "groundedness") {
			c.row["context"] = []string{} // With none at all, the case would be refused.
		}
		rows.WriteString(eval.Text(c.row) + "\n")
	}
	s.write("cases.jsonl", rows.String())
	s.write("scorers.py", pythonDigest)
	s.write("scorers.cjs", nodeDigest)
	return s
}

func (s *seededSuite) comparePaths(t *testing.T, target seededTarget, postgresURL string) {
	run := func(name string, more ...string) []string {
		return append([]string{"run", "--config", "suite.yaml", "--output", name + ".json"}, more...)
	}
	s.assay(0, run("live", "--repeats", s.repeats)...)
	live, calls := s.json("live.json"), s.fake.Count()
	requireVariedScores(t, live, target)
	path := func(name string, take func(t *testing.T, p *project)) {
		t.Run(name, func(t *testing.T) {
			p := &project{t: t, dir: s.dir, env: s.env}
			take(t, p)
			requireSameScores(t, p.json(name+".json"), live)
		})
	}
	path("rescored", func(_ *testing.T, p *project) { p.assay(0, run("rescored", "--outputs", "live.json")...) })
	path("resumed", func(t *testing.T, p *project) {
		// Not among the last calls, whose number varies when equal requests are in flight together.
		s.killAtCall(t, p, 1+s.random.IntN(calls*4/5), run("resumed", "--repeats", s.repeats))
		p.assay(0, run("resumed", "--repeats", s.repeats, "--resume")...).says("resuming")
	})
	path("distributed", func(t *testing.T, p *project) {
		testkit.Env(t, "ASSAY_TEST_POSTGRES", "a superuser's postgres:// URL")
		p.assay(0, run("distributed", "--repeats", s.repeats, "--store", postgresURL, "--distribute", "--worker-wait", "3m")...)
	})
}

// killAtCall starts a command, and ends it with kill -9 while it waits for the reply to its nth call.
func (s *seededSuite) killAtCall(t *testing.T, p *project, n int, args []string) {
	var calls atomic.Int64
	s.fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if calls.Add(1) >= int64(n) {
			return fakellm.Reply{Stall: true}
		}
		return s.models(c)
	})
	command := p.startDaemon(p.command(args...))
	waitUntil(t, fmt.Sprint("call ", n, " is made"), func() bool { return calls.Load() >= int64(n) })
	command.kill()
	s.fake.Handle(s.models)
}

// requireVariedScores keeps the comparison honest: runs whose scores were all equal, or all skipped, would agree on any path.
func requireVariedScores(t *testing.T, run gjson.Result, target seededTarget) {
	t.Helper()
	mayBeEqual := []string{"kill_point"}
	if target.textOnly {
		mayBeEqual = append(mayBeEqual, "tool_calls", "used_tokens", "used_money", "within_limits")
	}
	if !target.retrieves {
		mayBeEqual = append(mayBeEqual, "recall_at_1")
	}
	for _, value := range run.Get("definitions.#(main==true)#.name").Array() {
		if slices.Contains(mayBeEqual, value.Str) {
			continue
		}
		scores := run.Get("per_case_results.#.scores." + value.Str).Array()
		if !slices.ContainsFunc(scores, func(score gjson.Result) bool { return score.Num != scores[0].Num }) {
			t.Errorf("the scores of %s do not vary: %v %.400s", value.Str, scores, run.Get("per_case_results.#.notes."+value.Str))
		}
	}
}

// requireSameScores compares every sample, with its answer, scores, statuses and reasons, and the summaries. Only times may differ.
func requireSameScores(t *testing.T, run, live gjson.Result) {
	t.Helper()
	got, want := map[string]string{}, map[string]string{}
	for _, key := range []string{
		"status", "cases", "samples", "errors", "definitions", "metrics", "statistics", "confusion", "wrong_answers",
		"by_tag", "by_difficulty", "per_case_results",
	} {
		flattenUntimed(got, key, run.Get(key))
		flattenUntimed(want, key, live.Get(key))
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))
	slices.Sort(paths)
	paths = slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return got[path] == want[path] })
	// The samples come first, since the summaries follow from them.
	first := max(0, slices.IndexFunc(paths, func(path string) bool { return strings.HasPrefix(path, "per_case_results") }))
	for _, path := range paths[first:min(first+8, len(paths))] {
		t.Errorf("%s is %s, and in the live run %s (%d values differ)", path, got[path], want[path], len(paths))
	}
}

// flattenUntimed adds each value within a JSON value, by its path. An empty list is a value, so it differs from none.
func flattenUntimed(into map[string]string, path string, value gjson.Result) {
	switch {
	case strings.HasSuffix(path, "_ms"):
	case value.IsObject() || value.IsArray() && len(value.Array()) > 0:
		value.ForEach(func(key, child gjson.Result) bool {
			flattenUntimed(into, path+"."+key.String(), child)
			return true
		})
	case value.Type == gjson.String:
		into[path] = strconv.Quote(value.Str)
	default:
		into[path] = value.Raw
	}
}
