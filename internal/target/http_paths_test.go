package target

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

func TestHTTPPaths(t *testing.T) {
	t.Parallel()
	address := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Query().Get("reply")) })
	target := func(paths, reply string) Target {
		return build(t, ".", "target: {http: {url: '"+address+"?reply="+url.QueryEscape(reply)+"', "+paths+"}}")
	}
	const call = `{"id":"c","function":{"name":"find","arguments":"{\"n\":1}"}}`
	for _, row := range [][3]string{
		{"output: a, documents: 'hits[*].doc'", `{"a":"x","hits":[{"doc":{"id":7,"text":"t"}}]}`, `"context":["t"],"documents":[{"id":"7"`},
		{"output: a, documents: d", `{"a":"x","d":[]}`, `"documents":[]`},
		{"output: a, documents: d", `{"a":"x"}`, `error: the reply has nothing at \"d\"`},
		{"output: a, tool_calls: c", `{"a":null,"c":[` + call + `]}`,
			`"output":"","tool_calls":[{"id":"c","name":"find","arguments":{"n":1}}]`},
		{"output: a, tool_calls: c", `{"a":"x","c":[7]}`, "is not a list of calls"},
		{"transcript: t", `{"t":[{"role":"assistant","tool_calls":[` + call + `]},{"role":"assistant","content":"Bye"}]}`,
			`"output":"Bye","tool_calls":[{"id":"c"`},
		{"output: a, transcript: t", `{"a":"x","t":7}`, `error: at \"t\" in the reply`},
		{"output: a, documents: d", "data: {\"d\":[1]}\n\ndata: {\"a\":\"x\",\"d\":[1,2]}\n\ndata: {\"d\":[3]}\n\n",
			`"documents":[{"id":"1"},{"id":"2"},{"id":"3"}]`},
		{"transcript: m", "data: {\"m\":{\"role\":\"user\",\"content\":\"Hi\"}}\n\ndata: {\"m\":{\"role\":\"ai\",\"content\":\"Bye\"}}\n\n",
			`"output":"Bye"`},
	} {
		checkContains(t, answer(t, target(row[0], row[1]), "input: Hi"), row[2])
	}
	misspelt := target("output: a, tool_calls: clals", `{"a":"x","calls":[`+call+`]}`)
	testkit.Equal(t, "output", answer(t, misspelt, "input: Hi").Text, "x")
	checkContains(t, RunWarnings(misspelt), "no reply had anything at")
}
