package promptfoo

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// paramKeys are the keys of a provider's config that are sent with each call as they are.
var paramKeys = strings.Fields(`temperature max_tokens max_completion_tokens max_output_tokens top_p top_k min_p seed stop stop_sequences
	presence_penalty frequency_penalty repetition_penalty logit_bias logprobs top_logprobs
	reasoning_effort reasoning_format include_reasoning verbosity thinking
	tool_choice parallel_tool_calls service_tier store user metadata prompt_cache_key prompt_cache_retention truncation include text
	max_tool_calls output_config safe_prompt random_seed prompt_mode search_parameters search_domain_filter search_recency_filter
	return_related_questions return_images web_search_options search_after_date_filter search_before_date_filter transforms route provider
	maxOutputTokens maxTokens topP topK stopSequences generationConfig safetySettings toolConfig thinkingConfig responseMimeType
	data_sources guardrailConfig additionalModelRequestFields performanceConfig reasoningConfig compound_custom`)

var (
	// renamedParams are sent under another name.
	renamedParams = map[string]string{
		"num_predict": "max_tokens", "max_gen_len": "max_tokens", "max_new_tokens": "max_tokens", "maxTokenCount": "max_tokens",
		"tool_config": "toolConfig",
	}
	// paramGroups hold more parameters, and systemKeys a system prompt.
	paramGroups = []string{"inferenceConfig", "interfaceConfig", "textGenerationConfig", "parameters"}
	systemKeys  = []string{"instructions", "systemInstruction", "system"}
	// handledKeys are read elsewhere.
	handledKeys = slices.Concat(serverKeys, []string{"omitDefaults", "anthropic_version", "inferenceModelType", "isReasoningModel", "o1"})
)

// convertConfig adds to p what a model's config says.
func (c *converter) convertConfig(p *provider, config *yamltree.Node) {
	if isSet(config) && config.Kind != yamltree.Map {
		c.noteUnknownKeys(config, "config.")
	}
	for _, entry := range entriesOf(config) {
		key, value := entry.Key, entry.Value
		c.noteSchemaOrder(value)
		switch {
		case !isSet(value), slices.Contains(handledKeys, key):
		case p.parts.builtin == "bedrock" && (key == "toolChoice" || key == "tool_choice"):
			c.convertBedrockToolChoice(p, entry)
		case slices.Contains(paramKeys, key), renamedParams[key] != "":
			if p.params.set(cmp.Or(renamedParams[key], key), c.resolveNested(value)); value.Get("tools") != nil {
				c.noteToolFormat(value.Position)
			}
		case slices.Contains(paramGroups, key):
			c.convertConfig(p, value)
		case key == "passthrough", key == "extra_body":
			for _, inner := range value.Entries {
				p.params.set(inner.Key, inner.Value.Value())
			}
		case slices.Contains(systemKeys, key):
			p.system = toJinja(c.systemText(value))
		case key == "tools":
			c.convertTools(p, value)
		case key == "functions":
			c.convertTools(p, value)
			c.noteDifference(value.Position, "functions are sent as tools, and checks see only a reply's first call")
			p.transforms = append(p.transforms, nodeCode(firstCall))
		case !c.convertOtherParam(p, key, value):
			c.noteUnknownKey(entry, "config.")
		}
	}
}

// convertOtherParam converts a parameter whose form differs from the provider's own. It returns false for an unknown key.
func (c *converter) convertOtherParam(p *provider, key string, value *yamltree.Node) bool {
	switch key {
	case "response_format":
		p.params.set(key, chatResponseFormat(c.resolveNested(value), p.responses))
	case "responseSchema":
		schema := c.resolveNested(value)
		if text, isText := schema.(string); isText {
			_ = eval.DecodeJSON([]byte(text), &schema) // The provider refuses what is no schema.
		}
		p.params.set(key, schema)
		p.params.setDefault("responseMimeType", "application/json")
	case "output_format", "effort":
		config, _ := p.params.get("output_config").(map[string]any)
		merged := map[string]any{strings.TrimPrefix(key, "output_"): c.resolveNested(value)}
		maps.Copy(merged, config)
		p.params.set("output_config", merged)
	case "reasoning":
		if effort := value.Get("effort"); !p.responses && isSet(effort) {
			c.noteUnknownKeys(value, "config.reasoning.", "effort")
			key, value = "reasoning_effort", effort
		}
		p.params.set(key, value.Value())
	case "function_call":
		if name := value.Get("name"); isSet(name) {
			p.params.set("tool_choice", object{{"type", "function"}, {"function", object{{"name", name.Text}}}})
		} else {
			p.params.set("tool_choice", value.Value())
		}
	case "showThinking":
		if value.Text != "false" {
			c.noteDifference(value.Position, "checks never see a model's thoughts, whatever showThinking says")
		}
	default:
		return false
	}
	return true
}

// noteSchemaOrder notes a schema whose properties assay sends in another order than they were written.
func (c *converter) noteSchemaOrder(n *yamltree.Node) {
	if isFile(n) && isData(n.Text) {
		n = c.resolveRefs(n)
	}
	if n == nil {
		return
	}
	var first []string
	for _, name := range listOf(n.Get("required")) {
		first = append(first, name.Text)
	}
	written := n.Get("properties").Keys()
	others := slices.DeleteFunc(slices.Sorted(slices.Values(written)), func(name string) bool { return slices.Contains(first, name) })
	if len(written) > 1 && !slices.Equal(written, append(first, others...)) {
		c.noteDifference(n.Position, `a schema's properties are sent in the order of its "required" list, and then by name`)
	}
	inner := slices.Clone(n.Items)
	for _, entry := range n.Entries {
		inner = append(inner, entry.Value)
	}
	for _, one := range slices.DeleteFunc(inner, isFile) { // A file may name itself.
		c.noteSchemaOrder(one)
	}
}

// resolveNested returns a value in which each file:// of YAML or JSON is replaced by the file's content.
func (c *converter) resolveNested(n *yamltree.Node) any {
	if isFile(n) {
		n = c.resolveRefs(n)
	}
	return eval.MapLeaves(n.Value(), func(leaf any) any {
		if text, _ := leaf.(string); strings.HasPrefix(text, fileScheme) && isData(text) {
			return c.parse(resolvePath(c.dir, text), n.Position).Value()
		} else if isTemplate(text) || strings.HasPrefix(text, fileScheme) {
			c.noteOmitted(n.Position, "%s is sent as it is written: a parameter cannot be a template or a program", eval.Quote(text))
		}
		return leaf
	})
}

// chatResponseFormat writes a format of the Responses API, which has its schema at the top, as chat completions take it.
// For that API, promptfoo makes a schema strict by default.
func chatResponseFormat(format any, responses bool) any {
	flat, _ := format.(map[string]any)
	if flat["type"] != "json_schema" {
		return format
	}
	inner := map[string]any{"name": "response_schema"}
	if responses {
		inner["strict"] = true
	}
	nested, _ := flat["json_schema"].(map[string]any)
	maps.Copy(inner, flat)
	maps.Copy(inner, nested)
	delete(inner, "type")
	delete(inner, "json_schema")
	return object{{"type", "json_schema"}, {"json_schema", inner}}
}

// systemText reads a system prompt that is a text, a file, or Gemini's parts.
func (c *converter) systemText(n *yamltree.Node) string {
	var texts []string
	for _, part := range listOf(cmp.Or(n.Get("parts"), n)) {
		part = cmp.Or(part.Get("text"), part)
		text := part.Text
		if isFile(part) {
			text, _ = c.read(resolvePath(c.dir, text), part.Position)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, "\n")
}

var reasoningModel = lazy.Regexp(`(^|/)(o\d|gpt-([5-9]|\d\d)(\.|-|$))`)

// addDefaultParams sets the parameters that promptfoo sends by default.
func (c *converter) addDefaultParams(p *provider, m model, pos problem.Position) {
	limited := slices.ContainsFunc(p.params, func(f field) bool { return strings.HasPrefix(f.key, "max") && f.key != "max_tool_calls" })
	switch {
	case m.isGemini(), m.vendor == "ollama", m.vendor == "litellm", reasoningModel().MatchString(m.name):
		return
	case m.isClaude():
		if p.params.get("temperature") == nil && p.params.get("thinking") == nil {
			c.noteDifference(pos, `promptfoo sends temperature 0 to the Claude models that take one; add it to "params" if this one does`)
		}
	default:
		p.params.setDefault("temperature", 0)
	}
	if !limited {
		p.params.set("max_tokens", 1024)
	}
}
