package retrieval

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

var suite = metrictest.Suite{Types: Types()}

func TestRetrievalEqualsTrecEval(t *testing.T) {
	type row struct {
		ID       string
		Expected map[string]any
		Output   []any
		MinGrade int `json:"min_grade"`
		Metrics  map[string]float64
	}
	theirName := strings.NewReplacer("recall_at", "recall", "precision_at", "P", "ndcg_at", "ndcg_cut",
		"hit_at", "success", "mrr", "recip_rank")
	rows, compared := append(testkit.Rows[row](t, "retrieval/adhoc.jsonl"), testkit.Rows[row](t, "retrieval/rag24.jsonl")...), 0
	for _, r := range rows {
		sample := &eval.Sample{Case: &eval.Case{Fields: map[string]any{"relevant": r.Expected}}}
		sample.SetDocuments(testkit.Must(eval.ParseDocuments(r.Output)))
		built := suite.Build(t, fmt.Sprintf("{type: retrieval, k: [10, 1, 3, 5, 20, 100, 200], min_grade: %d}", r.MinGrade))
		for _, score := range suite.Score(t, built, sample) {
			if want, ok := r.Metrics[theirName.Replace(score.Name)]; ok {
				testkit.Within(t, r.ID+" "+score.Name, 1e-9, []float64{score.Value}, want)
				compared++
			}
		}
	}
	testkit.Equal(t, "rows and values compared", []int{len(rows), compared}, []int{25, 25 * 24})
}

func TestRetrieval(t *testing.T) {
	const top2, refused = "{type: retrieval, k: 2}", metrictest.Refused
	suite.Run(t, []metrictest.Row{
		{"all found", top2, "relevant: [a, b]", `["b", "a"]`, 1, ""},
		{"one is too far down", top2, "relevant: [a, b]", `["a", "x", "b"]`, 0.5, `the top 2 lacks "b" (rank 3); it has "a", "x"`},
		{"a repeated id counts once and keeps its place", top2, "relevant: [a, b]", `["a", "a", "b"]`, 0.5, "rank 3"},
		{"scores never reorder", "{type: retrieval, k: 1}", "relevant: a", `[["a", 0.1], ["b", 0.9]]`, 1, ""},
		{"nothing retrieved", top2, "relevant: [a]", `[]`, 0, "nothing was retrieved"},
		{"numbers and texts are the same ids", top2, `relevant: [7.0, " 8"]`, `["7", 8]`, 1, ""},
		{"a whole number as pandas saves it", top2, `relevant: ["7.0", v1.0]`, `[7, "v1"]`, 0.5, `lacks "v1.0"`},
		{"composed and decomposed ids", top2, `relevant: ["caf\u00e9"]`, `["cafe\u0301"]`, 1, ""},
		{"grades", "{type: retrieval, min_grade: 2}", "relevant: {a: 2, b: 1, c: false}", `["a"]`, 1, ""},
		{"grades in a cell", top2, `relevant: '{"a": 2, "b": 0}'`, `["b"]`, 0, `lacks "a"`},
		{"grades in a list", top2, "relevant: [{doc_id: a, relevance: 0}, {id: b}]", `["b"]`, 1, ""},
		{"no relevant document", top2, "relevant: {a: 0}", `["a"]`, metrictest.Skipped, "no relevant document"},
		{"an empty cell", top2, `relevant: ""`, `["a"]`, metrictest.Skipped, "no relevant document"},
		{"no field", top2, "", `["a"]`, metrictest.Skipped, "no relevant document"},
		{"no documents is no score of 0", top2, "relevant: [a]", "Oslo", metrictest.Errored, `no "documents"`},
		{"passages with no ids", top2, "relevant: [a]", `[{"text": "a"}]`, metrictest.Errored, "context_recall"},
		{"the field under another name", top2, "Relevant Doc IDs: [a]", "", refused, "fields: {relevant: Relevant Doc IDs}"},
		{"several ids in one text", top2, "relevant: 'a, b'", "", refused, "write it as a JSON list"},
		{"a grade that is a word", top2, "relevant: {a: high}", "", refused, `gives "a" the grade "high"`},
		{"two grades", top2, "relevant: [{id: a, grade: 1}, {id: a, grade: 2}]", "", refused, "two grades"},
		{"a nested list", top2, "relevant: [[a]]", "", refused, "where an id should be"},
	})
	suite.Refuses(t, map[string]string{
		"{type: retrieval, k: 0}": "k", "{type: retrieval, k: [5, 5]}": "twice", "{type: retrieval, min_grade: 0}": "above 0",
	})
}

func TestRelevantIsHiddenFromTheTarget(t *testing.T) {
	testkit.Equal(t, "hidden", suite.Build(t, "retrieval").Metric.Needs(&eval.Case{}).Hidden, []string{"relevant"})
}

func TestWarnsOfADatasetThatCannotScore(t *testing.T) {
	for _, test := range []struct{ fields, outputs, want string }{
		{"relevant: [faq.md]", `["9f2c"] ["77b1"] ["03aa"]`, `"9f2c" was retrieved where "faq.md" is relevant`},
		{"relevant: [faq.md]", `["9f2c"] ["77b1"] ["faq.md"]`, ""},
		{"", `["9f2c"]`, "scored nothing"},
		{"relevant: [FAQ.md]", `["faq.md"]`, `the retrieved id "faq.md" does not match the relevant id "FAQ.md"`},
		{"relevant: [d1 d2]", `["d2"]`, `the relevant id "d1 d2"`},
		{`relevant: ["d1:2"]`, `["d1"]`, `grades as {"a": 2}`},
		{"relevant: [d2]", `["d1,d2"]`, `the retrieved id "d1,d2"`},
		{`relevant: ["d1:2"]`, `["d1:3"]`, ""},
		{"relevant: [Oslo Airport]", `["Oslo"]`, ""},
		{"relevant: {A: 1, a: 0}", `["a"]`, ""},
	} {
		built := suite.Build(t, "retrieval")
		for output := range strings.FieldsSeq(test.outputs) {
			suite.Score(t, built, &eval.Sample{Case: metrictest.Case(t, test.fields), Output: eval.Output{Text: output}})
		}
		got := strings.Join(built.Metric.(metric.Warner).Warnings(), "\n")
		if !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s: warned %q, want %q", test.outputs, got, test.want)
		}
	}
}
