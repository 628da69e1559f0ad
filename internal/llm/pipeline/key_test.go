package pipeline

import (
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/catalog"
)

// The keys are those of format 1. A change to one would empty users' caches.
func TestCacheKeysStayAsTheyWere(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"} {
		t.Setenv(name, "")
	}
	stack := New(Config{Cache: emptyCache{}, Models: catalog.New(map[string]llm.Provider{
		"local": {API: llm.Anthropic, BaseURL: "http://127.0.0.1:8080/v1/", Headers: map[string]string{"X-Team": "${TEAM}"}},
		"groq":  {API: llm.OpenAI, BaseURL: "https://api.groq.com/openai/v1"},
	}, nil)})
	for name, want := range map[string]string{
		"claude-sonnet-5-5": "adbe610186e49d8ebdebdf232488fefe", "gpt-6.2-sol": "c27cf70c1ad3d7032d9904a9ab58d070",
		"gemini-3.8-flash": "52c496564adc3a626c167351d9bc94e5", "local/x": "594cc54c4d0365d27620b243a304c1b9",
		"groq/x": "8d2d0aaca2b0a8c5ce3f39436b0b24d5",
	} {
		c, err := stack.newCall(llm.Request{
			Model: name, Messages: []eval.Message{{Role: "user", Content: "hi"}}, Tools: []llm.Tool{{Name: "now"}}, MaxTokens: 1024,
			Greedy: true,
		})
		if err != nil || c.cacheKey != want {
			t.Errorf("%s: got %s (%v), want %s", name, c.cacheKey, err, want)
		}
	}
}

type emptyCache struct{ Cache }
