package logs_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/logs"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

// read returns the rows that files give, as JSON and without their bookkeeping, and then the reasons for the unread ones.
func read(t *testing.T, files ...string) string {
	t.Helper()
	var entries []*logs.Entry
	reader, dir := &logs.Reader{Add: func(e *logs.Entry) { entries = append(entries, e) }}, t.TempDir()
	for i, content := range files {
		testkit.Check(reader.ReadFile(t.Context(), testkit.Write(t, dir, fmt.Sprint(i, ".log"), content)))
	}
	reader.Finish()
	var lines []string
	if ambiguous := testkit.Must(reader.AnswerBatches(t.Context(), entries)); ambiguous > 0 {
		lines = append(lines, fmt.Sprint(ambiguous, " ambiguous"))
	}
	for _, e := range entries {
		row := e.Row("")
		maps.DeleteFunc(row, func(name string, _ any) bool {
			return slices.Contains([]string{"id", "notes", "source", "added_at"}, name)
		})
		lines = append(lines, eval.Text(row))
	}
	for _, u := range reader.Unread {
		lines = append(lines, fmt.Sprintf("%s ×%d: %s", filepath.Base(u.First), u.Rows, u.Reason))
	}
	return strings.Join(lines, "\n")
}

const (
	asked       = `{"model":"m","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Q"}]}`
	chatReply   = `{"choices":[{"message":{"role":"assistant","content":"A"},"finish_reason":"stop"}]}`
	claudeReply = `{"type":"message","content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"A"}],"stop_reason":"end_turn"}`
	plainRow    = `{"input":"Q","output":"A"}`
)

func exchange(request, response string) string {
	return `{"request":` + request + `,"response":` + response + "}\n"
}

func TestEachFormGivesTheSameCase(t *testing.T) {
	t.Parallel()
	claudeAsked := `{"model":"m","system":"Be brief.","messages":[{"role":"user","content":[{"type":"text","text":"Q"}]}]}`
	responses := `{"status":"completed","output":[{"type":"reasoning"},{"type":"message","role":"assistant",` +
		`"content":[{"type":"output_text","text":"A"}]}]}`
	for name, files := range map[string][]string{
		"chat":              {exchange(asked, chatReply)},
		"Messages":          {exchange(claudeAsked, claudeReply)},
		"Responses":         {exchange(`{"instructions":"Be brief.","input":"Q"}`, responses)},
		"completions":       {exchange(`{"prompt":"Q"}`, `{"choices":[{"text":"A"}]}`)},
		"bodies as text":    {exchange(fmt.Sprintf("%q", asked), fmt.Sprintf("%q", chatReply))},
		"wrapped bodies":    {exchange(`{"body":`+asked+`}`, `{"status":200,"body":`+chatReply+`}`)},
		"an indented array": {"\ufeff[\r\n " + exchange(asked, chatReply) + "]"},
		"fine-tuning":       {`{"messages":[{"role":"user","content":"Q"},{"role":"assistant","content":"A"}]}`},
		"an event": {`{"request_id":"r","time":"yesterday","input":[{"role":"system","content":"S"},` +
			`{"role":"user","content":"Q"}],"output":"A"}`},
		"OpenAI's batch": {
			`{"custom_id":"1","response":{"status_code":200,"body":` + chatReply + `},"error":null}`,
			`{"custom_id":"1","body":` + asked + `}`,
		},
		"Anthropic's batch": {
			`{"requests":[{"custom_id":"1","params":` + claudeAsked + `}]}`,
			`{"custom_id":"1","result":{"type":"succeeded","message":` + claudeReply + `}}`,
		},
	} {
		testkit.Equal(t, name, read(t, files...), plainRow)
	}
}

func TestWhatAnAnswerKeeps(t *testing.T) {
	t.Parallel()
	for response, want := range map[string]string{
		`{"choices":[{"message":{"content":"A"},"finish_reason":"length"}]}`: `` +
			`"finish_reason":"length","finished":false,"input":"Q","output":"A"`,
		`{"choices":[{"message":{"content":null,"refusal":"No."}}]}`: `"finish_reason":"refusal","input":"Q","output":"No."`,
		`{"content":[],"stop_reason":"end_turn"}`:                    `"input":"Q","output":""`,
		`{"content":[{"type":"tool_use","id":"t","name":"f","input":{"a":1}}]}`: `"input":"Q","output":"",` +
			`"tool_calls":[{"id":"t","name":"f","arguments":{"a":1}}]`,
		`{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[{"type":"reasoning"}]}`: `"finish_reason":` +
			`"max_output_tokens","finished":false,"input":"Q","output":""`,
		`null`: `"input":"Q"`,
	} {
		testkit.Equal(t, response, read(t, exchange(asked, response)), "{"+want+"}")
	}
}

func TestAConversationWithToolsBecomesAValidInput(t *testing.T) {
	t.Parallel()
	request := `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}},` +
		`{"type":"text","text":"Q"}]},` +
		`{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}},` +
		`{"type":"tool_use","id":"b","name":"g","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"1"},` +
		`{"type":"tool_result","tool_use_id":"b","content":"2"}]}]}`
	var row map[string]any
	testkit.Check(eval.DecodeJSON([]byte(read(t, exchange(request, claudeReply))), &row))
	testkit.Equal(t, "input", testkit.Must(eval.NewCase(row, problem.Position{})).Input(), "user: [image a.png #3fdc13c8]\nQ\n\n"+
		"assistant: [calls the tool f with {}, id a]\n[calls the tool g with {}, id b]\n\n"+
		"tool: [result for id a] 1\n\ntool: [result for id b] 2")
}

func TestRowsThatCannotBeUsedAreCountedAndReadingGoesOn(t *testing.T) {
	t.Parallel()
	log := "[2026-01-02] started\n" + exchange(asked, chatReply)[:60] + "\n{\"a\":\"\xff\"}\n7\n{}\n" +
		exchange(asked, `{"error":{"code":429}}`) +
		exchange(`{"previous_response_id":"r","input":"Q"}`, chatReply) + exchange(asked, `"data: {}"`) +
		exchange(`{"messages":[{"role":"system","content":"S"}]}`, chatReply) + strings.Repeat("x", 17<<20) + "\n\n{}\n" +
		"INFO " + exchange(asked, chatReply) + `{"question":"Q","answer":"A"}` + "\n" + exchange(asked, chatReply)
	got := strings.Split(read(t, log), "\n")
	for i, want := range []string{
		plainRow, "0.log:1 ×1: it is not valid JSON", "0.log:2 ×1: its JSON ends too soon", "0.log:3 ×1: this line is not UTF-8",
		"0.log:4 ×1: it is not a JSON object", "0.log:5 ×2: it needs the", "0.log:6 ×1: the request failed", "0.log:7 ×1: it continues",
		"0.log:8 ×1: its response is not", "0.log:9 ×1: it has no message from a user", "0.log:10 ×1: it is larger than",
		"0.log:13 ×1: it has other text before its JSON",
		`0.log:14 ×1: it needs the fields "request" and "response", or "input" and "output"; it has "answer", "question"`,
	} {
		if i >= len(got) || !strings.HasPrefix(got[i], want) {
			t.Fatalf("line %d is not %q in:\n%s", i, want, strings.Join(got, "\n"))
		}
	}
}

func TestTwoBatchesWithOneIDGetNoAnswer(t *testing.T) {
	t.Parallel()
	request := func(text string) string { return `{"custom_id":"1","body":{"model":"m","input":"` + text + `"}}` }
	testkit.Equal(t, "rows", read(t, request("Q"), request("R"), `{"custom_id":"1","response":{"body":`+chatReply+`}}`),
		"2 ambiguous\n"+`{"input":"Q"}`+"\n"+`{"input":"R"}`)
}

func TestRealTracesBecomeCasesWithTheirToolCalls(t *testing.T) {
	t.Parallel()
	cases, calls := 0, 0
	for _, trace := range testkit.Rows[struct{ Exports []any }](t, "agents/traces.jsonl.gz") {
		var lines []string
		for _, export := range trace.Exports {
			lines = append(lines, eval.Text(export))
		}
		for line := range strings.Lines(read(t, strings.Join(lines, "\n"))) {
			var row map[string]any
			if eval.DecodeJSON([]byte(line), &row) != nil {
				t.Log(line)
				continue
			}
			output, unread := testkit.Must(eval.NewCase(row, problem.Position{})).RecordedOutput()
			testkit.Equal(t, "unread fields", len(unread), 0)
			cases, calls = cases+1, calls+len(output.ToolCalls)
		}
	}
	testkit.Equal(t, "cases and calls", []int{cases, calls}, []int{11, 19})
}

func entry(input string) *logs.Entry { return &logs.Entry{Event: event.Event{Input: input}} }

// Of 1,000 requests, one input takes 100, and the others come once each.
func TestARandomSampleFollowsTheTrafficAndAPoolDoesNot(t *testing.T) {
	t.Parallel()
	const seeds = 400
	for equalChances, want := range map[bool]float64{false: 0.41, true: 0.005} { // 1 − 0.9⁵, and 5 in 901
		frequent, late := 0.0, 0.0
		for seed := range uint64(seeds) {
			sampler := logs.NewSampler(5, seed, equalChances, nil)
			for i := range 1000 {
				sampler.Add(entry(map[bool]string{true: []string{"Hello", " hello?"}[i%20/10], false: fmt.Sprint(i)}[i%10 == 0]))
			}
			testkit.Equal(t, "inputs", sampler.Inputs(), 901)
			for _, e := range sampler.Entries() {
				if e.Times == 100 {
					frequent++
				} else if input := e.Input.(string); len(input) == 3 && input >= "500" {
					late++
				}
			}
		}
		testkit.Within(t, "samples with the frequent input", 0.06, []float64{frequent / seeds}, want)
		testkit.Within(t, "share of the others from the log's second half", 0.04, []float64{late / (5*seeds - frequent)}, 0.5)
	}
}

func TestPersonalDataIsFoundAndItsPatternMasksIt(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"ask\nkim@example.com": "an email address", "010-1234-5678로": "a phone number", "+49 30 1234567": "a phone number",
		"4111 1111 1111 1111": "a card number", "900101-1234567": "a national id number",
		"DE89 3704 0044 0532 0130 00": "a bank account number",
		"from 10.1.2.3":               "an IP address", "sk-" + strings.Repeat("a", 30): "an API key or a token",
		"order 12345 of 2026-01-02, $1,200.50": "", "2.3529411764705883": "",
	} {
		found := logs.FindPersonalData([]map[string]any{{"id": "c", "input": "?", "user": map[string]any{"note": text}}})
		if want == "" {
			testkit.Equal(t, text, len(found), 0)
			continue
		}
		at := slices.IndexFunc(found, func(p logs.PersonalData) bool { return p.What == want })
		if at < 0 || !strings.Contains(testkit.Must(event.NewRedactor([]string{found[at].Pattern})).Text(text), event.Mask) {
			t.Errorf("%q gives %v, want %s", text, found, want)
		}
	}
}
