package provider

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/catalog"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestBuiltinKeysGoOnlyToBuiltinProviders(t *testing.T) {
	fake := fakellm.New(t, nil)
	fake.Setenv(t)
	for _, name := range []string{"ANTHROPIC_AUTH_TOKEN", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "GROQ_API_KEY"} {
		t.Setenv(name, "fake-from-"+name)
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: fake-gate")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gate: fake-gate")
	t.Setenv("GROQ_BASE_URL", fake.URL)
	ask := func(models llm.Catalog, name string) fakellm.Call {
		e, err := models.Resolve(name)
		if err != nil {
			t.Fatal(err)
		}
		_, call := fixture{T: t, Server: fake, asker: dial(t, e)}.ask(userRequest("hi"))
		return call
	}
	for name, key := range map[string]string{
		"claude-x": fakellm.AnthropicKey, "gpt-x": fakellm.OpenAIKey, "gemini-x": fakellm.GoogleKey,
		"azure/x": fakellm.AzureKey, "bedrock/x": fakellm.BedrockKey, "vertex/x": fakellm.VertexKey, "groq/x": "fake-from-GROQ_API_KEY",
	} {
		if got := ask(catalog.New(nil, nil), name).Key(); got != key {
			t.Errorf("%s was sent the key %q", name, got)
		}
	}
	own := catalog.New(map[string]llm.Provider{
		"a": {API: llm.Anthropic, BaseURL: fake.URL + "/v1"}, "o": {API: llm.OpenAI, BaseURL: fake.URL + "/v1?api-version=1"},
		"openai": {BaseURL: fake.URL + "/v1"}, "anthropic": {BaseURL: fake.URL},
		"google": {BaseURL: fake.URL}, "groq": {BaseURL: fake.URL + "/v1"},
		"azure": {API: llm.OpenAI, BaseURL: fake.URL + "/v1"}, "bedrock": {API: llm.Converse, BaseURL: fake.URL},
		"vertex": {API: "gemini", BaseURL: fake.URL},
	}, nil)
	for _, name := range []string{"a/claude-x", "o/gpt-x", "gpt-x", "claude-x", "gemini-x", "groq/x", "azure/x", "bedrock/x", "vertex/x"} {
		if call := ask(own, name); strings.Contains(fmt.Sprint(call.Header), "fake") || call.Key() != "" {
			t.Errorf("%s was sent %v", name, call.Header)
		}
	}
}

func TestMissingCredentials(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", " ")
	t.Setenv("BROKEN_KEY", "sk-hunter2\nmore")
	for want, e := range map[string]llm.Endpoint{
		"OPENAI_API_KEY is not set":        {Builtin: true, Service: llm.Service{KeyVariables: []string{"OPENAI_API_KEY"}}},
		"base_url of provider":             {WrittenURL: "${NO_SUCH_KEY}/v1"},
		"AZURE_OPENAI_ENDPOINT is not set": {Service: llm.Service{Cloud: llm.Azure}},
		"cannot run":                       {Provider: llm.Provider{TokenCommand: []string{"./no such.sh"}}},
		"NO_SUCH_KEY is not set":           {Provider: llm.Provider{APIKeyEnv: "NO_SUCH_KEY"}},
		"names no variable":                {Provider: llm.Provider{APIKeyEnv: "sk-hunter2"}},
		"line break":                       {Provider: llm.Provider{APIKeyEnv: "BROKEN_KEY"}},
		"header X-Key of":                  {Provider: llm.Provider{Headers: map[string]string{"X-Key": "${NO_SUCH_KEY}"}}},
		"that HTTP forbids":                {Provider: llm.Provider{Headers: map[string]string{"X-Key": "${BROKEN_KEY}"}}},
	} {
		e.API = llm.OpenAI
		_, err := Dial(e)
		if _, ok := problem.As(err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want a problem with %q", err, want)
		}
	}
}

// resolve finds a model through the environment, as a run does.
func resolve(t *testing.T, name string, providers map[string]llm.Provider) llm.Endpoint {
	t.Helper()
	e, err := catalog.New(providers, nil).Resolve(name)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// serverWithoutCloudKeys starts a server that the three clouds lead to, with none of their keys set.
func serverWithoutCloudKeys(t *testing.T) *fakellm.Server {
	fake := fakellm.New(t, nil)
	fake.Setenv(t)
	for _, name := range []string{
		"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "GOOGLE_CLOUD_API_KEY", "AWS_ACCESS_KEY_ID",
		"AWS_SECRET_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
	} {
		t.Setenv(name, "")
	}
	// With a file named, even a missing one, Google's library never looks for a metadata server.
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(t.TempDir(), "missing.json"))
	return fake
}

// writeScript writes a shell script, and returns its folder.
func writeScript(t *testing.T, name, body string) string {
	testkit.Program(t, "sh")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body), 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

// askCredentialEcho asks a server that repeats the credentials it was sent, none of which may come back.
func askCredentialEcho(t *testing.T, fake *fakellm.Server, e llm.Endpoint) fakellm.Call {
	t.Helper()
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		return fakellm.Reply{Text: c.Key() + c.Header.Get("X-Amz-Security-Token")}
	})
	reply, call := fixture{T: t, Server: fake, asker: dial(t, e)}.ask(userRequest("hi"))
	if strings.Contains(reply.Text, "secret") {
		t.Errorf("the reply is %q", reply.Text)
	}
	return call
}

func TestTokenCommand(t *testing.T) {
	dir := writeScript(t, "token.sh", `echo logging in >&2; echo run >>runs; printf '%s-%d\r\n' "$1" $(wc -l <runs)`)
	fake := fakellm.New(t, nil)
	t.Setenv("GATEWAY_URL", fake.URL)
	t.Setenv("KIND", "token")
	e := resolve(t, "gateway/x", map[string]llm.Provider{
		"gateway": {API: llm.Responses, BaseURL: "${GATEWAY_URL}/v1", TokenCommand: []string{"./token.sh", "secret-${KIND}"}, Dir: dir},
	})
	if got := askCredentialEcho(t, fake, e).Key(); got != "secret-token-1" {
		t.Errorf("sent %q", got)
	}

	r := fixture{T: t, Server: fake, asker: dial(t, e)}
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if c.Key() == "secret-token-2" {
			return fakellm.Reply{Status: 401, Text: "expired"}
		}
		return fakellm.Reply{Text: "secret-token-2 " + c.Key()}
	})
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			if reply, err := r.asker.Ask(t.Context(), userRequest("hi")); err != nil || reply.Text != "[hidden] [hidden]" {
				t.Errorf("after the token expired: %q, %v", reply.Text, err)
			}
		})
	}
	callers.Wait()
	_, call := r.ask(userRequest("hi"))
	r.equal("one renewal for all the calls", call.Key(), "secret-token-3")
	fake.Handle(fakellm.Script(fakellm.Reply{Status: 403, Text: "expired"}, fakellm.Reply{}))
	_, call = r.ask(userRequest("hi"))
	r.equal("after a 403", call.Key(), "secret-token-4")
	err := r.askForError(fakellm.Reply{Status: 401}, userRequest("hi"))
	r.equal("no token is taken", []any{errorKind(err), containsAny(err.Error(), "token_command")}, []any{"problem", true})
}

func TestATokenCommandThatFails(t *testing.T) {
	for body, want := range map[string]string{
		"echo please log in >&2; exit 3": "please log in", "true": "did not print a token",
		"echo token: secret-1234": "did not print a token",
	} {
		provider := llm.Provider{API: llm.OpenAI, TokenCommand: []string{"./token.sh"}, Dir: writeScript(t, "token.sh", body)}
		_, err := Dial(llm.Endpoint{Provider: provider})
		if _, ok := problem.As(err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want a problem with %q", body, err, want)
		}
	}
}

func TestAzureWithEntra(t *testing.T) {
	fake := serverWithoutCloudKeys(t)
	expiry := time.Now().Add(time.Hour).Unix()
	t.Run("the CLI's login", func(t *testing.T) {
		const az = `case "$*" in *https://ai.azure.com*) echo '{"accessToken":"secret-cli","expires_on":%d}';; esac`
		dir := writeScript(t, "az", fmt.Sprintf(az, expiry))
		t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
		call := askCredentialEcho(t, fake, resolve(t, "azure/chat", nil))
		if got := call.Header.Get("Authorization") + " " + call.Path; got != "Bearer secret-cli /openai/v1/chat/completions" {
			t.Errorf("got %s", got)
		}
	})
	t.Run("an app's managed identity", func(t *testing.T) {
		identity := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"access_token":"secret-%s","expires_on":"%d","token_type":"Bearer"}`, r.FormValue("resource"), expiry)
		}))
		defer identity.Close()
		t.Setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
		t.Setenv("IDENTITY_ENDPOINT", identity.URL)
		t.Setenv("IDENTITY_HEADER", "h")
		providers := map[string]llm.Provider{"azure": {Deployments: map[string]string{"prod": "claude-opus-5-5"}}}
		call := askCredentialEcho(t, fake, resolve(t, "azure/prod", providers))
		if got := call.Key() + " " + call.Path + " " + call.Model; got != "secret-https://ai.azure.com /anthropic/v1/messages prod" {
			t.Errorf("got %s", got)
		}
	})
}

func TestBedrockWithAProfile(t *testing.T) {
	fake := serverWithoutCloudKeys(t)
	dir := t.TempDir()
	testkit.Write(t, dir, "config", "[profile evals]\nregion = eu-west-1\naws_access_key_id = AKIDEVALS\n"+
		"aws_secret_access_key = secret-key\naws_session_token = secret-session\n")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	t.Setenv("AWS_PROFILE", "evals")
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_DEFAULT_REGION", "")
	call := askCredentialEcho(t, fake, resolve(t, "bedrock/arn:aws:bedrock:eu-west-1:1:application-inference-profile/x", nil))
	signature := call.Header.Get("Authorization")
	if !strings.Contains(signature, "Credential=AKIDEVALS/") || !strings.Contains(signature, "/eu-west-1/bedrock/aws4_request") ||
		call.Header.Get("X-Amz-Security-Token") != "secret-session" ||
		call.Path != "/model/arn%3Aaws%3Abedrock%3Aeu-west-1%3A1%3Aapplication-inference-profile%2Fx/converse" {
		t.Errorf("%s was sent %v", call.Path, call.Header)
	}
}

func TestVertexWithDefaultCredentials(t *testing.T) {
	fake := serverWithoutCloudKeys(t)
	var grants atomic.Int64
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		grants.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"secret-%s","expires_in":3600}`, r.FormValue("grant_type"))
	}))
	defer tokens.Close()
	key := testkit.Must(rsa.GenerateKey(rand.Reader, 1024))
	private := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	t.Setenv("GOOGLE_CLOUD_PROJECT", "")
	t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "")
	for grant, file := range map[string]map[string]any{
		"urn:ietf:params:oauth:grant-type:jwt-bearer": {"type": "service_account", "project_id": "own", "private_key": private},
		"refresh_token": {"type": "authorized_user", "quota_project_id": "own", "refresh_token": "r", "client_id": "c"},
	} {
		file["token_uri"] = tokens.URL
		dir := t.TempDir()
		testkit.Write(t, dir, "credentials.json", eval.Text(file))
		t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(dir, "credentials.json"))
		grants.Store(0)
		call := askCredentialEcho(t, fake, resolve(t, "vertex/claude-opus-4-5@20251101", nil))
		got := []any{call.Key(), call.Path, call.Header.Get("X-Goog-User-Project"), grants.Load()}
		testkit.Equal(t, grant, got, []any{
			"secret-" + grant, "/v1/projects/own/locations/us-east5/publishers/anthropic/models/claude-opus-4-5@20251101:rawPredict",
			eval.Text(file["quota_project_id"]), int64(1),
		})
	}
}

func TestACloudWithNoLoginIsRefusedBeforeAnyCall(t *testing.T) {
	serverWithoutCloudKeys(t)
	t.Setenv("PATH", writeScript(t, "az", "echo Please run az login >&2; exit 1"))
	for name, want := range map[string]string{
		"azure/x": "export AZURE_OPENAI_API_KEY", "bedrock/x": "export AWS_BEARER_TOKEN_BEDROCK",
		"vertex/x": "gcloud auth application-default",
	} {
		_, err := Dial(resolve(t, name, nil))
		if _, ok := problem.As(err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a problem with %q", name, err, want)
		}
	}
}
