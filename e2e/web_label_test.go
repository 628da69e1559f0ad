package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func (b *browser) giveName(name string) {
	b.t.Helper()
	b.focus("#name")
	b.press(name + "\r")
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
			b.giveName("Kim")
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
			next := b.text("#outputs")
			if b.press("s"); b.text("#outputs") == next {
				t.Error("the output was not skipped")
			}
			b.follow("Labelling")
			b.follow("Label outputs")
			b.shows("main", "10 labelled", "10 by you", next)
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
	b.shows("#list thead", "openai/old", "openai/new")
	b.shows("#list tbody tr:first-child", "c0", "q0", "a poor answer", "a fine answer")
	b.follow("#views a:last-child")
	b.follow("#list tbody a")
	b.shows("main", "With openai/old first It chose openai/new. the second is finer")
	b.press("u")

	b.follow("Label pairs")
	b.giveName("Kim")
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

// startLabelling opens a browser at the first output to label.
func startLabelling(t *testing.T, home, name string) *browser {
	b := newBrowser(t, home)
	b.follow("Labelling")
	b.follow("Label outputs")
	b.giveName(name)
	return b
}

const gradedSuite = "judge_model: openai/judge\nmetrics: [llm_judge]\n"

func TestTwoBrowsersLabellingAtOnceKeepEveryLabel(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p, fake := newQuiz(t, 200, gradedSuite)
	p.env = append(p.env, "ASSAY_STORE="+newDatabase(t))
	fake.Handle(gradingModel)
	p.assay(0, "run", "--config", "suite.yaml")
	home := p.startServer().url
	kim, lee := startLabelling(t, home, "Kim"), startLabelling(t, home, "Lee")
	outputs := map[string]bool{}
	for range 20 {
		outputs[kim.text("#outputs")], outputs[lee.text("#outputs")] = true, true
		kim.press("5")
		lee.press("1")
	}
	if len(outputs) < 33 || len(outputs) > 36 { // Every tenth is a second opinion, and their random orders may meet.
		t.Errorf("they labelled %d different outputs", len(outputs))
	}
	for label, b := range map[string]*browser{"5": kim, "1": lee} {
		b.do(chromedp.Reload())
		b.shows("#last", "You "+label)
		b.shows("#people", fmt.Sprintf("0.0%% of %d outputs", 40-len(outputs)))
		b.follow("20 by you")
		testkit.Equal(t, "the labels", b.texts("[aria-pressed]"), slices.Repeat([]string{label}, 20))
		b.fitsAPhone()
	}
	kim.follow("Delete")
	kim.shows("[role=status]", "19 labels")
}

func TestADoubleClickGivesOneLabelAndAStoppedSaveCanBeSentAgain(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p, fake := newQuiz(t, 30, gradedSuite)
	fake.Handle(gradingModel)
	p.assay(0, "run", "--config", "suite.yaml")
	var stall atomic.Bool
	server, stalled := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(p.startServer().url))), make(chan bool, 1)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && stall.Swap(false) {
			stalled <- r.ParseForm() == nil
			<-r.Context().Done()
			return
		}
		server.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	b := startLabelling(t, proxy.URL, "Kim")

	// The page's animations stand still, so that the second click is early however slow the machine is.
	testkit.Must(chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: `addEventListener("DOMContentLoaded", () => document.getAnimations().forEach((a) => a.pause()))`,
	}))
	click := func() chromedp.Action[chromedp.Void] {
		at := evaluate[[2]float64](b, `((r) => [r.x + r.width / 2, r.y + r.height / 2])`+
			`(document.querySelector("[data-key='3']").getBoundingClientRect())`)
		return chromedp.MouseClickXY(at[0], at[1])
	}
	b.load(click())
	b.do(click())
	b.do(chromedp.Reload())
	b.shows(".title", "1 by you")
	evaluate[any](b, `document.getAnimations().forEach((a) => a.finish()), 0`)
	b.load(click())
	b.shows(".title", "2 by you")

	stall.Store(true)
	evaluate[any](b, `setTimeout(() => document.querySelector("[data-key='4']").click()), 0`)
	<-stalled
	b.do(chromedp.Stop())
	<-time.After(1500 * time.Millisecond) // for which a form ignores a second press
	b.press("4")
	b.shows(".title", "3 by you")
}

func TestALabellerSeesTheRubricFilledInAndLabelsOutliveTheirCases(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p, fake := newQuiz(t, 1, "judge_model: openai/judge\nmetrics: [{type: llm_judge, rubric: 'Would it do in {{ country }}?'}]\n")
	fake.Handle(gradingModel)
	rows := func(n int) {
		p.writeRows("cases.jsonl", n, func(i int) map[string]any {
			return map[string]any{"id": i, "input": fmt.Sprint("q", i), "country": "Peru"}
		})
	}
	rows(3)
	p.assay(0, "run", "--config", "suite.yaml")
	b := startLabelling(t, p.startServer().url, "Kim")
	for range 3 {
		b.shows("main", "Would it do in Peru?")
		b.press("3")
	}
	rows(2)
	p.assay(1, "calibrate", "--config", "suite.yaml", "--output", "calibration.json")
	p.want("calibration.json", "n", "3")
}
