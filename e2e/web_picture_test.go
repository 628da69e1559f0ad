package e2e

import (
	"flag"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/assay/assay/internal/testkit"
)

var redraw = flag.Bool("redraw", false, "draw the pictures in docs/images again")

// TestThePictureOfTheReport opens the report of the project's example. To make the picture again:
//
//	go test ./e2e -run Picture -redraw
func TestThePictureOfTheReport(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p, example := newProject(t), testkit.Root("examples", "support")
	p.assay(0, "report", example+"/bare.json", "--baseline", example+"/baseline.json", "--output", "report.html")
	b := newBrowser(t, "file://"+p.path("report.html"))
	b.shows("#verdict", "FAIL", "support regressed on score")
	if len(b.texts("#broken ins")) == 0 {
		t.Error("no broken case has a diff")
	}
	if !*redraw {
		return
	}
	b.do(chromedp.EmulateViewport(1000, 900))
	height := evaluate[float64](b, `document.querySelector("#broken article").getBoundingClientRect().bottom`)
	b.do(chromedp.EmulateViewport(1000, int64(height)+11, chromedp.EmulateScale(1.25)))
	b.savePicture("run.png")
}

// savePicture writes what the tab shows to docs/images.
func (b *browser) savePicture(name string) {
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(testkit.Root("docs", "images", name), picture, 0o644)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}
