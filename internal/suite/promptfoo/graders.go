package promptfoo

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// graderFor returns the model and params of the grader for a role, which is "text" or "embedding". The result is empty if the config
// names no grader.
func (a assertion) graderFor(role string) (provider, error) {
	n := a.resolveRefs(cmp.Or(a.node.Get("provider"), a.test.option("provider")))
	if n.Get(role) != nil || n.Get("id") == nil && cmp.Or(n.Get("text"), n.Get("embedding")) != nil {
		n = n.Get(role)
	} else if n.Get("id") != nil {
		n = keysOf(n, slices.DeleteFunc(n.Keys(), func(key string) bool { return key == "embedding" })...)
	}
	if !isSet(n) {
		return provider{}, nil
	}
	p, ok := a.convertProvider(n, false)
	if !ok {
		return p, errors.New("its provider could not be imported")
	}
	return p, nil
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

// These rubrics ask what promptfoo's assertions of the same names do. Its factuality passes anything but a disagreement.
const (
	factualRubric = "Give 5 if the output does not disagree with the reference on any fact. " +
		"It may say less or more than the reference, or differ in ways that do not affect the facts. Give 1 if it disagrees."
	relevanceRubric = "Grade only how directly and fully the output addresses the question, and not whether it is true."
)

func (a assertion) convertJudge() (object, error) {
	check, err := a.judgeCheck()
	grader, providerErr := a.graderFor("text")
	if err := cmp.Or(err, providerErr); err != nil {
		return nil, err
	}
	a.noteDifference(a.node.Position,
		"%s uses the prompt of assay's %s, so a borderline case may get another verdict", a.kind, check.get("type"))
	if grader.model == "" {
		a.noteDifference(a.node.Position,
			`no grader is named, so assay's default judge, a Claude model, reads the outputs; set "judge_model" in the suite`)
	}
	if a.node.Get("provider") == nil && a.test.option("provider") == a.grader {
		a.judgeModel, grader.model = grader.model, ""
	}
	return append(check, withoutEmpty(object{{"model", grader.model}, {"params", grader.params}})...), nil
}

// judgeCheck returns the check for an assertion that a model grades, without its model.
func (a assertion) judgeCheck() (object, error) {
	threshold, err := parseFraction(a.node.Get("threshold"), cmp.Or(map[string]float64{"g-eval": 0.7}[a.kind], 0.5))
	if strings.HasPrefix(a.kind, "context-") {
		return a.contextCheck(threshold, err)
	}
	if a.kind == "answer-relevance" {
		return object{{"type", "llm_judge"}, {"rubric", relevanceRubric}, {"min", 1 + 4*threshold}}, err
	}
	value, valueErr := a.value()
	text := eval.Text(value)
	if criteria, isList := value.([]any); isList && a.kind == "g-eval" {
		text = "Grade the output by these criteria, which count equally:"
		for _, criterion := range criteria {
			text += "\n- " + eval.Text(criterion)
		}
	} else if valueErr == nil && (isList || text == "") {
		valueErr = errors.New("its value is empty, or a list")
	}
	check := object{{"type", "llm_judge"}, {"rubric", escapeTemplate(text)}}
	switch {
	case strings.HasSuffix(a.kind, "factuality"):
		check = object{{"type", "llm_judge"}, {"rubric", factualRubric}, {"expected", text}}
	// For llm-rubric, promptfoo also requires the judge to pass the output, so a lower threshold changes nothing.
	case a.kind == "g-eval", a.kind == "llm-rubric" && threshold > 0.75:
		check.set("min", 1+4*threshold)
	}
	return check, cmp.Or(valueErr, err)
}

// contextCheck converts an assertion about what was retrieved.
func (a assertion) contextCheck(threshold float64, err error) (object, error) {
	if _, isText := a.vars["context"].(string); !isText && !isSet(a.node.Get("contextTransform")) {
		return nil, errors.New(`it has neither a contextTransform nor a variable "context" that is text`)
	}
	switch a.kind {
	case "context-faithfulness":
		return object{{"type", "groundedness"}, {"min", threshold}}, err
	case "context-relevance":
		a.noteDifference(a.node.Position, "context_precision judges whole passages, where context-relevance counts sentences")
		return object{{"type", "context_precision"}, {"min", threshold}}, err
	}
	expected, valueErr := a.text()
	return object{{"type", "context_recall"}, {"expected", expected}, {"min", threshold}}, cmp.Or(valueErr, err)
}
