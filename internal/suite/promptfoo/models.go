package promptfoo

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// service is where a vendor's models are called: at a built-in provider, or else at a server that speaks OpenAI's protocol.
type service struct{ builtin, url, key string }

// services has each vendor that assay can call, by promptfoo's name for it.
var services = map[string]service{
	"openai": {builtin: "openai"}, "anthropic": {builtin: "anthropic"}, "google": {builtin: "google"}, "palm": {builtin: "google"},
	"azure": {builtin: "azure"}, "azureopenai": {builtin: "azure"}, "bedrock": {builtin: "bedrock"}, "vertex": {builtin: "vertex"},
	"cerebras": {builtin: "cerebras"}, "deepseek": {builtin: "deepseek"}, "fireworks": {builtin: "fireworks"}, "groq": {builtin: "groq"},
	"hyperbolic": {builtin: "hyperbolic"}, "mistral": {builtin: "mistral"}, "moonshot": {builtin: "moonshot"},
	"ollama":     {builtin: "ollama"},
	"openrouter": {builtin: "openrouter"}, "perplexity": {builtin: "perplexity"}, "togetherai": {builtin: "together"},
	"xai": {builtin: "xai"},

	"ai21":          {url: "https://api.ai21.com/studio/v1", key: "AI21_API_KEY"},
	"aimlapi":       {url: "https://api.aimlapi.com/v1", key: "AIML_API_KEY"},
	"alibaba":       {url: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", key: "DASHSCOPE_API_KEY"},
	"cloudflare-ai": {url: "https://api.cloudflare.com/client/v4/accounts/${CLOUDFLARE_ACCOUNT_ID}/ai/v1", key: "CLOUDFLARE_API_KEY"},
	"cohere":        {url: "https://api.cohere.ai/compatibility/v1", key: "COHERE_API_KEY"},
	"cometapi":      {url: "https://api.cometapi.com/v1", key: "COMETAPI_KEY"},
	"databricks":    {url: "${DATABRICKS_WORKSPACE_URL}/serving-endpoints", key: "DATABRICKS_TOKEN"},
	"docker":        {url: "http://localhost:12434/engines/v1"},
	"github":        {url: "https://models.github.ai/inference", key: "GITHUB_TOKEN"},
	"huggingface":   {url: "https://router.huggingface.co/v1", key: "HF_TOKEN"},
	"litellm":       {url: "http://localhost:4000"},
	"llamaapi":      {url: "https://api.llama.com/compat/v1", key: "LLAMA_API_KEY"},
	"localai":       {url: "http://localhost:8080/v1"},
	"nscale":        {url: "https://inference.api.nscale.com/v1", key: "NSCALE_SERVICE_TOKEN"},
	"nvidia":        {url: "https://integrate.api.nvidia.com/v1", key: "NVIDIA_API_KEY"},
	"truefoundry":   {url: "https://llm-gateway.truefoundry.com", key: "TRUEFOUNDRY_API_KEY"},
	"vercel":        {url: "https://ai-gateway.vercel.sh/v1", key: "VERCEL_AI_GATEWAY_API_KEY"},
}

// Between its vendor and its name, a provider's id may have a kind of API.
var (
	chatKinds  = []string{"chat", "messages", "converse", "responses", "completion", "text-generation", "embedding", "embeddings"}
	otherKinds = []string{
		"assistant", "image", "realtime", "moderation", "video", "live", "agents", "agent", "tts", "audio", "voice", "transcription", "kb",
		"knowledge-base", "codex", "codex-sdk", "codex-security", "codex-app-server", "claude-agent-sdk", "claude-code", "chatkit",
		"foundry-agent", "text-classification", "token-classification", "feature-extraction", "sentence-similarity", "ocr",
	}
)

// model is a provider's id in its parts.
type model struct {
	service
	vendor, kind, name string
}

// parseModel returns false for a model that assay cannot call.
func parseModel(id string) (m model, ok bool) {
	m.vendor, m.name, _ = strings.Cut(id, ":")
	m.service, ok = services[m.vendor]
	kind, rest, _ := strings.Cut(m.name, ":")
	if slices.Contains(chatKinds, kind) {
		m.kind, m.name = kind, rest
	}
	return m, ok && !slices.Contains(otherKinds, kind) && m.name != "" && !isTemplate(m.name) && strings.TrimSpace(m.name) == m.name
}

func (m model) isClaude() bool {
	return m.builtin == "anthropic" || (m.builtin == "vertex" || m.builtin == "bedrock") && strings.Contains(m.name, "claude")
}

func (m model) isGemini() bool {
	return m.builtin == "google" || m.builtin == "vertex" && !m.isClaude()
}

func (c *converter) convertModel(id string, config *yamltree.Node, underTest bool, pos problem.Position) (p provider, ok bool) {
	for _, prefix := range []string{"huggingface:sentence-similarity:", "huggingface:feature-extraction:"} {
		if name, embeds := strings.CutPrefix(id, prefix); embeds && !underTest {
			c.noteUnknownKeys(config, "config.")
			c.noteDifference(pos, "assay downloads %s and runs it itself", name)
			return provider{model: name}, true
		}
	}
	m, ok := parseModel(id)
	if !ok {
		return p, false
	}
	responses := m.kind == "responses" && m.vendor == "openai" && c.usesResponses
	switch {
	case m.builtin == "bedrock" && m.kind != "converse" && underTest:
		c.noteDifference(pos, "assay calls Bedrock through the Converse API, which lays out the prompt for the model itself")
	case m.kind == "responses" && !responses, m.kind == "completion", m.kind == "text-generation", m.vendor == "cohere":
		c.noteDifference(pos, "assay calls this model through the chat completions API")
	}
	p.label, p.model = m.name, c.serverName(m, responses, config, pos)+"/"+m.name
	p.parts, p.responses = m, responses
	c.convertConfig(&p, config)
	if underTest && textOf(config.Get("omitDefaults")) != "true" {
		c.addDefaultParams(&p, m, pos)
	}
	return p, true
}
