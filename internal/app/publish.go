package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite"
)

// Channels lists where GateOptions.Notify can send a result.
var Channels = []string{"github", "slack"}

// Publish writes a result's report file, and sends the result to GitHub, Slack and the suite's exports.
// Only the file can give an error. A failure to send is a warning, and never changes the verdict.
func (a *App) Publish(ctx context.Context, result *RunResult) (err error) {
	if result.Gate != nil && result.gate.Report != "" {
		result.Gate.Summary = result.Markdown()
		err = runfile.WriteJSON(result.gate.Report, result.Gate)
	}
	if ctx.Err() == nil {
		a.announce(ctx, result.View, result.gate)
	}
	a.export(ctx, result.export, result.View)
	return err
}

// checkDestinations says, before anything is spent, where a result cannot be sent. It only
// warns, since a fork's pull request has no secrets and must still get its verdict.
func (a *App) checkDestinations(channels []string, export suite.Export) {
	warn := func(what string, err error) {
		if err != nil && !errors.Is(err, notify.ErrNoPullRequest) {
			a.warn("%s cannot be sent: %s", what, err)
		}
	}
	if slices.Contains(channels, "github") {
		warn("the GitHub comment", notify.GitHub{Getenv: os.Getenv}.CheckCanComment())
	}
	if slices.Contains(channels, "slack") {
		_, err := notify.SlackWebhook()
		warn("the Slack message", err)
	}
	if export.InfluxDB != nil {
		_, err := notify.InfluxToken(export.InfluxDB.TokenEnv)
		warn("the export to InfluxDB", err)
	}
}

// announce tells GitHub Actions and the chosen channels of a result.
func (a *App) announce(ctx context.Context, view report.View, g GateOptions) {
	github := notify.GitHub{Getenv: os.Getenv}
	switch {
	case view.Gate != nil:
		a.warnIfUnsent("the step's outputs", github.SetOutputs(view.Gate.Passed, string(view.Gate.Verdict)))
		if caveat := report.UnenforcedSummary(view.Gate); caveat != "" && view.Gate.Passed {
			a.Events.Annotate(fmt.Sprintf("%s passed, but %s", view.Gate.Suite, caveat))
		}
	case g.enabled():
		a.warnIfUnsent("the step's outputs", github.SetOutputs(false, ""))
	}
	if os.Getenv("GITHUB_STEP_SUMMARY") != "" {
		a.warnIfUnsent("the job summary", github.AppendSummary(view.Markdown()))
	}
	if slices.Contains(g.Notify, "github") {
		err := github.Comment(ctx, commentKey(view.Run), view.Markdown())
		if errors.Is(err, notify.ErrNoPullRequest) {
			a.note("no GitHub comment: %s", err)
		} else {
			a.warnIfUnsent("the GitHub comment", err)
		}
	}
	if slices.Contains(g.Notify, "slack") {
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
func (a *App) export(ctx context.Context, to suite.Export, view report.View) {
	if view.Run.Status != eval.Complete {
		return
	}
	if to.Pushgateway != "" {
		a.warnIfUnsent("the export to the Pushgateway", notify.Pushgateway(ctx, to.Pushgateway, view))
	}
	if to.InfluxDB != nil {
		a.warnIfUnsent("the export to InfluxDB", notify.InfluxDB(ctx, notify.InfluxServer(*to.InfluxDB), view))
	}
}

// warnIfUnsent reports a failed delivery.
func (a *App) warnIfUnsent(what string, err error) {
	if err == nil {
		return
	}
	a.warn("%s was not sent: %s", what, err)
	a.Events.Annotate(what + " was not sent; the log says why")
}
