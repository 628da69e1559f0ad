package promptfoo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/structured"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// convertTools converts functions in the forms of OpenAI, Anthropic, Gemini and Bedrock. A list of only the provider's own tools,
// such as web search, is sent as it is.
func (c *converter) convertTools(p *provider, n *yamltree.Node) {
	var others []*yamltree.Node
	for _, entry := range listOf(c.resolveRefs(n)) {
		for _, item := range listOf(c.resolveRefs(entry)) {
			functions := cmp.Or(item.Get("functionDeclarations"), item.Get("function_declarations"), item.Get("function"),
				item.Get("toolSpec"))
			isFunction := item.Get("name") != nil && slices.Contains([]string{"", "function", "custom"}, textOf(item.Get("type")))
			if functions == nil && !isFunction {
				others = append(others, item)
				continue
			}
			for _, function := range listOf(cmp.Or(functions, item)) {
				c.addTool(p, function)
			}
		}
	}
	for _, other := range others {
		if len(p.tools) > 0 || other.Kind != yamltree.Map {
			c.noteOmitted(other.Position, "this tool is left out: it is not a function with a name and a schema")
		} else {
			sent, _ := p.params.get("tools").([]any)
			p.params.set("tools", append(sent, other.Value()))
		}
	}
	if m := p.parts; len(p.tools) > 0 && (m.isClaude() || m.isGemini() || m.builtin == "bedrock" || m.kind == "responses") {
		c.noteToolFormat(n.Position)
	}
}

// convertBedrockToolChoice converts a choice in the form of OpenAI, Anthropic or Bedrock to that of the Converse API.
func (c *converter) convertBedrockToolChoice(p *provider, entry yamltree.Entry) {
	n, choice := entry.Value, object{}
	switch name, mode := cmp.Or(n.Get("tool"), n.Get("function"), n).Get("name"), textOf(cmp.Or(n.Get("type"), n)); {
	case isSet(name):
		choice.set("tool", object{{"name", name.Text}})
	case mode == "auto":
		choice.set("auto", map[string]any{})
	case mode == "any", mode == "required":
		choice.set("any", map[string]any{})
	default:
		c.noteUnknownKey(entry, "config.")
		return
	}
	p.params.set("toolConfig", object{{"toolChoice", choice}})
}

func (c *converter) noteToolFormat(pos problem.Position) {
	c.noteDifference(pos, "checks see this provider's tool calls in OpenAI's format, [{function: {name, arguments}}]; "+
		"rewrite any script or transform that reads the provider's own, or it will fail a right answer")
}

func (c *converter) addTool(p *provider, function *yamltree.Node) {
	schema := cmp.Or(function.Get("parameters"), function.Get("input_schema"), function.Get("inputSchema").Get("json"))
	if schema = c.resolveRefs(schema); textOf(function.Get("name")) == "" || isSet(schema) && schema.Kind != yamltree.Map {
		c.noteOmitted(function.Position, "this tool is left out: it is not a function with a name and a schema")
		return
	}
	c.noteUnknownKeys(function, "the tool's ", "type", "name", "description", "parameters", "input_schema", "inputSchema")
	tool := withoutEmpty(object{
		{"name", function.Get("name").Text}, {"description", textOf(function.Get("description"))},
		{"parameters", lowerTypes(schema.Value())},
	})
	p.tools, c.tools = append(p.tools, tool), append(c.tools, tool)
}

// lowerTypes rewrites Gemini's types, such as STRING, as JSON Schema has them.
func lowerTypes(schema any) any {
	object, _ := schema.(map[string]any)
	for key, value := range object {
		if name, isText := value.(string); isText && key == "type" {
			object[key] = strings.ToLower(name)
		}
		lowerTypes(value)
	}
	return schema
}

// firstCall is JavaScript for the output of a model that has functions: a call is one {name, arguments}, and not a list.
const firstCall = `output?.[0]?.function ?? output`

// callsOfOutput is JavaScript for the calls in an output, each as {name, arguments}. Arguments that are no JSON stay text.
const callsOfOutput = `const parsed = (text) => { try { return JSON.parse(text) } catch { return text } };
const whole = parsed(output);
const calls = [whole?.tool_calls ?? whole].flat().map((call) => call?.function ?? call?.functionCall ?? call).filter((call) => call?.name)
  .map((call) => ({ name: call.name, arguments: parsed(call.arguments ?? call.args ?? call.input ?? {}) }));
`

// convertValidCalls checks that a reply calls tools, and each as its schema says.
func (a assertion) convertValidCalls() (object, error) {
	var forms []any
	for _, tool := range a.tools {
		properties := map[string]any{"name": map[string]any{"const": tool.get("name")}}
		if schema := tool.get("parameters"); schema != nil {
			properties["arguments"] = schema
		}
		if form := map[string]any{"properties": properties}; !slices.ContainsFunc(forms, sameAs(form)) {
			forms = append(forms, form)
		}
	}
	if forms == nil {
		return nil, errors.New("no provider has a function to check the calls against")
	}
	schema := map[string]any{"$schema": draft7, "type": "array", "minItems": 1, "items": map[string]any{"anyOf": forms}}
	return object{
		{"type", "checks"}, {"transform", []any{nodeCode(callsOfOutput + "return calls")}},
		{"of", []any{object{{"type", "json_schema"}, {"schema", schema}, {"formats", true}}}},
	}, structured.CheckSchema(schema)
}

func sameAs(value any) func(any) bool {
	return func(other any) bool { return eval.Text(other) == eval.Text(value) }
}

func (a assertion) convertToolCallF1() (object, error) {
	names, err := a.texts()
	threshold, thresholdErr := parseFraction(a.node.Get("threshold"), 1)
	return nodeCode(callsOfOutput + fmt.Sprintf(`const wanted = new Set(%s), called = new Set(calls.map((call) => call.name));
return 2 * [...wanted].filter((name) => called.has(name)).length / (wanted.size + called.size) >= %v`,
		yamltree.ToJSON(names), threshold)), cmp.Or(err, thresholdErr)
}

func (a assertion) convertFinishReason() (object, error) {
	reason, err := a.text()
	expr := map[string]string{
		"stop": "!cut_off && len(tool_calls) == 0", "length": "cut_off", "tool_calls": "!cut_off && len(tool_calls) > 0",
	}[strings.ToLower(reason)]
	if expr == "" && err == nil {
		err = errors.New("only stop, length and tool_calls can be checked")
	}
	a.noteDifference(a.node.Position, "finish-reason takes any reply that is not cut off and calls no tool as stop")
	return object{{"type", "expr"}, {"expr", expr}}, err
}
