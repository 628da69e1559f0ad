package dataset

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/yamltree"
)

// appendCases returns a file's content with cases added at the end.
func (r *reader) appendCases(old []byte, cases []*eval.Case) ([]byte, error) {
	if formatOf(r.Path) == formatXLSX {
		return r.appendWorkbook(old, cases)
	}
	charset, err := r.charsetOf(old)
	if err != nil {
		return nil, err
	}
	text, err := charset.NewDecoder().String(string(old))
	if err != nil {
		return nil, err
	}
	switch formatOf(r.Path) {
	case formatCSV:
		text = r.appendCSV(text, cases)
	case formatYAML:
		if text, err = r.appendYAML(text, cases); err != nil {
			return nil, err
		}
	default:
		text = r.appendJSON(text, cases)
	}
	updated, err := charset.NewEncoder().Bytes([]byte(text))
	if err != nil {
		return nil, r.problem(0, "save the dataset as UTF-8, and remove \"encoding\" from its suite",
			"a new case has a character that %s cannot hold", r.Encoding)
	}
	return updated, nil
}

// charsetOf gives the encoding that writes a file back as it was, its byte-order mark included.
func (r *reader) charsetOf(old []byte) (encoding.Encoding, error) {
	switch {
	case bytes.HasPrefix(old, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	case bytes.HasPrefix(old, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM), nil
	case bytes.HasPrefix(old, []byte("\ufeff")), len(old) == 0 && formatOf(r.Path) == formatCSV:
		return unicode.UTF8BOM, nil
	}
	return encodingNamed(r.Encoding)
}

// lineEnding returns the line ending of a text's first line, or \n if it has none.
func lineEnding(text string) string {
	switch i := strings.IndexAny(text, "\r\n"); {
	case i < 0:
		return "\n"
	case strings.HasPrefix(text[i:], "\r\n"):
		return "\r\n"
	default:
		return text[i : i+1]
	}
}

// appendLines adds lines that end in \n to a text, converting them to the text's own line ending.
func appendLines(text, lines string) string {
	if text != "" && !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		lines = "\n" + lines
	}
	return text + strings.ReplaceAll(lines, "\n", lineEnding(text))
}

func (r *reader) appendJSON(text string, cases []*eval.Case) string {
	rows := make([]string, len(cases))
	for i, c := range cases {
		var fields []string
		for _, name := range fieldOrder(c) {
			fields = append(fields, yamltree.ToJSON(name)+": "+yamltree.ToJSON(c.Fields[name]))
		}
		rows[i] = "{" + strings.Join(fields, ", ") + "}"
	}
	if isBlank(text) && formatOf(r.Path) == formatJSON {
		text = "[\n]\n"
	}
	end := endOfCaseList(text)
	if end < 0 {
		return appendLines(text, strings.Join(rows, "\n")+"\n")
	}
	last := strings.TrimRight(text[:end], jsonSpace)
	separator := lineEnding(text) + "  "
	if !strings.HasSuffix(last, "[") {
		separator = "," + separator
	}
	return last + separator + strings.Join(rows, ","+lineEnding(text)+"  ") + text[len(last):]
}

// endOfCaseList returns the offset of the bracket that closes the list of cases, or -1 if the cases are not in a list.
func endOfCaseList(text string) int {
	if strings.HasSuffix(strings.TrimSpace(text), "]") {
		return strings.LastIndex(text, "]")
	}
	if !wrapsCases([]byte(text[:min(len(text), bufferSize)])) {
		return -1
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	_, _ = decoder.ReadToken() // the text was already parsed without error
	for decoder.PeekKind() == '"' {
		key, _ := decoder.ReadToken()
		if found := isCasesKey(key.String()) && decoder.PeekKind() == '['; decoder.SkipValue() == nil && found {
			return int(decoder.InputOffset()) - 1
		}
	}
	return -1
}

func (r *reader) appendYAML(text string, cases []*eval.Case) (string, error) {
	// Write the new cases like the existing ones: as separate documents, or as list items with the same indentation.
	first, others := "- ", "  "
	for root := range yamltree.Documents(r.Path, strings.NewReader(text)) {
		nodes := caseNodes(root)
		if len(nodes) == 0 {
			text = strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(text), "[]"), " ")
		} else if nodes[0] == root {
			first, others = "---\n", ""
		} else if indent, _, ok := strings.Cut(listItemLine(text, nodes[0].Position.Line), "-"); ok {
			first, others = indent+"- ", indent+"  "
		}
	}
	var lines strings.Builder
	for _, c := range cases {
		node := &yamltree.Node{Kind: yamltree.Map}
		for _, name := range fieldOrder(c) {
			node.Entries = append(node.Entries, yamltree.Entry{Key: name, Value: yamltree.FromValue(c.Fields[name], c.Position)})
		}
		var one bytes.Buffer
		encoder := yaml.NewEncoder(&one)
		encoder.SetIndent(2)
		if err := encoder.Encode(node.YAML()); err != nil {
			return "", err
		}
		prefix := first
		for line := range strings.Lines(one.String()) {
			lines.WriteString(prefix + line)
			prefix = others
		}
	}
	return appendLines(text, lines.String()), nil
}

// listItemLine returns the nearest line, at or above this one, that starts an entry of a list.
func listItemLine(text string, line int) string {
	lines := strings.SplitN(text, "\n", line+1)
	for _, above := range slices.Backward(lines[:min(line, len(lines))]) {
		if strings.HasPrefix(strings.TrimSpace(above), "-") {
			return above
		}
	}
	return ""
}
