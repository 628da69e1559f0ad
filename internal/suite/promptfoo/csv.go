package promptfoo

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// csvTests reads a CSV file as a list of tests in the config's own form.
func (c *converter) csvTests(file string, from problem.Position) *yamltree.Node {
	text, _ := c.read(file, from)
	text = c.skipTitle(file, text)
	list := &yamltree.Node{Kind: yamltree.List}
	records := csvReader(text, detectSeparator(text))
	records.LazyQuotes = true // as in: javascript: output === "yes"
	var header []string
	for {
		start := records.InputOffset()
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			return list
		}
		line, _ := records.FieldPos(0)
		pos := problem.Position{File: file, Line: line}
		_, strict := csvReader(text[start:records.InputOffset()], records.Comma).Read()
		switch {
		case errors.Is(strict, csv.ErrQuote):
			c.fail(pos, `put the whole cell in quotes and double each quote inside it`,
				"a cell starts with a quote, but does not end with one")
		case strings.TrimSpace(strings.Join(cells, "")) == "":
		case header == nil:
			header = c.csvHeader(cells, pos)
		case len(cells) != len(header):
			c.fail(pos, "put quotes around a cell that holds a separator, and start the file with its header",
				"this row has %d fields, but the header has %d", len(cells), len(header))
		default:
			list.Items = append(list.Items, c.csvTest(header, cells, pos))
		}
	}
}

var headerLine = lazy.Regexp(`(?im)^(?:.*[,;\t|])?[ "]*__expected`)

// skipTitle blanks any lines above the header, so that a title is not read as the header. Line numbers stay the same.
func (c *converter) skipTitle(file, text string) string {
	span := headerLine().FindStringIndex(text)
	if span == nil || strings.TrimSpace(text[:span[0]]) == "" {
		return text
	}
	above := strings.Count(text[:span[0]], "\n")
	c.noteDifference(problem.Position{File: file, Line: above + 1}, "this line is the header, and those above it are ignored")
	return strings.Repeat("\n", above) + text[span[0]:]
}

func csvReader(text string, comma rune) *csv.Reader {
	records := csv.NewReader(strings.NewReader(text))
	records.Comma, records.FieldsPerRecord = comma, -1
	return records
}

// detectSeparator infers the separator from the header. promptfoo reads it from PROMPTFOO_CSV_DELIMITER.
func detectSeparator(text string) rune {
	header, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if i := strings.IndexAny(header, ",;\t|"); i >= 0 {
		return rune(header[i])
	}
	return ','
}

func (c *converter) csvHeader(cells []string, pos problem.Position) []string {
	for i := range cells {
		if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" && cells[i] != "__expected" && slices.Contains(cells[:i], cells[i]) {
			c.fail(pos, "rename or remove one of them", "two columns are named %s", eval.Quote(cells[i]))
		}
	}
	return cells
}

var thresholdColumn = lazy.Regexp(`^__config:__expected(\d*):threshold$`)

func (c *converter) csvTest(header, cells []string, pos problem.Position) *yamltree.Node {
	test, options, metadata, thresholds := map[string]any{}, map[string]any{}, map[string]any{}, map[int]string{}
	var vars object
	var asserts []any
	var metric string
	for i, column := range header {
		cell, trimmed := cells[i], strings.TrimSpace(cells[i])
		switch key := strings.TrimPrefix(column, "__"); {
		case key == column && column != "":
			vars = append(vars, field{column, cell})
		case trimmed == "":
		case strings.HasPrefix(strings.ToLower(key), "expected"):
			asserts = append(asserts, parseShorthand(trimmed))
		case key == "description", key == "providerOutput", key == "threshold":
			test[key] = cell
		case key == "prefix", key == "suffix":
			options[key] = cell
		case key == "metric":
			metric = cell
		case strings.HasPrefix(key, "metadata:"):
			metadata[strings.TrimPrefix(key, "metadata:")] = cell
		case thresholdColumn().MatchString(column):
			number, _ := strconv.Atoi(thresholdColumn().FindStringSubmatch(column)[1])
			thresholds[max(0, number-1)] = trimmed
		default:
			c.noteOmitted(problem.Position{File: pos.File, Line: 1}, "column %d, %s, has no equivalent in assay", i+1, eval.Quote(column))
		}
	}
	for i, assert := range asserts {
		if threshold, ok := thresholds[i]; ok {
			assert.(map[string]any)["threshold"] = threshold
		}
		assert.(map[string]any)["metric"] = metric
	}
	test["vars"], test["assert"], test["options"], test["metadata"] = vars, asserts, options, metadata
	return yamltree.FromValue(test, pos)
}

// shorthandForm matches an __expected cell that starts with an assertion type. Any other text before a colon is part of the expected
// answer, as in "note: none".
var shorthandForm = lazy.Regexp(`(?s)^((?:not-)?(?:i?contains(?:-any|-all)?|contains-(?:html|json|sql|xml)|equals|starts-with|` +
	`regex|javascript|python|ruby|is-(?:html|json|refusal|sql|xml|valid-[a-z-]+-call)|` +
	`similar(?::cosine|:dot|:euclidean)?|(?:llm|agent|search)-rubric|(?:model-graded-)?factuality|` +
	`model-graded-closedqa|latency|cost|rouge-n|bleu|gleu|meteor|levenshtein|answer-relevance|conversation-relevance|` +
	`context-(?:faithfulness|recall|relevance)|classifier|finish-reason|g-eval|guardrails|moderation|perplexity(?:-score)?|pi|skill-used|` +
	`tool-call-f1|trace-[a-z-]+|trajectory:[a-z-]+|webhook|word-count))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?$`)

// parseShorthand reads an __expected cell, such as "similar(0.9): Hello".
func parseShorthand(cell string) map[string]any {
	for prefix, kind := range map[string]string{"fn:": "javascript", "eval:": "javascript", "grade:": "llm-rubric"} {
		if value, ok := strings.CutPrefix(cell, prefix); ok {
			return map[string]any{"type": kind, "value": strings.TrimSpace(value)}
		}
	}
	match := shorthandForm().FindStringSubmatch(cell)
	switch file := strings.HasPrefix(cell, fileScheme); {
	case file && isJavaScript(cell):
		return map[string]any{"type": "javascript", "value": cell}
	case file && extension(cell) == ".py":
		return map[string]any{"type": "python", "value": cell}
	case match == nil:
		return map[string]any{"type": "equals", "value": cell}
	}
	assert := map[string]any{"type": match[1], "value": strings.TrimSpace(match[3])}
	// promptfoo reads the number in brackets only for these, and has other defaults for them here than in YAML.
	defaults := map[string]string{"similar": "0.8", "rouge-n": "0.75", "latency": "0.75", "cost": "0.75"}
	if fallback, ok := defaults[strings.TrimPrefix(match[1], "not-")]; ok {
		assert["threshold"] = cmp.Or(match[2], fallback)
	}
	return assert
}

// splitValues reads the comma-separated form of a list, in which a value may stand in quotes.
func splitValues(text string) (values []string, err error) {
	for _, match := range listedValue().FindAllStringSubmatch(text, -1) {
		switch value := strings.TrimSpace(match[0]); {
		case match[1] != "":
			values = append(values, strings.NewReplacer(`\\`, `\`, `\"`, `"`, `""`, `"`).Replace(match[1][1:len(match[1])-1]))
		case strings.HasPrefix(value, `"`):
			return nil, errors.New("a quote in its list is never closed")
		default:
			values = append(values, value)
		}
	}
	return values, nil
}

var listedValue = lazy.Regexp(`(?s)("(?:\\.|""|[^"\\])*")\s*(?:,|$)|[^,\s][^,]*`)
