package eval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/problem"
)

// KnownFields lists the fields of a case that mean something to assay, content first.
func KnownFields() []string {
	return []string{
		"input", "expected", "expected_output", "context", "type", "must_include", "max_lines", "test", "checks",
		"id", "output", "label", "must_pass", "tags", "difficulty", "added_by", "added_at", "reviewed_at", "notes", "source",
	}
}

// IsBookkeeping reports whether a field is left out of Case.Hash. It is content only where a suite reads it.
func IsBookkeeping(name string) bool {
	known := KnownFields()
	return slices.Contains(known[slices.Index(known, "id"):], name)
}

// FieldName returns the known field that name spells in another way, such as
// "Expected Output", and otherwise name itself.
func FieldName(name string) string {
	if folded := Fold(name); folded != name && slices.Contains(KnownFields(), folded) {
		return folded
	}
	return name
}

// NewCase makes a case of a row's fields, which it keeps, and brings the known
// ones to one form: tags, must_include and checks become lists, must_pass a
// bool. The error is a problem.List. It opens no file, so it is safe for fields from
// anywhere: an attachment that is named by its path has no content.
func NewCase(fields map[string]any, pos problem.Position) (*Case, error) {
	return NewCaseWith(fields, pos, nil)
}

// NewCaseWith is NewCase with a way to the files that the case attaches.
func NewCaseWith(fields map[string]any, pos problem.Position, find Finder) (*Case, error) {
	r := row{Case: &Case{Fields: fields, Position: pos}, find: find}
	r.names()
	r.ID = strings.TrimSpace(r.scalar("id"))
	if r.ID == "" {
		delete(fields, "id")
	}
	r.input()
	r.Context = r.context()
	r.scalar("type")
	r.scalar("test")
	r.mustInclude()
	r.maxLines()
	r.checks()
	r.tags()
	r.difficulty()
	r.mustPass()
	if len(r.problems) > 0 {
		return nil, r.problems
	}
	if r.attachments != nil {
		fields = r.fieldsWith(r.identityInput())
	}
	r.Hash = contentHash(fields)
	r.ID = cmp.Or(r.ID, DefaultID(r.Hash))
	return r.Case, nil
}

// row is a case being checked.
type row struct {
	*Case
	problems     problem.List
	find         Finder
	attachedSize int
}

func (r *row) fail(fix, format string, args ...any) {
	name := "this case"
	if id := strings.TrimSpace(r.Text("id")); id != "" {
		name = "case " + Quote(id)
	}
	r.problems = append(r.problems, problem.Problem{Position: r.Position, Cause: name + " " + fmt.Sprintf(format, args...), Fix: fix})
}

func (r *row) wrong(field, fix string) {
	r.fail(fix, "has %s as its %q", describe(r.Fields[field]), field)
}

func describe(value any) string {
	switch v := value.(type) {
	case string:
		return Quote(v)
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	case nil:
		return "null"
	}
	return Text(value)
}

func isScalar(value any) bool {
	switch value.(type) {
	case []any, map[string]any, nil:
		return false
	}
	return true
}

// names gives each known field its own name.
func (r *row) names() {
	for name := range r.Fields {
		if known := FieldName(name); known != name {
			r.rename(name, known)
		}
	}
	r.rename("expected_output", "expected")
	if _, chat := r.Fields["messages"].([]any); chat && !r.Has("input") {
		r.rename("messages", "input")
	}
}

func (r *row) rename(from, to string) {
	value, given := r.Fields[from]
	if !given {
		return
	}
	delete(r.Fields, from)
	switch {
	case !r.Has(to):
		r.Fields[to] = value
	case value != nil && Text(value) != r.Text(to):
		r.fail("keep one of them", "has both %q and %q, and they differ", to, from)
	}
}

func (r *row) scalar(field string) string {
	if r.Has(field) && !isScalar(r.Fields[field]) {
		r.wrong(field, "write it as text")
		return ""
	}
	return r.Text(field)
}

// list returns a field that holds one value or several as a list.
func (r *row) list(field string) []any {
	list, ok := r.Fields[field].([]any)
	if !ok && r.Has(field) {
		return []any{r.Fields[field]}
	}
	return list
}

func (r *row) texts(field string) []string {
	var texts []string
	for _, entry := range r.list(field) {
		if !isScalar(entry) {
			r.fail(`write a list of texts, such as ["a", "b"]`, "has %s in its %q", describe(entry), field)
			return nil
		}
		texts = append(texts, Text(entry))
	}
	return texts
}

func (r *row) setTexts(field string, texts []string) {
	if !r.Has(field) {
		return
	}
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	r.Fields[field] = list
}

func (r *row) input() {
	turns, chat := r.Fields["input"].([]any)
	switch {
	case chat:
		r.Messages = r.messages(turns)
	case !r.Has("input"):
		fix := `add "input", which is text or a list of chat messages`
		names := slices.Sorted(maps.Keys(r.Fields))
		for _, other := range []string{Nearest("input", names), "question", "prompt", "query"} {
			if r.Has(other) {
				fix = fmt.Sprintf(`rename %q to "input"`, other)
				break
			}
		}
		r.fail(fix, `has no "input" field`)
	}
}

// context takes a retriever's records too, each as its JSON.
func (r *row) context() []string {
	var passages []string
	for _, entry := range r.list("context") {
		if entry != nil {
			passages = append(passages, Text(entry))
		}
	}
	return passages
}

func (r *row) mustInclude() {
	r.setTexts("must_include", slices.DeleteFunc(r.texts("must_include"), func(text string) bool { return strings.TrimSpace(text) == "" }))
}

func (r *row) maxLines() {
	if !r.Has("max_lines") {
		return
	}
	lines, err := strconv.ParseFloat(strings.TrimSpace(r.Text("max_lines")), 64)
	if err != nil || lines < 0 || lines > math.MaxInt32 || lines != math.Trunc(lines) {
		r.wrong("max_lines", "write a whole number, such as 3")
		return
	}
	r.Fields["max_lines"] = json.Number(strconv.Itoa(int(lines)))
}

// checks leaves each entry's type and options to the metric that builds it.
func (r *row) checks() {
	if !r.Has("checks") {
		return
	}
	r.Fields["checks"] = r.list("checks")
	for _, entry := range r.list("checks") {
		switch entry.(type) {
		case string, map[string]any:
		default:
			r.fail(`write each as a metric, such as {"type": "contains", "value": "refund"}`, `has %s in its "checks"`, describe(entry))
		}
	}
}

func (r *row) tags() {
	tags := r.texts("tags")
	if text, ok := r.Fields["tags"].(string); ok {
		tags = strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",;|\n，、", r) })
	}
	for _, tag := range tags {
		if tag = norm.NFC.String(strings.TrimSpace(tag)); tag != "" && !slices.Contains(r.Tags, tag) {
			r.Tags = append(r.Tags, tag)
		}
	}
	r.setTexts("tags", r.Tags)
}

func (r *row) difficulty() {
	switch r.Difficulty = strings.ToLower(strings.TrimSpace(r.Text("difficulty"))); r.Difficulty {
	case "":
	case "easy", "medium", "hard":
		r.Fields["difficulty"] = r.Difficulty
	default:
		r.wrong("difficulty", "write easy, medium or hard")
	}
}

func (r *row) mustPass() {
	text := r.Text("must_pass")
	if strings.TrimSpace(text) == "" {
		return
	}
	var ok bool
	if r.MustPass, ok = ParseBool(text); !ok {
		r.wrong("must_pass", "write true or false")
	}
	r.Fields["must_pass"] = r.MustPass
}
