package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/internal/testkit/media"
)

// attachedFiles are the files of newReceipts, and one that replaces the first.
var attachedFiles = map[string]string{
	"receipt": media.PNG(320, 200, 10), "inline": media.PNG(60, 60, 120), "contract": media.PDF(2), "edited": media.PNG(320, 200, 250),
}

// newReceipts is a project whose cases attach a file, a data URL, a PDF and nothing. Each model answers with its own name.
func newReceipts(t *testing.T, suite string, env ...string) (*project, *fakellm.Server) {
	fake := fakellm.New(t, approvingJudge(func(c fakellm.Call) fakellm.Reply { return fakellm.Reply{Text: "I am " + c.Model} }))
	p := newProject(t, append(fake.Env(), env...)...)
	p.write("suite.yaml", "dataset_path: data/cases.jsonl\n"+suite)
	p.write("data/files/receipt.png", attachedFiles["receipt"])
	p.write("data/files/contract.pdf", attachedFiles["contract"])
	inline := `{"type": "image_url", "image_url": {"url": "data:image/png;base64,` + media.Base64(attachedFiles["inline"]) + `"}}`
	var rows strings.Builder
	for _, row := range [][2]string{
		{"001", media.UserMessage(`{"type": "text", "text": "Total?"}`, `{"type": "image", "path": "files/receipt.png"}`)},
		{"002", media.UserMessage(`"Total?"`, inline)},
		{"003", media.UserMessage(`{"type": "file", "path": "files/contract.pdf"}`, `"Term?"`)},
		{"004", `"Hello"`},
	} {
		fmt.Fprintf(&rows, `{"id": %q, "input": %s, "expected": "yes", "context": "A shop."}`+"\n", row[0], row[1])
	}
	p.write("data/cases.jsonl", rows.String())
	return p, fake
}

// receivedFiles returns a check of which files reached which model since the last check, as in "quiz:receipt". A call with none is "quiz:".
func receivedFiles(t *testing.T, fake *fakellm.Server) func(want string) {
	seen := 0
	return func(want string) {
		t.Helper()
		var got []string
		for _, call := range fake.Calls()[seen:] {
			seen++
			got = append(got, call.Model+":"+filesIn(call))
		}
		slices.Sort(got)
		if all := strings.Join(got, " "); all != want {
			t.Errorf("the models received\n%s\nwant\n%s", all, want)
		}
	}
}

func filesIn(call fakellm.Call) (names string) {
	for _, m := range call.Messages {
		for _, part := range m.Parts {
			for name, content := range attachedFiles {
				if part.Attachment != nil && string(part.Attachment.Data) == content {
					names += name
				}
			}
		}
	}
	return names
}

// everyCase is what a model receives when each case of newReceipts is run a number of times.
func everyCase(model string, times int) string {
	var calls []string
	for _, file := range []string{"", "contract", "inline", "receipt"} {
		calls = append(calls, slices.Repeat([]string{model + ":" + file}, times)...)
	}
	return strings.Join(calls, " ")
}

const judgedReceipts = "model: openai/quiz\njudge_model: anthropic/judge\n"

func TestAttachmentsReachTheModelAndItsJudges(t *testing.T) {
	t.Parallel()
	p, fake := newReceipts(t, judgedReceipts+"prompt: 'Say: {{ input }}'\ncache: all\nmetrics: [exact_match, helpfulness]")
	expect := receivedFiles(t, fake)
	run := []string{"run", "--config", "suite.yaml", "--output", "run.json"}

	p.assay(0, run...).says("[image receipt.png] Total?")
	expect(everyCase("judge", 1) + " " + everyCase("quiz", 1))
	p.want("run.json", "per_case_results.0.input.0.content.1.path", "files/receipt.png", "per_case_results.0.prompt", "Say: Total?")
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json", "--repeats", "1")
	expect("")
	for _, file := range []string{"run.json", "baseline.json"} {
		if strings.Contains(p.read(file), media.Base64(attachedFiles["inline"])[:40]) {
			t.Errorf("%s holds the bytes of an image", file)
		}
	}
	p.assay(0, "report", "run.json", "--format", "markdown").says("image receipt.png")

	p.write("suite.yaml", strings.Replace(p.read("suite.yaml"), "helpfulness", "safety", 1))
	p.assay(0, "run", "--config", "suite.yaml", "--outputs", "run.json", "--output", "again.json")
	expect(everyCase("judge", 1))

	p.write("data/files/receipt.png", attachedFiles["edited"])
	p.assay(2, "run", "--config", "suite.yaml", "--outputs", "run.json").says(`cases.jsonl:1: case "001" has a different input`)
	p.assay(0, run...)
	expect("judge:edited quiz:edited")
}

func TestResumeRerunsOnlyACaseWithAnEditedImage(t *testing.T) {
	t.Parallel()
	p, fake := newReceipts(t, "model: openai/quiz\ncache: none\nmetrics: [exact_match]")
	expect := receivedFiles(t, fake)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	expect(everyCase("quiz", 1))
	p.write("data/files/receipt.png", attachedFiles["edited"])
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json", "--resume")
	expect("quiz:edited")
}

func TestABatchAndTheGatesRescoringCarryAttachments(t *testing.T) {
	t.Parallel()
	p, fake := newReceipts(t, judgedReceipts+"cache: none\nmetrics: [{type: llm_judge, name: grade, rubric: Be fair.}]")
	expect := receivedFiles(t, fake)
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json", "--repeats", "1", "--batch")
	expect(everyCase("judge", 1) + " " + everyCase("quiz", 1))

	// With another model the baseline's outputs differ from the run's, so the new rubric grades both.
	p.write("suite.yaml", strings.NewReplacer("Be fair.", "Be strict.", "quiz", "quiz2").Replace(p.read("suite.yaml")))
	p.assay(0, "run", "--config", "suite.yaml", "--baseline", "baseline.json", "--accept", "a new rubric")
	expect(everyCase("judge", 2) + " " + everyCase("quiz2", 1))
}

func TestEveryKindOfJudgeSeesAttachments(t *testing.T) {
	t.Parallel()
	for metric, want := range map[string]string{
		"{type: helpfulness, cascade: {model: openai/small, escalate: [1, 5]}}": everyCase("judge", 1) + " " + everyCase("small", 1),
		"{type: llm_judge, prompt: 'Does {{ output }} fit the picture?'}":       everyCase("judge", 1),
		// The second step sees only claims and context, and is the same question for every case.
		"groundedness": "judge: " + everyCase("judge", 1),
	} {
		p, fake := newReceipts(t,
			"target: {command: [echo, An answer]}\njudge_model: google/judge\nmax_concurrency: 1\nmetrics: ["+metric+"]")
		p.assay(0, "run", "--config", "suite.yaml")
		receivedFiles(t, fake)(want)
	}
}

func TestComparingAndCalibratingShowTheJudgeAttachments(t *testing.T) {
	t.Parallel()
	p, fake := newReceipts(t, judgedReceipts+"cache: none\nmetrics: [helpfulness]")
	expect := receivedFiles(t, fake)
	for _, name := range []string{"a", "b"} {
		p.assay(0, "run", "--config", "suite.yaml", "--model", "openai/"+name, "--no-judge", "--output", name+".json")
	}
	expect(everyCase("a", 1) + " " + everyCase("b", 1))
	compare := []string{"compare", "--config", "suite.yaml", "a.json", "b.json", "--output", "comparison.json"}
	p.assay(0, compare...)
	expect(everyCase("judge", 2))

	server := p.startServer()
	status, page := server.call(http.MethodGet, "/comparisons/"+p.json("comparison.json").Get("comparison_id").Str+"/match?id=0-0", "")
	if status != http.StatusOK || !strings.Contains(page, `alt="the image receipt.png"`) {
		t.Errorf("the match's page, status %d, lacks the image", status)
	}

	// A spreadsheet has turned the id 001 into 1.
	p.assay(0, "dataset", "sample", "a.json", "--output", "sheet.csv")
	p.write("sheet.csv", strings.NewReplacer("I am a,", "I am a,4", "\n001,", "\n1,").Replace(p.read("sheet.csv")))
	calibrate := []string{"calibrate", "--config", "suite.yaml", "--labels", "sheet.csv", "--output", "calibration.json"}
	p.assay(1, calibrate...)
	expect(everyCase("judge", 1))

	p.write("data/files/receipt.png", attachedFiles["edited"])
	p.assay(2, compare...).says(`the judge cannot be shown the image receipt.png of case "001"`)
	p.assay(2, calibrate...).says(`case "1" names an attachment`)
	expect("")
}

func TestTheCapAllowsForAttachments(t *testing.T) {
	t.Parallel()
	p, fake := newReceipts(t, `model: openai/quiz
params: {max_tokens: 10}
prices: {openai/quiz: {input: 1, output: 1}}
metrics: [exact_match]`)
	// The text alone could cost $0.0001, and the first case's picture over $0.002.
	p.assay(3, "run", "--config", "suite.yaml", "--limit", "1", "--max-cost", "0.001")
	receivedFiles(t, fake)("")
	p.assay(0, "run", "--config", "suite.yaml", "--limit", "1", "--max-cost", "0.01")
}

func TestAMissingAttachmentStopsARunBeforeAnyCall(t *testing.T) {
	t.Parallel()
	p, fake := newReceipts(t, "model: openai/quiz\nmetrics: [exact_match]")
	if err := os.Remove(p.path("data/files/contract.pdf")); err != nil {
		t.Fatal(err)
	}
	p.assay(2, "run", "--config", "suite.yaml").
		says(`cases.jsonl:3: case "003"`, `"files/contract.pdf"`, "relative to the dataset's folder")
	receivedFiles(t, fake)("")
}

func TestAScorerGetsAttachmentsAndTheTimeToFirstToken(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	p, _ := newReceipts(t, "model: openai/quiz\nmetrics: [{type: python, name: seen, function: 'score.py:score'}]")
	p.write("score.py", `import base64
def score(output, case):
    files = [base64.b64decode(a["data"])[1:4].decode() for a in case.get("attachments", [])]
    return {"score": 1, "reason": f"{files} {case['first_token_ms']}"}
`)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.want("run.json", "per_case_results.#.notes.seen.reason", `["['PNG'] None","['PNG'] None","['PDF'] None","[] None"]`)
}

func TestDatasetCommandsCompareAttachmentsByContent(t *testing.T) {
	t.Parallel()
	git := testkit.Program(t, "git")
	p, _ := newReceipts(t, "")
	for _, args := range []string{"init", "add data", "-c user.name=test -c user.email=test@example.com commit -m cases"} {
		cmd := exec.Command(git, strings.Fields(args)...)
		cmd.Dir = p.dir
		p.finish(0, cmd)
	}
	const cases = "data/cases.jsonl"
	p.assay(0, "dataset", "stats", cases).says("2 images and 1 PDF")
	p.assay(0, "dataset", "diff", cases, "--rev", "HEAD").says("4 unchanged")
	p.write("data/files/receipt.png", attachedFiles["edited"])
	p.assay(0, "dataset", "diff", cases, "--rev", "HEAD").says("1 edited", "receipt.png #")

	p.write("data/copy.png", attachedFiles["edited"])
	p.assay(0, "dataset", "check", cases)
	p.write(cases, p.read(cases)+strings.NewReplacer("001", "005", "files/receipt", "copy").Replace(strings.Split(p.read(cases), "\n")[0]))
	p.assay(1, "dataset", "check", cases).says("005")
}

func TestAnEventCannotAttachALocalFile(t *testing.T) {
	t.Parallel()
	p, fake := newReceipts(t, judgedReceipts+"metrics: [helpfulness]\nonline: {sample_rate: 1}")
	server := p.startServer("--config", "suite.yaml")
	part := fmt.Sprintf(`{"type": "image", "path": %q}`, p.path("data/files/receipt.png"))
	event := `{"request_id": "r", "output": "7", "input": ` + media.UserMessage(`"Sum?"`, part) + "}"
	if status, answer := server.call(http.MethodPost, "/v1/events", event); status >= 300 {
		t.Fatalf("%d %s", status, answer)
	}
	server.awaitSamples(1)
	receivedFiles(t, fake)("judge:")

	p.assay(0, "dataset", "add", "data/cases.jsonl", "--from", server.url, "--request-id", "r", "--expected", "7")
	if added := strings.Split(p.read("data/cases.jsonl"), "\n")[4]; !strings.Contains(added, `"user: Sum?\n[image]"`) {
		t.Errorf("the dataset gained %s", added)
	}
}

// showsPicture requires that the page's one image has loaded.
func (b *browser) showsPicture(width int) {
	b.t.Helper()
	got := evaluate[int](b, `(async (img) => (await img.decode(), img.naturalWidth))(document.querySelector(".attachment img"))`)
	if got != width {
		b.t.Errorf("the image is %d pixels wide, want %d", got, width)
	}
}

func TestPagesShowImagesAndOfferPDFs(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p, _ := newReceipts(t, "model: openai/quiz\nmetrics: [exact_match]")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	b := newBrowser(t, p.startServer().url)
	b.open("/runs/" + p.json("run.json").Get("run_id").Str + "/case?id=001")
	b.showsPicture(320)
	b.fitsAPhone()

	openCase := func(report, id string) {
		b.home = "file://" + p.path(report)
		b.open("#id=" + id)
		waitUntil(t, "case "+id+" opens", func() bool { return b.text("h1") == id })
	}
	p.assay(0, "report", "run.json", "--output", "stored.html").omits("warning")
	openCase("stored.html", "002")
	b.showsPicture(60)
	openCase("stored.html", "003")
	link := evaluate[string](b, `(({download, protocol}) => download + " " + protocol)(document.querySelector(".attachment a"))`)
	if link != "contract.pdf blob:" {
		t.Errorf("the PDF's link is %q", link)
	}

	elsewhere := []string{"report", "run.json", "--store", "absent.db", "--output"}
	p.assay(0, append(elsewhere, "named.html")...).says("warning: the report only names 3 attachments")
	openCase("named.html", "001")
	b.shows(".attachment", "does not include the image", "files/receipt.png")
	p.assay(0, append(elsewhere, "suite.html", "--config", "suite.yaml")...).omits("warning")
	openCase("suite.html", "001")
	b.showsPicture(320)
	if p.exists("absent.db") {
		t.Error("a report made a store")
	}
}

func TestAnAttachmentOutsideAnyMessageIsWarnedOf(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: cases.csv\nmetrics: [exact_match]")
	p.write("cases.csv", "id,input,expected,output\n"+`a,"{""type"": ""file"", ""path"": ""main.go""}",x,x`+"\n")
	p.assay(0, "run", "--config", "suite.yaml").omits("outside any message")
	p.write("cases.csv", p.read("cases.csv")+`b,"[""Total?"", {""type"": ""image"", ""path"": ""a.png""}]",x,x`)
	p.assay(0, "run", "--config", "suite.yaml").says("cases.csv:3", "outside any message")
}
