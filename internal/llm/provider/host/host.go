// Package host finds the address of an endpoint's server, and authenticates each request to it. What is sent is left to
// the protocol. Credentials come from the environment, a command, or the clouds' own libraries.
package host

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/anthropic"
	"github.com/assay/assay/internal/llm/provider/wire"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/secret"
)

const connectTimeout = 5 * time.Second

// sharedTransport keeps all its idle connections, so that they are reused at any concurrency.
var sharedTransport = sync.OnceValue(func() http.RoundTripper {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.DialContext = (&net.Dialer{Timeout: connectTimeout, KeepAlive: 30 * time.Second}).DialContext
	// Only connections that were once busy can be idle, so no bound is needed.
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 0, 1<<20
	return t
})

// Host is a connection to one endpoint's server.
type Host struct {
	wire.Connection
	// Secrets has every credential that the connection sends.
	Secrets secret.Set
	// CredentialFix says what to check when the server rejects the credentials.
	CredentialFix string

	endpoint llm.Endpoint
	// authenticated is set once a key or a token command has been found.
	authenticated bool
}

// Connect reads an endpoint's address and credentials. Its error is a problem.List.
func Connect(e llm.Endpoint) (*Host, error) {
	h := &Host{endpoint: e, CredentialFix: "name the variable that holds this server's key in api_key_env"}
	h.Transport = sharedTransport()
	h.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "User-Agent": {"assay"}}
	if e.API == llm.Anthropic && e.Cloud != llm.Vertex {
		h.Header.Set("Anthropic-Version", anthropic.Version)
	}
	var problems problem.List
	problems.Add(h.readURL())
	problems.Add(h.readCredential())
	problems.Add(h.readHeaders())
	if len(problems) == 0 {
		problems.Add(h.setUp())
	}
	for i := range problems {
		problems[i].Cause = h.Secrets.MaskMessage(problems[i].Cause)
	}
	return h, problems.Err()
}

// setUp completes the base URL, up to where the protocol's paths begin. For a cloud with no key, it also gets the default credentials.
func (h *Host) setUp() (err error) {
	switch e := h.endpoint; {
	case e.Cloud == llm.Azure:
		err = h.setUpAzure()
	case e.Cloud == llm.Bedrock:
		err = h.setUpBedrock()
	case e.Cloud == llm.Vertex:
		err = h.setUpVertex()
	case e.API == llm.Anthropic:
		h.BaseURL = withVersion(h.BaseURL, "v1")
	case e.API == llm.Google:
		// v1 lacks previews, the -latest names and context caching.
		h.BaseURL = withVersion(h.BaseURL, "v1beta")
	}
	h.BaseURL += "/"
	return err
}

var versionSuffix = lazy.Regexp(`[^/]/v1((alpha|beta)\d*)?$`)

// withVersion adds an API's version to an address, unless the user has.
func withVersion(address, version string) string {
	if versionSuffix().MatchString(address) {
		return address
	}
	return address + "/" + version
}

// readURL splits the base URL into an address, a query and a login, and notes the secrets among them.
func (h *Host) readURL() error {
	e := h.endpoint
	if _, err := h.Secrets.Expand(e.WrittenURL); err != nil {
		return h.inSetting("base_url", err)
	}
	base, err := url.Parse(cmp.Or(e.BaseURL, e.DefaultURL))
	if err != nil {
		return fmt.Errorf("the base URL of provider %q is malformed", e.ProviderName)
	}
	h.Secrets.AddURL(base)
	if base.User != nil {
		password, _ := base.User.Password()
		(&http.Request{Header: h.Header}).SetBasicAuth(base.User.Username(), password)
	}
	// The variables of some services, such as GROQ_BASE_URL, name only the machine.
	if usual, err := url.Parse(e.DefaultURL); err == nil && strings.Trim(base.Path, "/") == "" && e.ProviderName != "openai" {
		base.Path = usual.Path
	}
	h.Query, base.RawQuery, base.User, base.Fragment = base.Query().Encode(), "", nil, ""
	h.BaseURL = strings.TrimRight(base.String(), "/")
	// People paste the address of a whole call.
	for _, call := range [...]string{"/chat/completions", "/responses", "/messages"} {
		if strings.HasSuffix(h.BaseURL, "/v1"+call) {
			h.BaseURL = strings.TrimSuffix(h.BaseURL, call)
		}
	}
	return nil
}

// readHeaders adds the suite's headers, and those that the provider's own SDK takes from the environment.
func (h *Host) readHeaders() error {
	e := h.endpoint
	set := func(name, value string) {
		if name, value = strings.TrimSpace(name), strings.TrimSpace(value); name != "" && value != "" {
			h.Header.Set(name, value)
		}
	}
	if e.Builtin && e.ProviderName == "openai" {
		set("OpenAI-Organization", os.Getenv("OPENAI_ORG_ID"))
		set("OpenAI-Project", os.Getenv("OPENAI_PROJECT_ID"))
	}
	if e.Builtin && (e.ProviderName == "openai" || e.ProviderName == "anthropic") {
		for line := range strings.Lines(os.Getenv(strings.ToUpper(e.ProviderName) + "_CUSTOM_HEADERS")) {
			name, value, _ := strings.Cut(line, ":")
			set(name, value)
			h.Secrets.AddHeader(name, value)
		}
	}
	var problems problem.List
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		value, err := h.Secrets.Expand(e.Headers[name])
		problems.Add(h.inSetting("header "+name, err))
		if h.Header.Set(name, strings.TrimSpace(value)); value != e.Headers[name] {
			h.Secrets.AddHeader(name, value)
		}
	}
	for name := range h.Header {
		value := h.Header.Get(name)
		if strings.ContainsFunc(name+value, unicode.IsControl) || strings.ContainsAny(name, " :") {
			problems.Add(fmt.Errorf("header %q of provider %q has a character that HTTP forbids", name, e.ProviderName))
		}
		h.Secrets.AddVariable(name, value)
	}
	return problems.Err()
}

// inSetting adds to a problem the name of the provider's setting that it is about.
func (h *Host) inSetting(setting string, err error) error {
	invalid, ok := errors.AsType[problem.Problem](err)
	if !ok {
		return err
	}
	invalid.Cause = fmt.Sprintf("%s of provider %q: %s", setting, h.endpoint.ProviderName, invalid.Cause)
	return invalid
}

// getenv drops the line break that a value gains when it is pasted or read from a file.
func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

var locationName = lazy.Regexp(`^[a-z0-9-]+$`)

// checkLocation refuses a region that could not be part of a host's name.
func (h *Host) checkLocation(variable, location, example string) error {
	if locationName().MatchString(location) {
		return nil
	}
	if h.endpoint.Region != "" {
		variable = "providers." + h.endpoint.ProviderName + ".region"
	}
	return problem.New(fmt.Sprintf("%s is %q, which is not a region's name", variable, location), "write it as "+example)
}
