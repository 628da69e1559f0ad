package event

import (
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
)

func TestAnEventsDocumentsAreWhatWasRetrieved(t *testing.T) {
	for fields, want := range map[string]string{
		`"documents": [{"id": "a", "text": "T"}]`:                   `[[{"id":"a","text":"T"}],["T"]]`,
		`"documents": [{"id": "a", "text": "T"}], "context": "own"`: `[[{"id":"a","text":"T"}],["own"]]`,
		`"documents": {"passport": true}`:                           `[null,null]`,
	} {
		var object map[string]any
		testkit.Check(eval.DecodeJSON([]byte(`{"request_id": "r", "input": "q", "output": "x", `+fields+`}`), &object))
		sample := testkit.Must(testkit.Must(FromFields(object)).Sample())
		testkit.Equal(t, fields, eval.Text([]any{sample.Documents, sample.Context}), want)
	}
}
