package eval_test

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
)

func documentsOf(written string) ([]eval.Document, error) {
	var value any
	testkit.Check(eval.DecodeJSON([]byte(written), &value))
	return eval.ParseDocuments(value)
}

func TestParseDocumentsReadsWhatRetrieversReturn(t *testing.T) {
	const full, unscored, onlyID = `[{"id":"a","text":"T","score":0.5}]`, `[{"id":"a","text":"T"}]`, `[{"id":"a"}]`
	for name, test := range map[string][2]string{
		"ids":                  {`["a", 7, 8.0]`, `[{"id":"a"},{"id":"7"},{"id":"8"}]`},
		"one id":               {`" a "`, onlyID},
		"a cell":               {`"[\"a\"]"`, onlyID},
		"an empty cell":        {`""`, `[]`},
		"none found":           {`[]`, `[]`},
		"none given":           {`null`, `null`},
		"our own":              {full, full},
		"one object":           {`{"id": "a", "text": "T", "score": "0.5"}`, full},
		"pairs":                {`[["a", 0.5]]`, `[{"id":"a","score":0.5}]`},
		"LangChain":            {`[{"id": "a", "metadata": {"source": "f.md"}, "page_content": "T", "type": "Document"}]`, unscored},
		"LangChain with no id": {`[{"id": null, "metadata": {"source": "a"}, "page_content": "T"}]`, unscored},
		"LangChain with score": {`[[{"metadata": {"id": "a", "source": "f.md"}, "page_content": "T"}, 0.5]]`, full},
		"LangChain's to_json":  {`[{"lc": 1, "id": ["langchain", "Document"], "kwargs": {"id": "a", "page_content": "T"}}]`, unscored},
		"LangChain.js":         {`[{"pageContent": "T", "metadata": {"source": "a"}}]`, unscored},
		"LlamaIndex":           {`[{"node": {"id_": "a", "text": "T", "metadata": {"file_name": "f.md"}}, "score": 0.5}]`, full},
		"LlamaIndex's Node":    {`[{"node": {"id_": "a", "text_resource": {"text": "T"}}, "score": null}]`, unscored},
		"Haystack":             {`{"documents": [{"id": "a", "content": "T", "meta": {}, "score": 0.5}]}`, full},
		"Elasticsearch":        {`{"took": 1, "hits": {"hits": [{"_id": "a", "_score": 0.5, "_source": {"content": "T"}}]}}`, full},
		"Pinecone":             {`{"matches": [{"id": "a", "score": 0.5, "values": [], "metadata": {"text": "T"}}]}`, full},
		"Qdrant":               {`{"points": [{"id": "a", "score": 0.5, "payload": {"page_content": "T"}}]}`, full},
		"Azure AI Search":      {`[{"@search.score": 0.5, "id": "a", "content": "T"}]`, full},
		"OpenAI file search":   {`[{"filename": "a", "score": 0.5, "content": [{"type": "text", "text": "T"}]}]`, full},
		"Pyserini":             {`[{"docid": "a", "score": 0.5, "contents": "T"}]`, full},
	} {
		documents, err := documentsOf(test[0])
		if got := eval.Text(documents); err != nil || got != test[1] {
			t.Errorf("%s: got %s and error %v, want %s", name, got, err, test[1])
		}
	}
}

func TestParseDocumentsRefusesWhatItWouldHaveToGuess(t *testing.T) {
	for written, want := range map[string]string{
		`"a, b"`:                              "write it as a JSON list",
		`"['a']"`:                             "write it as a JSON list",
		`{"a": 0.9, "b": 0.5}`:                `a map with the keys "a", "b"; give a list, best first`,
		`{"ids": [["a"]], "documents": [[]]}`: "are columns",
		`[["a", "b"]]`:                        "document 1 is a list",
		`["a", {"title": "T"}]`:               `document 2 is neither an id nor an object with "id" or "text"; its keys are "title"`,
		`[null]`:                              "but null",
		`[{"id": "a", "score": "high"}]`:      `"high" as its "score"`,
		`[{"id": "a", "score": "NaN"}]`:       "not a number",
	} {
		if _, err := documentsOf(written); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want one with %q", written, err, want)
		}
	}
}

func TestCompareTopK(t *testing.T) {
	for _, test := range []struct {
		before, after string
		k             int
		want          string
	}{
		{`["a", "b", "c"]`, `["x", "c", "a"]`, 2,
			`left the top 2: "a" (was 1, now 3), "b" (was 2); entered: "x" (now 1), "c" (was 3, now 2)`},
		{`["a", "b", "c"]`, `["b", "a", "x"]`, 2, ""},
		{`["a", "b"]`, `["a", "a"]`, 2, `left the top 2: "b" (was 2)`},
		{`[]`, `[{"text": "T"}]`, 0, `entered the top 1: "T" (now 1)`},
		{"an answer with no documents", `["a"]`, 2, ""},
	} {
		got := ""
		if change := eval.CompareTopK(&eval.Output{Text: test.before}, &eval.Output{Text: test.after}, test.k); change != nil {
			got = change.String()
		}
		testkit.Equal(t, test.before+" to "+test.after, got, test.want)
	}
}

func splitWrongAnswers(definitions []eval.Definition, results []eval.Result) *eval.WrongAnswers {
	split := eval.NewWrongAnswers(definitions)
	split.Add(results)
	return split
}

func TestSplitWrongAnswers(t *testing.T) {
	recall := eval.Definition{Name: "recall", Type: "retrieval", Main: true, Max: 1, TopK: 3}
	judge := eval.Definition{Name: "right", Type: "llm_judge", Main: true, Min: 1, Max: 5}
	definitions := []eval.Definition{
		{Name: "no_apology", Type: "contains", Main: true, Max: 1, Negated: true}, {Name: "short", Type: "expr", Main: true, Max: 1},
		recall, judge,
	}
	var results []eval.Result
	for _, scores := range []map[string]float64{
		{"right": 4, "recall": 0}, {"right": 3, "recall": 0}, {"right": 1, "recall": 1}, {"right": 1, "recall": 0.5}, {"right": 1},
		{"recall": 0},
	} {
		results = append(results, eval.Result{Scores: scores})
	}
	testkit.Equal(t, "split", *splitWrongAnswers(definitions, results), eval.WrongAnswers{
		Answer: "right", Recall: "recall", K: 3, WrongBelow: 4, Samples: 5, NotRetrieved: 1, RetrievedButWrong: 2, PartlyRetrieved: 1,
		Unknown: 1,
	})
	judge.PassAt = new(2.0)
	testkit.Equal(t, "wrong under min: 2", splitWrongAnswers([]eval.Definition{recall, judge}, results).Wrong(), 3)
	testkit.Equal(t, "with no retrieval", splitWrongAnswers([]eval.Definition{judge}, results), nil)
	testkit.Equal(t, "with no answer", splitWrongAnswers([]eval.Definition{recall}, results), nil)
}
