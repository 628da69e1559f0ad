package target

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/metrictest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestHTTPRequest(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s", r.Method, r.URL, body)
	})
	for options, want := range map[string]string{
		"": `POST / {"input":"a\", \"admin\": {{ k }}&\n"}`,
		"body: {q: 'Q: {{ input }}', n: [1, '{{ k }}', 'k={{ k }}', '{{ id }}']}": `POST / {"n":[1,3,"k=3","7"],` +
			`"q":"Q: a\", \"admin\": {{ k }}&\n"}`,
		"body: {m: '{{ messages }}'}":            `POST / {"m":[{"content":"a\", \"admin\": {{ k }}&\n","role":"user"}]}`,
		"method: GET, query: {q: '{{ input }}'}": "GET /?q=a%22%2C+%22admin%22%3A+%7B%7B+k+%7D%7D%26%0A ",
	} {
		target := build(t, ".", "target: {http: {url: '"+url+"', "+options+"}}")
		if got := answer(t, target, `id: 7, k: 3, input: "a\", \"admin\": {{ k }}&\n"`).Text; got != want {
			t.Errorf("%s:\n got %s\nwant %s", options, got, want)
		}
	}
	misspelt := build(t, ".", "target: {http: {url: '"+url+"', body: {q: '{{ ctiy }}'}}}")
	checkContains(t, misspelt.Check(metrictest.Case(t, "city: Oslo")), "ctiy")
}

func TestHTTPReply(t *testing.T) {
	t.Parallel()
	var turnedAway atomic.Bool
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/busy":
			if !turnedAway.Swap(true) {
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			fmt.Fprint(w, `{"output": "at last", "input_tokens": 2}`)
		case "/broken":
			http.Error(w, "the index is down", http.StatusInternalServerError)
		case "/moved":
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		case "/hang":
			_, _ = io.ReadAll(r.Body)
			<-r.Context().Done()
		case "/flood":
			fmt.Fprint(w, strings.Repeat("x", 17<<20))
		default:
			fmt.Fprint(w, `{"choices": [{"text": "hi"}], "docs": [{"body": "p"}, {"body": "q"}]}`)
		}
	})
	for options, want := range map[string]string{
		"/', output: choices.0.text, context: 'docs.#.body'}": `"output":"hi","context":["p","q"]`,
		"/', output: '$.choices[0].text'}":                    `"output":"hi"`,
		"/', output: answer}":                                 `nothing at \"answer\"`,
		"/busy'}":                                             `"output":"at last","tokens":2`,
		"/broken'}":                                           "500 Internal Server Error: the index is down",
		"/moved'}":                                            "redirects to /",
		"/hang'}, timeout: 50ms":                              "timeout of 50ms",
		"/flood'}":                                            "16 MiB",
	} {
		checkContains(t, answer(t, build(t, ".", "target: {http: {url: '"+url+options+"}"), ""), want)
	}
}

func TestHTTPKeepsSecrets(t *testing.T) {
	const fromEnv, inHeader, inQuery, password = "env/secret+1234", "literal-secret-1234", "query-secret-1234", "pass-secret-1234"
	t.Setenv("SERVICE_ID", fromEnv+"\n")
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Id") != fromEnv {
			t.Errorf("X-Id is %q", r.Header.Get("X-Id"))
		}
		switch r.URL.Path {
		case "/cut":
			panic(http.ErrAbortHandler)
		case "/denied":
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, r.URL, " ", r.Header.Get("X-Id"), " ", strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	})
	for _, path := range []string{"/echo", "/cut", "/denied"} {
		address := strings.Replace(url, "//", "//me:"+password+"@", 1) + path + "?api_key=" + inQuery
		const headers = "{X-Id: '${SERVICE_ID}', Authorization: Bearer " + inHeader + "}"
		target := build(t, ".", "target: {http: {url: '"+address+"', headers: "+headers+"}}")
		name, setup := target.Describe()
		output, _, err := target.Answer(t.Context(), Call{Case: metrictest.Case(t, "")})
		seen := fmt.Sprint(name, eval.Text(setup), output.Text, err)
		if strings.Contains(seen, "secret") || (err == nil) != (path == "/echo") {
			t.Errorf("%s: %s", path, seen)
		}
		if llm.MustPropagate(t.Context(), err) != (path == "/denied") {
			t.Errorf("%s: error %v; only wrong credentials end the run", path, err)
		}
	}
}

func TestHTTPPreflightSendsNoRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	target := build(t, ".", "target: {http: {url: '"+server.URL+"'}}")
	if err := target.Preflight(t.Context()); err != nil {
		t.Error(err)
	}
	server.Close()
	checkContains(t, target.Preflight(t.Context()), "cannot be reached")
}
