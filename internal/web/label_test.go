package web

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit"
)

// labelForm returns where the page's label is sent, and its output's key.
func (r response) labelForm() (action, key string) {
	r.Helper()
	actions := r.findAll(`label-buttons[^>]* action="([^"]*)`)
	if len(actions) == 0 {
		r.Fatalf("there is nothing to label: %s", r.text())
	}
	return actions[0], r.findAll(`name="key" value="([^"]*)`)[0]
}

// giveLabel labels the output that a page shows, and returns the next page.
func (f *fixture) giveLabel(shown response, label string) response {
	f.Helper()
	action, key := shown.labelForm()
	return f.post(action, "key", key, "label", label)
}

func (f *fixture) storedLabels(metric string) []store.Label {
	return testkit.Must(f.Store.Labels(f.Context(), "qa", metric))
}

func TestALabelIsStoredOnlyForWhatWasShown(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	at := runURL(f.scoreRun(exactMatchSuite, yesCases("no")...).ID).child("label")
	f.get(at).contains("Who is labelling?").lacks("Pass")
	f.labeller = "kim"
	shown := f.get(at).contains("Fail 0 Pass 1")
	action, key := shown.labelForm()
	f.get(at.with("last", key)).lacks("Previous label") // which would show the judge's score
	f.send(http.StatusBadRequest, http.MethodPost, action, formOf("key", key, "label", "7"))
	f.send(http.StatusConflict, http.MethodPost, action, formOf("key", "of another output", "label", "1"))
	f.send(http.StatusForbidden, http.MethodPost, action, formOf("key", key, "label", "1"), "Origin", "http://localhost:3000")
	f.send(http.StatusNotFound, http.MethodGet, at.with("metric", "unknown"), nil)
	testkit.Equal(t, "labels after the refusals", len(f.storedLabels("exact_match")), 0)
	f.giveLabel(shown, "1").contains("differ You pass Metric fail", "0.0% of 1 label", "That was the last one")

	again := runURL(f.scoreRun(exactMatchSuite, yesCases("no")...).ID).child("label")
	f.get(again).contains("That was the last one")
	redefined := runURL(f.scoreRun("metrics: [{type: exact_match, normalize: squad}]\n", yesCases("no")...).ID).child("label")
	f.giveLabel(f.get(redefined).contains("Not counted: 1 label"), "0").contains("100.0% of 1 label").lacks("Not counted")
}

func TestLabellersGetTheirOwnOutputsAndShareEveryTenth(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	at := runURL(f.scoreRun(exactMatchSuite, yesCases(slices.Repeat([]string{"yes", "no"}, 100)...)...).ID).child("label")
	shown, labels := map[string]response{}, map[string]string{"kim": "1", "lee": "0"}
	for f.labeller = range labels {
		shown[f.labeller] = f.get(at)
	}
	for range 20 {
		for _, f.labeller = range []string{"kim", "lee"} {
			shown[f.labeller] = f.giveLabel(shown[f.labeller], labels[f.labeller])
		}
	}
	stored := f.storedLabels("exact_match")
	shared := len(stored) - len(store.NewestLabels(stored))
	// Their orders are random, so they may also meet once or twice.
	if len(stored) != 40 || shared < 4 || shared > 7 {
		t.Errorf("%d labels are stored, and %d outputs have two", len(stored), shared)
	}
	shown["lee"].contains("You fail", "20 by you", fmt.Sprintf("between people 0.0%% of %d outputs", shared),
		fmt.Sprintf("of %d labels", 40-shared))
}

func TestALabellerChangesAndDeletesOnlyTheirOwnLabels(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	at := runURL(f.scoreRun(exactMatchSuite, yesCases("no")...).ID).child("label")
	f.labeller = "kim"
	shown := f.get(at)
	_, key := shown.labelForm()
	mine := f.giveLabel(shown, "1").link("1 by you")
	f.labeller = "lee"
	f.giveLabel(shown, "0") // from a page that was open all along
	f.get(mine).contains("1 label, the newest first")
	f.send(http.StatusNotFound, http.MethodPost, mine, formOf("key", key, "labeller", "kim", "delete", "1"))
	f.get(at).contains("100.0% of 1 label")
	f.labeller = "kim"
	f.post(mine, "key", key, "labeller", "kim", "label", "1")
	f.get(at).contains("judge 0.0% of 1 label") // The label that was saved last counts.
	f.labeller = "lee"
	f.post(mine, "key", key, "labeller", "lee", "delete", "1").contains("0 labels")

	f.labeller = "+KIM+"
	const given = `value="(\d)" class="primary"`
	testkit.Equal(t, "the label", f.get(mine).contains("question 0").findAll(given), []string{"1"})
	testkit.Equal(t, "the changed label", f.post(mine, "key", key, "labeller", "kim", "label", "0").findAll(given), []string{"0"})
	f.get(at).contains("100.0% of 1 label")
}

func TestPairsAreLabelledAsTheJudgeSawThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.labeller = "kim"
	save := func(id, fingerprint string) pageURL {
		verdict := pairwise.CaseVerdict{
			CaseID: "c", Verdict: pairwise.Verdict{Winner: pairwise.A, Orders: make([]pairwise.Order, 2)}, Input: "When?",
			OutputA: "Monday", OutputB: "Friday",
		}
		f.saveDocument(pairwise.DocumentKind, id, pairwise.Comparison{
			ID: id, Suite: "qa", Judge: "openai/judge", Fingerprint: fingerprint, Rubric: "Which suits {{ country }}?",
			Outputs: []pairwise.CaseOutputs{
				{CaseID: "c", Expected: "At the start", Context: []string{"We ship early."}, Fields: fields{"country": "Peru"}},
			},
			Candidates: []pairwise.Candidate{{Name: "old"}, {Name: "new"}},
			Pairs:      []pairwise.Pair{{A: "old", B: "new", Cases: []pairwise.CaseVerdict{verdict}}},
		})
		return comparisonURL(id).child("label")
	}
	shown := f.get(save("one", "first rubric")).contains("Which suits Peru?", "We ship early.", "At the start")
	f.giveLabel(shown, "tie").contains("of 1 label")
	f.get(save("two", "second rubric")).contains("Not counted: 1 label", "Monday").lacks("of 1 label")
}

func TestALongScaleHasRoundLabels(t *testing.T) {
	t.Parallel()
	for ends, want := range map[[2]float64]string{
		{1, 100}: "[1 10 20 30 40 50 60 70 80 90 100]", {0, 100}: "[0 10 20 30 40 50 60 70 80 90 100]", {1, 5}: "[1 2 3 4 5]",
	} {
		var texts []string
		for _, choice := range labelChoices(eval.Definition{Min: ends[0], Max: ends[1]}, ends, false) {
			texts = append(texts, choice.Text)
		}
		testkit.Equal(t, fmt.Sprint(ends), fmt.Sprint(texts), want)
	}
}

func TestNoTwoLabellersHaveTheSameOutputOnScreen(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	at, shown := runURL(f.scoreRun(exactMatchSuite, yesCases("a", "b", "c", "d")...).ID).child("label"), map[string]string{}
	for _, f.labeller = range []string{"ana", "ben", "kim", "lee", "ana"} {
		_, key := f.get(at).labelForm()
		if other, taken := shown[key]; taken && other != f.labeller {
			t.Errorf("%s got the output of %s", f.labeller, other)
		}
		shown[key] = f.labeller
	}
	f.labeller = "max"
	f.get(at).contains("were on someone else")
}
