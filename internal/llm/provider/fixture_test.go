package provider

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/catalog"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

const testKey = "sk-test/5f1c+9a7e3b"

func TestMain(m *testing.M) {
	// The last four keep the clouds' libraries from the developer's own logins, and from any metadata address.
	for name, value := range map[string]string{
		"ASSAY_TEST_KEY": testKey + "\n", "AWS_REGION": "us-east-1", "GOOGLE_CLOUD_PROJECT": "acme", "GOOGLE_CLOUD_LOCATION": "us-east5",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AZURE_TOKEN_CREDENTIALS": "AzureCLICredential",
	} {
		os.Setenv(name, value)
	}
	os.Unsetenv("AWS_PROFILE")
	os.Exit(m.Run())
}

// hostAPI is a protocol on a host. The host "local" is a server that a suite defines.
type hostAPI struct {
	host string
	api  llm.API
}

var hostAPIs = []hostAPI{
	{"local", llm.OpenAI}, {"local", llm.Responses}, {"local", llm.Anthropic}, {"local", llm.Google}, {"local", llm.Converse},
	{"openai", llm.OpenAI}, {"openai", llm.Responses}, {"anthropic", llm.Anthropic}, {"google", llm.Google}, {"groq", llm.OpenAI},
	{"azure", llm.OpenAI}, {"azure", llm.Responses}, {"azure", llm.Anthropic},
	{"bedrock", llm.Converse}, {"bedrock", llm.OpenAI}, {"bedrock", llm.Responses},
	{"vertex", llm.Google}, {"vertex", llm.Anthropic},
}

// endpoint resolves a model as a suite would, and sends it to the server at address.
func (p hostAPI) endpoint(tb testing.TB, name, address string) llm.Endpoint {
	tb.Helper()
	if (p.api == llm.OpenAI || p.api == llm.Responses) && (p.host == "local" || p.host == "openai") {
		address += "/v1"
	}
	settings := llm.Provider{API: p.api, APIKeyEnv: "ASSAY_TEST_KEY"}
	if p.host == "local" {
		settings.BaseURL = address
	}
	e, err := catalog.New(map[string]llm.Provider{p.host: settings}, nil).Resolve(p.host + "/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	e.BaseURL = address
	return e
}

func dial(tb testing.TB, e llm.Endpoint) llm.Asker {
	tb.Helper()
	asker, err := Dial(e)
	if err != nil {
		tb.Fatal(err)
	}
	return asker
}

func userRequest(text string) llm.Request {
	return llm.Request{Messages: []eval.Message{{Role: "user", Content: text}}}
}

// fixture is a client of one API and the server behind it.
type fixture struct {
	*testing.T
	*fakellm.Server
	hostAPI
	endpoint llm.Endpoint
	asker    llm.Asker
}

// withEndpoint returns a fixture with a new client, whose endpoint has been changed.
func (r fixture) withEndpoint(change func(*llm.Endpoint)) fixture {
	change(&r.endpoint)
	r.asker = dial(r.T, r.endpoint)
	return r
}

// redial returns a fixture whose client has learnt nothing yet.
func (r fixture) redial() fixture { return r.withEndpoint(func(*llm.Endpoint) {}) }

// withModel returns a fixture for another model.
func (r fixture) withModel(name string) fixture {
	return r.withEndpoint(func(e *llm.Endpoint) { e.Model, e.BaseModel = name, name })
}

func (r fixture) ask(request llm.Request) (llm.Reply, fakellm.Call) {
	r.Helper()
	reply, err := r.asker.Ask(r.Context(), request)
	if err != nil {
		r.Fatal(err)
	}
	calls := r.Calls()
	return reply, calls[len(calls)-1]
}

func (r fixture) askForError(reply fakellm.Reply, request llm.Request) error {
	r.Helper()
	r.Handle(fakellm.Script(reply))
	_, err := r.asker.Ask(r.Context(), request)
	if err == nil {
		r.Fatalf("%+v gave no error", reply)
	}
	return err
}

func (r fixture) equal(what string, got, want any) {
	r.Helper()
	testkit.Equal(r.T, what, got, want)
}

// onEveryAPI runs a test with each protocol on each host, streamed and not. apis narrows the protocols.
func onEveryAPI(t *testing.T, test func(fixture), apis ...llm.API) {
	onEach(t, hostAPIs, test, apis...)
}

// onOwnServers is onEveryAPI for a test to which the host makes no difference.
func onOwnServers(t *testing.T, test func(fixture), apis ...llm.API) {
	onEach(t, hostAPIs[:5], test, apis...)
}

func onEach(t *testing.T, pairs []hostAPI, test func(fixture), apis ...llm.API) {
	t.Parallel()
	for _, p := range pairs {
		for mode, stream := range map[string]bool{"whole": false, "streamed": true} {
			if apis != nil && !slices.Contains(apis, p.api) {
				continue
			}
			t.Run(fmt.Sprint(p.host, "/", p.api, "/", mode), func(t *testing.T) {
				t.Parallel()
				fake := fakellm.New(t, nil)
				r := fixture{T: t, Server: fake, hostAPI: p, endpoint: p.endpoint(t, "acme-2", fake.URL)}
				test(r.withEndpoint(func(e *llm.Endpoint) { e.Stream = stream }))
			})
		}
	}
}

// errorKind names what the layers above would do with an error.
func errorKind(err error) string {
	if _, stop := errors.AsType[*llm.StopError](err); stop {
		if _, invalid := problem.As(err); invalid {
			return "problem"
		}
		return "stop"
	}
	if t, ok := errors.AsType[*llm.TransientError](err); ok {
		return [...]string{"server", "rate", "unreachable", "timeout", "dropped"}[t.Kind]
	}
	if err == nil {
		return "none"
	}
	if llm.MaybeBilled(err) {
		return "billed sample"
	}
	return "sample"
}
