package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testkit/fakellm"
)

// markupAnswer is what a page must show as it is.
const markupAnswer = `</td></script><b id="injected">no</b> <img src="x.png">`

// failGate records a baseline of n questions, and then a run with a new prompt in which the first three break.
func failGate(t *testing.T, n int) *project {
	p, fake := newQuiz(t, n, "")
	prompted := func(prompt string) {
		p.write("suite.yaml", quizSuite+"metrics: [{type: contains, value: 'is yes'}]\nsystem_prompt: "+prompt+
			"\ngate: {rules: [{metric: contains, max_drop: 0.01}]}\n")
	}
	prompted("Answer with care.")
	fake.Handle(fakellm.Say("The answer is yes today."))
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json")
	prompted("Answer with haste.")
	fake.Handle(quizAnswers(func(question int) string {
		return "The answer is " + []string{"never", markupAnswer, "아니요", "yes"}[min(question, 3)] + " today."
	}))
	p.assay(1, "run", "--config", "suite.yaml", "--baseline", "baseline.json", "--output", "run.json", "--report", "report.json")
	return p
}

func (b *browser) showsDiff(selector, before, after string) {
	b.t.Helper()
	if removed, added := b.text(selector+" del"), b.text(selector+" ins"); removed != before || added != after {
		b.t.Errorf("the diff is from %q to %q, want from %q to %q", removed, added, before, after)
	}
}

func TestPagesLeadFromAFailedGateToTheBrokenCasesDiff(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p := failGate(t, 60)
	p.env = append(p.env, "ASSAY_TOKEN=open sesame")
	b := newBrowser(t, p.startServer().url)

	b.focus("#token")
	b.press("open sesame\r")
	b.shows(".runs tbody tr:nth-child(1)", "fail", "new prompt", "0.950")
	b.shows(".runs tbody tr:nth-child(2)", "baseline", "1.000")
	b.shows(".trend", "contains", "baseline 1.000", "p95_latency_ms", "cost of a run")
	b.fitsAPhone()

	b.follow(".runs tbody a")
	b.shows("#verdict", "FAIL", "regressed on contains", "-0.050", "system prompt")
	b.shows("#broken", "3 cases broke")
	b.fitsAPhone()
	b.follow("broken")
	b.shows("#list [role=status]", "1–3 of 3")
	b.follow("#list tbody a")
	b.shows("main", "c0", "broken", "Answer with haste.", "q0")
	b.showsDiff("#changes", "yes", "never")
	b.press("j")
	b.shows("#changes", markupAnswer)
	if found := b.texts("#injected, img"); len(found) > 0 {
		t.Errorf("an output became markup: %q", found)
	}
	b.fitsAPhone()

	b.press("u")
	b.follow("Compare with the baseline")
	b.showsDiff("#differences", "care", "haste")
	b.fitsAPhone()
	b.press("/니요\r")
	b.shows("#list", "1–1 of 1", "c2", "1 → 0")
	b.follow("#list tbody a")
	b.showsDiff("#changes", "yes | care", "아니요 | haste")
	b.shows("main", "Repeat 3")

	b.follow("Sign out")
	b.open("/")
	b.shows("h1", "Sign in")
}

// inFile works a control of the HTML file, which loads no page, and waits until an element shows a phrase.
func (b *browser) inFile(control, keys, selector, phrase string) {
	b.t.Helper()
	b.focus(control)
	b.do(chromedp.KeyEvent(keys))
	waitUntil(b.t, selector+" shows "+phrase, func() bool { return strings.Contains(b.text(selector), phrase) })
}

func TestTheHTMLFileWorksWithNoServer(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p := failGate(t, 120)
	p.assay(0, "report", "run.json", "--baseline", "baseline.json", "--report", "report.json", "--format", "html",
		"--output", "report.html")
	b := newBrowser(t, "file://"+p.path("report.html"))
	const status = "#list [role=status]"

	b.shows("#verdict", "FAIL", "regressed on contains")
	b.showsDiff("#differences", "care", "haste")
	b.shows(status, "1–50 of 120")
	b.fitsAPhone()
	b.inFile("Next", "\r", status, "51–100 of 120")
	b.inFile("[data-column=contains]", "\r", status, "1–50 of 120")
	b.inFile("[data-column=contains]", "\r", "#list tbody tr:first-child", "c3")
	b.inFile("broken", "\r", status, "1–3 of 3")
	b.inFile("[name=q]", "INJECTED\r", status, "1–1 of 1")
	b.inFile("#list tbody a", "\r", "h1", "c1")
	b.shows("#changes", markupAnswer)
	if found := b.texts("#injected, img"); len(found) > 0 {
		t.Errorf("an output became markup: %q", found)
	}
	b.inFile("h1", "u", status, "1–1 of 1")

	b.do(chromedp.Navigate("about:blank"))
	b.open("#id=c119")
	waitUntil(t, "a case opens from its address", func() bool { return b.text("h1") == "c119" })
}

// gradeOf is the judge's score of the answer to a question.
func gradeOf(question int) int { return 1 + question%5 }

// gradingModel answers question n with "answer n", and as a judge gives that gradeOf(n).
func gradingModel(c fakellm.Call) fakellm.Reply {
	var question int
	if _, rest, judging := strings.Cut(c.Prompt(), "answer #"); judging {
		_, _ = fmt.Sscan(rest, &question)
		return fakellm.Reply{Text: fmt.Sprintf(`{"reason": "secret reason %d.", "score": %d}`, question, gradeOf(question))}
	}
	return quizAnswers(func(question int) string { return fmt.Sprintf("answer #%d ", question) })(c)
}

func TestLabellingTenSamplesChangesTheAgreement(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	// by_type moves its judge's scores onto a scale from 0 to 1, while labels stay on the judge's.
	for metric, value := range map[string]string{"llm_judge": "judge_score", "by_type": "score"} {
		t.Run(metric, func(t *testing.T) {
			t.Parallel()
			p, fake := newQuiz(t, 30, "judge_model: openai/judge\nmetrics: ["+metric+"]\n")
			fake.Handle(gradingModel)
			p.assay(0, "run", "--config", "suite.yaml")
			b := newBrowser(t, p.startServer().url)
			b.follow("Labelling")
			b.follow("Label outputs")
			b.fitsAPhone()

			var order []int
			for n, want := range []string{"100.0%", "100.0%", "100.0%", "75.0%", "80.0%", "83.3%", "85.7%", "75.0%", "77.8%", "80.0%"} {
				var question int
				_, _ = fmt.Sscanf(b.text("#outputs .text"), "answer #%d", &question)
				reason, label := fmt.Sprintf("secret reason %d.", question), gradeOf(question)
				output{t: t, stdout: evaluate[string](b, `document.documentElement.outerHTML`)}.omits(reason)
				if order = append(order, question); n%4 == 3 {
					label = 1 + label%5
				}
				b.press(strconv.Itoa(label))
				b.shows("#last", reason, fmt.Sprintf("You %d Judge %d", label, gradeOf(question)))
				b.shows("#agreement", fmt.Sprintf("%s of %d label", want, n+1))
			}
			if slices.IsSorted(order) || len(slices.Compact(slices.Sorted(slices.Values(order)))) != 10 {
				t.Errorf("the samples came in the order %v", order)
			}

			p.assay(1, "calibrate", "--config", "suite.yaml", "--output", "calibration.json")
			p.want("calibration.json", "metric", value, "n", "10", "agreement", "0.8")
			b.shows("#agreement", fmt.Sprintf("weighted kappa %.3f", p.json("calibration.json").Get("weighted_kappa").Float()))

			b.press("u")
			b.press(strconv.Itoa(1 + gradeOf(order[9])%5))
			b.shows("#agreement", "70.0% of 10 labels")
			b.press("s")
			b.shows(".title", "12 of 30")
			b.follow("Labelling")
			b.follow("Label outputs")
			b.shows(".title", "11 of 30")
		})
	}
}

func TestPairsAreRankedAndLabelledInRandomOrder(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		if c.Model != "judge" {
			return fakellm.Reply{Text: map[string]string{"old": "a poor answer", "new": "a fine answer"}[c.Model]}
		}
		fineFirst := strings.Index(c.Prompt(), "a fine answer") < strings.Index(c.Prompt(), "a poor answer")
		winner := map[bool]string{true: "first", false: "second"}[fineFirst]
		return fakellm.Reply{Text: fmt.Sprintf(`{"reason": "the %[1]s is finer", "winner": %[1]q}`, winner)}
	})
	p := newProject(t, fake.Env()...)
	p.write("cases.jsonl", quizCases(18))
	p.write("suite.yaml",
		"dataset_path: cases.jsonl\nmodel: openai/old\njudge_model: openai/judge\nmetrics: [{type: contains, value: fine}]\n"+
			"prices: {openai/old: {input: 1, output: 2}, openai/new: {input: 30, output: 60}}\n")
	p.assay(0, "compare", "--config", "suite.yaml", "--model", "openai/old", "--model", "openai/new")
	b := newBrowser(t, p.startServer().url)

	b.follow("Comparisons")
	b.follow(".runs tbody a")
	b.shows("#ranking tbody tr:first-child", "1 openai/new 100.0%")
	left := evaluate[map[string]float64](b,
		`Object.fromEntries([...document.querySelectorAll("#cost .name")].map((e) => [e.textContent, e.parentNode.x.baseVal.value]))`)
	if len(left) != 2 || left["openai/old"] >= left["openai/new"] {
		t.Errorf("the candidates lie at %v along the cost axis", left)
	}
	b.fitsAPhone()
	b.follow("#list tbody a")
	b.shows("main", "With openai/old first It chose openai/new. the second is finer")
	b.press("u")

	b.follow("Label pairs")
	b.fitsAPhone()
	keys := map[string]int{}
	for range 18 {
		output{t: t, stdout: b.text("main")}.omits("openai/new", "openai/old")
		side := slices.Index(b.texts("#outputs .text"), "a fine answer")
		keys[strconv.Itoa(side+1)]++
		b.press(strconv.Itoa(side + 1))
		b.shows("#last", "agree", "the "+[]string{"first", "second"}[side]+" is finer")
	}
	if len(keys) != 2 {
		t.Errorf("the better output was always on one side: %v", keys)
	}
	b.shows("main", "That was the last one", "100.0% of 18 labels")
	p.assay(1, "calibrate", "--config", "suite.yaml", "--metric", "win_rate", "--output", "calibration.json")
	p.want("calibration.json", "n", "18", "agreement", "1")
}

func TestAProductionSampleIsAddedToTheGoldenSet(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p := newProject(t, fakellm.New(t, keywordJudge).Env()...)
	p.write("golden.jsonl", quizCases(1))
	p.write("suite.yaml",
		"dataset_path: golden.jsonl"+monitoredSuite+"  alerts: [{metric: helpfulness, below: 4.9, min_samples: 5, every: 100ms}]\n")
	server := p.startServer("--config", "suite.yaml")
	server.sendEvents(0, 11, "a good answer")
	server.sendEvents(11, 12, "a terrible answer")
	server.awaitSamples(12)
	b := newBrowser(t, server.url)
	waitUntil(t, "the alert shows", func() bool { b.open("/production"); return strings.Contains(b.text("#alerts"), "firing") })

	b.shows(".trend", "helpfulness", "4.667", "alert below 4.9", "mean of 12 samples")
	b.shows("#worst tbody tr:first-child", "r11", "a terrible answer", "rude")
	b.fitsAPhone()
	b.follow("Add to the golden set")
	b.fitsAPhone()
	b.focus("#expected")
	b.do(chromedp.KeyEvent("A kind answer,\ron two lines."))
	b.follow("Add to golden.jsonl")
	b.shows("#golden", "Added to golden.jsonl")

	rows := strings.Split(strings.TrimSpace(p.read("golden.jsonl")), "\n")
	added := gjson.Parse(rows[len(rows)-1])
	if len(rows) != 2 || added.Get("input").String() != "question 11" ||
		added.Get("expected").String() != "A kind answer,\non two lines." || added.Get("output").Exists() {
		t.Errorf("the golden set is %q", rows)
	}
	p.assay(0, "dataset", "check", "golden.jsonl")
}
