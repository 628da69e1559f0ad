package promptfoo

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// applicationConverter returns the function that makes a target of a provider, or nil if the provider is no application.
func (c *converter) applicationConverter(id string) func(id string, config *yamltree.Node, pos problem.Position) (provider, bool) {
	switch scheme, _, _ := strings.Cut(id, ":"); {
	case id == "echo":
		return func(string, *yamltree.Node, problem.Position) (provider, bool) {
			return provider{label: id, target: object{{"command", []any{"cat"}}}}, true
		}
	case scheme == "http", scheme == "https":
		return c.convertService
	case scheme == "exec":
		return c.convertCommand
	case scheme == "python", (scheme == "file" || scheme == id) && (isJavaScript(id) || extension(id) == ".py"):
		return c.convertFunction
	}
	return nil
}

func (p provider) isEcho() bool { return p.target != nil && p.target.get("convention") == nil }

// programTarget completes the target of a program, which runs in the config's folder and is called as promptfoo calls it.
func (c *converter) programTarget(how field, config *yamltree.Node) object {
	target := object{how, {"convention", eval.Promptfoo}, {"dir", c.relativeToSuite(c.dir)}}
	var settings object
	for _, entry := range entriesOf(config) {
		switch text := textOf(entry.Value); {
		case entry.Key == "pythonExecutable":
			target.set("interpreter", text)
		case isCredential(entry.Key, text), envVariable().MatchString(entry.Value.JSON()):
			c.noteOmitted(entry.Position, "config.%s is not copied; have the provider read it from the environment", entry.Key)
		case isFile(entry.Value) && !isData(text) && !isScript(text):
			content, _ := c.read(resolvePath(c.dir, text), entry.Position)
			settings.set(entry.Key, content)
		default:
			settings.set(entry.Key, c.resolveNested(entry.Value))
		}
	}
	return withoutEmpty(append(target, field{"config", settings}))
}

func (c *converter) convertFunction(id string, config *yamltree.Node, _ problem.Position) (provider, bool) {
	reference := strings.TrimPrefix(strings.TrimPrefix(id, "python:"), fileScheme)
	file, name, _ := strings.Cut(reference, ":")
	how := field{"node", reference}
	if !isJavaScript(file) {
		how = field{"python", file + ":" + cmp.Or(name, "call_api")}
	}
	label := cmp.Or(name, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	return provider{label: label, target: c.programTarget(how, config)}, true
}

func (c *converter) convertCommand(id string, config *yamltree.Node, pos problem.Position) (provider, bool) {
	words, err := shlex.Split(strings.TrimPrefix(id, "exec:"))
	if err != nil || len(words) == 0 {
		c.noteOmitted(pos, "the provider %s is left out: its command cannot be read", eval.Quote(id))
		return provider{}, false
	}
	return provider{label: filepath.Base(words[len(words)-1]), target: c.programTarget(field{"command", words}, config)}, true
}

var replyPath = lazy.Regexp(`^json((\??\.\w+|\[\d+\])+)$`)

// convertService converts an HTTP provider whose body is JSON.
func (c *converter) convertService(id string, config *yamltree.Node, pos problem.Position) (provider, bool) {
	c.noteUnknownKeys(config, "config.", "url", "method", "headers", "body", "queryParams", "transformResponse", "responseParser")
	url := envVariable().ReplaceAllString(cmp.Or(textOf(config.Get("url")), id), "$${$1}")
	method := strings.ToUpper(textOf(config.Get("method")))
	reader := strings.TrimSpace(textOf(cmp.Or(config.Get("transformResponse"), config.Get("responseParser"))))
	body := config.Get("body")
	if isSet(body) && body.Kind == yamltree.Text {
		body, _ = yamltree.Parse("", []byte(body.Text))
	}
	_, isURL := eval.ParseHTTPURL(url)
	var why string
	switch {
	case isTemplate(url) || !isURL && !strings.Contains(url, "${"):
		why = "its url is not a fixed address"
	case strings.HasPrefix(reader, fileScheme) || strings.Contains(reader, "context."):
		why = "transformResponse is a file, or reads more than the reply's body"
	case isSet(config.Get("body")) && (body == nil || body.Kind != yamltree.Map && body.Kind != yamltree.List):
		why = "its body is not JSON"
	case body.Contains(isInvalidTemplate) || config.Get("queryParams").Contains(isInvalidTemplate):
		why = "its body or query has a template that cannot be read"
	case !slices.Contains([]string{"", "GET", "POST", "PUT", "PATCH"}, method):
		why = "its method is " + method
	}
	if why != "" {
		c.noteOmitted(pos, "this HTTP provider is left out: %s; call the service from a python or node target", why)
		return provider{}, false
	}
	if isSet(body) && envVariable().MatchString(body.JSON()) {
		c.noteOmitted(config.At("body"), "a body cannot read the environment; write the value there, or send it in a header")
	}
	c.requests = append(c.requests, prompt{Position: pos, source: eval.Text([]any{body.Value(), config.Get("queryParams").Value()})})
	p, http := provider{label: "http"}, object{
		{"url", url}, {"method", method}, {"headers", c.convertHeaders(config.Get("headers"))},
		{"query", config.Get("queryParams").Value()}, {"body", body.Value()},
	}
	if path := replyPath().FindStringSubmatch(reader); path != nil && !strings.HasSuffix(reader, ".length") {
		http.set("output", strings.TrimPrefix(strings.ReplaceAll(path[1], "?", ""), "."))
	} else if reader != "" {
		p.transforms = []any{nodeCode(strings.Replace(responseReader, "READER", strings.TrimSuffix(reader, ";"), 1))}
	}
	p.target = object{{"http", withoutEmpty(http)}, {"convention", eval.Promptfoo}}
	return p, true
}

// responseReader is JavaScript that applies a transformResponse, which is an expression or a function.
const responseReader = `const [json, text] = typeof output === "string" ? [null, output] : [output, JSON.stringify(output)];
const reader = (READER
);
const read = typeof reader === "function" ? await reader(json, text, {}) : reader;
return read?.output ?? read`
