package eval

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestThoughtsAreSplitFromTheAnswer(t *testing.T) {
	const channels = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final"
	for text, want := range map[string][2]string{
		"<think>Hm.</think>\n\nOslo\n":                          {"Hm.", "Oslo\n"},
		"\n<Thinking>\nHm.\n</Thinking> Oslo":                   {"Hm.", "Oslo"},
		"<think>\n\n</think>\n\nOslo":                           {"", "Oslo"},
		"<reasoning>H</reasoning><reasoning>m.</reasoning>Oslo": {"Hm.", "Oslo"},
		"[THINK]Hm.[/THINK]Oslo":                                {"Hm.", "Oslo"},
		"◁think▷Hm.◁/think▷Oslo":                                {"Hm.", "Oslo"},
		"<|channel>thought\nHm.<channel|>Oslo":                  {"Hm.", "Oslo"},
		"Hm.\n</think>\n\nOslo":                                 {"Hm.", "Oslo"},
		"Hm</think>Oslo":                                        {"Hm", "Oslo"},
		"Hm. </think> Oslo":                                     {"Hm.", "Oslo"},
		"</think>\n```json\n1\n```":                             {"", "```json\n1\n```"},
		"<think>It is Oslo":                                     {"It is Oslo", ""},
		"<think>Is it `</think>`?</think>Oslo":                  {"Is it `</think>`?", "Oslo"},
		"<think>Hm.</think>Close it with </think> at the end.":  {"Hm.", "Close it with </think> at the end."},
		channels + "<|message|>Oslo<|return|>":                  {"Hm.", "Oslo"},
		"<|start|>assistant" + channels + " json<|message|>1":   {"Hm.", "1"},
		"<|channel|>analysis<|message|>It is Oslo":              {"It is Oslo", ""},
		"analysisHm.assistantfinalOslo":                         {"Hm.", "Oslo"},
	} {
		if thoughts, answer := SplitThoughts(text); thoughts != want[0] || answer != want[1] {
			t.Errorf("%q: got %q and %q, want %q", text, thoughts, answer, want)
		}
	}
}

func TestATextThatMentionsATagStaysWhole(t *testing.T) {
	for _, text := range []string{
		"", " Oslo ", "analysis of Oslo", "R1 writes <think>…</think> first.", "Close it with </think> at the end.",
		"The closing tag is </think>",
		"Write `</think>`.", "It ends (</think>).", "Like so:\n```\nHm.\n</think>\nOslo\n```", "```xml\n<think>Hm.</think>\n```",
		`{"text": "Hm.</think>Oslo"}`, "</think> ends the block.", "<reply><reasoning id=\"1\">Hm.</reasoning>Oslo</reply>",
		"<thinker>Kant</thinker>",
	} {
		if thoughts, answer := SplitThoughts(text); thoughts != "" || answer != text {
			t.Errorf("%q: got %q and %q", text, thoughts, answer)
		}
	}
}

// A re-score splits what a live run has already split.
func TestAnAnswerHasNoThoughtsLeft(t *testing.T) {
	parts := []string{
		"<think>", "</think>", "[/THINK]", "<|channel|>", "final", "<|message|>", "analysis", "assistantfinal",
		"```", `"`, " ", "\n", "a", ".", "\xff",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text strings.Builder
		for range random.IntN(9) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		if _, answer := SplitThoughts(text.String()); HasThoughts(answer) || AnswerOffset(text.String()) < 0 {
			t.Fatalf("%q leaves %q", text.String(), answer)
		}
	}
}

func TestACountThatNobodyGaveIsUnknownInABaselineToo(t *testing.T) {
	for want, output := range map[string]Output{
		"[7,3,4]": {Tokens: 7, InputTokens: 3, OutputTokens: 4}, "[7,null,null]": {Tokens: 7}, "[null,null,null]": {},
		"[null,null,4]": {Tokens: 4, OutputTokens: 4}, "[3,3,0]": {Tokens: 3, InputTokens: 3, ZeroTokens: true},
		"[0,0,0]": {ZeroTokens: true},
	} {
		total, input, out := output.TokenCounts()
		if got := Text([]*int{total, input, out}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		lean := output.ForBaseline()
		if kept, _, _ := lean.TokenCounts(); Text(kept) != Text(total) {
			t.Errorf("%s: a baseline has the total %s", want, Text(kept))
		}
	}
}
