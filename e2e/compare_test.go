package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// comparisonModels has three models answer the quiz, and any other model judge them: "yes" beats all else.
// old knows the first ten questions, new all but the first two, and poor only the first five.
func comparisonModels(c fakellm.Call) fakellm.Reply {
	name := c.Model
	if c.System != "" && c.Model == "quiz" {
		name = c.System
	}
	if knows, ok := map[string][2]int{"quiz": {0, 10}, "old": {0, 10}, "new": {2, 99}, "poor": {0, 5}}[name]; ok {
		return quizAnswers(func(q int) string {
			return map[bool]string{true: "yes", false: "no, says " + name}[knows[0] <= q && q < knows[1]]
		})(c)
	}
	winner := "tie"
	for _, side := range []string{"first", "second"} {
		if promptBlock(c, side) == "yes" {
			winner = side
		}
	}
	return fakellm.Reply{
		Text: fmt.Sprintf(`{"reason": "only one says yes", "winner": %q}`, winner), Tokens: llm.Tokens{Input: 400, Output: 20},
	}
}

func newComparison(t *testing.T, more string) (*project, *fakellm.Server) {
	fake := fakellm.New(t, comparisonModels)
	p := newProject(t, fake.Env()...)
	p.write("cases.jsonl", quizCases(30))
	p.write("suite.yaml", `dataset_path: cases.jsonl
model: openai/quiz
params: {max_tokens: 20}
metrics: [exact_match]
prices: {openai/old: {input: 10, output: 10}, openai/new: {input: 1, output: 1}, openai/quiz: {input: 1, output: 1}}
`+more)
	return p, fake
}

var compareArgs = []string{
	"compare", "--config", "suite.yaml", "--model", "openai/old", "--model", "openai/new", "--output", "compared.json",
}

func TestCompareAnswersWhetherWeCanMigrate(t *testing.T) {
	t.Parallel()
	p, fake := newComparison(t, "")
	p.assay(0, append(compareArgs, "--dry-run")...).says("0 to 60", "no call made")
	if fake.Count() != 0 {
		t.Errorf("a dry run made %d calls", fake.Count())
	}
	p.assay(0, compareArgs...).says("openai/new beats openai/old", "80.0%", "exact_match", "p95_latency_ms",
		"cost of 1,000", "Where openai/new loses: 2", "only one says yes", "104 calls")
	p.want("compared.json", "pairs.0.a", "openai/old", "pairs.0.wins", "2", "pairs.0.losses", "20",
		"pairs.0.ties", "8", "pairs.0.identical", "8", "candidates.#.rank", "[2,1]")
	st, err := store.Open(t.Context(), p.path(store.DefaultLocation))
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	if _, err := st.Document(t.Context(), pairwise.DocumentKind, p.json("compared.json").Get("comparison_id").Str); err != nil {
		t.Error(err)
	}
	judged := fake.Count("claude-opus-4-6")
	p.assay(0, append(compareArgs, "--no-judge", "--store", "other.db")...).says("with no judge", "exact_match")
	if fake.Count("claude-opus-4-6") != judged {
		t.Error("--no-judge called the judge")
	}
}

func TestCompareRanksTheSuitesVariantsInBatches(t *testing.T) {
	t.Parallel()
	p, fake := newComparison(t, "variants: {old: {system_prompt: old}, poor: {system_prompt: poor}, new: {system_prompt: new}}\n")
	p.assay(0, "compare", "--config", "suite.yaml", "--output", "live.json").says("new beats each of the others", "adjusted for length")
	p.want("live.json", "candidates.#.name", `["old","poor","new"]`, "candidates.#.rank", "[2,3,1]", "pairs.#", "3")
	p.assay(0, "compare", "--config", "suite.yaml", "--variant", "poor", "--limit", "8", "--output", "one.json")
	p.want("one.json", "candidates.#.name", `["suite","poor"]`, "pairs.0.wins", "3")

	p.assay(0, "run", "--config", "suite.yaml", "--variant", "old", "--output", "a.json")
	p.assay(0, "run", "--config", "suite.yaml", "--variant", "poor", "--output", "b.json")
	p.assay(0, "compare", "--config", "suite.yaml", "a.json", "b.json", "--batch", "--store", "other.db", "--output", "batched.json")
	live, batched := p.json("live.json").Get("pairs.0").Raw, p.json("batched.json").Get("pairs.0").Raw
	if live != batched || fmt.Sprint(fake.Batches()) != "[50]" {
		t.Errorf("batches of %v gave\n%s\nand live calls\n%s", fake.Batches(), batched, live)
	}
}

func TestCompareKeepsToOneCapAndResumes(t *testing.T) {
	t.Parallel()
	p, fake := newComparison(t, "cache: none\npairwise: {params: {max_tokens: 50}}\n")
	p.assay(3, append(compareArgs, "--max-cost", "0.05")...).says("--resume and raise --max-cost")
	if judged := fake.Count("claude-opus-4-6"); judged == 0 || float64(judged)*0.0025 > 0.05 || p.exists("compared.json") {
		t.Errorf("%d judge calls at $0.0025 under a cap of $0.05", judged)
	}
	p.assay(0, append(compareArgs, "--resume", "--max-cost", "1")...)
	p.want("compared.json", "pairs.0.losses", "20")
	if fake.Count() != 104 {
		t.Errorf("%d calls in all, want the 104 of an uninterrupted comparison", fake.Count())
	}
}

func TestCompareWithAFailingJudgeIsIncomplete(t *testing.T) {
	t.Parallel()
	p, fake := newComparison(t, "")
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if strings.Contains(c.Prompt(), "says new") {
			return fakellm.Reply{Text: "I cannot \x1b[2J assess this"}
		}
		return comparisonModels(c)
	})
	p.assay(3, compareArgs...).says("INCOMPLETE", "could not be read: 4").omits("beats", "\x1b")
	p.want("compared.json", "status", "incomplete", "pairs.0.errored", "2")
	fake.Handle(comparisonModels)
	before := fake.Count()
	p.assay(0, append(compareArgs, "--resume")...)
	if again := fake.Count() - before; again != 4 {
		t.Errorf("resuming made %d calls, want the 4 that errored", again)
	}
}

func TestCompareRefusesBeforeAnyCall(t *testing.T) {
	t.Parallel()
	p, fake := newComparison(t, "")
	p.assay(2, "compare", "--config", "suite.yaml").says("nothing to compare")
	p.assay(2, "compare", "--config", "suite.yaml", "missing.json", "--variant", "tpyo").says("missing.json", "tpyo")
	p.assay(2, append(compareArgs, "--model", "openai/unpriced", "--max-cost", "1")...).says("openai/unpriced")
	p.write("suite.yaml", p.read("suite.yaml")+"pairwise: {rubric: 'About {{ ctiy }}'}\n")
	p.assay(2, compareArgs...).says("ctiy")
	if fake.Count() != 0 {
		t.Errorf("%d calls", fake.Count())
	}
}
