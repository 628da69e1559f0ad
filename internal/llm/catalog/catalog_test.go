package catalog

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

var testProviders = map[string]llm.Provider{
	"local":  {API: llm.OpenAI, BaseURL: "http://127.0.0.1:8080/v1"},
	"google": {RequestsPerMinute: 60},
	"bare":   {API: llm.OpenAI},
	"mute":   {BaseURL: "http://127.0.0.1:8080"},
	"azur":   {Stream: true},
	"vertex": {API: llm.OpenAI},
	"shell":  {API: llm.OpenAI, BaseURL: "$GATEWAY_URL"},
	"typo":   {API: llm.OpenAI, BaseURL: "user:hunter2@127.0.0.1:8080"},
}

func TestResolve(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, provider, wire, family string
		builtin                      bool
	}{
		{"claude-sonnet-5-5", "anthropic", "claude-sonnet-5-5", "claude", true},
		{"gpt-6.2-sol", "openai", "gpt-6.2-sol", "gpt", true},
		{"o4-mini", "openai", "o4-mini", "gpt", true},
		{"text-embedding-3-small", "openai", "text-embedding-3-small", "text", true},
		{"gemini-3.8-flash", "google", "gemini-3.8-flash", "gemini", true},
		{"openai/ft:gpt-4o:acme", "openai", "ft:gpt-4o:acme", "gpt", true},
		{"local/Qwen/Qwen3-8B", "local", "Qwen/Qwen3-8B", "qwen", false},
		{"local/us.anthropic.claude-opus-4-6", "local", "us.anthropic.claude-opus-4-6", "claude", false},
		{"local/acme-2", "local", "acme-2", "acme", false},
	} {
		e, err := New(testProviders, nil).Resolve(tc.name)
		if err != nil || e.ProviderName != tc.provider || e.Model != tc.wire || e.Family != tc.family || e.Builtin != tc.builtin {
			t.Errorf("%s: %+v, %v", tc.name, e, err)
		}
	}
}

func TestResolveRefuses(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"llama3": "no known provider", "": "no known provider", "openai/": "no known provider", "locl/x": "local, mute",
		"bare/x": "no base_url", "mute/x": "which protocol", "typo/x": "not an http or https URL",
		"azur/x": `did you mean "azure"`, "vertex/x": `leave api out to use "gemini"`, "shell/x": "${GATEWAY_URL}",
	} {
		_, err := New(testProviders, nil).Resolve(name)
		if _, ok := problem.As(err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want a problem with %q", name, err, want)
		}
	}
}

func TestBaseURLDecidesWhoseServerItIs(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
	if e, _ := New(nil, nil).Resolve("gpt-5"); !e.Builtin || e.BaseURL != "http://127.0.0.1:1/v1" {
		t.Errorf("from the environment: %+v", e)
	}
	moved := map[string]llm.Provider{"openai": {BaseURL: "http://127.0.0.1:2/v1"}}
	if e, _ := New(moved, nil).Resolve("gpt-5"); e.Builtin || e.API != llm.OpenAI || e.BaseURL != "http://127.0.0.1:2/v1" {
		t.Errorf("from the suite: %+v", e)
	}
}
