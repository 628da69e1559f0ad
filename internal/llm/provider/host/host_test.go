package host

import (
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm/catalog"
)

// Every row has a key, so no cloud's library looks for a login, and none makes a call.
func TestAddresses(t *testing.T) {
	const vertex = "GOOGLE_CLOUD_API_KEY=k GOOGLE_CLOUD_PROJECT=p GOOGLE_CLOUD_LOCATION="
	const azure = "AZURE_OPENAI_API_KEY=k AZURE_OPENAI_ENDPOINT="
	for _, tc := range []struct{ model, env, want string }{
		{"gpt-x", "OPENAI_API_KEY=k", "https://api.openai.com/v1/"},
		{"gpt-x", "OPENAI_API_KEY=k OPENAI_BASE_URL=http://h:1/", "http://h:1/"},
		{"gpt-x", "OPENAI_API_KEY=k OPENAI_BASE_URL=http://h/v1/chat/completions", "http://h/v1/"},
		{"claude-x", "ANTHROPIC_AUTH_TOKEN=k", "https://api.anthropic.com/v1/"},
		{"claude-x", "ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=http://h/a/v1/?b=1", "http://h/a/v1/?b=1"},
		{"gemini-x", "GEMINI_API_KEY=k", "https://generativelanguage.googleapis.com/v1beta/"},
		{"gemini-x", "GEMINI_API_KEY=k GOOGLE_GEMINI_BASE_URL=http://v1", "http://v1/v1beta/"},
		{"azure/d", azure + "https://r.openai.azure.com/", "https://r.openai.azure.com/openai/v1/"},
		{"azure/d", azure + "https://r.openai.azure.com/openai/v1/", "https://r.openai.azure.com/openai/v1/"},
		{"azure/d", azure + "https://r.openai.azure.com/openai/deployments/d/chat/completions?api-version=2025-01-01",
			"https://r.openai.azure.com/openai/v1/"},
		{"azure/d", azure + "https://r.services.ai.azure.com/api/projects/p", "https://r.services.ai.azure.com/openai/v1/"},
		{"azure/d", azure + "https://openai/team", "https://openai/team/openai/v1/"},
		{"azure/claude-x", azure + "https://r.openai.azure.com", "https://r.services.ai.azure.com/anthropic/v1/"},
		{"bedrock/m", "AWS_BEARER_TOKEN_BEDROCK=k AWS_REGION=eu-west-1", "https://bedrock-runtime.eu-west-1.amazonaws.com/"},
		{"bedrock/m", "AWS_BEARER_TOKEN_BEDROCK=k AWS_DEFAULT_REGION=us-west-2", "https://bedrock-runtime.us-west-2.amazonaws.com/"},
		{"bedrock/m", "AWS_BEARER_TOKEN_BEDROCK=k AWS_ENDPOINT_URL=http://h:1", "http://h:1/"},
		{"bedrock/m", "AWS_BEARER_TOKEN_BEDROCK=k", "AWS_REGION is not set"},
		{"bedrock/m", "AWS_BEARER_TOKEN_BEDROCK=k AWS_REGION=example.com/", "not a region"},
		{"vertex/gemini-x", vertex, "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/google/"},
		{"vertex/gemini-x", vertex + "eu", "https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu/publishers/google/"},
		{"vertex/claude-x", vertex + "us-east5",
			"https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/"},
		{"vertex/gemini-x", "GOOGLE_CLOUD_API_KEY=k", "https://aiplatform.googleapis.com/v1/publishers/google/"},
		{"vertex/gemini-x", vertex + "example.com/", "not a region"},
		{"groq/m", "GROQ_API_KEY=k GROQ_BASE_URL=http://h:1", "http://h:1/openai/v1/"},
		{"groq/m", "", "GROQ_API_KEY is not set"},
		{"ollama/m", "", "http://127.0.0.1:11434/v1/"},
		{"ollama/m", "OLLAMA_HOST=gpu-box", "http://gpu-box:11434/v1/"},
		{"ollama/m", "OLLAMA_HOST=:8000", "http://127.0.0.1:8000/v1/"},
		{"ollama/m", "OLLAMA_HOST=https://ollama.example.com/", "https://ollama.example.com/v1/"},
	} {
		t.Run(tc.model+" "+tc.env, func(t *testing.T) {
			for _, pair := range os.Environ() {
				name, _, _ := strings.Cut(pair, "=")
				t.Setenv(name, "")
			}
			for pair := range strings.FieldsSeq(tc.env + " AWS_CONFIG_FILE=" + os.DevNull + " AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv(name, value)
			}
			e, err := catalog.New(nil, nil).Resolve(tc.model)
			if err != nil {
				t.Fatal(err)
			}
			h, err := Connect(e)
			got := strings.TrimSuffix(h.BaseURL+"?"+h.Query, "?")
			if err != nil && !strings.Contains(err.Error(), tc.want) || err == nil && got != tc.want {
				t.Errorf("got %s (%v), want %s", got, err, tc.want)
			}
		})
	}
}
