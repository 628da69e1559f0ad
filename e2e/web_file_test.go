package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/web/index"
)

// inFile works a control of the HTML file, which loads no page, and waits until an element shows a phrase.
func (b *browser) inFile(control, keys, selector, phrase string) {
	b.t.Helper()
	b.focus(control)
	b.do(chromedp.KeyEvent(keys))
	b.awaits(selector, phrase)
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

	// After a search, keys are shortcuts again. The list opens where the reader left it.
	b.open("#view=list")
	b.inFile("h1", "/today\rj", status, "51–100 of 120")
	b.inFile("#list tbody tr:nth-child(31) a", "\r", "h1", "c80")
	b.inFile("h1", "j", "h1", "c81")
	b.inFile("h1", "j", "h1", "c82")
	b.inFile("h1", "k", "h1", "c81")
	b.inFile("h1", "u", "#list :focus", "c81")
	b.inView("#list :focus")

	b.do(chromedp.Navigate("about:blank"))
	b.open("#id=c119")
	waitUntil(t, "a case opens from its address", func() bool { return b.text("h1") == "c119" })
}

// searchedTexts are outputs in many scripts. searches has what people type to find each.
var (
	searchedTexts = []string{
		"İade süresi, İstanbul", "ΑΘΗΝΑΣ ΟΔΟΣ", "A refund? Yes.", "l’adresse du café", "Straße", "مَرْحَبًا", "ຂ້ອຍຮັກພາສາລາວ", "Thanks 👍️",
		"C++ and C#", "サーバーを再起動", "バーでサインをください", "ＡＢＣ１２３ ǅ ẞ ﬁne", "हिन्दी 환불은",
	}
	searches = map[string]int{
		"İade": 0, "istanbul": 0, "ΑΘΗΝΑΣ": 1, "οδος": 1, "refund?": 2, "l'adresse": 3, "CAFE": 3, "strasse": 4, "مرحبا": 5, "ພາສາ": 6,
		"👍": 7, "c++": 8, "サーバー": 9, "abc123 fine": 11, "हिन्दी": 12, "환불": 12,
	}
)

// withSearchedTexts is a project with a stored run of searchedTexts, and its report.html.
func withSearchedTexts(t *testing.T) *project {
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [{type: regex, pattern: .}]\n")
	p.writeRows("cases.jsonl", len(searchedTexts), func(i int) map[string]any {
		return map[string]any{"id": fmt.Sprint("case", i), "input": "?", "output": searchedTexts[i]}
	})
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json", "--report", "report.html")
	return p
}

func TestTheFileAndTheServerSearchAlike(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p := withSearchedTexts(t)
	server, b := p.startServer(), newBrowser(t, "file://"+p.path("report.html"))
	const script = "internal/web/assets/words.js"
	for _, text := range searchedTexts {
		words := evaluate[[]string](b, "{ %s; wordsOf(...%s) }", projectFiles(t, script)[script], eval.Text([]string{text}))
		testkit.Equal(t, text, words, slices.Collect(index.Words(text)))
	}
	for search, found := range searches {
		id := fmt.Sprint("case", found)
		server.page("/runs/"+p.json("run.json").Get("run_id").Str+"?q="+url.QueryEscape(search)).says("1–1 of 1", id+" ")
		testkit.Equal(t, search, evaluate[[]string](b, searchInFile, url.QueryEscape(search)), []string{id})
	}
}

// searchInFile is a script that gives the ids that a search finds.
const searchInFile = `new Promise((done) => {
	const list = document.querySelector("#list tbody");
	new MutationObserver(() => done([...list.querySelectorAll("a")].map((a) => a.textContent))).observe(list, {childList: true});
	location.hash = "q=%s";
})`

func TestTheHTMLFileWorksInFirefox(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	gated, searched := failGate(t, 120), withSearchedTexts(t)
	gated.assay(0, "report", "run.json", "--baseline", "baseline.json", "--report", "report.json", "--output", "report.html")
	f := startFirefox(t)
	f.open("file://" + gated.path("report.html"))
	f.awaitText("#verdict", "regressed on contains")
	f.click("[data-show=broken]")
	f.awaitText("#list [role=status]", "1–3 of 3")
	f.click("#list tbody a")
	f.awaitText("#changes ins", "never")
	f.press("j")
	f.awaitText("#changes", markupAnswer)
	f.press("u")
	f.awaitText("#list :focus", "c1")

	f.open("file://" + searched.path("report.html"))
	for search, found := range searches {
		testkit.Equal(t, search, f.evaluate(fmt.Sprintf(searchInFile, url.QueryEscape(search))).Raw, fmt.Sprintf(`["case%d"]`, found))
	}
}

func TestAReportRefusesABaselineThatItsVerdictIsNotAbout(t *testing.T) {
	t.Parallel()
	p := failGate(t, 20)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "other.json")
	p.assay(2, "report", "run.json", "--baseline", "other.json", "--report", "report.json", "--output", "report.html").says("other.json")
	p.assay(0, "report", "run.json").says("its verdict was fail")
}
