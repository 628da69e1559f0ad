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

// IsBookkeeping reports whether a field is left out of Case.Hash: id, output, label, tags, notes and
// the like. Editing such a field changes the case only for a suite that reads it.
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

// NewCase makes a case from a row's fields. It keeps the map, and normalizes the known fields in it: tags,
// must_include and checks become lists, and must_pass a bool. The error is a problem.List. It opens no file, so it
// is safe for fields from anywhere: an attachment that is named by its path has no content.
func NewCase(fields map[string]any, pos problem.Position) (*Case, error) {
	return NewCaseWith(fields, pos, nil)
}

// NewCaseWith is NewCase, but uses find to locate the files that the case attaches.
func NewCaseWith(fields map[string]any, pos problem.Position, find AttachmentFinder) (*Case, error) {
	p := caseParser{Case: &Case{Fields: fields, Position: pos}, find: find}
	p.normalizeNames()
	p.ID = strings.TrimSpace(p.scalarField("id"))
	if p.ID == "" {
		delete(fields, "id")
	}
	p.parseInput()
	p.Context = p.parseContext()
	p.scalarField("type")
	p.scalarField("test")
	p.parseMustInclude()
	p.parseMaxLines()
	p.parseChecks()
	p.parseTags()
	p.parseDifficulty()
	p.parseMustPass()
	if len(p.problems) > 0 {
		return nil, p.problems
	}
	if p.attachments != nil {
		fields = p.fieldsWithInput(p.identityInput())
	}
	p.Hash = contentHash(fields)
	p.ID = cmp.Or(p.ID, DefaultID(p.Hash))
	return p.Case, nil
}

// caseParser fills in a Case from its fields, and collects the problems that it finds.
type caseParser struct {
	*Case
	problems     problem.List
	find         AttachmentFinder
	attachedSize int
}

func (p *caseParser) addProblem(fix, format string, args ...any) {
	name := "this case"
	if id := strings.TrimSpace(p.Text("id")); id != "" {
		name = "case " + Quote(id)
	}
	p.problems = append(p.problems, problem.At(p.Position, name+" "+fmt.Sprintf(format, args...), fix))
}

func (p *caseParser) addWrongValue(field, fix string) {
	p.addProblem(fix, "has %s as its %q", describeValue(p.Fields[field]), field)
}

func describeValue(value any) string {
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

func isScalar(value any) bool { return value != nil && !IsNested(value) }

// normalizeNames renames each known field that is spelled in another way, such as "Expected Output".
func (p *caseParser) normalizeNames() {
	for name := range p.Fields {
		if known := FieldName(name); known != name {
			p.rename(name, known)
		}
	}
	p.rename("expected_output", "expected")
	if _, chat := p.Fields["messages"].([]any); chat && !p.Has("input") {
		p.rename("messages", "input")
	}
}

func (p *caseParser) rename(from, to string) {
	value, given := p.Fields[from]
	if !given {
		return
	}
	delete(p.Fields, from)
	switch {
	case !p.Has(to):
		p.Fields[to] = value
	case value != nil && Text(value) != p.Text(to):
		p.addProblem("keep one of them", "has both %q and %q, and they differ", to, from)
	}
}

func (p *caseParser) scalarField(field string) string {
	if IsNested(p.Fields[field]) {
		p.addWrongValue(field, "write it as text")
		return ""
	}
	return p.Text(field)
}

// asList returns a JSON value that holds one entry or several as a list. null has no entries.
func asList(value any) []any {
	list, ok := value.([]any)
	if !ok && value != nil {
		return []any{value}
	}
	return list
}

func (p *caseParser) textsField(field string) []string {
	var texts []string
	for _, entry := range asList(p.Fields[field]) {
		if !isScalar(entry) {
			p.addProblem(`write a list of texts, such as ["a", "b"]`, "has %s in its %q", describeValue(entry), field)
			return nil
		}
		texts = append(texts, Text(entry))
	}
	return texts
}

func (p *caseParser) setTexts(field string, texts []string) {
	if !p.Has(field) {
		return
	}
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	p.Fields[field] = list
}

func (p *caseParser) parseInput() {
	turns, chat := p.Fields["input"].([]any)
	switch {
	case chat:
		p.Messages = p.parseMessages(turns)
	case p.Has("input"), p.takeInputFromTranscript(), FirstTurn(p.Fields) != "":
	case strings.TrimSpace(p.Text("scenario")) == "":
		fix := `add "input", which is text or a list of chat messages`
		names := slices.Sorted(maps.Keys(p.Fields))
		for _, other := range []string{Nearest("input", names), "question", "prompt", "query"} {
			if p.Has(other) {
				fix = fmt.Sprintf(`rename %q to "input"`, other)
				break
			}
		}
		p.addProblem(fix, `has no "input" field`)
	}
}

// parseContext returns the passages. One that is an object, such as a retriever's record, becomes its JSON text.
func (p *caseParser) parseContext() []string {
	var passages []string
	for _, entry := range asList(p.Fields["context"]) {
		if entry != nil {
			passages = append(passages, Text(entry))
		}
	}
	return passages
}

func (p *caseParser) parseMustInclude() {
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	p.setTexts("must_include", slices.DeleteFunc(p.textsField("must_include"), blank))
}

func (p *caseParser) parseMaxLines() {
	if !p.Has("max_lines") {
		return
	}
	lines, err := strconv.ParseFloat(strings.TrimSpace(p.Text("max_lines")), 64)
	if err != nil || lines < 0 || lines > math.MaxInt32 || lines != math.Trunc(lines) {
		p.addWrongValue("max_lines", "write a whole number, such as 3")
		return
	}
	p.Fields["max_lines"] = json.Number(strconv.Itoa(int(lines)))
}

// parseChecks makes checks a list. The metric that runs the checks validates each one's type and options.
func (p *caseParser) parseChecks() {
	if !p.Has("checks") {
		return
	}
	p.Fields["checks"] = asList(p.Fields["checks"])
	for _, entry := range asList(p.Fields["checks"]) {
		switch entry.(type) {
		case string, map[string]any:
		default:
			p.addProblem(`write each as a metric, such as {"type": "contains", "value": "refund"}`,
				`has %s in its "checks"`, describeValue(entry))
		}
	}
}

func (p *caseParser) parseTags() {
	tags := p.textsField("tags")
	if text, ok := p.Fields["tags"].(string); ok {
		tags = strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",;|\n，、", r) })
	}
	for _, tag := range tags {
		if tag = norm.NFC.String(strings.TrimSpace(tag)); tag != "" && !slices.Contains(p.Tags, tag) {
			p.Tags = append(p.Tags, tag)
		}
	}
	p.setTexts("tags", p.Tags)
}

func (p *caseParser) parseDifficulty() {
	switch p.Difficulty = strings.ToLower(strings.TrimSpace(p.Text("difficulty"))); p.Difficulty {
	case "":
	case "easy", "medium", "hard":
		p.Fields["difficulty"] = p.Difficulty
	default:
		p.addWrongValue("difficulty", "write easy, medium or hard")
	}
}

func (p *caseParser) parseMustPass() {
	text := p.Text("must_pass")
	if strings.TrimSpace(text) == "" {
		return
	}
	var ok bool
	if p.MustPass, ok = ParseBool(text); !ok {
		p.addWrongValue("must_pass", "write true or false")
	}
	p.Fields["must_pass"] = p.MustPass
}
