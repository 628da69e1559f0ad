package web

import (
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/pgtest"
)

// fixture is a store, the pages that serve it, and methods that fill it.
type fixture struct {
	testing.TB
	Options
	dir   string
	pages http.Handler
	// labeller is the name that requests give, if any.
	labeller string
}

// onPostgres is set while the package's tests run for the second time.
var onPostgres bool

// TestMain runs every test on SQLite, and then on PostgreSQL.
func TestMain(m *testing.M) {
	if m.Run() == 0 && flag.Lookup("test.bench").Value.String() == "" {
		fmt.Println("Again, on PostgreSQL:")
		onPostgres = true
		m.Run()
	}
}

func newFixture(tb testing.TB) *fixture {
	f := &fixture{TB: tb, dir: tb.TempDir()}
	location := filepath.Join(f.dir, "assay.db")
	if onPostgres {
		location = pgtest.NewDatabase(tb)
	}
	f.Store = testkit.Must(store.Open(tb.Context(), location))
	tb.Cleanup(func() { f.Store.Close() })
	f.restart()
	return f
}

func (f *fixture) restart() { f.pages = New(f.Options) }

type fields = map[string]any

func (f *fixture) loadSuite(settings string, rows ...fields) *suite.Suite {
	var lines strings.Builder
	for _, row := range rows {
		lines.WriteString(eval.Text(row) + "\n")
	}
	testkit.Write(f.TB, f.dir, "cases.jsonl", lines.String())
	return testkit.Must(suite.Load(testkit.Write(f.TB, f.dir, "qa.yaml", "dataset_path: cases.jsonl\n"+settings), io.Discard))
}

// scoreRun runs a suite over recorded outputs, and returns the run with its results.
func (f *fixture) scoreRun(settings string, rows ...fields) *eval.Run {
	job := testkit.Must(runner.Prepare(f.loadSuite(settings, rows...), runner.Options{}))
	defer job.Close()
	x := testkit.Must(job.Start(f.Context(), runner.Env{Store: f.Store}, runner.CostOptions{}, nil))
	testkit.Check(x.Score(f.Context()))
	testkit.Check(x.Load(f.Context()))
	testkit.Check(x.Close(f.Context()))
	return x.Run
}

func (f *fixture) saveDocument(kind, id string, body any) {
	document := store.Document{Kind: kind, ID: id, Suite: "qa", Body: testkit.Must(json.Marshal(body))}
	testkit.Check(f.Store.SaveDocument(f.Context(), document))
}

func (f *fixture) saveGateReport(baseline, run *eval.Run) *gate.Report {
	report := testkit.Must(gate.Decide(f.Context(), gate.Input{Baseline: baseline, Current: run, Gate: run.Gate}))
	report.Histories = testkit.Must(gate.ReadHistories(baseline, run.Definitions))
	f.saveDocument(gate.DocumentKind, run.ID, report)
	return report
}

// response is a recorded HTTP response, with methods that check it.
type response struct {
	testing.TB
	*httptest.ResponseRecorder
}

// send makes a request with headers, given as pairs of a name and a value, and requires its status.
func (f *fixture) send(status int, method string, to any, form url.Values, headers ...string) response {
	f.Helper()
	address, _, _ := strings.Cut(fmt.Sprint(to), "#")
	r := httptest.NewRequestWithContext(f.Context(), method, "http://localhost:8470"+address, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if f.labeller != "" {
		r.AddCookie(&http.Cookie{Name: labellerCookie, Value: f.labeller})
	}
	for pair := range slices.Chunk(headers, 2) {
		if r.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			r.Host = pair[1]
		}
	}
	w := response{f.TB, httptest.NewRecorder()}
	if f.pages.ServeHTTP(w, r); w.Code != status {
		f.Fatalf("%s %s: status %d, want %d: %s", method, to, w.Code, status, w.text())
	}
	return w
}

func (f *fixture) get(to any) response {
	f.Helper()
	return f.send(http.StatusOK, http.MethodGet, to, nil)
}

// post sends a form, given as pairs of a name and a value, and returns the page that it redirects to.
func (f *fixture) post(to any, pairs ...string) response {
	f.Helper()
	return f.get(f.send(http.StatusSeeOther, http.MethodPost, to, formOf(pairs...)).Header().Get("Location"))
}

func formOf(pairs ...string) url.Values {
	form := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		form.Add(pair[0], pair[1])
	}
	return form
}

// link returns the address of the first link with a text.
func (r response) link(text string) string {
	r.Helper()
	found := r.findAll(`href="([^"]*)"[^>]*>` + regexp.QuoteMeta(text))
	if len(found) == 0 {
		r.Fatalf("no link says %q: %s", text, r.text())
	}
	return found[0]
}

var markupPattern = regexp.MustCompile(`(?s)<style>.*?</style>|<script.*?</script>|<[^>]*>`)

// text returns the page's visible text, with single spaces.
func (r response) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(markupPattern.ReplaceAllString(r.Body.String(), " "))), " ")
}

func (r response) contains(phrases ...string) response {
	r.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.text(), phrase) {
			r.Errorf("the page lacks %q: %s", phrase, r.text())
		}
	}
	return r
}

// findAll returns the first group of each match in the markup.
func (r response) findAll(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(r.Body.String(), -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

// listsIDs checks the ids of the list's rows.
func (r response) listsIDs(ids ...string) response {
	r.Helper()
	if got := r.findAll(`<tr><td><a class="id" href="[^"]*">([^<]*)`); !slices.Equal(got, ids) {
		r.Errorf("the list has %q, want %q", got, ids)
	}
	return r
}
