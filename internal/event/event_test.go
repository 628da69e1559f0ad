package event

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

func read(body string) (events []*Event, err error) {
	err = Read([]byte(body), func(e *Event) { events = append(events, e) })
	return events, err
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryFormGivesTheSameEvents(t *testing.T) {
	const a = `{"request_id": 9007199254740993, "input": "안녕", "output": "", "time": "2026-03-02T21:00:00+0900", ` +
		`"city": "Seoul", "checks": ["x"], " Checks": ["x"], "TEST": "x", "difficulty": 3}`
	const b = `{"request_id": "b", "input": [{"role": "user", "content": "hi"}], "output": {"n": 1.0}, ` +
		`"time": 1772452800.5, "context": "c", "input_tokens": "3", "output_tokens": 4}`
	const want = `[{"request_id":"9007199254740993","time":"2026-03-02T12:00:00Z","input":"안녕","output":"","fields":{"city":"Seoul"}},` +
		`{"request_id":"b","time":"2026-03-02T12:00:00.5Z","input":[{"content":"hi","role":"user"}],` +
		`"output":"{\"n\":1.0}","context":["c"],"input_tokens":3,"output_tokens":4,"tokens":7}]`
	for name, body := range map[string]string{
		"array":                     " [" + a + ",\n" + b + "]\n",
		"JSON Lines":                a + "\n" + b + "\n",
		"BOM, CRLF and blank lines": "\ufeff\r\n" + a + "\r\n\r\n" + b,
	} {
		if events, err := read(body); err != nil || asJSON(t, events) != want {
			t.Errorf("%s: got %s, %v", name, asJSON(t, events), err)
		}
	}
}

func TestAConversationThatNoModelWouldTakeIsScoredAsATranscript(t *testing.T) {
	const image = `{"type": "image_url", "image_url": {"url": "data:AAAA"}}`
	for want, input := range map[string]string{
		"user: What is this?\n[image_url]": `[{"role": "user", "content": [{"type": "text", "text": "What is this?"}, ` +
			image + `]}]`,
		"assistant: [{\"name\":\"f\"}]\n\ntool: 7": `[{"role": "assistant", "tool_calls": [{"name": "f"}]}, ` +
			`{"role": "tool", "content": "7"}]`,
		"user: first\n\ncritic: no": `["first", {"role": "critic", "content": "no"}]`,
	} {
		events, err := read(`{"request_id": "a", "output": "o", "input": ` + input + "}")
		if err != nil {
			t.Fatal(err)
		}
		if sample, err := events[0].Sample(); err != nil || sample.Case.Input() != want {
			t.Errorf("%s gives %q, %v", input, events[0].CaseFields()["input"], err)
		}
	}
}

func TestErrorsNameTheirPlace(t *testing.T) {
	const good = `{"request_id": "a", "input": "q", "output": "o"}`
	with := func(key string) string { return good[:len(good)-1] + ", " + key + "}" }
	for body, want := range map[string]string{
		" ":                                 "the body is empty",
		"\xbe\xc8\xb3\xe7":                  "not UTF-8",
		good + "\n\n" + good[:20]:           "event 2, on line 3: it is not valid JSON",
		"[" + good + ",\n7]":                "event 2, on line 2: it is not a JSON object",
		"[" + good:                          "not closed",
		"[" + good + "]\n" + good:           "line 2: there is more text",
		good + "}":                          "there is more text",
		`{"input": "q", "output": "o"}`:     `"request_id" is missing`,
		`{"request_id": "a", "input": "q"}`: `"output" is missing`,
		strings.Replace(good, `"a"`, `"a\u0000"`, 1): "no control characters",
		with(`"latency_ms": -1`):                     `"latency_ms" must be a number`,
		with(`"cost_usd": 1e999`):                    `"cost_usd" must be a number`,
		with(`"time": "2026-03-02T12:00:00"`):        `"time" must have a time zone`,
		with(`"time": 1772452800000`):                "seconds since 1970",
		with(`"force": "yes"`):                       `"force" must be true or false`,
		with(`"tool_calls": [3]`):                    `"tool_calls" must be a list`,
	} {
		if _, err := read(body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", body, err, want)
		}
	}
}

func TestRedactionReachesEveryField(t *testing.T) {
	events, err := read(strings.ReplaceAll(`{"request_id": "r", "input": [{"role": "user", "content": "전화 N"}], "output": "call N now",
		"model": "N", "context": ["N"], "tags": ["N"], "conversation_id": "N", "user": {"N": ["N", 1234567890123456]},
		"tool_calls": [{"id": "N", "name": "dial", "arguments": {"to": "\u003010-1234-5678"}}]}`, "N", "010-1234-5678"))
	if err != nil {
		t.Fatal(err)
	}
	r, err := NewRedactor([]string{`\d{3}-\d{4}`, `\d{4}-\d{4}`, `\d{16}`})
	if err != nil {
		t.Fatal(err)
	}
	r.Redact(events[0])
	got := asJSON(t, events[0])
	if strings.Contains(got, "1234") || strings.Contains(got, "5678") || events[0].Output != "call [redacted] now" {
		t.Errorf("after redaction: %s", got)
	}
	if _, err := NewRedactor([]string{`(?<=x)y`, `\d*`}); err == nil || strings.Count(err.Error(), "fix:") != 2 {
		t.Errorf("two bad patterns gave %v", err)
	}
}

func TestJSONWithinATextIsMaskedByItsValues(t *testing.T) {
	t.Parallel()
	redactor := testkit.Must(NewRedactor([]string{`김철수`, `\w+@corp\.com`}))
	e := &Event{Input: []any{map[string]any{"content": `{"a":"x\nkim@corp.com"}`}}, Output: `{"name": "\uae40\ucca0\uc218"}`}
	redactor.Redact(e)
	testkit.Equal(t, "input", e.Input, any([]any{map[string]any{"content": `{"a":"x\n[redacted]"}`}}))
	testkit.Equal(t, "output", e.Output, `{"name":"[redacted]"}`)
}
