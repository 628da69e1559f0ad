package e2e

import (
	"testing"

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
	b.follow("#broken h3 a")
	b.press("j")
	b.shows("main", "c1", "2 of 3")
	b.press("u")
	b.shows("#list [role=status]", "1–3 of 3")
	b.follow("#list tbody a")
	b.shows("main", "c0", "broken", "Answer with haste.", "q0")
	b.showsDiff("#changes", "yes | care", "never | haste")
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

func TestFiguresByTagFitAPhone(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", `{"input": "a", "expected": "yes", "output": "yes", "tags": ["billing and refunds"]}
{"input": "b", "expected": "yes", "output": "no", "tags": ["shipping"]}`)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [exact_match, contains, f1]\n")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.assay(0, "report", "run.json", "--output", "report.html")
	b := newBrowser(t, "file://"+p.path("report.html"))
	b.shows(".figures", "billing and refunds", "exact_match", "contains", "f1")
	b.fitsAPhone()
}
