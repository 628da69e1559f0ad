package target

import (
	"strconv"
	"testing"

	"github.com/tidwall/gjson"
)

const refundTranscript = `[{"role":"user","content":"Refund 7"},
	{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"refund","arguments":"{\"id\":7}"}}]},
	{"role":"tool","tool_call_id":"a","content":"paid with sk-very-secret-1234"},{"role":"assistant","content":"Done."}]`

func TestAnswersWithDocumentsOrATranscript(t *testing.T) {
	for returned, want := range map[string]string{
		`{"output":"a","documents":[9007199254740993,{"id":"d","text":"t"}]}`: `"context":["t"],"documents":[{"id":"9007199254740993"},`,
		`{"output":"a","documents":[]}`:                                       `"documents":[]`,
		`{"transcript":` + refundTranscript + `}`:                             `"output":"Done.","tool_calls":[{"id":"a","name":"refund"`,
		`{"output":"Mine.","transcript":` + refundTranscript + `}`:            `"output":"Mine.","tool_calls":[{"id":"a"`,
		`{"transcript":"a recording"}`:                                        `"output":"{\"transcript\":\"a recording\"}"`,
		`{"documents":["a"]}`:                                                 `"output":"{\"documents\":[\"a\"]}"`,
	} {
		fromFunction, err := readAnswer(gjson.Parse(returned))
		fromCommand, commandErr := readPrinted(returned + "\n")
		if err != nil || commandErr != nil {
			t.Fatal(returned, err, commandErr)
		}
		checkContains(t, fromFunction, want)
		checkContains(t, fromCommand, want)
	}
	if got, _ := readPrinted(`{"output": 1}`); got.Text != `{"output": 1}` {
		t.Errorf("a command's own JSON became %s", got.Text)
	}
}

func TestSecretsAreHiddenInATrace(t *testing.T) {
	target := build(t, ".", "{target: {command: [cat], env: {API_KEY: sk-very-secret-1234}}}")
	printed := `{"documents":[{"text":"sk-very-secret-1234"}],"transcript":` + refundTranscript + `}`
	got := answer(t, target, "input: "+strconv.Quote(printed))
	checkContains(t, got.Trace, `"result":"paid with [hidden]"`)
	checkContains(t, got.Documents, `[{"text":"[hidden]"}]`)
}

func TestDocumentsInAnotherFormGetAWarning(t *testing.T) {
	target := build(t, ".", "target: {command: [cat]}")
	got := answer(t, target, `input: '{"output": "a", "documents": [{"rank": 1}]}'`)
	if got.Text != "a" || got.Documents != nil {
		t.Errorf("got %+v", got)
	}
	checkContains(t, target.(*application).runWarnings(), "of some answers were not used: document 1")
}

func TestAnAnswerUnderAnotherKeyBesideDocumentsGetsAWarning(t *testing.T) {
	target := build(t, ".", "target: {command: [cat]}")
	answer(t, target, `input: '{"documents": ["passport"]}'`)
	if warnings := target.(*application).runWarnings(); len(warnings) > 0 {
		t.Errorf("an output that only has a key of that name warns %q", warnings)
	}
	answer(t, target, `input: '{"answer": "a", "documents": ["d1"]}'`)
	checkContains(t, target.(*application).runWarnings(), "the whole object was scored as the output")
}

func TestAnAnswerMaySayThatItWasCutOff(t *testing.T) {
	for reason, want := range map[string]bool{`"length"`: true, `"max_tokens"`: true, `"stop"`: false, "null": false} {
		if got, err := readAnswer(gjson.Parse(`{"output": "It was", "finish_reason": ` + reason + `}`)); err != nil || got.CutOff != want {
			t.Errorf("%s: got %+v and %v", reason, got, err)
		}
	}
}
