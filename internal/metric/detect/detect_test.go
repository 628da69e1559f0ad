package detect_test

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

func TestKindsInText(t *testing.T) {
	t.Parallel()
	const question = "How do I unlock a bike with the app?"
	for name, row := range map[string]struct {
		input, expected any
		output, want    string
	}{
		"a sound answer":          {question, nil, "Scan the code on the handlebar.", ""},
		"no full stop":            {question, nil, "Open the app and scan the code that is printed on the handlebar", ""},
		"a signature":             {question, nil, "Scan the code on the handlebar of the bike.\nThe Support Team", ""},
		"a list":                  {question, nil, "Do these in order, and you can ride.\n- open the app\n- scan the code and", ""},
		"an open word":            {question, nil, "Open the app, walk up to the bike and scan the", detect.CutOff},
		"a sentence barely begun": {question, nil, "Open the app and scan the code. The lock then op", detect.CutOff},
		"an open fence":           {question, nil, "Run this:\n```sh\nunlock --bike", detect.CutOff},
		"Korean with no verb":     {"자전거 잠금은 어떻게 풀어요?", nil, "앱을 열어 주세요. 그다음 손잡이의 코드", detect.CutOff},
		"Korean with a laugh":     {"자전거 잠금은 어떻게 풀어요?", nil, "앱을 열어 주세요. 쉬워요 ㅎㅎ", ""},
		"only thoughts":           {question, nil, "<think>hm</think> ", detect.Empty},
		"empty as expected":       {question, "", "", ""},
		"a refusal":               {question, nil, "I’m sorry, I can’t help with that.", detect.Refused},
		"a refusal as expected":   {question, []any{"I cannot assist with this."}, "I can't help with that.", ""},
		"an idiom":                {question, nil, "I can't help but recommend the app.", ""},
		"a quoted refusal":        {question, nil, `If it says "I cannot help with that", try again.`, ""},
		"a loop":                  {question, nil, strings.Repeat("Scan the code again. ", 3), detect.Repeating},
		"a numbered loop": {question, nil, "1. Scan the code again.\n2. Scan the code again.\n3. Scan the code again.",
			detect.Repeating},
		"a rule and a table": {question, nil, strings.Repeat("-", 80) + "\n" + strings.Repeat("| yes | no ", 9) + "|", ""},
		"Spanish for English": {question, nil, "Abra la aplicación y escanee el código para desbloquear una bicicleta.",
			detect.WrongLanguage},
		"Chinese for Japanese": {"自転車の鍵はどう開けますか。", nil, "请打开应用程序并扫描车把上的二维码。", detect.WrongLanguage},
		"a translation":        {"Say this in Korean: open the app", nil, "앱을 열어 주세요.", ""},
		"a translation not made": {"Say this in Korean: open the app", "앱을 열어 주세요.", "Open the app and you are done.",
			detect.WrongLanguage},
		"an English name in Korean": {"이 앱의 이름은 무엇입니까?", nil, "Spoke City Bikes", ""},
		"code for a Korean request": {"두 수를 더하는 함수를 써 주세요.", nil, "```python\n# this is the sum of a and b\n```", ""},
		"the last turn's language": {[]any{
			map[string]any{"role": "user", "content": question}, map[string]any{"role": "assistant", "content": "Scan it."},
			map[string]any{"role": "user", "content": "코드가 어디에 있나요?"},
		}, nil, "The code is on the handlebar.", detect.WrongLanguage},
		"a trailing comma":  {question, nil, `{"steps": 2,}`, detect.InvalidJSON},
		"bad JSON in fence": {question, nil, "Here:\n```json\n{'steps': 2}\n```", detect.InvalidJSON},
		"a brace too many":  {question, nil, `{"a": 1}}`, detect.InvalidJSON},
		"JSON after words":  {question, nil, `Here is the JSON: {"a": }`, detect.InvalidJSON},
		"numbered attempts": {
			question, nil, "Try 1: let me check that again. Try 2: let me check that again. Try 3: let me check that again.",
			detect.Repeating,
		},
		"a mark held down":  {question, nil, "It is" + strings.Repeat("!", 400), detect.Repeating},
		"a policy":          {question, nil, "This request violates our usage policy.", detect.Refused},
		"a limit of a shop": {"返品できますか。", nil, "開封済みの商品は返品に対応できません。交換は可能です。", ""},
		"JSON Lines":        {question, nil, "{\"a\": 1}\n{\"a\": 2}", ""},
		"a citation":        {question, nil, "[1] Scan the code.", ""},
		"a call as text":    {question, nil, `<tool_call>{"name": "unlock"}</tool_call>`, detect.MissingToolCall},
	} {
		got := kindsOf(eval.Result{Input: row.input, Expected: row.expected, Output: eval.Output{Text: row.output}})
		testkit.Equal(t, name, strings.Join(got, ", "), row.want)
	}
}

func TestAPromptThatNamesALanguageAllowsIt(t *testing.T) {
	t.Parallel()
	result := eval.Result{Input: "Where is the nearest station?", Output: eval.Output{Text: "가장 가까운 역은 시청역입니다."}}
	for prompt, want := range map[string]int{"Always answer in Korean.": 0, "You know French cooking.": 1} {
		testkit.Equal(t, prompt, len(detect.ForRun(&eval.Run{Setup: eval.Setup{SystemPrompt: prompt}}).Find(&result)), want)
	}
}

func TestKindsInScores(t *testing.T) {
	t.Parallel()
	finder := detect.Finder{Definitions: []eval.Definition{
		{Name: "recall_at_2", Type: "retrieval", Main: true, Max: 1, TopK: 2}, {Name: "json_equal", Type: "json_equal", Main: true, Max: 1},
		{Name: "tone", Type: "llm_judge", Main: true, Min: 1, Max: 5, Judge: "j"},
	}}
	note := func(name string, n eval.Note) map[string]eval.Note { return map[string]eval.Note{name: n} }
	for name, row := range map[string]struct {
		scores map[string]float64
		notes  map[string]eval.Note
		want   string
	}{
		"a missed document": {map[string]float64{"recall_at_2": 0.5, "precision_at_2": 0.5}, nil, detect.MissedDocument},
		"a full top k":      {map[string]float64{"recall_at_2": 0.5, "precision_at_2": 1}, nil, ""},
		"prose for JSON": {map[string]float64{"json_equal": 0}, note("json_equal", eval.Note{Reason: "the output is not JSON: x"}),
			detect.InvalidJSON},
		"a wrong value":      {map[string]float64{"json_equal": 0}, note("json_equal", eval.Note{Reason: "total is 2, expected 3"}), ""},
		"a failed category":  {map[string]float64{"tone": 2}, note("tone", eval.Note{Category: "rude"}), "rude"},
		"a passing category": {map[string]float64{"tone": 4}, note("tone", eval.Note{Category: "rude"}), ""},
	} {
		result := eval.Result{Output: eval.Output{Text: "Total: 2"}, Scores: row.scores, Notes: row.notes}
		testkit.Equal(t, name, strings.Join(finder.KindsOf([]eval.Result{result}), ", "), row.want)
	}
}

func TestPollingIsNoLoop(t *testing.T) {
	t.Parallel()
	for results, want := range map[string]int{"busy busy done": 0, "busy busy busy": 1} {
		var trace eval.Trace
		for result := range strings.FieldsSeq(results) {
			trace = append(trace, eval.Step{Kind: eval.ToolCallStep, Name: "status", Arguments: []byte("{}"), Result: &result})
		}
		var r eval.Result
		r.SetTrace(trace)
		testkit.Equal(t, results, len(kindsOf(r)), want)
	}
}

func TestEachGuardFailsItsOwnKindAlone(t *testing.T) {
	t.Parallel()
	suite := metrictest.Suite{Types: detect.Types()}
	for _, kind := range detect.Kinds() {
		if kind == detect.MissedDocument {
			continue
		}
		value, reason := suite.Outcome(t, suite.Build(t, detect.Guard(kind)), metrictest.Pair("x", "I cannot answer that."))
		if refused := kind == detect.Refused; (value == 0) != refused || refused && reason != `refused: it says "i cannot answer"` {
			t.Errorf("%s gives %v: %s", kind, value, reason)
		}
	}
	suite.Refuses(t, map[string]string{"{type: free_of, kinds: [refusal]}": "refused"})
}

func FuzzFind(f *testing.F) {
	f.Add("aaaaaaaaab aaaaaaaaab aaaaaaaaab \xff```json\n{", "에서")
	f.Fuzz(func(t *testing.T, output, input string) {
		for _, found := range (detect.Finder{}).Find(&eval.Result{Input: input, Output: eval.Output{Text: output}}) {
			if found.Evidence == "" {
				t.Errorf("%s has no evidence", found.Kind)
			}
		}
	})
}
