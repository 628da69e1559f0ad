package promptfoo

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/secret"
	"github.com/assay/assay/internal/yamltree"
)

// serverName returns the name of the suite's provider for a config, defining one if need be.
func (c *converter) serverName(vendor string, config *yamltree.Node, pos problem.Position) string {
	url, key := openAICompatible[vendor].url, cmp.Or(textOf(config.Get("apiKeyEnvar")), openAICompatible[vendor].key)
	if written := config.Get("apiBaseUrl"); textOf(written) != "" {
		url = envVariable().ReplaceAllStringFunc(written.Text, func(match string) string {
			name := envVariable().FindStringSubmatch(match)[1]
			if secret.IsCredentialName(name) {
				c.fail(written.Position, "pass the key as apiKey or in a header",
					"apiBaseUrl holds %s, and assay keeps no key in a file", name)
			}
			c.noteDifference(written.Position, "base_url holds the current value of %s, and will not change with that variable", name)
			return os.Getenv(name)
		})
		if _, ok := eval.ParseHTTPURL(url); !ok {
			c.fail(written.Position, "write an http or https address, or export the variable that it names", "apiBaseUrl is not a URL")
		}
	}
	switch written := config.Get("apiKey"); {
	case envVariable().MatchString(textOf(written)):
		key = envVariable().FindStringSubmatch(written.Text)[1]
	case isSet(written):
		c.noteOmitted(written.Position, "apiKey is not copied, since assay keeps no key in a file; name its variable as api_key_env")
	case url != "" && key == "" && vendor != "ollama":
		c.noteDifference(pos, "this server is sent no key; if it needs one, name its variable as api_key_env")
	}
	settings := withoutEmpty(object{{"base_url", url}, {"api_key_env", key}, {"headers", c.convertHeaders(config.Get("headers"))}})
	if len(settings) == 0 {
		return vendor
	}
	if url == "" { // the built-in provider, with another key or more headers
		c.servers.setDefault(vendor, settings)
		if eval.Text(c.servers.get(vendor)) != eval.Text(settings) {
			c.noteOmitted(pos, "this provider's key and headers are left out: an earlier %s provider has set them", vendor)
		}
		return vendor
	}
	api := "openai"
	if vendor == "anthropic" {
		api = vendor
	}
	if _, ok := openAICompatible[vendor]; !ok {
		vendor = "server"
	}
	return c.addServer(vendor, append(object{{"api", api}}, settings...))
}

// addServer adds a server under an unused name and returns that name. If an equal server exists, it returns that one's name.
func (c *converter) addServer(name string, settings object) string {
	for _, server := range c.servers {
		if eval.Text(server.value) == eval.Text(settings) {
			return server.key
		}
	}
	name = c.servers.unusedKey(name)
	c.servers.set(name, settings)
	return name
}

// convertHeaders converts headers. A credential, or a value that promptfoo read from the environment, becomes a ${NAME} reference.
func (c *converter) convertHeaders(n *yamltree.Node) (headers object) {
	for _, key := range n.Keys() {
		written := n.Get(key)
		value := envVariable().ReplaceAllString(written.Text, "$${$1}")
		switch {
		case isTemplate(value):
			c.noteOmitted(written.Position, "the header %s is left out: headers are not templates", key)
			continue
		case value == written.Text && secret.IsCredentialName(key):
			variable := strings.ToUpper(strings.ReplaceAll(slug(key), "-", "_")) + "_HEADER"
			c.noteOmitted(written.Position,
				"the value of %s is not copied, since assay keeps no key in a file; export it as %s", key, variable)
			value = "${" + variable + "}"
		}
		headers.set(key, value)
	}
	return headers
}

var replyPath = lazy.Regexp(`^json((\??\.\w+|\[\d+\])+)$`)

// httpTarget converts an HTTP provider whose body is JSON and whose reply is read by a plain path. It is nil for any other.
func (c *converter) httpTarget(id string, config *yamltree.Node, pos problem.Position) object {
	c.noteUnknownKeys(config, "config.", "url", "method", "headers", "body", "queryParams", "transformResponse", "responseParser")
	url := envVariable().ReplaceAllString(cmp.Or(textOf(config.Get("url")), id), "$${$1}")
	method := strings.ToUpper(textOf(config.Get("method")))
	reader := textOf(cmp.Or(config.Get("transformResponse"), config.Get("responseParser")))
	path := replyPath().FindStringSubmatch(strings.TrimSpace(reader))
	body := config.Get("body")
	if isSet(body) && body.Kind == yamltree.Text {
		body, _ = yamltree.Parse("", []byte(body.Text))
	}
	_, isURL := eval.ParseHTTPURL(url)
	var why string
	switch {
	case isTemplate(url) || !isURL && !strings.Contains(url, "${"):
		why = "its url is not a fixed address"
	case reader != "" && reader != "text" && path == nil:
		why = "transformResponse is more than a path such as json.choices[0].text"
	case isSet(config.Get("body")) && (body == nil || body.Kind != yamltree.Map && body.Kind != yamltree.List):
		why = "its body is not JSON"
	case body.Contains(isInvalidTemplate) || config.Get("queryParams").Contains(isInvalidTemplate):
		why = "its body or query has a template that cannot be read"
	case !slices.Contains([]string{"", "GET", "POST", "PUT", "PATCH"}, method):
		why = "its method is " + method
	}
	if why != "" {
		c.noteOmitted(pos, "this HTTP provider is left out: %s; call the service from a python or node target", why)
		return nil
	}
	if isSet(body) && envVariable().MatchString(body.JSON()) {
		c.noteOmitted(config.At("body"), "a body cannot read the environment; write the value there, or send it in a header")
	}
	http := object{
		{"url", url}, {"method", method}, {"headers", c.convertHeaders(config.Get("headers"))},
		{"query", config.Get("queryParams").Value()}, {"body", body.Value()},
	}
	if path != nil {
		http.set("output", strings.TrimPrefix(strings.ReplaceAll(path[1], "?", ""), "."))
	}
	return object{{"http", withoutEmpty(http)}}
}
