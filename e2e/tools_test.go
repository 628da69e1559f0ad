package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
)

const toolSuite = `dataset_path: cases.yaml
tools:
  - name: get_weather
    description: The weather in a city.
    parameters: {type: object, required: [city], properties: {city: {type: string}, days: {type: integer}}}
  - name: get_time
metrics: [tool_calls]
`

const toolCases = `
- {id: right, input: Seoul, expected: [{name: get_weather, arguments: {city: 서울, days: 2.0}}]}
- {id: wrong-argument, input: Seoul, expected: [{name: get_weather, arguments: {city: Busan, days: 2}}]}
- {id: two-calls, input: both, expected: [get_time, get_weather]}
- {id: no-call, input: Hello, expected: []}
- {id: needless, input: Seoul, expected: []}
- id: after-a-result
  expected: []
  input:
    - {role: user, content: Seoul}
    - {role: assistant, tool_calls: [{id: call_0, type: function, function: {name: get_weather, arguments: '{"city": "Seoul"}'}}]}
    - {role: tool, tool_call_id: call_0, content: Snow}
`

func weatherModel(c fakellm.Call) fakellm.Reply {
	weather := eval.ToolCall{ID: "call_1", Name: "get_weather", Arguments: []byte(`{"days": 2, "city": "서울"}`)}
	switch c.Prompt() {
	case "Seoul":
		return fakellm.Reply{ToolCalls: []eval.ToolCall{weather}}
	case "both":
		return fakellm.Reply{
			Text:      "One moment.",
			ToolCalls: []eval.ToolCall{weather, {ID: "call_2", Name: "get_time", Arguments: []byte("{}")}},
		}
	}
	return fakellm.Echo(c)
}

func TestToolsWithEveryProvider(t *testing.T) {
	t.Parallel()
	required := map[llm.API]string{
		llm.Anthropic: "tools.0.input_schema.required.0",
		llm.OpenAI:    "tools.0.function.parameters.required.0",
		llm.Responses: "tools.0.parameters.required.0",
		llm.Converse:  "toolConfig.tools.0.toolSpec.inputSchema.json.required.0",
		llm.Google:    "tools.0.functionDeclarations.0.parametersJsonSchema.required.0",
	}
	for _, name := range []string{"claude-sonnet-5-5", "gpt-4.1", "gpt-6.2-sol", "gemini-3.8-flash", "bedrock/acme"} {
		t.Run(name, func(t *testing.T) {
			fake := fakellm.New(t, weatherModel)
			p := newProject(t, fake.Env()...)
			p.write("suite.yaml", toolSuite+"cache: all\nmodel: "+name)
			p.write("cases.yaml", toolCases)
			p.assay(0, "run", "--config", "suite.yaml", "--output", "live.json").
				says(`get_weather.city is "서울", expected "Busan"`, "unexpected call of get_weather")
			p.assay(0, "run", "--config", "suite.yaml", "--output", "cached.json")
			p.assay(0, "run", "--config", "suite.yaml", "--output", "again.json", "--outputs", "live.json")
			for _, run := range []string{"live.json", "cached.json", "again.json"} {
				p.want(run, "per_case_results.#.scores.tool_calls", "[1,0,1,1,0,1]", "per_case_results.0.tool_calls.0.arguments.city", "서울",
					"per_case_results.2.output", "One moment.", "per_case_results.5.output", "Snow")
			}
			calls := fake.Calls()
			if len(calls) == 0 || len(calls) > 6 {
				t.Fatalf("%d calls for six cases", len(calls))
			}
			for _, c := range calls {
				if !slices.Equal(c.Tools, []string{"get_weather", "get_time"}) || c.Body.Get(required[c.API]).Str != "city" {
					t.Errorf("the tools were sent as %s", c.Body.Get("tools"))
				}
				if c.Prompt() == "Snow" && (len(c.Messages[1].ToolCalls) != 1 || c.Messages[2].Role != "tool") {
					t.Errorf("the earlier call and its result were sent as %+v", c.Messages)
				}
			}

			p.write("suite.yaml", strings.Replace(p.read("suite.yaml"), "in a city", "in a town", 1))
			if p.assay(0, "run", "--config", "suite.yaml"); fake.Count() == len(calls) {
				t.Error("an edited tool was answered from the cache")
			}
		})
	}
}

func TestMistakesInExpectedToolCallsAreFoundBeforeAnyCall(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, weatherModel)
	p := newProject(t, fake.Env()...)
	p.write("suite.yaml", toolSuite+"model: gpt-6.2-sol")
	p.write("cases.yaml", "- {input: a, expected: [{name: get_weather, argumnets: {city: Oslo}}]}\n- {input: b}\n")
	if p.assay(2, "run", "--config", "suite.yaml").says("cases.yaml:1", `"argumnets"`, "cases.yaml:2"); fake.Count() > 0 {
		t.Errorf("%d calls before the refusal", fake.Count())
	}
}
