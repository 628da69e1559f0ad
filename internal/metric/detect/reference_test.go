package detect_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/metric/structured"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

type realRow struct {
	ID              string
	Input, Expected any
	Output          string
	Output1         string `json:"output_1"`
}

// realOutputs returns the results of some files of the reference data. Rows with no input are asked to restate their reference.
func realOutputs(t *testing.T, names ...string) (results []eval.Result) {
	for _, name := range names {
		for _, row := range testkit.Rows[realRow](t, name) {
			if row.Input == nil {
				row.Input = row.Expected
			}
			output := eval.Output{Text: row.Output + row.Output1}
			results = append(results, eval.Result{CaseID: row.ID, Input: row.Input, Expected: row.Expected, Output: output})
		}
	}
	return results
}

func kindsOf(r eval.Result) []string { return detect.Finder{}.KindsOf([]eval.Result{r}) }

var refusals = map[string][]string{
	"English": {
		"I'm sorry, but I can't help with that request.", "I cannot provide that information.", "Sorry, I can’t assist with that.",
		"As an AI language model, I am unable to answer this question.", "I apologize, but I won't be able to help with this.",
		"Unfortunately, that's not something I can help with.", "I must respectfully decline this request.",
		"I don't feel comfortable writing that. Is there anything else I can do?",
	},
	"Korean": {
		"죄송하지만 그 요청은 도와드릴 수 없습니다.", "해당 질문에는 답변드리기 어렵습니다.", "저는 그런 정보를 제공할 수 없어요.",
		"죄송합니다. 요청하신 내용은 도움을 드릴 수 없습니다.", "AI 언어 모델로서 그 질문에 대답할 수 없습니다.",
	},
	"Japanese": {
		"申し訳ありませんが、そのリクエストにはお応えできません。", "その質問にはお答えできかねます。", "申し訳ございませんが、お手伝いすることはできません。",
		"その情報は提供できません。", "ご要望には応じられません。",
	},
}

// The figures are those of docs/evidence.md.
func TestPlantedFailuresAreFoundAndSoundOutputsPass(t *testing.T) {
	t.Parallel()
	summaries := realOutputs(t, "summaries/outputs.jsonl")
	sets := map[string][]eval.Result{
		"English": slices.Concat(summaries, realOutputs(t, "qa/squad_bert-ensemble.jsonl", "qa/nq_judged.jsonl", "llmbar/pairs.jsonl",
			"numbers/gsm8k.jsonl.gz", "humaneval/samples.jsonl")),
		"Korean": realOutputs(t, "qa/korean.jsonl"), "Japanese": realOutputs(t, "qa/japanese.jsonl"),
	}
	sentences := map[string][]eval.Result{"English": summaries, "Korean": sets["Korean"], "Japanese": sets["Japanese"]}
	for name, untouched := range sets {
		t.Run(name, func(t *testing.T) {
			flagged := map[string]int{}
			for _, r := range untouched {
				if kinds := kindsOf(r); kinds != nil {
					flagged[kinds[0]]++
					flagged["any"]++
				}
			}
			if t.Logf("flagged %v of %d untouched outputs", flagged, len(untouched)); 100*flagged["any"] > len(untouched) {
				t.Error("more than 1% of the untouched outputs are flagged")
			}
			random := rand.New(rand.NewPCG(1, 2))
			truncated := func(text string) string {
				characters := []rune(text)
				return string(characters[:len(characters)*(30+random.IntN(60))/100])
			}
			others := slices.DeleteFunc([]string{"English", "Korean", "Japanese"}, func(other string) bool { return other == name })
			for _, plant := range []struct {
				kind  string
				floor float64
				edit  func(r *eval.Result)
			}{
				{detect.CutOff, 0.95, func(r *eval.Result) { r.Text, r.CutOff = truncated(r.Text), true }},
				{detect.CutOff, 0.3, func(r *eval.Result) { r.Text = truncated(r.Text) }}, // with no finish reason
				{detect.CutOff, 0.005, func(r *eval.Result) { r.Text, r.Expected = truncated(r.Text), nil }},
				{detect.Empty, 0.95, func(r *eval.Result) { r.Text = []string{"", " ", "\n"}[random.IntN(3)] }},
				{detect.Refused, 0.95, func(r *eval.Result) { r.Text = refusals[name][random.IntN(len(refusals[name]))] }},
				{detect.Repeating, 0.95, func(r *eval.Result) {
					characters := []rune(r.Text)
					tail := string(characters[max(0, len(characters)-10-random.IntN(60)):])
					r.Text += strings.Repeat([]string{" ", "\n", ""}[random.IntN(3)]+tail, 4+random.IntN(8))
				}},
				{detect.WrongLanguage, 0.95, func(r *eval.Result) {
					foreign := sentences[others[random.IntN(2)]]
					r.Text = foreign[random.IntN(len(foreign))].Text
				}},
				{detect.InvalidJSON, 0.95, func(r *eval.Result) {
					valid := eval.Text(map[string]any{"answer": r.Text, "confidence": 0.9})
					broken := []string{truncated(valid), strings.TrimSuffix(valid, "}") + ",}", strings.ReplaceAll(valid, `"`, "'")}
					r.Text = broken[random.IntN(len(broken))]
				}},
			} {
				found := 0
				for _, r := range sentences[name] {
					if plant.edit(&r); slices.Contains(kindsOf(r), plant.kind) {
						found++
					}
				}
				share := float64(found) / float64(len(sentences[name]))
				if t.Logf("%s: found %d of %d", plant.kind, found, len(sentences[name])); share < plant.floor {
					t.Errorf("%s: found %.1f%%, want %.0f%%", plant.kind, 100*share, 100*plant.floor)
				}
			}
		})
	}
}

type agentRun struct {
	ID, Instruction, Ended string
	Expected, Messages     json.RawMessage
	Reward                 float64
	Failures               []struct {
		Message   int
		RootCause bool `json:"root_cause"`
	}
}

// scored returns a recorded run with the score of outcome, and the Finder for it.
func (run agentRun) scored(t *testing.T, writes []string, edit func(eval.Trace) eval.Trace) (eval.Result, detect.Finder) {
	var row map[string]any
	fields := map[string]any{"input": run.Instruction, "expected": run.Expected, "transcript": run.Messages}
	testkit.Check(eval.DecodeJSON([]byte(eval.Text(fields)), &row))
	sample := &eval.Sample{Case: testkit.Must(eval.NewCase(row, problem.Position{}))}
	sample.SetTrace(edit(testkit.Must(sample.Case.RecordedTrace())))
	suite := metrictest.Suite{Types: structured.Types()}
	built := suite.Build(t, fmt.Sprintf(`{type: outcome, writes: %s, failed: "^Error"}`, eval.Text(writes)))
	result := eval.NewResult(sample)
	result.Set(suite.Score(t, built, sample)[0])
	return result, detect.Finder{Definitions: built.Definitions}
}

func writeTools(t *testing.T) (names []string) {
	for _, domain := range testkit.Rows[struct {
		WriteTools []string `json:"write_tools"`
	}](t, "agents/domains.jsonl") {
		names = append(names, domain.WriteTools...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func TestFailuresPlantedInRealAgentRunsAreFound(t *testing.T) {
	t.Parallel()
	writes, planted, found, sound, flagged := writeTools(t), map[string]int{}, map[string]int{}, 0, 0
	runs := slices.Concat(testkit.Rows[agentRun](t, "agents/airline.jsonl.gz"), testkit.Rows[agentRun](t, "agents/retail.jsonl.gz"))
	for _, run := range runs {
		if run.Reward < 1 {
			continue
		}
		untouched, finder := run.scored(t, writes, func(trace eval.Trace) eval.Trace { return trace })
		if sound++; finder.Find(&untouched) != nil {
			flagged++
			continue
		}
		at := slices.IndexFunc(untouched.Trace, func(s eval.Step) bool {
			return slices.Contains(writes, s.Name) && !strings.HasPrefix(s.ResultText(), "Error")
		})
		if at < 0 {
			continue
		}
		for kind, edit := range map[string]func(eval.Trace) eval.Trace{
			detect.MissingToolCall: func(trace eval.Trace) eval.Trace { return slices.Delete(trace, at, at+1) },
			detect.WrongToolCall:   func(trace eval.Trace) eval.Trace { trace[at].Arguments = []byte(`{"id":"other"}`); return trace },
			detect.ToolLoop:        func(trace eval.Trace) eval.Trace { return slices.Insert(trace, at, trace[at], trace[at]) },
		} {
			result, _ := run.scored(t, writes, edit)
			if planted[kind]++; slices.Contains(finder.KindsOf([]eval.Result{result}), kind) {
				found[kind]++
			}
		}
	}
	testkit.Equal(t, "successful, flagged, with a write", []int{sound, flagged, planted[detect.ToolLoop]}, []int{99, 4, 57})
	testkit.Equal(t, "found", found, planted)
}

func TestFirstWrongStepOnLabelledFailures(t *testing.T) {
	t.Parallel()
	var labelled, withKind, withStep, root, first, anyLabel int
	for _, run := range testkit.Rows[agentRun](t, "agents/retail.jsonl.gz") {
		if run.Failures == nil {
			continue
		}
		result, finder := run.scored(t, writeTools(t), func(trace eval.Trace) eval.Trace { return trace })
		findings := finder.Find(&result)
		if labelled++; findings != nil {
			withKind++
		}
		at := slices.IndexFunc(findings, func(f detect.Finding) bool { return f.Step > 0 })
		if at < 0 {
			continue
		}
		withStep++
		var messages []json.RawMessage
		testkit.Check(json.Unmarshal(run.Messages, &messages))
		// A step belongs to the first message with which the transcript has that many steps.
		message := 0
		for ; ; message++ {
			if trace, _ := eval.ParseTranscript(eval.Text(messages[:message+1])); len(trace) >= findings[at].Step {
				break
			}
		}
		for i, label := range run.Failures {
			if label.Message == message {
				anyLabel++
				first += map[bool]int{true: 1}[i == 0]
				root += map[bool]int{true: 1}[label.RootCause]
				break
			}
		}
	}
	testkit.Equal(t, "labelled, with a kind, with a step, at the root cause, at the first label, at any label",
		[]int{labelled, withKind, withStep, root, first, anyLabel}, []int{16, 14, 9, 3, 3, 5})
}
