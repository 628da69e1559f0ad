package web

import (
	"encoding/json"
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
)

// lab is a store, with the pages over it and the means to fill it.
type lab struct {
	testing.TB
	Options
	dir   string
	pages http.Handler
}

func newLab(tb testing.TB) *lab { return labOn(tb, filepath.Join(tb.TempDir(), "assay.db")) }

func labOn(tb testing.TB, location string) *lab {
	l := &lab{TB: tb, dir: tb.TempDir()}
	l.Store = testkit.Must(store.Open(tb.Context(), location))
	tb.Cleanup(func() { l.Store.Close() })
	l.restart()
	return l
}

func (l *lab) restart() { l.pages = New(l.Options) }

type fields = map[string]any

func (l *lab) load(settings string, rows ...fields) *suite.Suite {
	var lines strings.Builder
	for _, row := range rows {
		lines.WriteString(eval.Text(row) + "\n")
	}
	testkit.Write(l.TB, l.dir, "cases.jsonl", lines.String())
	return testkit.Must(suite.Load(testkit.Write(l.TB, l.dir, "qa.yaml", "dataset_path: cases.jsonl\n"+settings), io.Discard))
}

// score runs a suite over recorded outputs, and returns the run with its results.
func (l *lab) score(settings string, rows ...fields) *eval.Run {
	job := testkit.Must(runner.Prepare(l.load(settings, rows...), runner.Options{}))
	defer job.Close()
	x := testkit.Must(job.Start(l.Context(), runner.Env{Store: l.Store}, runner.Spending{}, nil))
	testkit.Check(x.Score(l.Context()))
	testkit.Check(x.Load(l.Context()))
	testkit.Check(x.Close(l.Context()))
	return x.Run
}

func (l *lab) keep(kind, id string, body any) {
	testkit.Check(l.Store.SaveDocument(l.Context(), store.Document{Kind: kind, ID: id, Suite: "qa", Body: testkit.Must(json.Marshal(body))}))
}

func (l *lab) gate(baseline, run *eval.Run) *gate.Report {
	report := testkit.Must(gate.Decide(l.Context(), gate.Input{Baseline: baseline, Current: run, Gate: run.Gate}))
	l.keep(gate.DocumentKind, run.ID, report)
	return report
}

// reply is what the pages answered.
type reply struct {
	testing.TB
	*httptest.ResponseRecorder
}

// send makes a request with headers, given as pairs of a name and a value, and requires its status.
func (l *lab) send(status int, method string, to any, form url.Values, headers ...string) reply {
	l.Helper()
	address, _, _ := strings.Cut(fmt.Sprint(to), "#")
	r := httptest.NewRequestWithContext(l.Context(), method, "http://localhost:8470"+address, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		if r.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			r.Host = pair[1]
		}
	}
	w := reply{l.TB, httptest.NewRecorder()}
	if l.pages.ServeHTTP(w, r); w.Code != status {
		l.Fatalf("%s %s: status %d, want %d: %s", method, to, w.Code, status, w.text())
	}
	return w
}

func (l *lab) get(to any) reply { l.Helper(); return l.send(http.StatusOK, http.MethodGet, to, nil) }

var unseen = regexp.MustCompile(`(?s)<style>.*?</style>|<script.*?</script>|<[^>]*>`)

// text is the page as a reader has it, with single spaces.
func (r reply) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(unseen.ReplaceAllString(r.Body.String(), " "))), " ")
}

func (r reply) says(phrases ...string) reply {
	r.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.text(), phrase) {
			r.Errorf("the page lacks %q: %s", phrase, r.text())
		}
	}
	return r
}

// all returns the first group of each match in the markup.
func (r reply) all(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(r.Body.String(), -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

// lists requires the ids of the list's rows.
func (r reply) lists(ids ...string) reply {
	r.Helper()
	if got := r.all(`<tr><td><a class="id" href="[^"]*">([^<]*)`); !slices.Equal(got, ids) {
		r.Errorf("the list has %q, want %q", got, ids)
	}
	return r
}
