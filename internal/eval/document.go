package eval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Document is one result of a retrieval. It has an id, a text or both.
type Document struct {
	ID    string   `json:"id,omitempty"`
	Text  string   `json:"text,omitempty"`
	Score *float64 `json:"score,omitempty"`
}

// The keys under which retrievers and search engines give each part of a document, the preferred one first.
var (
	documentIDKeys    = []string{"id", "id_", "_id", "doc_id", "docId", "docid", "document_id", "documentId", "node_id", "objectID", "uuid"}
	documentFileKeys  = []string{"source", "url", "filename", "file_name"}
	documentTextKeys  = []string{"text", "page_content", "pageContent", "content", "contents"}
	documentScoreKeys = []string{"score", "_score", "relevance_score", "@search.score"}
	// documentPartKeys hold objects that may have the keys above.
	documentPartKeys = []string{"node", "document", "kwargs", "text_resource", "_source", "payload", "properties", "metadata", "meta"}
	// documentListKeys hold the list of results in a whole response.
	documentListKeys = []string{"hits", "matches", "points", "results", "source_nodes", "documents"}
)

// ParseDocuments reads retrieved documents, best first, from a JSON value: a list of ids, of objects with id, text and score, or of
// [document, score] pairs. It also reads the objects of LangChain, LlamaIndex, Haystack and the usual search engines.
// The result is nil for null, and empty for a retrieval that found nothing.
func ParseDocuments(value any) ([]Document, error) {
	if value == nil {
		return nil, nil
	}
	entries, err := documentList(value)
	if err != nil {
		return nil, err
	}
	documents := make([]Document, len(entries))
	for i, entry := range entries {
		if documents[i], err = parseDocument(entry); err != nil {
			return nil, fmt.Errorf("document %d %w", i+1, err)
		}
	}
	return documents, nil
}

// documentList returns the results that a value holds.
func documentList(value any) ([]any, error) {
	switch v := value.(type) {
	case string:
		list, err := ParseIDs(v)
		if err != nil {
			return nil, fmt.Errorf("the list of documents %w", err)
		}
		return documentList(list)
	case map[string]any:
		if v["ids"] != nil {
			return nil, errors.New(`the documents are columns ("ids" and others); give a list with one {id, text} for each document`)
		}
		for _, key := range documentListKeys {
			if IsNested(v[key]) {
				return documentList(v[key])
			}
		}
		if _, err := parseDocument(v); err != nil {
			return nil, fmt.Errorf("the documents are a map with the keys %s; give a list, best first", keysOf(v))
		}
	}
	return asList(value), nil
}

// ParseIDs reads document ids that are written as one text, as in a spreadsheet's cell: a JSON list or map, or a single id. Since an
// id may hold a comma, it refuses what may be several ids. Its error completes a sentence about the text.
func ParseIDs(text string) (any, error) {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return []any{}, nil
	case text[0] != '[' && text[0] != '{' && !strings.ContainsAny(text, ",;|\n，、"):
		return []any{text}, nil
	}
	var value any
	if !json.Valid([]byte(text)) || DecodeJSON([]byte(text), &value) != nil || !IsNested(value) {
		return nil, fmt.Errorf(`is the text %s; write it as a JSON list, such as ["a", "b"]`, Quote(text))
	}
	return value, nil
}

// DocumentID returns an id in the form in which ids are compared: trimmed, in NFC, and with 7.0 as 7. It is "" unless the value is a
// text or a number.
func DocumentID(value any) string {
	switch v := value.(type) {
	case nil, bool, []any, map[string]any:
		return ""
	case json.Number:
		return strings.TrimSuffix(string(v), ".0")
	}
	id := strings.TrimSpace(Text(value))
	if whole, _ := strings.CutSuffix(id, ".0"); whole != "" && strings.Trim(whole, "0123456789") == "" {
		return whole // pandas saves a column of numbers this way if it has a gap
	}
	return norm.NFC.String(id)
}

// parseDocument's error completes a sentence about the document.
func parseDocument(entry any) (d Document, err error) {
	var score any
	if pair, isList := entry.([]any); isList {
		if len(pair) != 2 || !isNumber(pair[1]) {
			return d, errors.New("is a list, and no [document, score] pair; give one flat list of documents")
		}
		entry, score = pair[0], pair[1]
	}
	if fields, isObject := entry.(map[string]any); isObject {
		parts := documentParts(fields)
		d.ID = cmp.Or(firstText(parts, documentIDKeys, DocumentID), firstText(parts, documentFileKeys, DocumentID))
		if d.Text = firstText(parts, documentTextKeys, passageText); d.ID == "" && d.Text == "" {
			return d, fmt.Errorf(`is neither an id nor an object with "id" or "text"; its keys are %s`, keysOf(fields))
		}
		if written := firstText(parts[:1], documentScoreKeys, Text); written != "" {
			score = written
		}
	} else if d.ID = DocumentID(entry); d.ID == "" {
		return d, fmt.Errorf(`is neither an id nor an object with "id" or "text", but %s`, describeValue(entry))
	}
	if score != nil {
		number, err := strconv.ParseFloat(Text(score), 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return d, fmt.Errorf(`has %s as its "score", which is not a number`, describeValue(score))
		}
		d.Score = &number
	}
	return d, nil
}

func isNumber(value any) bool {
	switch value.(type) {
	case json.Number, float64, int:
		return true
	}
	return false
}

// documentParts returns a document's object, and then the objects within it that may describe it.
func documentParts(fields map[string]any) []map[string]any {
	parts := []map[string]any{fields}
	for i := 0; i < len(parts); i++ {
		for _, key := range documentPartKeys {
			if inner, ok := parts[i][key].(map[string]any); ok {
				parts = append(parts, inner)
			}
		}
	}
	return parts
}

// firstText returns the first text that read finds under one of the keys.
func firstText(parts []map[string]any, keys []string, read func(any) string) string {
	for _, part := range parts {
		for _, key := range keys {
			if text := read(part[key]); text != "" {
				return text
			}
		}
	}
	return ""
}

// passageText reads a text, a {text} object, or a list of those.
func passageText(value any) string {
	switch v := value.(type) {
	case map[string]any:
		if v["text"] != nil {
			return passageText(v["text"])
		}
	case []any:
		texts := make([]string, len(v))
		for i, part := range v {
			texts[i] = passageText(part)
		}
		return strings.Join(texts, "\n")
	}
	return Text(value)
}

func keysOf(fields map[string]any) string {
	return cmp.Or(ListFirst(slices.Sorted(maps.Keys(fields)), 6, Quote), "(none)")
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

// Ranking returns what was retrieved, best first: the output's Documents, or else its text if that is a JSON list of documents,
// which is how a retriever that is tested alone answers. It returns nil if the output has neither.
func (o *Output) Ranking() []Document {
	if o.Documents != nil || !strings.HasPrefix(strings.TrimSpace(o.Text), "[") {
		return o.Documents
	}
	documents, _ := ParseDocuments(o.Text) // A text that is no such list is an answer.
	return documents
}
