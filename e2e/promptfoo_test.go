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
	"github.com/assay/assay/internal/testkit/media"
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

// promptfooModels repeats the prompt or what it is told to say, or as "shouter" shouts it, or calls the tools that it is told to.
func promptfooModels(c fakellm.Call) fakellm.Reply {
	reply := fakellm.Reply{Text: strings.TrimPrefix(c.Prompt(), "Say: ")}
	switch calls, calling := strings.CutPrefix(c.Prompt(), "Call: "); {
	case c.Model == "shouter":
		reply.Text = strings.ToUpper(reply.Text)
	case c.Model == "grader":
		reply.Text = promptfooGrade(c)
	case calling:
		reply.Text = ""
		for call := range strings.SplitSeq(calls, "; ") {
			name, arguments, _ := strings.Cut(call, " ")
			reply.ToolCalls = append(reply.ToolCalls, eval.ToolCall{ID: "call_" + name, Name: name, Arguments: []byte(arguments)})
		}
	case reply.Text == "SLOW":
		reply.Delay = 50 * time.Millisecond
	case reply.Text == "COSTLY":
		reply.Tokens = llm.Tokens{Input: 100_000, Output: 1000}
	case reply.Text == "LONG":
		reply.Finish = llm.CutOff
	}
	return reply
}

// promptfooGrade passes whatever is shown with the word GOOD, in the form that the asking prompt wants.
func promptfooGrade(c fakellm.Call) string {
	choose := func(pass, fail string) string {
		return map[bool]string{true: pass, false: fail}[strings.Contains(c.Text(), "GOOD")]
	}
	switch asks := func(phrase string) bool { return strings.Contains(c.Text(), phrase) }; {
	case strings.Contains(c.Schema, "verdicts"):
		return `{"verdicts": [{"claim": 1, "reason": "read", "supported": ` + choose("true", "false") + `}]}`
	case strings.Contains(c.Schema, "claims"):
		return `{"claims": ["a claim"]}`
	case c.Schema != "":
		return `{"reason": "read", "score": ` + choose("5", "1") + `}`
	case asks("Final verdict"):
		return "Final verdict for each statement in order: " + choose("Yes.", "No.")
	case asks("[Attributed]"):
		return "1. A claim. " + choose("[Attributed]", "[Not Attributed]")
	case asks(`"steps"`):
		return `{"steps": ["Read it."]}`
	case asks(`"category"`):
		return `{"reason": "read", "category": "` + choose("C", "D") + `"}`
	case asks(`"pass"`):
		return `{"reason": "read", "pass": ` + choose(`true, "score": 1`, `false, "score": 0`) + `}`
	case asks(`"score"`):
		return `{"reason": "read", "score": ` + choose("10", "0") + `}`
	case asks(`"Y" or "N"`):
		return choose("Y", "N")
	}
	return "A claim."
}

// requests lists what the models under test were sent, in a form that leaves out the order and the client's spelling.
func requests(calls []fakellm.Call) (all []string) {
	for _, c := range calls {
		if c.Model != "grader" && c.Embed == nil {
			all = append(all, fmt.Sprintf("%s, max %d, temperature %s, top_p %s, user %s, tools %s, format %s: %q %q %s",
				c.Model, c.MaxTokens, c.Temperature(), c.Body.Get("top_p"), c.Body.Get("user").Raw, c.Body.Get("tools.#.function.name"),
				c.Body.Get("response_format.type"), c.System, eval.Transcript(c.Messages),
				c.Body.Get("messages.#.content.#.image_url.url|@flatten")))
		}
	}
	slices.Sort(all)
	return all
}

// runAndImport has promptfoo run a config of testdata/promptfoo into theirs.json, and has assay import it with no loss.
func runAndImport(t *testing.T, config string) (*project, *fakellm.Server) {
	netns.Enter(t)
	fake := fakellm.New(t, promptfooModels)
	p := newProject(t, fake.Env()...)
	testkit.Check(os.CopyFS(p.dir, os.DirFS(filepath.Join("testdata", "promptfoo", config))))
	if p.exists("plain.yaml") {
		p.write("negated.yaml", strings.ReplaceAll(p.read("plain.yaml"), "{type: ", "{type: not-"))
	}
	p.write("photo.png", media.PNG(8, 8, 1))
	p.promptfoo("eval", "--no-cache", "--no-write", "--no-table", "--output", "theirs.json")
	p.assay(0, "import", "promptfoo", "promptfooconfig.yaml", "--output", "evals/configs/suite.yaml").omits("Not carried over")
	return p, fake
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
		"programs":     {"", "shout", "provider", "provider.sh"},
		"transforms":   {""},
		"structured":   {"", "plain"},
		"service":      {""},
		"chat":         {""},
		"parameters":   {"", "plain", "shouter", "shouter.plain"},
		"tools":        {""},
		"vision":       {""},
		"graded":       {""},
		"scenarios":    {""},
		"clouds":       {"", "groq", "shouter", "claude"},
	} {
		t.Run(config, func(t *testing.T) {
			t.Parallel()
			p, fake := runAndImport(t, config)
			theirCalls := fake.Calls()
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

// A conversation is one case to assay, which passes if each of its turns does in promptfoo.
func TestAnImportedConversationAgreesWithPromptfoo(t *testing.T) {
	skipIfShort(t, "runs promptfoo")
	t.Parallel()
	p, fake := runAndImport(t, "history")
	theirs := requests(fake.Calls())
	p.assay(0, "run", "--config", "evals/configs/suite.yaml", "--output", "ours.json")
	testkit.Equal(t, "the requests", requests(fake.Calls()[len(theirs):]), theirs)
	p.want("theirs.json", "results.results.#.success|@ugly", "[true,true,true,false]")
	p.want("ours.json", "per_case_results.#.scores.checks|@ugly", "[1,0]",
		"per_case_results.#.notes.checks.details.turn_checks.#.passed|@flatten|@ugly", "[true,true,true,false]")
}

// promptfoo's simulated user runs on its makers' servers, so there is nothing here to compare with.
func TestAnImportedSimulatedUserTalksToTheModel(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		if strings.Contains(c.System, "You want order 7.") {
			return fakellm.Reply{Text: []string{"Hello.", "Order 7. [DONE]"}[len(c.Messages)/2]}
		}
		return fakellm.Reply{Text: c.System + " heard " + c.Prompt()}
	})
	p := newProject(t, fake.Env()...)
	p.write("promptfooconfig.yaml", `prompts: ["{{ scenario }}"]
providers: ["openai:shop"]
defaultTest: {provider: {id: "promptfoo:simulated-user", config: {maxTurns: 3}}}
tests:
  - vars: {scenario: Shop, instructions: You want order 7.}
    assert:
      - type: equals
        value: "User: Hello.\n---\nAssistant: Shop heard Hello.\n---\nUser: Order 7.\n---\nAssistant: Shop heard Order 7."
  - {vars: {scenario: Shop, instructions: You want order 7.}, assert: [{type: contains, value: refund}]}
`)
	p.assay(0, "import", "promptfoo", "promptfooconfig.yaml", "--output", "suite.yaml").omits("Not carried over")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.want("run.json", "per_case_results.#.scores.checks|@ugly", "[1,0]")
}

func TestAnImportedFunctionsCallIsOneObject(t *testing.T) {
	testkit.Program(t, "node")
	t.Parallel()
	p := newProject(t, fakellm.New(t, promptfooModels).Env()...)
	p.write("promptfooconfig.yaml", `prompts: ["{{ q }}"]
providers: [{id: "openai:echo", config: {functions: [{name: weather, parameters: {type: object}}]}}]
defaultTest: {assert: [{type: is-valid-openai-function-call}, {type: javascript, value: "JSON.parse(output.arguments).city === 'Oslo'"}]}
tests: [{vars: {q: 'Call: weather {"city": "Oslo"}'}}, {vars: {q: 'Call: weather {"city": "Lima"}'}}, {vars: {q: 'Say: Oslo'}}]
`)
	p.assay(0, "import", "promptfoo", "promptfooconfig.yaml", "--output", "suite.yaml").omits("Not carried over")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.want("run.json", "per_case_results.#.scores.checks|@ugly", "[1,0,0]")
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
		// In promptfoo a transform that throws is an error, and so no pass.
		graded := their.Get("gradingResult").IsObject() || strings.Contains(their.Get("error").Str, "Transform failed")
		if !graded || !score.Exists() || score.Bool() != their.Get("success").Bool() {
			t.Errorf("variant %q, %s\npromptfoo: %s\nassay: %s", variant, their.Get("testCase.assert|@ugly"),
				their.Get("[success,error,response.output]"), ours[i].Get("@ugly"))
		} else if score.Bool() {
			passed++
		}
	}
	return passed
}
