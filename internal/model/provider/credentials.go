package provider

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/provider/wire"
	"github.com/assay/assay/internal/secret"
)

// bearerVariable holds a token for Anthropic that goes in another header than its keys do.
const bearerVariable = "ANTHROPIC_AUTH_TOKEN"

// keyVariables lists where each built-in provider's key is looked for, in its SDK's order.
var keyVariables = map[model.API][]string{
	model.Anthropic: {"ANTHROPIC_API_KEY", bearerVariable},
	model.OpenAI:    {"OPENAI_API_KEY"},
	model.Google:    {"GOOGLE_API_KEY", "GEMINI_API_KEY"},
}

// A name in capitals can be printed. Anything else in api_key_env may be a key, pasted by mistake.
var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`) })

// connect gathers the endpoint's key and headers, and notes every secret among them.
func (c *client) connect() (wire.Connection, error) {
	connection := wire.Connection{Endpoint: c.endpoint, Header: http.Header{}, HTTP: httpClient()}
	var problems eval.Problems
	problems.Add(eval.Position{}, c.readKey(&connection))
	problems.Add(eval.Position{}, c.readURL(&connection))
	if c.endpoint.Builtin {
		builtinHeaders(c.endpoint.API, connection.Header)
	}
	for _, name := range slices.Sorted(maps.Keys(c.endpoint.Headers)) {
		value, err := c.secrets.Expand(c.endpoint.Headers[name])
		if unset, ok := errors.AsType[eval.Problem](err); ok {
			unset.Cause = fmt.Sprintf("header %s of provider %q: %s", name, c.endpoint.ProviderName, unset.Cause)
			problems = append(problems, unset)
		}
		connection.Header.Set(name, strings.TrimSpace(value))
	}
	for name := range connection.Header {
		value := connection.Header.Get(name)
		if strings.ContainsFunc(name+value, unicode.IsControl) || strings.ContainsAny(name, " :") {
			problems = append(problems, eval.Problem{Cause: fmt.Sprintf("header %q of provider %q has a character that HTTP forbids", name, c.endpoint.ProviderName)})
		}
		if secret.Named(name) {
			c.secrets.AddCredential(value)
		}
	}
	return connection, problems.Err()
}

// getenv drops the line break that a key gains when it is pasted or read from a file.
func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func (c *client) readKey(connection *wire.Connection) error {
	var variables []string
	switch {
	case c.endpoint.APIKeyEnv != "":
		variables = []string{c.endpoint.APIKeyEnv}
	case c.endpoint.Builtin:
		variables = keyVariables[c.endpoint.API]
	default:
		return nil
	}
	found := slices.IndexFunc(variables, func(name string) bool { return getenv(name) != "" })
	switch {
	case found < 0 && !plainName().MatchString(variables[0]):
		return eval.Problem{
			Cause: fmt.Sprintf("api_key_env of provider %q names no variable that is set", c.endpoint.ProviderName),
			Fix:   "give the name of a variable there, such as LOCAL_KEY, and export the key in it",
		}
	case found < 0:
		return eval.Problem{
			Cause: fmt.Sprintf("%s is not set, and provider %q reads its key from it", variables[0], c.endpoint.ProviderName),
			Fix:   "export " + strings.Join(variables, " or "),
		}
	}
	c.keyVariable = variables[found]
	key := getenv(c.keyVariable)
	if strings.ContainsFunc(key, unicode.IsControl) {
		return eval.Problem{Cause: c.keyVariable + " has a line break or another control character inside it", Fix: "set it to the key alone"}
	}
	c.secrets.AddCredential(key)
	if c.keyVariable == bearerVariable {
		connection.Header.Set("Authorization", "Bearer "+key)
	} else {
		connection.Key = key
	}
	return nil
}

// readURL takes the query off the base URL, and notes the secrets that a URL can hold.
func (c *client) readURL(connection *wire.Connection) error {
	base, err := url.Parse(c.endpoint.BaseURL)
	if err != nil {
		return fmt.Errorf("the base URL of provider %q is malformed", c.endpoint.ProviderName)
	}
	if base.User != nil {
		password, _ := base.User.Password()
		c.secrets.AddCredential(cmp.Or(password, base.User.Username()))
		c.secrets.AddCredential(base64.StdEncoding.EncodeToString([]byte(base.User.Username() + ":" + password)))
	}
	connection.Query, base.RawQuery = base.Query(), ""
	connection.BaseURL = base.String()
	for name := range connection.Query {
		if secret.Named(name) {
			c.secrets.AddCredential(connection.Query.Get(name))
		}
	}
	return nil
}

// builtinHeaders adds the headers that the provider's SDK would take from the environment.
func builtinHeaders(api model.API, header http.Header) {
	set := func(name, value string) {
		if name, value = strings.TrimSpace(name), strings.TrimSpace(value); name != "" && value != "" {
			header.Set(name, value)
		}
	}
	if api == model.OpenAI {
		set("OpenAI-Organization", os.Getenv("OPENAI_ORG_ID"))
		set("OpenAI-Project", os.Getenv("OPENAI_PROJECT_ID"))
	}
	if api != model.Google {
		for line := range strings.Lines(os.Getenv(strings.ToUpper(string(api)) + "_CUSTOM_HEADERS")) {
			name, value, _ := strings.Cut(line, ":")
			set(name, value)
		}
	}
}
