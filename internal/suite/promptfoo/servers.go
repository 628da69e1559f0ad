package promptfoo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/secret"
	"github.com/assay/assay/internal/yamltree"
)

// serverKeys are the keys of a provider's config that say how to reach its server.
var serverKeys = []string{"apiBaseUrl", "apiHost", "apiKey", "apiKeyEnvar", "apiKeyRequired", "headers", "region", "projectId"}

// serverName returns the name of the suite's provider for a model, defining one if need be.
func (c *converter) serverName(m model, responses bool, config *yamltree.Node, pos problem.Position) string {
	url, key := cmp.Or(c.serverURL(m, config), m.url), cmp.Or(textOf(config.Get("apiKeyEnvar")), m.key)
	if url != "" && key == "" && m.builtin == "azure" {
		key = "AZURE_API_KEY"
		c.noteDifference(pos, "this Azure server is sent AZURE_API_KEY; to log in with Entra ID, use the built-in azure/DEPLOYMENT")
	}
	switch written := config.Get("apiKey"); {
	case envVariable().MatchString(textOf(written)):
		key = envVariable().FindStringSubmatch(written.Text)[1]
	case isSet(written):
		c.noteOmitted(written.Position, "apiKey is not copied, since assay keeps no key in a file; name its variable as api_key_env")
	case url != "" && key == "" && m.vendor != "ollama":
		c.noteDifference(pos, "this server is sent no key; if it needs one, name its variable as api_key_env")
	}
	settings := object{{"api", ""}, {"base_url", url}, {"api_key_env", key}, {"headers", c.convertHeaders(config.Get("headers"))}}
	if responses {
		settings.set("api", "responses")
	}
	if url != "" {
		if !responses {
			settings.set("api", cmp.Or(map[string]string{"anthropic": "anthropic", "google": "gemini"}[m.builtin], "openai"))
		}
		c.noteUnknownKeys(keysOf(config, "region", "projectId"), "config.")
		return c.addServer(map[bool]string{true: m.vendor, false: "server"}[m.builtin == ""], withoutEmpty(settings))
	}
	if m.builtin == "azure" {
		c.noteDifference(pos, "assay reads AZURE_OPENAI_ENDPOINT and AZURE_OPENAI_API_KEY, and not AZURE_API_HOST or AZURE_API_KEY")
	}
	settings = append(settings, c.cloudSettings(m, config)...)
	c.setBuiltin(m.builtin, withoutEmpty(settings), pos)
	return m.builtin
}

// keysOf returns a map with only these keys of n.
func keysOf(n *yamltree.Node, keys ...string) *yamltree.Node {
	others := func(entry yamltree.Entry) bool { return !slices.Contains(keys, entry.Key) }
	kept := *cmp.Or(n, &yamltree.Node{})
	kept.Kind, kept.Entries = yamltree.Map, slices.DeleteFunc(slices.Clone(kept.Entries), others)
	return &kept
}

// cloudSettings converts a region and a project. One that promptfoo reads from the environment is left to the cloud's own variable.
func (c *converter) cloudSettings(m model, config *yamltree.Node) (settings object) {
	for _, entry := range keysOf(config, "region", "projectId").Entries {
		switch {
		case m.builtin != "vertex" && (m.builtin != "bedrock" || entry.Key != "region"):
			c.noteUnknownKey(entry, "config.")
		case isTemplate(entry.Value.Text):
			c.noteDifference(entry.Position, "%s is read from AWS_REGION, GOOGLE_CLOUD_LOCATION or GOOGLE_CLOUD_PROJECT", entry.Key)
		default:
			settings.set(strings.TrimSuffix(entry.Key, "Id"), entry.Value.Text)
		}
	}
	return settings
}

// setBuiltin adds settings to a built-in provider, which all of its models share.
func (c *converter) setBuiltin(name string, settings object, pos problem.Position) {
	shared, _ := c.servers.get(name).(object)
	for _, setting := range settings {
		if shared.setDefault(setting.key, setting.value); eval.Text(shared.get(setting.key)) != eval.Text(setting.value) {
			c.noteOmitted(pos, "this provider's %s is left out: an earlier %s provider has set another", setting.key, name)
		}
	}
	if len(shared) > 0 {
		c.servers.set(name, shared)
	}
}

// serverURL returns the address that a config gives its model, or "".
func (c *converter) serverURL(m model, config *yamltree.Node) string {
	written := cmp.Or(config.Get("apiHost"), config.Get("apiBaseUrl"))
	if textOf(written) == "" {
		return ""
	}
	url := strings.TrimRight(envVariable().ReplaceAllString(written.Text, "$${$1}"), "/")
	if config.Get("apiHost") != nil && !strings.Contains(url, "://") {
		if url = "https://" + url; m.builtin != "azure" && m.builtin != "google" {
			url += "/v1"
		}
	}
	if m.builtin == "azure" {
		url = strings.TrimSuffix(url, "/openai/v1") + "/openai/v1"
	}
	if _, ok := eval.ParseHTTPURL(url); !ok && !strings.Contains(url, "${") {
		c.fail(written.Position, "write an http or https address", "the provider's address is not a URL")
	}
	return url
}

// isCredential reports whether a setting's name and value suggest a key.
func isCredential(name, value string) bool {
	return secret.IsCredentialName(name) && value != "" && !strings.HasSuffix(name, "okens")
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
