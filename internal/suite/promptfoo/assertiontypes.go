package promptfoo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/metric/structured"
	"github.com/assay/assay/internal/yamltree"
)

func (a assertion) convertEquals() (object, error) {
	value, err := a.value()
	switch value.(type) {
	case []any, map[string]any:
		return object{{"type", "json_equal"}, {"value", value}}, err
	}
	return object{{"type", "exact_match"}, {"value", eval.Text(value)}, {"normalize", "none"}}, err
}

func (a assertion) convertContains() (object, error) {
	check := object{{"type", "contains"}}
	if _, match, _ := strings.Cut(a.kind, "-"); match == "any" || match == "all" {
		texts, err := a.texts()
		if err != nil {
			return nil, err
		}
		check = append(check, field{"value", texts}, field{"match", match})
	} else {
		text, err := a.text()
		if err != nil {
			return nil, err
		}
		check.set("value", text)
	}
	if a.kind == "starts-with" {
		check.set("at", "start")
	}
	if strings.HasPrefix(a.kind, "i") {
		check.set("ignore_case", true)
	}
	return check, nil
}

// texts is the value as a list, which may be written with commas.
func (a assertion) texts() (texts []string, err error) {
	value, err := a.value()
	if list, ok := value.([]any); ok {
		for _, entry := range list {
			texts = append(texts, eval.Text(entry))
		}
	} else if err == nil {
		texts, err = splitValues(eval.Text(value))
	}
	if err == nil && (len(texts) == 0 || slices.Contains(texts, "")) {
		err = errors.New("its list is empty, or has an empty text")
	}
	return texts, err
}

// re2DiffersFromJS matches syntax that both RE2 and JavaScript accept, but with different meanings.
var re2DiffersFromJS = lazy.Regexp(`\\[pPAzQaC]|\[\[:|\[\^?\]|\(\?[a-zA-Z]`)

var classOrEscape = lazy.Regexp(`(?s)\[(?:\\.|[^\\\]])*\]|\\.`)

// withUnicodeSpaces makes \s match the no-break and ideographic spaces too, as in JavaScript.
func withUnicodeSpaces(source string) string {
	return classOrEscape().ReplaceAllStringFunc(source, func(part string) string {
		switch part {
		case `\s`:
			return `[\p{Z}\s]`
		case `\S`:
			return `[^\p{Z}\s]`
		}
		return strings.NewReplacer(`\\`, `\\`, `\s`, `\p{Z}\s`).Replace(part)
	})
}

func (a assertion) convertRegex() (object, error) {
	source, err := a.text()
	if _, compileErr := regexp.Compile(source); compileErr == nil && !re2DiffersFromJS().MatchString(source) {
		return object{{"type", "regex"}, {"pattern", withUnicodeSpaces(source)}}, err
	}
	a.noteDifference(a.node.Position, "RE2 cannot match this pattern as JavaScript does, so it runs in Node")
	return nodeCode("new RegExp(" + yamltree.ToJSON(source) + ").test(" + outputText + ")"), err
}

const draft7 = "http://json-schema.org/draft-07/schema#"

func (a assertion) convertJSON() (object, error) {
	check := object{{"type", "json_schema"}}
	if a.kind == "contains-json" {
		check.set("embedded", true)
		a.noteDifference(a.node.Position,
			"contains-json finds only valid JSON, where promptfoo also takes {a: 1} and an object that is cut off")
	}
	if n := a.node.Get("value"); !isSet(n) || n.Kind == yamltree.Text && n.Text == "" {
		return check, nil
	}
	value, err := a.value()
	if text, ok := value.(string); ok && err == nil {
		var parsed *yamltree.Node
		parsed, err = yamltree.Parse("", []byte(text))
		value = parsed.Value()
	}
	written, ok := value.(map[string]any)
	if !ok {
		return nil, cmp.Or(err, errors.New("its value is not a schema"))
	}
	// promptfoo reads every schema as draft 7, and enforces formats.
	schema := map[string]any{"$schema": draft7}
	maps.Copy(schema, written)
	return append(check, field{"schema", schema}, field{"formats", true}), structured.CheckSchema(schema)
}

func (a assertion) convertScript() (check object, err error) {
	language := map[string]string{"javascript": "node", "python": "python"}[a.kind]
	if n := a.node.Get("value"); isFile(n) && isScript(n.Text) {
		if check, err = a.scriptFile(n.Text, "get_assert"); check.get("type") != language {
			err = errors.New("its file is in another language")
		}
	} else {
		code, textErr := a.text()
		check, err = nodeCode(code), cmp.Or(textErr, checkContext(code))
		check.set("type", language)
	}
	if err != nil {
		return nil, err
	}
	if config := a.node.Get("config"); isSet(config) && config.Kind == yamltree.Map {
		check.set("config", config.Value())
	}
	threshold, err := parseNumber(a.node.Get("threshold"), 0)
	if isSet(a.node.Get("threshold")) {
		check.set("threshold", threshold)
	}
	return check, err
}

func (a assertion) convertLatencyOrCost() (object, error) {
	if !isSet(a.node.Get("threshold")) {
		return nil, errors.New("it has no threshold")
	}
	limit, err := parseNumber(a.node.Get("threshold"), 0)
	variable := "latency_ms"
	if a.kind == "cost" {
		variable = "cost_usd"
		a.noteDifference(a.node.Position, `cost comes from assay's price list; give a model that is not on it a price under "prices"`)
	}
	return object{{"type", "expr"}, {"expr", variable + " <= " + eval.Text(limit)}}, err
}

func (a assertion) convertRougeOrBLEU() (object, error) {
	check, fallback := object{{"type", "rouge"}, {"main", "rouge_1"}, {"tokenize", "treebank"}}, 0.75
	if a.kind == "bleu" {
		check, fallback = object{{"type", "bleu"}, {"tokenize", "none"}, {"smooth", "none"}, {"ignore_case", true}}, 0.5
	}
	value, valueErr := a.value()
	threshold, err := parseFraction(a.node.Get("threshold"), fallback)
	if list, _ := value.([]any); a.kind == "bleu" && (len(list) > 1 || threshold < 0.02) {
		a.noteDifference(a.node.Position,
			"BLEU may differ a little: assay pools several references, and gives 0 where promptfoo gives up to 0.02")
	}
	return append(check, field{"expected", value}, field{"min", threshold}), cmp.Or(valueErr, err)
}

// outputText is JavaScript for the output as text.
const outputText = `(typeof output === "string" ? output : JSON.stringify(output))`

func (a assertion) convertRefusal() (object, error) {
	a.noteDifference(a.node.Position, "is-refusal uses assay's own phrases of refusal, which are not promptfoo's")
	return object{{"type", "free_of"}, {"kinds", []string{"refused", "empty"}}, {"not", true}}, nil
}

func (a assertion) convertLevenshtein() (object, error) {
	value, err := a.text()
	limit, limitErr := parseNumber(a.node.Get("threshold"), 5)
	return nodeCode(fmt.Sprintf(`const wanted = %s.split("");
let row = [0, ...wanted.map((_, i) => i + 1)];
for (const unit of %s.split("")) {
  const next = [row[0] + 1];
  wanted.forEach((other, i) => next.push(Math.min(next[i] + 1, row[i + 1] + 1, row[i] + (unit !== other))));
  row = next;
}
return { pass: row.at(-1) <= %v, score: 0, reason: "the edit distance is " + row.at(-1) }`,
		yamltree.ToJSON(value), outputText, limit)), cmp.Or(err, limitErr)
}

func (a assertion) convertWordCount() (object, error) {
	fewest, most := a.node.Get("value"), a.node.Get("value")
	if !isSet(fewest) {
		return nil, errors.New("it has no value")
	} else if fewest.Kind == yamltree.Map {
		fewest, most = fewest.Get("min"), fewest.Get("max")
	}
	low, lowErr := parseNumber(fewest, 0)
	high, highErr := parseNumber(most, math.MaxInt32)
	return nodeCode(fmt.Sprintf(`const words = %s.match(/\S+/g)?.length ?? 0;
return { pass: words >= %v && words <= %v, score: 0, reason: "the output has " + words + " words" }`,
		outputText, low, high)), cmp.Or(lowErr, highErr)
}
