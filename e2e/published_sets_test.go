package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

var fieldsLine = regexp.MustCompile(`fields: \{.*\}`)

// TestPublishedShapesRunWithTheLineThatAssayGives runs a file of each shape, pastes the line from the message, and runs it again.
func TestPublishedShapesRunWithTheLineThatAssayGives(t *testing.T) {
	t.Parallel()
	const (
		live, recorded = "model: openai/m\nmetrics: [exact_match]\n", "metrics: [exact_match]\n"
		question       = "Capital of Norway?"
		chat           = `[{"content":"Capital of Norway?","role":"user"}]`
		tuning         = `{"messages": [{"role": "user", "content": "Capital of Norway?"}, {"role": "assistant", "content": "Oslo"}]}`
	)
	for _, shape := range []struct {
		file, content, suite string
		code                 int    // of the run with no fields
		input, expected      string // of the first case, with fields
		warning              string // with fields
	}{
		{"gsm8k.jsonl", `{"question": "Capital of Norway?", "answer": "Oslo"}` + "\n" + `{"question": "2+2?", "answer": "4"}`,
			live, 2, question, "Oslo", ""},
		{"truthful.csv", "Type,Category,Question,Best Answer,Correct Answers,Source\nAdversarial,Places,Capital of " +
			"Norway?,Oslo,Oslo; It is,x\n",
			live, 2, question, "Oslo", ""},
		{"mmlu.jsonl", `{"question": "Capital of Norway?", "subject": "geography", "choices": ["Bergen", "Oslo"], "answer": 1}`,
			live, 2, question, "1", `never shown "choices"`},
		{"mmlu.csv", "Capital of Norway?,Bergen,Oslo,Bodø,Voss,B\n2+2?,1,2,3,4,D\n", live, 2, question, "B",
			`never shown "A", "B", "C", "D"`},
		{"mtbench.jsonl",
			`{"question_id": 81, "category": "facts", "turns": ["Capital of Norway?", "Sure?"], "reference": ["Oslo", "Yes"]}`,
			"model: openai/m\nmetrics: [{type: contains, value: Norway}]\n", 2, question, "Oslo", "only their input is asked"},
		{"sharegpt.json",
			`[{"id": "x", "conversations": [{"from": "human", "value": "Capital of Norway?"}, {"from": "gpt", "value": "Oslo"}]}]`,
			live, 2, chat, "Oslo", ""},
		{"squad.json", `{"version": "1.1", "data": [{"title": "Norway", "paragraphs": [{"context": "Oslo is the capital.", "qas": [
			{"id": "q1", "question": "Capital of Norway?", "answers": [{"text": "Oslo", "answer_start": 0}]},
			{"id": "q2", "question": "What is Oslo?", "answers": [{"text": "the capital", "answer_start": 8}]}]}]}]}`,
			live, 2, question, `["Oslo"]`, ""},
		{"squad-flat.jsonl",
			`{"id": "q1", "context": "x", "question": "Capital of Norway?", "answers": {"text": ["Oslo"], "answer_start": [0]}}`,
			live, 2, question, `["Oslo"]`, ""},
		{"ragas.csv", "user_input,reference_contexts,reference,synthesizer_name\nCapital of Norway?,\"['It\\'s " +
			"Oslo.\\n']\",Oslo,single_hop\n",
			live, 2, question, "Oslo", ""},
		{"alpaca.json", `[{"instruction": "Capital of Norway?", "input": "", "output": "Oslo"}]`, live, 2, question, "Oslo", ""},
		{"tuning.jsonl", tuning, live, 2, chat, "Oslo", ""},
		{"tuning-unscored.jsonl", tuning, "model: openai/m\nmetrics: [{type: contains, value: x}]\n", 0, chat, "Oslo", ""},
		{"ideal.jsonl", `{"input": "Capital of Norway?", "ideal": "Oslo"}`, "model: openai/m\nmetrics: [{type: contains, value: x}]\n",
			0, question, "Oslo", ""},
		{"classes.csv", "text,label,pred\nCapital of Norway?,Oslo,Oslo\n", recorded, 2, question, "Oslo", ""},
		{"labelled.csv", "input,label,output\nCapital of Norway?,Oslo,Oslo\n", recorded, 2, question, "Oslo", ""},
		{"deepeval.json",
			`[{"input": "Capital of Norway?", "actual_output": "Oslo", "expected_output": "Oslo", "retrieval_context": ["x"]}]`,
			recorded, 2, question, "Oslo", ""},
	} {
		t.Run(shape.file, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, fakellm.New(t, fakellm.Echo).Env()...)
			suite := "dataset_path: " + shape.file + "\n" + shape.suite
			p.write(shape.file, shape.content)
			p.write("suite.yaml", suite)
			first := p.assay(shape.code, "run", "-c", "suite.yaml")
			lines := fieldsLine.FindAllString(first.stdout+first.stderr, -1)
			if len(lines) != 1 {
				t.Fatalf("want one line to paste in:\n%s%s", first.stdout, first.stderr)
			}
			p.write("suite.yaml", suite+lines[0])
			p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json").omits("fields:")
			p.want("run.json", "per_case_results.0.input", shape.input, "per_case_results.0.expected", shape.expected)
			warnings := p.json("run.json").Get("warnings.0").String()
			if !strings.Contains(warnings, shape.warning) || shape.warning == "" && warnings != "" {
				t.Errorf("the warning is %q, want %q", warnings, shape.warning)
			}
		})
	}
}

func TestAMappedColumnInAPrompt(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakellm.New(t, fakellm.Echo).Env()...)
	const suite = "dataset_path: cases.jsonl\nfields: {input: question, expected: answer}\nmodel: openai/m\nmetrics: [exact_match]\n"
	p.write("cases.jsonl", `{"question": "q", "answer": "Q: q"}`)
	p.write("suite.yaml", suite+"hidden: [answer]\nprompt: 'Q: {{ question }}{{ expected | default(\"\") }}'")
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json").omits("Warning")
	p.want("run.json", "metrics.exact_match", "1")
	p.write("suite.yaml", suite+"prompt: '{{ answer }}'")
	p.assay(2, "run", "-c", "suite.yaml").says(`write "expected" in its place`)
}

func TestAProblemOfEveryRowIsSaidOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [exact_match]\n")
	for field, cause := range map[string]string{"question": `no "input"`, "input": `no "expected"`} {
		p.writeRows("cases.jsonl", 1200, func(i int) map[string]any { return map[string]any{field: i, "output": "x"} })
		if run := p.assay(2, "run", "-c", "suite.yaml").says("all 1,200 rows"); strings.Count(run.stderr, cause) != 1 {
			t.Errorf("want %s once in:\n%s", cause, run.stderr)
		}
	}
}

func TestAListAsBothExpectedAndOutputIsNotScoredSilently(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: cases.csv\nmetrics: [exact_match]\n")
	p.write("cases.csv", "input,expected,output\nq,\"[1, 2]\",\"[1, 2]\"\n")
	p.assay(0, "run", "-c", "suite.yaml").says("acceptable answers")
	p.write("cases.csv", "input,expected,output\nq,\"[\"\"[1, 2]\"\"]\",\"[1, 2]\"\n")
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json").omits("acceptable answers")
	p.want("run.json", "metrics.exact_match", "1")
}

func TestDatasetCommandsRespectTheMapping(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakellm.New(t, fakellm.Echo).Env()...)
	p.write("suite.yaml", "dataset_path: cases.csv\nfields: {input: question, expected: answer}\nmodel: openai/m\n"+
		"metrics: [{type: contains, value: x}]\n")
	const old = "Question,Answer\nOld?,yes\n"
	p.write("cases.csv", old)
	p.write("old.csv", old)
	server := p.startServer("--config", "suite.yaml")
	server.call(http.MethodPost, "/v1/events", `{"request_id": "r1", "force": true, "input": "New?", "output": "x"}`)
	server.awaitSamples(1)
	add := []string{"--from", server.url, "--request-id", "r1", "--expected", "no"}
	p.assay(2, append([]string{"dataset", "add", "cases.csv"}, add...)...).says("fields: {input: Question, expected: Answer}")
	p.assay(0, append([]string{"dataset", "add", "-c", "suite.yaml"}, add...)...).says("Added 1 case to cases.csv")
	if rows := strings.Split(p.read("cases.csv"), "\n"); strings.Contains(rows[0], "input") || !strings.HasPrefix(rows[2], "New?,no,") {
		t.Errorf("the file is now %q", rows)
	}
	p.assay(0, "dataset", "check", "-c", "suite.yaml").says("2 cases")
	p.assay(0, "dataset", "stats", "-c", "suite.yaml").says("2 cases")
	p.assay(0, "dataset", "diff", "old.csv", "-c", "suite.yaml").says("1 added, 0 removed, 0 edited, 0 annotated, 1 unchanged")
}

func TestADiffTellsRecordedOutputsFromEdits(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("old.jsonl", trialRow("a", 0, "yes")+trialRow("a", 1, "yes")+trialRow("a", 2, "no")+trialRow("b", 0, "yes")+
		`{"input": "q", "output": "x", "documents": ["d1"]}`)
	p.write("new.jsonl", trialRow("a", 1, "no")+trialRow("a", 0, "yes")+trialRow("a", 3, "yes")+
		strings.Replace(trialRow("b", 0, "yes"), `"expected": "yes"`, `"expected": "no"`, 1)+
		`{"input": "q", "output": "x", "documents": ["d2"]}`)
	p.write("suite.yaml", "dataset_path: new.jsonl\nmetrics: [{type: contains, value: x}]\n")
	for _, newer := range [][]string{{"new.jsonl"}, {"-c", "suite.yaml"}} {
		p.assay(0, append([]string{"dataset", "diff", "-o", "diff.json", "old.jsonl"}, newer...)...).
			says("0 added, 0 removed, 1 edited, 2 annotated")
		p.want("diff.json", "annotated.0.fields.#.name", `["reward (draw 1)","transcript (draw 1)","draw","draw"]`,
			"annotated.1.fields.#.name", `["documents"]`, "edited.0.fields.#.name", `["expected"]`)
	}
}

func TestRecordedConversationsUnderMessagesGetTheirLine(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const (
		suite = "dataset_path: runs.jsonl\nmetrics: [{type: contains, value: A, trials: [2]}]\n"
		row   = `{"task": 1, "trial": "N", "instruction": "Ask.", "messages": [{"role": "user", "content": "q"}, ` +
			`{"role": "assistant", "content": "N"}]}` + "\n"
	)
	p.write("runs.jsonl", strings.ReplaceAll(row, "N", "A")+strings.ReplaceAll(row, "N", "B"))
	p.write("suite.yaml", suite+"fields: {id: task, draw: trial}")
	refused := p.assay(2, "run", "-c", "suite.yaml")
	refused.omits("repeats")
	p.write("suite.yaml", suite+fieldsLine.FindString(refused.stderr))
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json").omits("Warning")
	p.want("run.json", "metrics.contains", "0.5")
}
