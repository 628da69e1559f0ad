package provider

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm"
)

// BenchmarkCall compares one call through each client with one with bare net/http.
// The server, in the same process, answers with constant bytes.
func BenchmarkCall(b *testing.B) {
	text := strings.Repeat("A short answer. ", 20)
	answer := []byte(`{"choices":[{"message":{"content":"` + text + `"},"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":9,"input_tokens":9},` +
		`"content":[{"type":"text","text":"a"}],"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(answer)
	}))
	defer server.Close()
	b.Run("bare", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			response, err := http.Post(server.URL, "application/json", bytes.NewReader(answer))
			if err != nil {
				b.Fatal(err)
			}
			_, _ = io.ReadAll(response.Body)
			response.Body.Close()
		}
	})
	for _, api := range []llm.API{llm.OpenAI, llm.Anthropic, llm.Google} {
		b.Run(string(api), func(b *testing.B) {
			b.ReportAllocs()
			asker, request := dial(b, hostAPI{"local", api}.endpoint(b, "acme-2", server.URL)), userRequest(text)
			for b.Loop() {
				if _, err := asker.Ask(b.Context(), request); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
