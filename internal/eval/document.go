package eval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// Document is one result of a retrieval. It has an id, a text or both.
type Document struct {
	ID    string   `json:"id,omitempty"`
	Text  string   `json:"text,omitempty"`
	Score *float64 `json:"score,omitempty"`
}

// ParseDocuments reads retrieved documents, best first, from a JSON value: ids, or objects with id, text and score.
// The result is nil for null, and empty for a retrieval that found nothing.
func ParseDocuments(value any) ([]Document, error) {
	if value == nil {
		return nil, nil
	}
	documents := []Document{}
	for i, entry := range asList(value) {
		fields, isObject := entry.(map[string]any)
		if !isObject {
			fields = map[string]any{"id": entry}
		}
		d := Document{ID: strings.TrimSpace(Text(fields["id"])), Text: Text(fields["text"])}
		if IsNested(fields["id"]) || cmp.Or(d.ID, d.Text) == "" {
			return nil, fmt.Errorf(`document %d is neither an id nor an object with "id" or "text"`, i+1)
		}
		if fields["score"] != nil {
			score, err := json.Number(Text(fields["score"])).Float64()
			if err != nil {
				return nil, fmt.Errorf(`document %d has %s as its "score", which is not a number`, i+1, describeValue(fields["score"]))
			}
			d.Score = &score
		}
		documents = append(documents, d)
	}
	return documents, nil
}

// SetDocuments records what was retrieved. Unless the output already has a context, the documents' texts become its context.
func (o *Output) SetDocuments(documents []Document) {
	if o.Documents = documents; o.Context != nil || documents == nil {
		return
	}
	texts := []string{}
	for _, d := range documents {
		if d.Text != "" {
			texts = append(texts, d.Text)
		}
	}
	if len(texts) > 0 || len(documents) == 0 {
		o.Context = texts
	}
}
