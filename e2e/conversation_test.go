//go:build unix

package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// shopModels plays both sides. The customer writes three messages. The agent looks the order up before each answer, and
// refuses a request that lacks the signature of one of its earlier calls.
func shopModels(c fakellm.Call) fakellm.Reply {
	if c.Model == "customer" {
		return fakellm.Reply{Text: []string{"Cancel it.", "Order 7.", "Yes. [DONE]"}[len(c.Messages)/2]}
	}
	for i, m := range c.Body.Get("messages").Array() {
		if m.Get(`content.#(type=="tool_use")`).Exists() && m.Get("content.0.signature").Str != fmt.Sprint("signed-", i) {
			return fakellm.Reply{Status: http.StatusBadRequest, Text: "Invalid `signature` in `thinking` block"}
		}
	}
	if c.Messages[len(c.Messages)-1].Role == "tool" {
		return fakellm.Reply{Text: "It is " + c.Prompt()}
	}
	call := eval.ToolCall{ID: "c", Name: "get_order", Arguments: []byte(`{"id":7}`)}
	return fakellm.Reply{Thinking: "Look.", Signature: fmt.Sprint("signed-", len(c.Messages)), ToolCalls: []eval.ToolCall{call}}
}

const (
	shopAgent = "model: fake/agent\ntools: [{name: get_order}]\n"
	// shopCalls is the calls of one conversation with shopAgent: three of the customer's, and two for each answer.
	shopCalls = 9
)

// newShop writes a suite of n conversations with a simulated customer.
func newShop(t *testing.T, n int, more string) (*project, *fakellm.Server) {
	fake, p := fakellm.New(t, shopModels), newProject(t)
	p.write("suite.yaml", fmt.Sprintf(`dataset_path: cases.jsonl
providers: {fake: {api: anthropic, base_url: %q}}
prices: {fake/agent: {input: 10, output: 10}, fake/customer: {input: 1, output: 1}}
conversation: {user: {model: fake/customer}}
metrics: [{type: contains, value: open}]
%s`, fake.URL, more))
	var rows strings.Builder
	for i := range n {
		fmt.Fprintf(&rows, `{"id": "c%d", "scenario": "You are customer %d.", "mocks": [{"name": "get_order", "result": "open"}]}`+"\n",
			i, i)
	}
	p.write("cases.jsonl", rows.String())
	return p, fake
}

func shopRun(name string, more ...string) []string {
	return append([]string{"run", "--config", "suite.yaml", "--output", name + ".json"}, more...)
}

// killAtShopCall ends a run with kill -9 while it waits for the reply to its nth call. It returns how many calls had a reply.
func (p *project) killAtShopCall(fake *fakellm.Server, n int, args []string) int {
	var calls atomic.Int64
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if calls.Add(1) >= int64(n) {
			return fakellm.Reply{Stall: true}
		}
		return shopModels(c)
	})
	command := p.startDaemon(p.command(args...))
	waitUntil(p.t, fmt.Sprint("call ", n, " is made"), func() bool { return calls.Load() >= int64(n) })
	command.kill()
	fake.Handle(shopModels)
	return n - 1
}

func TestAKilledConversationPaysForNoFinishedTurnTwice(t *testing.T) {
	t.Parallel()
	// With one case and the default concurrency, the journal would otherwise wait to commit its last entries.
	for cases, more := range map[int]string{1: "cache: none\n", 2: "cache: none\nmax_concurrency: 1\n"} {
		p, fake := newShop(t, cases, shopAgent+more)
		p.assay(0, shopRun("live")...).says("contains")
		live, calls := p.json("live.json"), cases*shopCalls
		testkit.Equal(t, "calls", fake.Count(), calls)
		p.want("live.json", "metrics.contains", "1", "per_case_results.0.ended", "done", "per_case_results.0.trace.#", "9",
			`usage.#(role=="user").calls`, fmt.Sprint(3*cases))
		for seed := range 3 + *moreSeeds {
			answered := p.killAtShopCall(fake, 2+rand.New(rand.NewPCG(seed, 17)).IntN(calls-1), shopRun("resumed"))
			before := fake.Count()
			p.assay(0, shopRun("resumed", "--resume")...).says("resuming")
			testkit.Equal(t, fmt.Sprint("calls after ", answered, " replies"), fake.Count()-before, calls-answered)
			requireSameScores(t, p.json("resumed.json"), live)
			testkit.Equal(t, "usage", p.json("resumed.json").Get("usage.#.calls").Raw, live.Get("usage.#.calls").Raw)
		}
	}
}

func TestAKilledConversationWithAnApplication(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var sessions []string
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		session, turn := gjson.GetBytes(body, "s").Str, int(gjson.GetBytes(body, "m.#").Int()+1)/2
		if sessions = append(sessions, session); session != "" {
			turn = len(slices.DeleteFunc(slices.Clone(sessions), func(s string) bool { return s != session }))
		}
		fmt.Fprintf(w, `{"output": "open %d", "cost_usd": 0.5}`, turn)
	}))
	defer app.Close()
	// The kill comes after one whole conversation and two turns of the next. Only an application with a session starts that one again.
	for body, turns := range map[string]string{"{m: '{{ messages }}'}": "6", "{s: '{{ session_id }}', q: '{{ input }}'}": "8"} {
		p, fake := newShop(t, 2, "cache: none\nmax_concurrency: 1\ntarget: {http: {url: "+app.URL+", body: "+body+"}}")
		p.killAtShopCall(fake, 6, shopRun("run"))
		p.assay(0, shopRun("run", "--resume", "--max-cost", "20")...)
		p.want("run.json", "per_case_results.1.output", "open 3", "per_case_results.1.cost_usd", "1.5",
			`usage.#(role=="target").calls`, turns)
	}
}

func TestAConversationsCost(t *testing.T) {
	t.Parallel()
	p, fake := newShop(t, 2, shopAgent+"cache: all\nmax_steps: 3\nparams: {max_tokens: 50}\n")
	p.assay(0, "run", "--config", "suite.yaml", "--dry-run").says("2 to 60", "2 to 22", "fake/customer")
	p.assay(2, shopRun("run", "--batch")...).says("--batch cannot run a conversation")
	p.assay(2, "run", "--config", "suite.yaml", "--batch", "--dry-run").says("--batch cannot run a conversation")
	testkit.Equal(t, "calls before the first run", fake.Count(), 0)

	p.assay(3, shopRun("run", "--max-cost", "0.017")...)
	if spent, calls := p.json("run.json").Get("estimated_cost_usd").Num, fake.Count(); spent > 0.017 || calls < 3 {
		t.Errorf("the capped run spent $%v on %d calls", spent, calls)
	}
	p.assay(0, shopRun("run", "--resume", "--max-cost", "1")...)
	p.assay(0, shopRun("cached")...)
	p.assay(0, shopRun("rescored", "--outputs", "run.json")...)
	testkit.Equal(t, "calls of all four runs", fake.Count(), 2*shopCalls)
	requireSameScores(t, p.json("cached.json"), p.json("run.json"))
	requireSameScores(t, p.json("rescored.json"), p.json("run.json"))
}

func TestTheGateHoldsAConversationAgain(t *testing.T) {
	t.Parallel()
	p, fake := newShop(t, 6, shopAgent+"cache: none\n")
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "base.json")
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		reply := shopModels(c)
		if c.Model == "customer" && strings.Contains(c.System, "customer 1") {
			reply.Text = "Hurry! " + reply.Text
		} else if strings.Contains(c.Text(), "Hurry!") {
			reply.Text = strings.ReplaceAll(reply.Text, "open", "lost")
		}
		return reply
	})
	before := fake.Count("agent")
	p.assay(1, shopRun("run", "--baseline", "base.json")...).says("It is lost")
	if calls := fake.Count("agent") - before; calls <= 6*6 || calls%6 != 0 {
		t.Errorf("the agent got %d calls, which is not some whole conversations more than the run's", calls)
	}
}

func TestAFaultOfTheHarnessIsNoLowScore(t *testing.T) {
	t.Parallel()
	p, fake := newShop(t, 2, shopAgent+"max_error_rate: 1\n")
	p.write("cases.jsonl", p.read("cases.jsonl")+
		`{"id": "unmocked", "scenario": "Hi.", "mocks": [{"name": "get_order", "arguments": {"id": 8}, "result": "open"}]}`)
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if strings.Contains(c.System, "customer 1") && len(c.Messages) > 1 {
			return fakellm.Reply{}
		}
		return shopModels(c)
	})
	p.assay(0, shopRun("run")...).says("the simulated user failed", `turn 1: no mock answers the call get_order({"id":7})`)
	p.want("run.json", "metrics.contains", "1", "errors", "2", "per_case_results.1.trace.#", "3")
	fake.Handle(shopModels)
	before := fake.Count()
	p.assay(0, shopRun("run", "--resume")...)
	testkit.Equal(t, "calls for the rest of the second conversation", fake.Count()-before, shopCalls-3)
}

func TestAFunctionKeepsItsSessions(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	p, _ := newShop(t, 6, "target: {python: 'agent.py:answer', workers: 2}\n")
	p.write("agent.py", `sessions = {}
def answer(case):
    assert "scenario" not in case
    turns = sessions.setdefault(case["session_id"], [])
    turns.append(case["input"])
    assert turns == [m["content"] for m in case["messages"] if m["role"] == "user"]
    return {"output": f"{case['mocks'][0]['result']} {len(turns)}", "cost_usd": 0.01}
`)
	p.assay(0, shopRun("run", "--max-cost", "0.25")...)
	p.want("run.json", "errors", "0", "per_case_results.5.output", "open 3")
}

func TestWorkersHoldConversations(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	url := newDatabase(t)
	p, fake := newShop(t, 3, "model: fake/agent\ncache: none\ntools: [{name: get_order, python: 'tools.py:get_order'}]\n")
	p.write("tools.py", "def get_order(id):\n    return f'open {id}'\n")
	p.write("cases.jsonl", p.read("cases.jsonl")+`{"id": "unmocked", "scenario": "Hi."}`)
	p.assay(0, shopRun("live")...)
	p.env = append(p.env, "ASSAY_STORE="+url)
	distributed := shopRun("distributed", "--distribute", "--worker-wait", "3m")
	refusing := p.startWorkers(1)[0]
	p.assay(2, distributed...).says("--allow-code")
	refusing.kill()
	p.startWorkers(1, "--allow-code")
	p.assay(0, distributed...)
	requireSameScores(t, p.json("distributed.json"), p.json("live.json"))
	testkit.Equal(t, "calls", fake.Count(), 2*4*shopCalls)
	const counts = "usage.#.[role,calls,input_tokens,output_tokens]"
	testkit.Equal(t, "usage", p.json("distributed.json").Get(counts).Raw, p.json("live.json").Get(counts).Raw)
}
