package provider

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// sdkProcess is a Python process that has the providers' own SDKs.
type sdkProcess struct {
	calls   io.Writer
	results *bufio.Scanner
}

func startSDKProcess(t *testing.T) *sdkProcess {
	python := testkit.Env(t, "ASSAY_TEST_SDK_PYTHON", "a Python that has openai, anthropic, google-genai and botocore")
	cmd := exec.CommandContext(t.Context(), python, "-B", "testdata/check_sdks.py")
	// Every client is given its credentials, and the process gets no others to find.
	cmd.Env = []string{"HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true", "NO_GCE_CHECK=true"}
	cmd.Stderr = t.Output()
	calls, _ := cmd.StdinPipe()
	results, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return &sdkProcess{calls, bufio.NewScanner(results)}
}

// do has the SDK of the fixture's protocol and host do something, and returns the result.
func (f *sdkProcess) do(r fixture, action string, more map[string]any) gjson.Result {
	r.Helper()
	call := map[string]any{
		"do": action, "host": r.host, "api": r.api, "url": r.URL, "key": testKey, "model": r.endpoint.Model, "stream": r.endpoint.Stream,
	}
	maps.Copy(call, more)
	fmt.Fprintln(f.calls, eval.Text(call))
	if !f.results.Scan() {
		r.Fatal("the SDKs' process ended")
	}
	outcome := gjson.Parse(f.results.Text())
	if failure := outcome.Get("error"); failure.Exists() {
		r.Fatalf("the SDK failed to %s: %s", action, failure)
	}
	return outcome.Get("result")
}

// fullRequest has everything that a request can. check_sdks.py has the same one.
func fullRequest() llm.Request {
	parameters := map[string]any{"type": "object", "properties": map[string]any{"order": map[string]any{"type": "integer"}}}
	return llm.Request{
		System: "Be brief.", MaxTokens: 77, Greedy: true, Schema: []byte(`{"type":"object","properties":{"reason":{"type":"string"}}}`),
		Tools: []llm.Tool{{Name: "find", Description: "Find an order.", Parameters: parameters}},
		Messages: []eval.Message{
			{Role: "user", Content: "What is in these?", Parts: []eval.Part{
				{Text: "What is in these?"},
				{Attachment: &eval.Attachment{MediaType: "image/png", Data: []byte("\x89PNG")}},
				{Attachment: &eval.Attachment{MediaType: "application/pdf", Name: "a.pdf", Data: []byte("%PDF-1.7")}},
			}},
			{Role: "assistant", ToolCalls: []eval.ToolCall{{ID: "c1", Name: "find", Arguments: json.RawMessage(`{"order":7}`)}}},
			{Role: "tool", ToolCallID: "c1", Content: "late"},
		},
	}
}

var fullReply = fakellm.Reply{
	Text: "It is in 서울.", Thinking: "Let me look.",
	Tokens: llm.Tokens{Input: 100, CacheRead: 40, Output: 30}, Vectors: [][]float32{{1, 0.5}},
	ToolCalls: []eval.ToolCall{{ID: "c2", Name: "find", Arguments: json.RawMessage(`{"order":8}`)}},
}

// checkSDKReply requires that an SDK made of the fake server's reply what the test put in it.
func (r fixture) checkSDKReply(got gjson.Result) {
	r.Helper()
	ending := map[llm.API]string{llm.OpenAI: "tool_calls", llm.Responses: "completed", llm.Google: "STOP"}[r.api]
	if ending == "" {
		ending = "tool_use"
	}
	want := `{"text":"It is in 서울.","calls":[["c2","find",{"order":8}]],"ending":"` + ending + `","tokens":[100,40,30]}`
	r.equal("what the SDK read", decodeObject(r.T, got.Raw), decodeObject(r.T, want))
}

var snakeCaseKey = regexp.MustCompile(`"[a-z]+(_[a-z]+)+":`)

// checkSameRequests requires that the last two calls, ours and then the SDK's, have the same path, headers and body.
func (r fixture) checkSameRequests() {
	r.Helper()
	calls := r.Calls()
	ours, theirs := calls[len(calls)-2], calls[len(calls)-1]
	// Azure's client names the version that the v1 API takes by default.
	r.equal("path", ours.Path, strings.TrimSuffix(theirs.Path, "?api-version=v1"))
	body := theirs.Body.Raw
	if r.api == llm.Google {
		// Google's APIs take each name in either case, and its SDK mixes them.
		body = snakeCaseKey.ReplaceAllStringFunc(body, func(key string) string {
			words := strings.Split(key, "_")
			for i := 1; i < len(words); i++ {
				words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
			}
			return strings.Join(words, "")
		})
	}
	want := decodeObject(r.T, body)
	if want["stream"] == false {
		delete(want, "stream")
	}
	r.equal("body", eval.Text(decodeObject(r.T, ours.Body.Raw)), eval.Text(want))
	if r.host == "azure" && r.api == llm.OpenAI {
		// Azure takes a key either way. Its own client, which the other two protocols are checked with, sends it as assay does.
		theirs.Header.Set("Api-Key", theirs.Key())
		theirs.Header.Del("Authorization")
	}
	for _, name := range []string{
		"Content-Type", "Authorization", "Api-Key", "X-Api-Key", "X-Goog-Api-Key", "Anthropic-Version", "X-Amz-Security-Token",
	} {
		got, want := ours.Header.Get(name), theirs.Header.Get(name)
		switch {
		case name == "X-Api-Key" && r.host == "anthropic":
			want = testKey // the header of the SDK's earlier versions, which gateways still read
		case name == "Authorization" && r.api == llm.Converse:
			got, _, _ = strings.Cut(got, "/") // the rest is checked by signing the request again
			want, _, _ = strings.Cut(want, "/")
		}
		r.equal(name, got, want)
	}
}

// TestTheProvidersOwnSDKsAgree makes the same calls with assay and with each SDK. The requests must be alike, and the SDK must
// read the fake server's replies as they were meant, so neither the clients nor the fake can drift from the real protocols.
func TestTheProvidersOwnSDKsAgree(t *testing.T) {
	if testing.Short() {
		t.Skip("the SDKs take seconds to load")
	}
	sdks := startSDKProcess(t)
	t.Setenv("AWS_BEARER_TOKEN_BEDROCK", "")
	t.Setenv("AWS_ACCESS_KEY_ID", "AKIDTEST")
	t.Setenv("AWS_SECRET_ACCESS_KEY", testKey)
	t.Setenv("AWS_SESSION_TOKEN", "session-token")
	for _, p := range slices.DeleteFunc(slices.Clone(hostAPIs), func(p hostAPI) bool { return p.host == "local" }) {
		t.Run(p.host+"/"+string(p.api), func(t *testing.T) {
			fake := fakellm.New(t, fakellm.Script(fullReply))
			r := fixture{T: t, Server: fake, hostAPI: p, endpoint: p.endpoint(t, "acme-2", fake.URL)}.withEndpoint(func(e *llm.Endpoint) {
				switch {
				case p.api == llm.Converse:
					e.APIKeyEnv, e.Model = "", "us.acme-2-v1:0"
				case p.host == "vertex":
					e.APIKeyEnv, e.TokenCommand = "", []string{"echo", testKey}
				}
			})
			for _, r := range []fixture{r, r.streaming()} {
				_, call := r.ask(fullRequest())
				r.checkSDKReply(sdks.do(r, "ask", nil))
				if r.checkSameRequests(); p.api == llm.Converse {
					sdks.checkSignature(r, call)
				}
			}
			if p.host != "vertex" && p.host != "azure" {
				sdks.checkFollowUp(r)
			}
			sdks.checkEmbeddings(r)
			if p.host == "openai" && p.api == llm.OpenAI || p.host == "anthropic" {
				sdks.checkBatch(r)
			}
			failure := fakellm.Reply{Status: 429, Text: "slow down"}
			for r, reply := range map[*fixture]fakellm.Reply{&r: failure, new(r.streaming()): {Text: longAnswer, Midway: &failure}} {
				r.Handle(fakellm.Script(reply))
				if said := sdks.do(*r, "fail", nil).Str; !strings.Contains(said, failure.Text) {
					t.Errorf("of an error, with stream %v, the SDK says: %s", r.endpoint.Stream, said)
				}
			}
		})
	}
}

// checkFollowUp requires that a reply with signed reasoning goes back in the next request as the SDK sends it back.
func (f *sdkProcess) checkFollowUp(r fixture) {
	r.Handle(fakellm.Script(signedReply))
	defer r.Handle(fakellm.Script(fullReply))
	ours := r.sendBack()
	f.do(r, "follow_up", nil)
	theirs := modelsTurn(r.Calls()[r.Count()-1])
	r.equal("the model's turn", decodeObject(r.T, `{"turn":`+ours+`}`), decodeObject(r.T, `{"turn":`+theirs+`}`))
}

func (f *sdkProcess) checkSignature(r fixture, call fakellm.Call) {
	parts := regexp.MustCompile(`SignedHeaders=(.*), Signature=(.*)`).FindStringSubmatch(call.Header.Get("Authorization"))
	headers := map[string]string{}
	for name := range strings.SplitSeq(parts[1], ";") {
		headers[name] = call.Header.Get(name)
	}
	r.equal("signature", parts[2], f.do(r, "sign", map[string]any{"path": call.Path, "headers": headers, "body": call.Body.Raw}).Str)
}

func (f *sdkProcess) checkEmbeddings(r fixture) {
	for _, name := range map[llm.API][]string{
		llm.OpenAI: {"text-embedding-3-small"}, llm.Converse: {"amazon.titan-embed-text-v2:0"},
		llm.Google: {"gemini-embedding-2", "text-embedding-005"},
	}[r.api] {
		r := r.withModel(name)
		r.ask(llm.Request{Embed: []string{"What is in these?"}})
		r.equal("vector", f.do(r, "embed", nil).Value(), []any{1.0, 0.5})
		r.checkSameRequests()
	}
}

func (f *sdkProcess) checkBatch(r fixture) {
	batcher := r.asker.(llm.Batcher)
	before := len(r.Requests())
	entry, err := batcher.BatchEntry("a", fullRequest())
	r.equal("encoding", err, nil)
	id, err := batcher.SubmitBatch(r.Context(), [][]byte{entry})
	r.equal("submitting", err, nil)
	state, err := batcher.PollBatch(r.Context(), id)
	r.equal("polling", err, nil)
	r.equal("reading", batcher.BatchResults(r.Context(), state, func(string, llm.Reply, error) error { return nil }), nil)
	ours := r.Requests()[before:]
	r.checkSDKReply(f.do(r, "batch", map[string]any{"id": gjson.GetBytes(entry, "custom_id").Str}))
	r.checkSameRequests()
	r.equal("requests", ours, slices.Compact(r.Requests()[before+len(ours):]))
}
