package dataset

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

func casesFromRows(t *testing.T, rows ...string) (cases []*eval.Case) {
	t.Helper()
	for i, row := range rows {
		var fields map[string]any
		if err := json.Unmarshal([]byte("{"+strings.ReplaceAll(row, "'", `"`)+"}"), &fields); err != nil {
			t.Fatal(err)
		}
		c, err := eval.NewCase(fields, problem.Position{Line: i + 1})
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func expectJSON(t *testing.T, got any, want string) {
	t.Helper()
	if text := strings.ReplaceAll(eval.Text(got), `"`, "'"); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func findingsOf(t *testing.T, rows ...string) *Findings {
	r := &Findings{Since: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	for _, c := range casesFromRows(t, rows...) {
		r.Add(c)
	}
	return r
}

func TestDuplicates(t *testing.T) {
	t.Parallel()
	r := findingsOf(t,
		`'id': 'a', 'input': 'What is 1+1?', 'expected': 2`, `'id': 'b', 'input': ' what is  １+1', 'expected': '2', 'tags': ['x']`,
		`'id': 'c', 'input': 'What is 1+1?', 'expected': 3`, `'id': 'd', 'input': 'What is 1-1?'`,
		`'id': 'e', 'input': 'What is 1+1?', 'context': 'in binary'`)
	expectJSON(t, r.Duplicates,
		`[{'id':'b','line':2,'of':{'id':'a','line':1},'conflict':false},{'id':'c','line':3,'of':{'id':'a','line':1},'conflict':true}]`)
}

func TestStaleAndInvalidDates(t *testing.T) {
	t.Parallel()
	for date, want := range map[string]string{
		"2026-03-01": "fresh", "2026-02-28": "stale", "2026-02-28T23:00:00+09:00": "stale",
		"2026/3/2 10:00": "fresh", "2026. 2. 1.": "stale", "2026년 3월 5일": "fresh",
		"20260201": "stale", "1 Feb 2026": "stale", "March 9, 2026": "fresh",
		"01/02/2026": "unclear", "26-02-01": "unclear", "2026-02-30": "unclear", "soon": "unclear",
	} {
		r := findingsOf(t, `'input': 'q', 'added_at': '2001-01-01', 'reviewed_at': '`+date+`'`)
		got := map[[2]int]string{{0, 0}: "fresh", {1, 0}: "stale", {0, 1}: "unclear"}[[2]int{len(r.Stale), len(r.BadDates)}]
		if got != want {
			t.Errorf("%s is %s, want %s", date, got, want)
		}
	}
	r := findingsOf(t, `'id': 'a', 'input': 'q', 'added_at': '2001-01-01'`, `'id': 'b', 'input': 'r'`)
	expectJSON(t, []any{r.Stale, r.Undated}, `[[{'id':'a','line':1,'date':'2001-01-01'}],[{'id':'b','line':2}]]`)
}

func TestMisspellings(t *testing.T) {
	t.Parallel()
	r := findingsOf(t, `'id': 'a', 'input': 'q', 'tag': 'x', 'text': 't', 'task': 't', 'source_url': 'u'`,
		`'id': 'b', 'input': 'r', 'tag': 'y', 'expceted': 1`)
	expectJSON(t, r.Misspellings,
		`[{'id':'a','line':1,'field':'tag','known':'tags','cases':2},{'id':'b','line':2,'field':'expceted','known':'expected','cases':1}]`)
}

func TestStats(t *testing.T) {
	t.Parallel()
	cases := casesFromRows(t, `'id': 'good', 'input': '1', 'tags': ['x', 'y']`,
		`'id': 'bad', 'input': '2', 'tags': ['x'], 'difficulty': 'hard'`,
		`'id': 'flaky', 'input': '3'`, `'id': 'edited', 'input': '4'`, `'id': 'errored', 'input': '5'`)
	stats := NewStats()
	for _, c := range cases {
		stats.Add(c)
	}
	definitions := []eval.Definition{{Name: "judge", Main: true, Min: 1, Max: 5}, {Name: "minor", Max: 1}}
	for i, scores := range [][]float64{{3, 2, 5, 1, 1}, {5, 1, 1, 1, 0}} {
		run := &eval.Run{ID: eval.Text(i), Definitions: definitions}
		for j, c := range cases {
			result := eval.Result{CaseID: c.ID, CaseHash: c.Hash}
			if scores[j] > 0 {
				result.Scores = map[string]float64{"judge": scores[j], "minor": 0}
			}
			if c.ID == "edited" && i == 0 {
				result.CaseHash = "an earlier wording"
			}
			stats.AddResult(run, &result, PassThreshold{Fraction: 0.5})
		}
	}
	stats.Finish()
	expectJSON(t, []any{stats.Runs, stats.Tags, stats.Difficulty}, `[2,{'':3,'x':2,'y':1},{'':4,'hard':1}]`)
	expectJSON(t, [][]CaseStats{stats.NeverFail, stats.AlwaysFail, stats.Mixed},
		`[[{'id':'good','line':1,'runs':2,'samples':2,'failed':0}],[{'id':'bad','line':2,'runs':2,'samples':2,'failed':2}],`+
			`[{'id':'flaky','line':3,'runs':2,'samples':2,'failed':1}]]`)
}

func TestDiff(t *testing.T) {
	t.Parallel()
	d := Diff(
		casesFromRows(t, `'id': 'same', 'input': '1', 'expected': 1, 'tags': ['a', 'b']`, `'id': 'gone', 'input': '2'`,
			`'id': 'old', 'input': '3'`, `'input': '4', 'expected': 'x'`, `'id': 'noted', 'input': '5'`),
		casesFromRows(t, `'id': 'noted', 'input': '5', 'must_pass': true`, `'id': 'new', 'input': '3'`,
			`'input': '4', 'expected': 'y'`, `'id': 'same', 'input': '1', 'expected': '1', 'tags': 'b, a'`, `'id': 'more', 'input': '6'`))
	expectJSON(t, []any{d.Added, d.Removed, d.Unchanged}, `[[{'id':'more','line':5,'input':'6'}],[{'id':'gone','line':2,'input':'2'}],1]`)
	expectJSON(t, []any{len(d.Edited), d.Edited[0].Fields, d.Edited[1].Fields},
		`[2,[{'name':'id','old':'old','new':'new'}],[{'name':'expected','old':'x','new':'y'}]]`)
	expectJSON(t, d.Annotated, `[{'id':'noted','line':1,'input':'5','fields':[{'name':'must_pass','old':null,'new':true}]}]`)
}
