package production

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/testkit"
)

const judgedSuite = `
name: support
judge_model: local/judge
providers: {local: {api: openai, base_url: "http://127.0.0.1:1/v1"}}
prices: {local/judge: {input: 0, output: 1000}, app: {input: 1000, output: 2000}}
metrics: [rouge, helpfulness]
`

// harness is a store and a judge, on which a test starts servers and workers. The
// judge gives 1 to an output that says "terrible" and 5 to any other, for ten cents.
type harness struct {
	testing.TB
	location string
	options  Options

	mu      sync.Mutex
	prompts []string
	logged  strings.Builder
	// beforeJudge, if set, runs at the start of each call to the judge, and may fail it.
	beforeJudge func(ctx context.Context) error
}

func newHarness(tb testing.TB, location string) *harness {
	if location == "" {
		location = filepath.Join(tb.TempDir(), "assay.db")
	}
	r := &harness{TB: tb, location: location}
	r.options = Options{
		JobTimeout: cluster.DefaultJobTimeout, Log: slog.New(slog.NewTextHandler(r, nil)), Getenv: func(string) string { return "" },
	}
	return r
}

func (r *harness) locked(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn()
}

func (r *harness) Write(line []byte) (n int, err error) {
	r.locked(func() { n, err = r.logged.Write(line) })
	return n, err
}

func (r *harness) hasLogged(text string) (found bool) {
	r.locked(func() { found = strings.Contains(r.logged.String(), text) })
	return found
}

func (r *harness) judgePrompts() (prompts []string) {
	r.locked(func() { prompts = r.prompts })
	return prompts
}

func (r *harness) Ask(ctx context.Context, request llm.Request) (llm.Reply, error) {
	prompt := request.Messages[len(request.Messages)-1].Content
	var before func(context.Context) error
	r.locked(func() { r.prompts, before = append(r.prompts, prompt), r.beforeJudge })
	if before != nil {
		if err := before(ctx); err != nil {
			return llm.Reply{}, err
		}
	}
	score := map[bool]int{true: 1, false: 5}[strings.Contains(prompt, "terrible")]
	text := fmt.Sprintf(`{"reason": "because", "score": %d}`, score)
	return llm.Reply{Text: text, Finish: llm.Finished, Tokens: llm.Tokens{Input: 50, Output: 100}}, nil
}

// newProcessOptions returns the options of a new process, with its own connections to the store.
func (r *harness) newProcessOptions() Options {
	st, err := store.Open(r.Context(), r.location)
	testkit.Check(err)
	r.Cleanup(func() { st.Close() })
	o := r.options
	o.Metrics = NewMetrics()
	o.Env = runner.Env{Store: st, Dial: func(llm.Endpoint) (llm.Asker, error) { return r, nil }}
	return o
}

func (r *harness) load(yaml string) *suite.Suite {
	s, err := suite.Load(testkit.Write(r, r.TempDir(), "suite.yaml", yaml), nil)
	testkit.Check(err)
	r.Cleanup(func() { s.Close() })
	return s
}

// background runs fn until the test ends.
func (r *harness) background(fn func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- fn(ctx) }()
	r.Cleanup(func() { cancel(); testkit.Check(<-done) })
}

// startWorker runs a worker until the test ends.
func (r *harness) startWorker() {
	w := &Worker{Options: r.newProcessOptions()}
	queue := testkit.Must(cluster.OpenQueue(r.Context(), w.Env.Store, cluster.Handlers{ScoreEvent: w.ScoreEvent}, w.JobTimeout, w.Log))
	r.background(func(ctx context.Context) error {
		wake := make(chan struct{}, 1)
		go w.Env.Store.ListenForWork(ctx, func() { cluster.Wake(wake) })
		if err := queue.Start(ctx); err != nil {
			return err
		}
		return w.Run(ctx, queue, wake)
	})
}

// testServer is a server on loopback.
type testServer struct {
	*harness
	*Server
	url string
}

// listen starts a server that takes requests but does none of its background work.
func (r *harness) listen(yaml string) *testServer {
	server, err := NewServer(r.Context(), r.newProcessOptions(), r.load(yaml))
	testkit.Check(err)
	mux := http.NewServeMux()
	mux.Handle("/v1/", server.API())
	mux.Handle("/metrics", server.Metrics.Handler())
	listening := httptest.NewServer(mux)
	r.Cleanup(listening.Close)
	return &testServer{r, server, listening.URL}
}

func (r *harness) serve(yaml string) *testServer {
	n := r.listen(yaml)
	r.background(n.Run)
	return n
}

// request returns the status and the body. Headers are pairs of a name and a value.
func (n *testServer) request(method, path, body string, headers ...string) (int, string) {
	request, err := http.NewRequestWithContext(n.Context(), method, n.url+path, strings.NewReader(body))
	testkit.Check(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	testkit.Check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	testkit.Check(err)
	return response.StatusCode, string(answer)
}

func (n *testServer) send(body string) string {
	n.Helper()
	status, answer := n.request(http.MethodPost, "/v1/events", body)
	if status != http.StatusAccepted {
		n.Fatalf("POST /v1/events: %d %s", status, answer)
	}
	return strings.TrimSpace(answer)
}

// eventLines writes the events numbered from up to but not including to, each with its own input.
func eventLines(from, to int, output string) string {
	var body strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&body, `{"request_id": "r%d", "input": "question %d", "output": %q}`+"\n", i, i, output)
	}
	return body.String()
}

func (n *testServer) fetch(query string) SamplePage {
	n.Helper()
	values, err := url.ParseQuery(query)
	testkit.Check(err)
	page, err := FetchSamples(n.Context(), n.url, "", values)
	testkit.Check(err)
	return page
}

// awaitScored waits until there are so many samples, and returns them by request id.
func (n *testServer) awaitScored(count int) map[string]Sample {
	n.Helper()
	byID := map[string]Sample{}
	n.eventually(fmt.Sprint(count, " events are scored"), func() bool {
		for _, s := range n.fetch("limit=1000").Samples {
			byID[s.RequestID] = s
		}
		return len(byID) == count
	})
	return byID
}

func (r *harness) eventually(what string, done func() bool) {
	r.Helper()
	for deadline, tick := time.Now().Add(time.Minute), time.Tick(25*time.Millisecond); !done(); <-tick {
		if time.Now().After(deadline) {
			r.locked(func() { r.Log(r.logged.String()) })
			r.Fatalf("never happened: %s", what)
		}
	}
}

func (n *testServer) expectMetrics(want ...string) {
	n.Helper()
	_, page := n.request(http.MethodGet, "/metrics", "")
	for _, line := range want {
		if !strings.Contains(page, "\n"+line+"\n") {
			n.Errorf("/metrics lacks %s", line)
		}
	}
}

// equalJSON compares two values by their JSON, so that their Go types may differ.
func (r *harness) equalJSON(what string, got, want any) {
	r.Helper()
	gotJSON, _ := json.Marshal(got)
	if wantJSON, _ := json.Marshal(want); string(gotJSON) != string(wantJSON) {
		r.Errorf("%s = %s, want %s", what, gotJSON, wantJSON)
	}
}
