package catalog

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/llm"
)

// service is a built-in provider.
type service struct {
	llm.Service
	// apis lists the protocols that it speaks, the usual one first.
	apis []llm.API
	// urlVariables lists the variables that give it another address.
	urlVariables []string
}

var services = map[string]service{
	"anthropic": {
		Service: llm.Service{
			DefaultURL: "https://api.anthropic.com", KeyVariables: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"},
		},
		apis: []llm.API{llm.Anthropic}, urlVariables: []string{"ANTHROPIC_BASE_URL"},
	},
	"openai": openAICompatible("https://api.openai.com/v1", "OPENAI_API_KEY"),
	"google": {
		Service: llm.Service{
			DefaultURL: "https://generativelanguage.googleapis.com", KeyVariables: []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"},
		},
		apis: []llm.API{llm.Google}, urlVariables: []string{"GOOGLE_GEMINI_BASE_URL"},
	},

	"azure": cloudService(llm.Azure, "AZURE_OPENAI_ENDPOINT", []string{"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"},
		llm.OpenAI, llm.Responses, llm.Anthropic),
	"bedrock": cloudService(llm.Bedrock, "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", []string{"AWS_BEARER_TOKEN_BEDROCK"},
		llm.Converse, llm.OpenAI, llm.Responses),
	"vertex": cloudService(llm.Vertex, "GOOGLE_VERTEX_BASE_URL", []string{"GOOGLE_CLOUD_API_KEY"}, llm.Google, llm.Anthropic),

	"ollama":     localServer("http://127.0.0.1:11434/v1", "OLLAMA_API_KEY", ollamaHost),
	"lmstudio":   localServer("http://127.0.0.1:1234/v1", "LMSTUDIO_API_KEY"),
	"openrouter": openAICompatible("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
	"groq":       openAICompatible("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
	"together":   openAICompatible("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
	"mistral":    openAICompatible("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
	"deepseek":   openAICompatible("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
	"xai":        openAICompatible("https://api.x.ai/v1", "XAI_API_KEY"),
	"cerebras":   openAICompatible("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
	"perplexity": openAICompatible("https://api.perplexity.ai", "PERPLEXITY_API_KEY"),
	"fireworks":  openAICompatible("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
	"moonshot":   openAICompatible("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
	"nebius":     openAICompatible("https://api.studio.nebius.com/v1", "NEBIUS_API_KEY"),
	"sambanova":  openAICompatible("https://api.sambanova.ai/v1", "SAMBANOVA_API_KEY"),
	"hyperbolic": openAICompatible("https://api.hyperbolic.ai/inference/v1", "HYPERBOLIC_API_KEY"),
}

// openAICompatible describes a service that speaks OpenAI's protocols. Its address can be set in NAME_BASE_URL.
func openAICompatible(defaultURL, keyVariable string) service {
	return service{
		Service:      llm.Service{DefaultURL: defaultURL, KeyVariables: []string{keyVariable}},
		apis:         []llm.API{llm.OpenAI, llm.Responses},
		urlVariables: []string{strings.TrimSuffix(keyVariable, "API_KEY") + "BASE_URL"},
	}
}

// localServer describes a compatible server that people run themselves, mostly with no key.
func localServer(defaultURL, keyVariable string, moreURLVariables ...string) service {
	s := openAICompatible(defaultURL, keyVariable)
	s.KeyOptional, s.urlVariables = true, append(s.urlVariables, moreURLVariables...)
	return s
}

func cloudService(name llm.Cloud, urlVariable string, keyVariables []string, apis ...llm.API) service {
	return service{
		Service: llm.Service{Cloud: name, KeyVariables: keyVariables, KeyOptional: true},
		apis:    apis, urlVariables: []string{urlVariable},
	}
}

// defaultAPI returns the protocol in which the service serves a family of models.
func (s service) defaultAPI(family string) llm.API {
	if family == "claude" && (s.Cloud == llm.Azure || s.Cloud == llm.Vertex) {
		return llm.Anthropic
	}
	return s.apis[0]
}

// urlFromEnv returns the address that the environment gives the service, and the variable that holds it.
func (s service) urlFromEnv() (address, variable string) {
	for _, variable := range s.urlVariables {
		switch address := strings.TrimSpace(os.Getenv(variable)); {
		case address == "":
		case variable == ollamaHost:
			return ollamaURL(address), variable
		default:
			return address, variable
		}
	}
	return "", ""
}

const ollamaHost = "OLLAMA_HOST"

// ollamaURL completes an address as Ollama's own clients do: it may lack its scheme, its host or its port.
func ollamaURL(address string) string {
	if strings.Contains(address, "://") {
		return strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1") + "/v1"
	}
	parsed, err := url.Parse("http://" + address)
	if err != nil {
		return address
	}
	parsed.Host = net.JoinHostPort(cmp.Or(parsed.Hostname(), "127.0.0.1"), cmp.Or(parsed.Port(), "11434"))
	return ollamaURL(parsed.String())
}

// KeyVariables returns, sorted, the variables from which the built-in providers read their keys.
func KeyVariables() []string {
	var names []string
	for _, s := range services {
		names = append(names, s.KeyVariables...)
	}
	slices.Sort(names)
	return names
}
