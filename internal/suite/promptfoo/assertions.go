package promptfoo

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/yamltree"
)

// assertion is one promptfoo assertion of one case, being converted to a check.
type assertion struct {
	*converter
	node *yamltree.Node
	// kind is the type without "not-".
	kind string
	scope
}

// scope is what the assertions of one list share.
type scope struct {
	test test
	vars map[string]any
	// transforms come before each assertion's own.
	transforms []any
	inSet      bool
}

// convertAssertions converts a list of assertions. With a threshold they become one check
// on their weighted mean. complete is false if any is left out.
func (c *converter) convertAssertions(asserts []*yamltree.Node, threshold *yamltree.Node, s scope) (checks []any, complete bool) {
	checks, complete = []any{}, true
	for _, item := range asserts {
		for _, n := range listOf(c.resolveRefs(item)) {
			if n = c.resolveRefs(n); !isSet(n) || !c.withinLimit(n.Position) {
				continue
			}
			kind, negated := strings.CutPrefix(textOf(n.Get("type")), "not-")
			a := assertion{converter: c, node: n, kind: kind, scope: s}
			check, checkComplete, err := a.convert()
			if err == nil {
				err = a.addCommonOptions(&check, negated, isSet(threshold))
			}
			if err == nil && kind != "assert-set" {
				check, err = a.withTransforms(check)
			}
			if complete = complete && checkComplete && err == nil; err != nil {
				c.noteOmitted(n.Position, "the assertion %s is left out: %s", eval.Quote(textOf(n.Get("type"))), causeOf(err))
				continue
			}
			checks = append(checks, check)
		}
	}
	if !isSet(threshold) || len(checks) == 0 {
		return checks, complete
	}
	minimum, err := parseFraction(threshold, 0)
	if err != nil {
		c.noteOmitted(threshold.Position, "the threshold is left out, so every check must pass: %s", err)
		return checks, false
	}
	return []any{object{{"type", "checks"}, {"at_least", minimum}, {"of", checks}}}, complete
}

func (a assertion) convert() (check object, complete bool, err error) {
	if a.kind == "assert-set" {
		if a.inSet {
			return nil, false, errors.New("a set cannot be inside another set")
		}
		a.noteUnknownKeys(a.node, "the assertion's ", "type", "assert", "threshold", "weight", "metric")
		a.inSet = true
		inner, complete := a.convertAssertions(listOf(a.node.Get("assert")), a.node.Get("threshold"), a.scope)
		if len(inner) == 0 {
			return nil, false, errors.New("none of its assertions could be imported")
		}
		if isSet(a.node.Get("threshold")) && len(inner) == 1 {
			return inner[0].(object), complete, nil
		}
		return object{{"type", "checks"}, {"of", inner}}, complete, nil
	}
	convert := a.converterForKind()
	if a.kind == "select-best" {
		return nil, false, errors.New("a run has one output for each case; rank the variants with assay compare")
	} else if convert == nil {
		return nil, false, errors.New("it has no equivalent in assay")
	}
	a.noteUnknownKeys(a.node, "the assertion's ", "type", "value", "threshold", "weight", "metric", "provider", "config",
		"transform", "contextTransform")
	check, err = convert()
	return check, true, err
}

func (a assertion) converterForKind() func() (object, error) {
	switch a.kind {
	case "equals":
		return a.convertEquals
	case "contains", "icontains", "contains-any", "icontains-any", "contains-all", "icontains-all", "starts-with":
		return a.convertContains
	case "regex":
		return a.convertRegex
	case "is-json", "contains-json":
		return a.convertJSON
	case "javascript", "python":
		return a.convertScript
	case "latency", "cost":
		return a.convertLatencyOrCost
	case "rouge-n", "bleu":
		return a.convertRougeOrBLEU
	case "similar", "similar:cosine":
		return a.convertSimilar
	case "llm-rubric", "factuality", "model-graded-factuality", "model-graded-closedqa", "g-eval", "answer-relevance",
		"context-faithfulness", "context-recall", "context-relevance":
		return a.convertJudge
	case "is-valid-openai-tools-call", "is-valid-openai-function-call", "is-valid-function-call":
		return a.convertValidCalls
	case "tool-call-f1":
		return a.convertToolCallF1
	case "finish-reason":
		return a.convertFinishReason
	case "is-refusal":
		return a.convertRefusal
	case "levenshtein":
		return a.convertLevenshtein
	case "word-count":
		return a.convertWordCount
	}
	return nil
}

// addCommonOptions sets the options that any assertion may have: negation, name and weight.
func (a assertion) addCommonOptions(check *object, negated, averaged bool) error {
	if negated {
		check.set("not", check.get("not") != true)
	}
	if value := check.get("value"); value != nil {
		check.set("value", withLiteralBraces(value))
	}
	if name, err := render(textOf(a.node.Get("metric")), a.vars); err == nil && strings.TrimSpace(name) != "" {
		check.set("name", strings.TrimSpace(name))
		a.noteDifference(a.node.At("metric"), `"metric" names a check in a failure's reason, but gets no mean of its own`)
	}
	weight, err := parseNumber(a.node.Get("weight"), 1)
	if weight == 0 || averaged && weight != 1 {
		check.set("weight", weight)
	}
	graded := check.get("min") != nil && negated || check.get("convention") != nil ||
		check.get("type") == "llm_judge" || check.get("type") == "checks" || a.transforms != nil || isSet(a.node.Get("transform"))
	if averaged && graded {
		a.noteDifference(a.node.Position, "when scores are averaged for a threshold, "+
			"a script, a set, or a negated or transformed assertion counts as 0 or 1, and a judge as (score − 1) / 4")
	}
	return err
}

// withLiteralBraces escapes each text of a check's value that assay would fill in. promptfoo's own templates are filled in already.
func withLiteralBraces(value any) any {
	if texts, ok := value.([]string); ok {
		list := make([]any, len(texts))
		for i, text := range texts {
			list[i] = text
		}
		value = list
	}
	return eval.MapLeaves(value, func(leaf any) any {
		if text, _ := leaf.(string); metric.IsTemplate(text) {
			return escapeTemplate(text)
		}
		return leaf
	})
}

// parseNumber reads a number that is not negative.
func parseNumber(n *yamltree.Node, fallback float64) (float64, error) {
	if !isSet(n) {
		return fallback, nil
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(n.Text), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) || value < 0 {
		return 0, fmt.Errorf("%s is not a number of 0 or more", eval.Quote(n.Text))
	}
	return value, nil
}

func parseFraction(n *yamltree.Node, fallback float64) (float64, error) {
	value, err := parseNumber(n, fallback)
	if value > 1 {
		err = fmt.Errorf("%v is more than 1", value)
	}
	return value, err
}

// value is the assertion's value, with its files read and its variables filled in.
func (a assertion) value() (any, error) {
	n := a.node.Get("value")
	if !isSet(n) {
		return nil, errors.New("it has no value")
	}
	if n.Kind != yamltree.List {
		return a.resolveValue(n)
	}
	values := make([]any, len(n.Items))
	for i, item := range n.Items {
		var err error
		if values[i], err = a.resolveValue(item); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (a assertion) resolveValue(n *yamltree.Node) (any, error) {
	switch {
	case isFile(n) && isScript(n.Text), strings.HasPrefix(n.Text, "package:"):
		return nil, errors.New("its value comes from a program")
	case isFile(n) && isData(n.Text):
		return a.parse(resolvePath(a.dir, n.Text), n.Position).Value(), nil
	case isFile(n):
		text, _ := a.read(resolvePath(a.dir, n.Text), n.Position)
		return strings.TrimSpace(text), nil
	case n.Kind == yamltree.Text:
		return render(n.Text, a.vars)
	}
	return formatLikeJS(n.Value()), nil
}

// text returns the value as a single string, which must not be empty.
func (a assertion) text() (string, error) {
	value, err := a.value()
	if _, list := value.([]any); err == nil && (list || eval.Text(value) == "") {
		err = errors.New("its value is empty, or a list")
	}
	return eval.Text(value), err
}
