package web

import (
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit"
)

// addEvent stores one production request for the suite qa, and returns its page's address.
func (f *fixture) addEvent(id, input string, more fields) pageURL {
	testkit.Check(f.Store.SaveMonitor(f.Context(), store.Monitor{Suite: "qa"}, nil))
	body := fields{"request_id": id, "input": input, "output": "No idea.", "fields": more}
	event := store.Event{Suite: "qa", RequestID: id, Time: time.Now(), Body: []byte(eval.Text(body))}
	testkit.Check(f.Store.AddEvents(f.Context(), []store.Event{event}, nil))
	return pageURL{path: "/production/sample"}.with("suite", "qa", "id", id)
}

// serveSuite restarts the server with a suite.
func (f *fixture) serveSuite(settings string, rows ...fields) {
	f.Suite = f.loadSuite(settings, rows...)
	f.restart()
}

// goldenSet requires that the server's suite can still run, and returns its cases' fields.
func (f *fixture) goldenSet() (rows []fields) {
	f.Helper()
	job, err := runner.Prepare(f.Suite, runner.Options{})
	if err != nil {
		f.Fatal(err)
	}
	job.Close()
	for c, err := range f.Suite.DatasetSource().Cases() {
		testkit.Check(err)
		rows = append(rows, c.Fields)
	}
	return rows
}

func TestAddingASample(t *testing.T) {
	t.Parallel()
	f, answer := newFixture(t), formOf("expected", "In <the> post.")
	at := f.addEvent("r/1", "Where is it?", nil)
	f.get("/production").contains("1 waiting", "No scored samples")
	f.get(at).contains("not scored yet", "start the server with --config")
	f.send(http.StatusConflict, http.MethodPost, at, answer)

	f.serveSuite(exactMatchSuite, yesCases("yes")...)
	f.get(at.with("added", "1")).lacks("Added to", "in the golden set")
	valid := testkit.Must(os.ReadFile(f.Suite.Dataset))
	testkit.Check(os.WriteFile(f.Suite.Dataset, []byte("{broken\n"), 0o644))
	f.send(http.StatusConflict, http.MethodPost, at, answer).contains("cases.jsonl:1", "In <the> post.")

	testkit.Check(os.WriteFile(f.Suite.Dataset, valid, 0o644))
	f.send(http.StatusForbidden, http.MethodPost, at, answer, "Sec-Fetch-Site", "cross-site")
	f.post(at, "expected", "In <the> post.").contains("Added to")
	f.get(at).contains("in the golden set", "already has a case with this input").lacks("The right answer")
	f.send(http.StatusConflict, http.MethodPost, at, answer).contains("already has a case with this input")
	f.send(http.StatusConflict, http.MethodPost, f.addEvent("r2", "WHERE  is it?", nil), answer).contains("already has a case")
	grown := string(testkit.Must(os.ReadFile(f.Suite.Dataset)))
	if !strings.HasPrefix(grown, string(valid)) || strings.Count(grown, "In <the> post.") != 1 {
		t.Errorf("the dataset is %s", grown)
	}
	testkit.Equal(t, "the output, which a suite of recorded outputs needs", f.goldenSet()[1]["output"], any("No idea."))
	f.send(http.StatusNotFound, http.MethodGet, at.with("id", "r3"), nil)
}

func TestNoSampleIsAddedThatTheSuiteWouldRefuse(t *testing.T) {
	t.Parallel()
	const target = "target: {command: [cat]}\n"
	for missing, settings := range map[string]string{
		"expected": target + "metrics: [f1]\n",
		"country":  target + "metrics: [{type: contains, value: 'x'}]\nprompt: '{{ input }} in {{ country }}'\n",
		"context":  target + "metrics: [{type: contains, value: 'x'}]\nprompt: '{{ input }} given {{ context }}'\n",
	} {
		f := newFixture(t)
		f.serveSuite(settings, fields{"input": "a", "expected": "b", "country": "c", "context": "d"})
		at := f.addEvent("r1", "Where is it?", nil)
		testkit.Equal(t, "the required fields", f.get(at).findAll(`<textarea [^>]*name="(\w+)"[^>]* required`), []string{missing})
		f.send(http.StatusConflict, http.MethodPost, at, formOf(missing, " ")).contains("Cannot be added", missing)
		testkit.Equal(t, "cases after the refusal", len(f.goldenSet()), 1)
		f.post(at, missing, "Peru").contains("Added to")
		testkit.Equal(t, missing, strings.Contains(eval.Text(f.goldenSet()[1][missing]), "Peru"), true)
	}
}

func TestACaseGetsOnlyTheFieldsThatItsFormShowed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.serveSuite("target: {command: [cat]}\nmetrics: [f1]\nprompt: '{{ input }} in {{ country }}'\n",
		fields{"id": "prod-r1", "input": "a", "expected": "b", "country": "c"})
	at := f.addEvent("r1", "Where is it?", fields{
		"country": "Peru", "plan": "gold", "user_id": "kim@example.com", "session": fields{"ip": "10.1.2.3"},
	})
	form := f.get(at).contains("kim@example.com")
	testkit.Equal(t, "the optional fields", form.findAll(`name="keep" value="(\w+)">`), []string{"plan", "session", "user_id"})
	f.post(at, "expected", "Here.", "keep", "plan").contains("Added to")
	added, shown := f.goldenSet()[1], append(form.findAll(`<dt><code>(\w+)`), "expected", "plan")
	testkit.Equal(t, "the stored fields", slices.Sorted(maps.Keys(added)), slices.Sorted(slices.Values(shown)))
	testkit.Equal(t, "the id, which was taken, and the field", []any{added["id"], added["country"]}, []any{"prod-r1-2", "Peru"})
}
