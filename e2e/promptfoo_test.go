package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/internal/testkit/netns"
)

// promptfoo runs the real promptfoo, with a home of its own.
func (p *project) promptfoo(args ...string) resourceUsage {
	p.t.Helper()
	const how = ".ci/setup.d/promptfoo.sh installs promptfoo"
	return p.peer("env", append([]string{
		"PROMPTFOO_CONFIG_DIR=" + p.t.TempDir(), "PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1",
		"PROMPTFOO_FAILED_TEST_EXIT_CODE=0",
		testkit.Env(p.t, "ASSAY_TEST_PROMPTFOO_NODE", how), testkit.Env(p.t, "ASSAY_TEST_PROMPTFOO", how),
	}, args...)...)
}

// promptfooModels repeats the prompt or what it is told to say, or as "shouter" shouts it. As "grader" it passes
// an output that says GOOD, in the form that the asking tool reads.
func promptfooModels(c fakellm.Call) fakellm.Reply {
	reply, good := fakellm.Reply{Text: strings.TrimPrefix(c.Prompt(), "Say: ")}, strings.Contains(c.Text(), "GOOD")
	switch {
	case c.Model == "shouter":
		reply.Text = strings.ToUpper(reply.Text)
	case c.Model == "grader" && strings.Contains(c.Text(), `"category"`):
		reply.Text = fmt.Sprintf(`{"category": %q, "reason": "read"}`, map[bool]string{true: "C", false: "D"}[good])
	case c.Model == "grader" && strings.Contains(c.Text(), `"pass"`):
		reply.Text = fmt.Sprintf(`{"pass": %t, "score": %d, "reason": "read"}`, good, map[bool]int{true: 1}[good])
	case c.Model == "grader":
		reply.Text = fmt.Sprintf(`{"reason": "read", "score": %d}`, map[bool]int{true: 5, false: 1}[good])
	case reply.Text == "SLOW":
		reply.Delay = 50 * time.Millisecond
	case reply.Text == "COSTLY":
		reply.Tokens = llm.Tokens{Input: 100_000, Output: 1000}
	}
	return reply
}

// requests lists what the models under test were sent, in a form that leaves out the order and the client's spelling.
func requests(calls []fakellm.Call) (all []string) {
	for _, c := range calls {
		if c.Model != "grader" && c.Embed == nil {
			all = append(all, fmt.Sprintf("%s, max %d, temperature %s, top_p %s, user %s: %q %q",
				c.Model, c.MaxTokens, c.Temperature(), c.Body.Get("top_p"), c.Body.Get("user"), c.System, eval.Transcript(c.Messages)))
		}
	}
	slices.Sort(all)
	return all
}

// TestImportAgreesWithPromptfoo runs each config of testdata/promptfoo in
// promptfoo, and its import in assay. Both must send the same requests and pass the same cases.
func TestImportAgreesWithPromptfoo(t *testing.T) {
	skipIfShort(t, "runs promptfoo")
	t.Parallel()
	// The variants stand in promptfoo's order: by provider, then by prompt.
	for config, variants := range map[string][]string{
		"assertions":   {""},
		"files":        {"", "prompt-2", "prompt-3", "chat", "loud", "loud.prompt-2", "loud.prompt-3", "loud.chat"},
		"conversation": {""},
		"application":  {"", "echo"},
	} {
		t.Run(config, func(t *testing.T) {
			netns.Enter(t)
			fake := fakellm.New(t, promptfooModels)
			p := newProject(t, fake.Env()...)
			if err := os.CopyFS(p.dir, os.DirFS(filepath.Join("testdata", "promptfoo", config))); err != nil {
				t.Fatal(err)
			}
			if p.exists("plain.yaml") {
				p.write("negated.yaml", strings.ReplaceAll(p.read("plain.yaml"), "{type: ", "{type: not-"))
			}
			p.promptfoo("eval", "--no-cache", "--no-write", "--no-table", "--output", "theirs.json")
			theirCalls := fake.Calls()

			p.assay(0, "import", "promptfoo", "promptfooconfig.yaml", "--output", "evals/configs/suite.yaml").omits("Not carried over")
			passed := 0
			for column, variant := range variants {
				p.assay(0, "run", "--config", "evals/configs/suite.yaml", "--variant="+variant, "--output", "ours.json")
				theirs := p.json("theirs.json").Get(fmt.Sprintf("results.results.#(promptIdx==%d)#", column)).Array()
				passed += samePasses(t, variant, theirs, p.json("ours.json").Get("per_case_results").Array())
			}
			all := len(p.json("theirs.json").Get("results.results").Array())
			if t.Logf("%d of %d cases pass in both", passed, all); passed == 0 {
				t.Error("no case passes, so agreement proves little")
			}
			if theirs, ours := requests(theirCalls), requests(fake.Calls()[len(theirCalls):]); !slices.Equal(theirs, ours) {
				t.Errorf("promptfoo sent\n%s\nassay sent\n%s", strings.Join(theirs, "\n"), strings.Join(ours, "\n"))
			}
		})
	}
}

// samePasses compares the two tools' results case by case, and counts the passes.
func samePasses(t *testing.T, variant string, theirs, ours []gjson.Result) (passed int) {
	t.Helper()
	if len(theirs) != len(ours) {
		t.Fatalf("variant %q: promptfoo ran %d cases, and assay %d", variant, len(theirs), len(ours))
	}
	slices.SortFunc(theirs, func(a, b gjson.Result) int { return cmp.Compare(a.Get("testIdx").Int(), b.Get("testIdx").Int()) })
	for i, their := range theirs {
		score := ours[i].Get("scores.checks")
		if !their.Get("gradingResult").IsObject() || !score.Exists() || score.Bool() != their.Get("success").Bool() {
			t.Errorf("variant %q, %s\npromptfoo: %s\nassay: %s", variant, their.Get("testCase.assert|@ugly"),
				their.Get("[success,error,response.output]"), ours[i].Get("@ugly"))
		} else if score.Bool() {
			passed++
		}
	}
	return passed
}
