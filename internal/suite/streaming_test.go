package suite

import (
	"fmt"
	"strings"
	"testing"
)

const firstTokenRule = "gate: {rules: [{metric: p95_first_token_ms, max: 800}]}\n"

func TestARuleOnFirstTokenNeedsATargetThatCanStream(t *testing.T) {
	const service = "target: {http: {url: 'http://127.0.0.1:1'}}"
	for target, want := range map[string]string{
		"model: openai/m": "add providers: {openai: {stream: true}}",
		"model: openai/m\nproviders: {anthropic: {stream: true}}": "openai/m is not set to stream",
		"model: openai/m\nvariants: {b: {model: openai/n}}":       "openai/m is not set to stream",
		"target: {command: [cat]}":                                "a command or a function does not stream",
		"model: openai/m\nproviders: {openai: {stream: true}}":    "",
		"model: openai/m\nvariants: {app: {" + service + "}}":     "",
		service: "",
	} {
		_, problems := loadText(t, firstTokenRule+target)
		if !strings.Contains(problems, want) || want == "" && problems != "" || want != "" && !strings.Contains(problems, "qa.yaml:1") {
			t.Errorf("%s:\n got %s\nwant %s", target, problems, want)
		}
	}
}

func TestFirstTokenRulesAreCheckedAgainstTheChosenTarget(t *testing.T) {
	s, problems := loadText(t, firstTokenRule+"model: openai/m\nproviders: {openai: {stream: true}}\nvariants: {b: {model: anthropic/n}}")
	if problems != "" {
		t.Fatal(problems)
	}
	for choice, refused := range map[[2]string]bool{{"", ""}: false, {"b", ""}: true, {"", "anthropic/n"}: true, {"b", "openai/n"}: false} {
		if err := s.CheckFirstTokenRules(choice[0], choice[1]); strings.Contains(fmt.Sprint(err), "anthropic/n is not set") != refused {
			t.Errorf("variant and model %q: %v", choice, err)
		}
	}
}
