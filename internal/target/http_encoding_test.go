package target

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit/metrictest"
	"github.com/assay/assay/internal/yamltree"
)

func TestTheContentTypeChoosesTheEncoding(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _ = r.ParseMultipartForm(1 << 20); len(r.PostForm) > 0 {
			fmt.Fprintf(w, "form %q", r.PostForm)
			return
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s", r.Method, body)
		if user := r.Header.Get("X-User"); user != "" {
			fmt.Fprint(w, " for ", user, " at ", r.Host)
		}
	})
	const fields = "body: {q: '{{ input }}', k: [1, '{{ k }}'], m: {a: 1}}"
	const form = `form map["k":["1" "3"] "m":["{\"a\":1}"] "q":["é&b=<c"]]`
	for options, want := range map[string]string{
		"headers: {content-type: 'application/x-www-form-urlencoded; charset=UTF-8'}, " + fields: form,
		"headers: {Content-Type: multipart/form-data}, " + fields:                                form,
		"headers: {Content-Type: application/x-www-form-urlencoded}":                             `form map["input":["é&b=<c"]]`,
		"headers: {Content-Type: text/plain}":                                                    "POST é&b=<c",
		"headers: {Content-Type: text/xml}, method: PUT, body: '<q>{{ input | escape }}</q>'":    "PUT <q>é&amp;b=&lt;c</q>",
		"headers: {Content-Type: application/vnd.api+json}, body: '{{ input }}'":                 `POST "é&b=<c"`,
		"method: GET, body: {k: '{{ k }}'}":                                                      `GET {"k":3}`,
		"headers: {X-User: 'u{{ k }}', Host: app.test}, body: 1":                                 "POST 1 for u3 at app.test",
	} {
		target := build(t, ".", "target: {http: {url: '"+url+"', "+options+"}}")
		if got := answer(t, target, `k: 3, input: "é&b=<c"`).Text; got != want {
			t.Errorf("%s:\n got %s\nwant %s", options, got, want)
		}
	}
}

func TestARequestThatCannotBeWrittenIsRefused(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]string{
		"headers: {Content-Type: application/x-www-form-urlencoded}, body: 'q={{ input }}'": "must be a map",
		"headers: {Content-Type: application/xml}, body: {q: a}":                            "must be text",
		"headers: {Content-Type: multipart/mixed}":                                          "multipart/form-data",
		"headers: {Content-Type: '{{ type }}'}":                                             "cannot be a template",
		"headers: {Content-Encoding: gzip}":                                                 "does not compress",
	} {
		_, err := newFromYAML(t, ".", "target: {http: {url: 'http://127.0.0.1:1', "+options+"}}")
		checkContains(t, err, want)
	}
}

func TestWhatIsNotUsedIsNamed(t *testing.T) {
	t.Parallel()
	service := func(options string) string { return "http: {url: 'http://127.0.0.1:1', " + options + "}" }
	chat := metrictest.Case(t, "input: [{role: user, content: a}, {role: assistant, content: b}, {role: user, content: c}]")
	const whole = "body: '{{ messages }}'"
	for yaml, want := range map[string]string{
		"{model: m, params: {a: 1}, system_prompt: a}":                    "",
		"{system_prompt: a, prompt: b, target: {" + service(whole) + "}}": "",
		"{prompt: a}": "prompt is not used",
		"{params: {a: 1}, target: {command: [cat]}}":                            "params is not used",
		"{tools: [{name: a}], target: {python: 'a.py:f'}}":                      "tools is not used",
		"{target: {command: [cat], workers: 2}}":                                "target.workers is not used",
		"{target: {env: {A: b}, " + service(whole) + "}}":                       "target.env is not used",
		"{system_prompt: a, target: {" + service("body: '{{ input }}'") + "}}":  "system_prompt is not used",
		"{target: {" + service("") + "}}":                                       "only its last user turn",
		"{target: {" + service("method: GET") + "}}":                            "the same request",
		"{target: {" + service(whole+", query: {k: '${KEY}'}") + "}}":           "${KEY} is sent as it is written",
		"{target: {" + service(whole+", headers: {accept-encoding: br}") + "}}": "Accept-Encoding is not used",
		"{target: {" + service(`body: '{"q": "{{ input }}"}'`) + "}}":           "one JSON string",
	} {
		node, _ := yamltree.Parse("suite.yaml", []byte(yaml))
		var s Settings
		if err := (yamltree.Decoder{}).Decode(node, "the suite", &s).Err(); err != nil {
			t.Fatal(err)
		}
		target := build(t, ".", yaml)
		got := append(Warnings(target, s), CaseWarnings(target, chat)...)
		if len(got) != min(1, len(want)) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("%s: the warnings are %q, want %q", yaml, got, want)
		}
	}
}
