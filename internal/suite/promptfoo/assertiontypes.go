package promptfoo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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
	return object{{"type", "node"}, {"convention", "promptfoo"}, {"code", "new RegExp(" + yamltree.ToJSON(source) + ").test(output)"}}, err
}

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
	schema := map[string]any{"$schema": "http://json-schema.org/draft-07/schema#"}
	maps.Copy(schema, written)
	return append(check, field{"schema", schema}, field{"formats", true}), structured.CheckSchema(schema)
}

var unsupportedContext = lazy.Regexp(`context\W{1,4}(?:get\W+)?(logProbs|trace|provider\b|metadata)`)

func (a assertion) convertScript() (object, error) {
	language := map[string]string{"javascript": "node", "python": "python"}[a.kind]
	check := object{{"type", language}, {"convention", "promptfoo"}}
	if n := a.node.Get("value"); isFile(n) && isScript(n.Text) {
		file, name, _ := strings.Cut(strings.TrimPrefix(n.Text, fileScheme), ":")
		if isJavaScript(file) != (language == "node") {
			return nil, errors.New("its file is in another language")
		}
		if language == "python" {
			name = cmp.Or(name, "get_assert")
		}
		check.set("function", strings.TrimSuffix(a.relativeToSuite(resolvePath(a.dir, file))+":"+name, ":"))
	} else {
		code, err := a.text()
		if err != nil {
			return nil, err
		}
		if match := unsupportedContext().FindStringSubmatch(code); match != nil {
			return nil, fmt.Errorf("assay's context has no %s", match[1])
		}
		check.set("code", code)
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

// defaultEmbedder is the model that promptfoo embeds with, given an OpenAI key.
const defaultEmbedder = "openai/text-embedding-3-large"

func (a assertion) convertSimilar() (object, error) {
	value, valueErr := a.value()
	threshold, err := parseFraction(a.node.Get("threshold"), 0.75)
	embedder, providerErr := a.graderFor("embedding")
	// A test's own provider is its text grader, unless it is named for embeddings.
	if a.node.Get("provider") == nil && a.test.option("provider").Get("embedding") == nil && !strings.Contains(embedder.model, "embed") {
		embedder, providerErr = provider{}, nil
	}
	if embedder.model == "" {
		a.noteDifference(a.node.Position,
			"similar embeds with %s, as promptfoo does with an OpenAI key; a local model needs its own threshold", defaultEmbedder)
	}
	check := object{{"type", "similarity"}, {"model", cmp.Or(embedder.model, defaultEmbedder)}, {"expected", value}, {"min", threshold}}
	return check, cmp.Or(valueErr, err, providerErr)
}

// factualRubric passes what promptfoo's factuality does by default: anything but a disagreement.
const factualRubric = "Give 5 if the output does not disagree with the reference on any fact. " +
	"It may say less or more than the reference, or differ in ways that do not affect the facts. Give 1 if it disagrees."

func (a assertion) convertJudge() (object, error) {
	text, err := a.text()
	grader, providerErr := a.graderFor("text")
	threshold, thresholdErr := parseFraction(a.node.Get("threshold"), 0)
	if err := cmp.Or(err, providerErr, thresholdErr); err != nil {
		return nil, err
	}
	check := object{{"type", "llm_judge"}, {"rubric", escapeTemplate(text)}}
	if a.kind != "llm-rubric" {
		check = object{{"type", "llm_judge"}, {"rubric", factualRubric}, {"expected", text}}
	} else if threshold > 0.75 { // promptfoo also requires the judge to pass it, so a lower threshold changes nothing
		check.set("min", 1+4*threshold)
	}
	a.noteDifference(a.node.Position,
		"%s uses assay's judge prompt and passes at 4 of 5, so a borderline case may get another verdict", a.kind)
	if grader.model == "" {
		a.noteDifference(a.node.Position, `no grader is named, so assay's default judge is used; set "judge_model" in the suite`)
	}
	if a.node.Get("provider") == nil && a.test.option("provider") == a.grader {
		a.judgeModel, grader.model = grader.model, ""
	}
	return append(check, withoutEmpty(object{{"model", grader.model}, {"params", grader.params}})...), nil
}
