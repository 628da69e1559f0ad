package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/suite"
)

var channels = []string{"github", "slack"}

// announce tells GitHub Actions and the chosen channels of a result. A failure
// is printed, and never changes the verdict.
func (a *console) announce(ctx context.Context, view report.View, g *gateFlags) {
	github := notify.GitHub{Getenv: os.Getenv}
	switch {
	case view.Gate != nil:
		a.warnIfUnsent("the step's outputs", github.Outputs(view.Gate.Passed, string(view.Gate.Verdict)))
		if caveat := report.Caveat(view.Gate); caveat != "" && view.Gate.Passed {
			a.annotate(fmt.Sprintf("%s passed, but %s", view.Gate.Suite, caveat))
		}
	case g.enabled():
		a.warnIfUnsent("the step's outputs", github.Outputs(false, ""))
	}
	if os.Getenv("GITHUB_STEP_SUMMARY") != "" {
		a.warnIfUnsent("the job summary", github.Summary(view.Markdown()))
	}
	if slices.Contains(g.notify, "github") {
		err := github.Comment(ctx, commentKey(view.Run), view.Markdown())
		if errors.Is(err, notify.ErrNoPullRequest) {
			a.say("no GitHub comment: %s", err)
		} else {
			a.warnIfUnsent("the GitHub comment", err)
		}
	}
	if slices.Contains(g.notify, "slack") {
		a.warnIfUnsent("the Slack message", postToSlack(ctx, view, github.RunURL()))
	}
}

// commentKey tells apart a pull request's comments. Projects in two folders of one repository may give their suites the same name.
func commentKey(run *eval.Run) string {
	key := run.Suite + "\x00" + run.Variant
	here, _ := os.Getwd()
	if folder, err := filepath.Rel(os.Getenv("GITHUB_WORKSPACE"), here); err == nil && folder != "." && filepath.IsLocal(folder) {
		key += "\x00" + filepath.ToSlash(folder)
	}
	return key
}

func postToSlack(ctx context.Context, view report.View, link string) error {
	webhook, err := notify.SlackWebhook()
	if err != nil {
		return err
	}
	title, lines := view.Brief()
	return notify.Slack(ctx, webhook, title, append(lines, link))
}

// export sends a complete run's figures wherever its suite says.
func (a *console) export(ctx context.Context, to suite.Export, view report.View) {
	if view.Run.Status != eval.Complete {
		return
	}
	if to.Pushgateway != "" {
		a.warnIfUnsent("the export to the Pushgateway", notify.Pushgateway(ctx, to.Pushgateway, view))
	}
	if to.InfluxDB != nil {
		a.warnIfUnsent("the export to InfluxDB", notify.InfluxDB(ctx, *to.InfluxDB, view))
	}
}

// warnIfUnsent reports a failed delivery; in Actions it also becomes an annotation on the run.
func (a *console) warnIfUnsent(what string, err error) {
	if err == nil {
		return
	}
	a.say("warning: %s was not sent: %s", what, err)
	a.annotate(what + " was not sent; the log says why")
}

// annotate puts a warning on the run's page in Actions, where a green check would hide it.
func (a *console) annotate(text string) {
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		fmt.Fprintf(a.stderr, "::warning title=assay::%s\n", strings.ReplaceAll(report.Inert(report.OneLine(text)), "%", "%25"))
	}
}
