package promptfoo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// provider is what one of the config's providers sets in a suite or a variant.
type provider struct {
	label  string
	model  string
	target object
	params object
	tools  []any
}

// openAICompatible lists the services that promptfoo knows by name and that speak OpenAI's protocol.
var openAICompatible = map[string]struct{ url, key string }{
	"ollama":     {"http://localhost:11434/v1", ""},
	"openrouter": {"https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
	"groq":       {"https://api.groq.com/openai/v1", "GROQ_API_KEY"},
	"deepseek":   {"https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"},
	"mistral":    {"https://api.mistral.ai/v1", "MISTRAL_API_KEY"},
	"togetherai": {"https://api.together.xyz/v1", "TOGETHER_API_KEY"},
	"xai":        {"https://api.x.ai/v1", "XAI_API_KEY"},
}

// In a provider's config, serverKeys say how to reach the server, and paramKeys are sent with each call.
var (
	serverKeys = []string{"apiBaseUrl", "apiKey", "apiKeyEnvar", "apiKeyRequired", "headers"}
	paramKeys  = []string{
		"temperature", "max_tokens", "max_completion_tokens", "top_p", "top_k", "seed", "stop", "stop_sequences", "presence_penalty",
		"frequency_penalty", "response_format", "reasoning_effort", "tool_choice", "thinking",
		"maxOutputTokens", "topP", "topK", "stopSequences", "generationConfig",
	}
)

func (c *converter) convertProviders(n *yamltree.Node) (providers []provider) {
	for _, item := range listOf(n) {
		for _, entry := range listOf(c.resolveRefs(item)) {
			if p, ok := c.convertProvider(entry, true); ok {
				providers = append(providers, p)
			}
		}
	}
	return providers
}

// convertProvider converts an id, {id, config}, or {ID: {config}}. underTest is false for a grader.
func (c *converter) convertProvider(n *yamltree.Node, underTest bool) (p provider, ok bool) {
	id, options := cmp.Or(textOf(n.Get("id")), n.Text), n
	if id == "" && len(n.Entries) == 1 {
		id, options = n.Entries[0].Key, n.Entries[0].Value
	}
	if options.Kind == yamltree.Map {
		c.noteUnknownKeys(options, "the provider's ", "id", "label", "config")
	}
	config := c.resolveRefs(options.Get("config"))
	p.label = textOf(options.Get("label"))
	vendor, name, _ := strings.Cut(id, ":")
	if underTest && id == "echo" {
		p.label, p.target = cmp.Or(p.label, id), object{{"command", []any{"cat"}}}
		return p, true
	}
	if underTest && (vendor == "http" || vendor == "https") {
		p.label, p.target = cmp.Or(p.label, "http"), c.httpTarget(id, config, n.Position)
		return p, p.target != nil
	}
	name, ok = c.modelName(vendor, name, n.Position)
	if !ok {
		c.noteOmitted(n.Position, `the provider %s is left out; name an OpenAI-compatible server under "providers", `+
			`or your own code as "target"`, eval.Quote(id))
		return p, false
	}
	c.noteUnknownKeys(config, "config.", slices.Concat(serverKeys, paramKeys, []string{"tools", "passthrough", "omitDefaults"})...)
	p.label, p.model = cmp.Or(p.label, name), c.serverName(vendor, config, n.Position)+"/"+name
	p.params, p.tools = c.convertParams(config), c.convertTools(config.Get("tools"))
	if underTest && textOf(config.Get("omitDefaults")) != "true" {
		c.addDefaultParams(&p, vendor, name, n.Position)
	}
	return p, true
}

// modelName removes the kind of API, such as "chat:", from a model's name. It returns false for a model that assay cannot call.
func (c *converter) modelName(vendor, name string, pos problem.Position) (string, bool) {
	if _, ok := openAICompatible[vendor]; !ok && vendor != "openai" && vendor != "anthropic" && vendor != "google" {
		return "", false
	}
	switch kind, rest, _ := strings.Cut(name, ":"); kind {
	case "chat", "messages", "embedding", "embeddings":
		name = rest
	case "responses", "completion":
		c.noteDifference(pos, "assay calls this model through the chat API, not the %s API", kind)
		name = rest
	case "assistant", "image", "realtime", "moderation", "video", "live", "agents", "tts", "transcription", "codex-sdk", "claude-agent-sdk":
		return "", false
	}
	return name, name != "" && !isTemplate(name) && strings.TrimSpace(name) == name
}

var reasoningModel = lazy.Regexp(`(^|/)(o\d|gpt-([5-9]|\d\d)(\.|-|$))`)

// addDefaultParams sets the parameters that promptfoo sends by default.
func (c *converter) addDefaultParams(p *provider, vendor, name string, pos problem.Position) {
	switch {
	case vendor == "anthropic":
		p.params.setDefault("max_tokens", 1024)
		if p.params.get("temperature") == nil {
			c.noteDifference(pos, `promptfoo sends temperature 0 to the Claude models that take one; add it to "params" if this one does`)
		}
	case vendor == "google", vendor == "ollama", reasoningModel().MatchString(name):
	default:
		p.params.setDefault("temperature", 0)
		if p.params.get("max_completion_tokens") == nil {
			p.params.setDefault("max_tokens", 1024)
		}
	}
}

func (c *converter) convertParams(config *yamltree.Node) (params object) {
	for _, key := range config.Keys() {
		if value := config.Get(key); slices.Contains(paramKeys, key) && isSet(value) {
			if isFile(value) {
				value = c.resolveRefs(value)
			}
			params.set(key, value.Value())
		}
	}
	for _, key := range config.Get("passthrough").Keys() {
		params.set(key, config.Get("passthrough").Get(key).Value())
	}
	return params
}

// convertTools converts functions in OpenAI's form or Anthropic's.
func (c *converter) convertTools(n *yamltree.Node) (tools []any) {
	for _, item := range listOf(c.resolveRefs(n)) {
		function := cmp.Or(item.Get("function"), item)
		schema := cmp.Or(function.Get("parameters"), function.Get("input_schema"))
		if textOf(function.Get("name")) == "" || isSet(schema) && schema.Kind != yamltree.Map {
			c.noteOmitted(item.Position, "this tool is left out: it is not a function with a name and a schema")
			continue
		}
		c.noteUnknownKeys(function, "the tool's ", "name", "description", "parameters", "input_schema")
		c.noteDifference(n.Position,
			"checks see only the reply's text, where promptfoo shows them the tool calls; use the tool_calls metric")
		tools = append(tools, withoutEmpty(object{
			{"name", function.Get("name").Text}, {"description", textOf(function.Get("description"))}, {"parameters", schema.Value()},
		}))
	}
	return tools
}
