package e2e

import (
	"strings"
	"testing"
)

func TestALinkLeadsToTheStepAtWhichACaseBroke(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: runs.jsonl\nmetrics: [{type: outcome, writes: [refund]}]\n")
	p.writeRows("runs.jsonl", 2, func(i int) map[string]any { return recordedRefund(i, 0, 30, i) })
	p.assay(0, "baseline", "-c", "suite.yaml", "-o", "base.json")
	p.writeRows("runs.jsonl", 2, func(i int) map[string]any { return recordedRefund(i, 0, 30, 1) })
	p.assay(1, "run", "-c", "suite.yaml", "--baseline", "base.json", "-o", "run.json")
	p.assay(0, "report", "run.json", "--baseline", "base.json", "--output", "report.html")

	stepInView := func(b *browser) {
		b.inView(".step.bad")
		b.shows(".step.bad", "32", "refund", `{"id":1}`, "Leaves the passing run here.")
	}
	served := newBrowser(t, p.startServer().url)
	served.follow(".runs tbody a")
	served.follow("Go to the step")
	stepInView(served)
	served.shows("#history", "1 of 1 before")
	served.fitsAPhone()
	served.open("/")
	served.follow(".runs tbody a")
	served.follow("order-1")
	served.shows("#history", "1 of 1 before") // The gate does not list this case.

	file := newBrowser(t, "file://"+p.path("report.html"))
	file.inFile("Go to the step", "\r", "h1", "order-0")
	stepInView(file)
	evaluate[any](file, `document.querySelector(".step.bad").closest("details").open = false, 0`)
	file.inFile("Go to step 32", "\r", ".step.bad", "refund")
	stepInView(file)
	if title := file.text("h1"); !strings.HasPrefix(title, "order-0") {
		t.Errorf("a link within the case led to %q", title)
	}
}
