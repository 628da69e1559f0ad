// Package fakellm is a model server for tests, on loopback. It speaks chat
// completions, Responses, Messages, Gemini and Converse, streamed and not, at the
// paths of every host, with embeddings and both batch APIs. It shares no code with
// the clients, and the providers' own SDKs check it in a test of package provider.
//
//	llm := fakellm.New(t, func(c fakellm.Call) fakellm.Reply { return fakellm.Reply{Text: "Paris"} })
//	cmd.Env = append(cmd.Env, llm.Env()...) // claude-…, gpt-… and gemini-… now reach it
//
// A suite's own provider reaches it at llm.URL+"/v1" (api: openai) or llm.URL (api: anthropic).
package fakellm

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// The keys that Env sets.
const (
	AnthropicKey = "sk-ant-fake-7f3a9c1e5b"
	OpenAIKey    = "sk-fake-2d8b6e4a0c"
	GoogleKey    = "AIza-fake-9e1c7a3f5d"
	AzureKey     = "az-fake-4c6e8a0b2d"
	BedrockKey   = "ABSK-fake-1f3b5d7e9a"
	VertexKey    = "AQ.fake-8a6c4e2b0d"
)

type object = map[string]any

// Server is a running fake.
type Server struct {
	URL     string
	http    *httptest.Server
	closing chan struct{}
	close   sync.Once

	mu            sync.Mutex
	handler       Handler
	calls         []Call
	requests      []string
	active        int
	peak          int
	connections   int
	batches       []*batch
	files         map[string]string
	batchFailures BatchFailures
}

// New starts a server that closes with the test. A nil handler means Echo.
func New(tb testing.TB, handler Handler) *Server {
	s := Start(handler)
	tb.Cleanup(s.Close)
	return s
}

// Start starts a server that the caller must Close. A nil handler means Echo.
func Start(handler Handler) *Server {
	s := &Server{closing: make(chan struct{}), files: map[string]string{}}
	s.Handle(handler)
	mux := http.NewServeMux()
	for path, f := range map[string]protocol{
		"/v1/messages": messages, "/v1/chat/completions": chat, "/v1/embeddings": chat, "/v1/responses": responses,
		"/v1/models/{call}": gemini, "/v1beta/models/{call}": gemini, "/model/{model}/{operation}": converse,
		"/v1/projects/{project}/locations/{location}/publishers/google/models/{call}":    gemini,
		"/v1/projects/{project}/locations/{location}/publishers/anthropic/models/{call}": messages,
	} {
		mux.Handle("POST "+path, s.serve(f))
	}
	// The clouds serve these two protocols under their makers' names.
	mux.Handle("/openai/", http.StripPrefix("/openai", mux))
	mux.Handle("/anthropic/", http.StripPrefix("/anthropic", mux))
	s.routeBatches(mux)
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, route := mux.Handler(r)
		s.withLock(func() { s.requests = append(s.requests, route) })
		mux.ServeHTTP(w, r)
	}))
	s.http.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.withLock(func() { s.connections++ })
		}
	}
	s.http.Start()
	s.URL = s.http.URL
	return s
}

// Close stops the server, ending any stalled call.
func (s *Server) Close() {
	s.close.Do(func() {
		close(s.closing)
		s.http.Close()
	})
}

// Handle replaces the handler.
func (s *Server) Handle(handler Handler) {
	if handler == nil {
		handler = Echo
	}
	s.withLock(func() { s.handler = handler })
}

// Env returns the NAME=value pairs that point Anthropic, OpenAI, Google and the
// three clouds at this server. Each has a key, so that none looks for other credentials.
func (s *Server) Env() []string {
	return []string{
		"ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=" + AnthropicKey,
		"OPENAI_BASE_URL=" + s.URL + "/v1", "OPENAI_API_KEY=" + OpenAIKey,
		"GOOGLE_GEMINI_BASE_URL=" + s.URL, "GEMINI_API_KEY=" + GoogleKey, "GOOGLE_API_KEY=",
		"AZURE_OPENAI_ENDPOINT=" + s.URL, "AZURE_OPENAI_API_KEY=" + AzureKey,
		"AWS_ENDPOINT_URL_BEDROCK_RUNTIME=" + s.URL, "AWS_BEARER_TOKEN_BEDROCK=" + BedrockKey, "AWS_REGION=us-east-1",
		"AWS_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true",
		"GOOGLE_VERTEX_BASE_URL=" + s.URL, "GOOGLE_CLOUD_API_KEY=" + VertexKey,
		"GOOGLE_CLOUD_PROJECT=acme", "GOOGLE_CLOUD_LOCATION=us-east5",
	}
}

// Setenv sets Env in this process for the length of a test, which cannot then be parallel.
func (s *Server) Setenv(tb testing.TB) {
	for _, pair := range s.Env() {
		name, value, _ := strings.Cut(pair, "=")
		tb.Setenv(name, value)
	}
}

// Calls returns every call so far, failed and batched ones included, in order of arrival.
func (s *Server) Calls() (calls []Call) {
	s.withLock(func() { calls = slices.Clone(s.calls) })
	return calls
}

// Requests returns the route of every request so far, such as "GET /v1/batches/{id}".
func (s *Server) Requests() (routes []string) {
	s.withLock(func() { routes = slices.Clone(s.requests) })
	return routes
}

// Count returns the number of calls so far to these models, or with no argument to any.
func (s *Server) Count(models ...string) int {
	return len(slices.DeleteFunc(s.Calls(), func(c Call) bool { return len(models) > 0 && !slices.Contains(models, c.Model) }))
}

// PeakConcurrency returns the most calls that were in flight at once.
func (s *Server) PeakConcurrency() (n int) {
	s.withLock(func() { n = s.peak })
	return n
}

// Connections returns the number of connections that clients have opened.
func (s *Server) Connections() (n int) {
	s.withLock(func() { n = s.connections })
	return n
}

func (s *Server) withLock(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// answer records a call and returns the handler's reply, unless the real provider would reject it.
func (s *Server) answer(call Call) Reply {
	var handler Handler
	s.withLock(func() { s.calls, handler = append(s.calls, call), s.handler })
	if rejected := providerRejection(call); rejected != nil {
		return *rejected
	}
	return handler(call).withDefaults(call)
}

func (s *Server) serve(f protocol) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || !gjson.ValidBytes(body) {
			http.Error(w, "the request is not JSON", http.StatusBadRequest)
			return
		}
		call := f.parse(gjson.ParseBytes(body))
		call.Header, call.Path = r.Header, r.RequestURI
		call.Header.Set("Host", r.Host)
		name, operation := r.PathValue("call"), ""
		if colon := strings.LastIndex(name, ":"); colon >= 0 {
			name, operation = name[:colon], name[colon+1:]
		}
		call.Model = cmp.Or(name, r.PathValue("model"), call.Model)
		call.Stream = call.Stream || operation == "streamGenerateContent" || r.PathValue("operation") == "converse-stream"
		s.withLock(func() { s.active++; s.peak = max(s.peak, s.active) })
		reply := s.answer(call)
		s.delay(r, reply)
		s.withLock(func() { s.active-- })
		if reply.Hangup || reply.Stall {
			panic(http.ErrAbortHandler)
		}
		if reply.RetryAfter != "" {
			w.Header().Set("Retry-After", reply.RetryAfter)
		}
		maps.Copy(w.Header(), reply.Header)
		switch {
		case reply.Raw != "":
			w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
			_, _ = io.WriteString(w, reply.Raw)
		case call.Stream && reply.Status == 0:
			s.stream(w, r, f, call, reply)
		default:
			writeJSON(w, cmp.Or(reply.Status, http.StatusOK), f.body(call, reply))
		}
	}
}

func (s *Server) delay(r *http.Request, reply Reply) {
	if !reply.Stall && reply.Delay == 0 {
		return
	}
	var elapsed <-chan time.Time
	if !reply.Stall {
		elapsed = time.After(reply.Delay)
	}
	select {
	case <-elapsed:
	case <-r.Context().Done():
	case <-s.closing:
	}
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
