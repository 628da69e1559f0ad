package app

import (
	"cmp"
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
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite"
)

// Channels lists where GateOptions.Notify can send a result.
var Channels = []string{"github", "gitlab", "slack"}

// commenter keeps a comment on a pull request or a merge request up to date.
type commenter interface {
	CheckCanComment() error
	Comment(ctx context.Context, key, markdown string) error
}

// commenters has the channels that comment, and what each calls its comment.
var commenters = map[string]struct {
	commenter
	what string
}{
	"github": {notify.GitHub{Getenv: os.Getenv}, "GitHub comment"}, "gitlab": {notify.GitLab{Getenv: os.Getenv}, "GitLab note"},
}

func nowhereToComment(err error) bool {
	return errors.Is(err, notify.ErrNoPullRequest) || errors.Is(err, notify.ErrNoMergeRequest)
}

// Publish writes a result's report files, and sends the result to its channels and the suite's exports.
// Only a file can give an error. A failure to send is a warning, and never changes the verdict.
func (a *App) Publish(ctx context.Context, result *RunResult) error {
	err := a.writeReports(ctx, result)
	if ctx.Err() == nil {
		a.announceRun(ctx, result)
	}
	a.export(ctx, result.export, result.View)
	return err
}

func (a *App) writeReports(ctx context.Context, result *RunResult) (err error) {
	if result.Gate != nil && result.gate.Report != "" {
		result.Gate.Summary = result.Markdown()
		err = runfile.WriteJSON(result.gate.Report, result.Gate)
	}
	content := ReportContent{View: result.View, Baseline: result.baseline}
	for _, file := range result.reports {
		if ctx.Err() == nil {
			err = errors.Join(err, a.renderFile(ctx, file.Path, file.Render, content))
		}
	}
	return err
}

// checkDestinations says, before anything is spent, where a result cannot be sent. It only
// warns, since a fork's pull request has no secrets and must still get its verdict.
func (a *App) checkDestinations(channels []string, export suite.Export) {
	warn := func(what string, err error) {
		if err != nil && !nowhereToComment(err) {
			a.warn("%s cannot be sent: %s", what, err)
		}
	}
	for _, channel := range channels {
		if to, comments := commenters[channel]; comments {
			warn("the "+to.what, to.CheckCanComment())
		}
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

// announcement is a result for people to read: a report.View or report.Suites.
type announcement interface {
	Markdown() string
	Brief() (title string, lines []string)
}

// announceRun tells GitHub Actions and the chosen channels of one suite's result.
func (a *App) announceRun(ctx context.Context, result *RunResult) {
	github, view := notify.GitHub{Getenv: os.Getenv}, result.View
	switch {
	case view.Gate != nil:
		a.warnIfUnsent("the step's outputs", github.SetOutputs(view.Gate.Passed, string(view.Gate.Verdict)))
	case result.gate.enabled():
		a.warnIfUnsent("the step's outputs", github.SetOutputs(false, ""))
	}
	a.annotateUnenforced(view)
	project := "."
	if isConfigsFolder(filepath.Dir(result.config)) {
		project = projectOf(result.config)
	}
	a.announce(ctx, view, result.gate.Notify, commentKey(view.Run.Suite, view.Run.Variant, project))
}

// announceSuites is announceRun for several suites, which share a comment.
func (a *App) announceSuites(ctx context.Context, suites report.Suites, request TestRequest) {
	a.warnIfUnsent("the step's outputs", notify.GitHub{Getenv: os.Getenv}.SetOutputs(suites.Passed(), string(suites.Verdict())))
	for _, one := range suites {
		a.annotateUnenforced(one.View)
	}
	// The key holds the paths and not the suites found, so that a pull request which adds a suite keeps its comment.
	command := strings.Join(slices.Concat([]string{"assay", string(request.Options.Command)}, request.Paths), "\x00")
	a.announce(ctx, suites, request.Gate.Notify, commentKey(command, request.Options.Variant, "."))
}

func (a *App) annotateUnenforced(view report.View) {
	if view.Gate == nil || !view.Gate.Passed || view.FirstBaseline() {
		return
	}
	if caveat := report.UnenforcedSummary(view.Gate); caveat != "" {
		a.Events.Annotate(fmt.Sprintf("%s passed, but %s", view.Gate.Suite, caveat))
	}
}

// announce writes the job summary, and sends a result to channels. key tells its comment from the pull request's others.
func (a *App) announce(ctx context.Context, result announcement, channels []string, key string) {
	github := notify.GitHub{Getenv: os.Getenv}
	if os.Getenv("GITHUB_STEP_SUMMARY") != "" {
		a.warnIfUnsent("the job summary", github.AppendSummary(result.Markdown()))
	}
	for _, channel := range channels {
		to, comments := commenters[channel]
		if !comments {
			continue
		}
		if err := to.Comment(ctx, key, result.Markdown()); nowhereToComment(err) {
			a.note("no %s: %s", to.what, err)
		} else {
			a.warnIfUnsent("the "+to.what, err)
		}
	}
	if slices.Contains(channels, "slack") {
		a.warnIfUnsent("the Slack message", postToSlack(ctx, result, cmp.Or(github.RunURL(), os.Getenv("CI_JOB_URL"))))
	}
}

// commentKey tells apart a pull request's comments. Projects in two folders of one repository may give their suites the same name.
func commentKey(name, variant, project string) string {
	key := name + "\x00" + variant
	absolute, _ := filepath.Abs(project)
	root := cmp.Or(os.Getenv("GITHUB_WORKSPACE"), os.Getenv("CI_PROJECT_DIR"))
	if folder, err := filepath.Rel(root, absolute); err == nil && filepath.IsLocal(folder) {
		project = folder
	}
	if project != "." {
		key += "\x00" + filepath.ToSlash(project)
	}
	return key
}

func postToSlack(ctx context.Context, result announcement, link string) error {
	webhook, err := notify.SlackWebhook()
	if err != nil {
		return err
	}
	title, lines := result.Brief()
	return notify.Slack(ctx, webhook, title, append(lines, link))
}

// export sends a complete run's figures wherever its suite says. Those of a few picked cases would pass for the suite's.
func (a *App) export(ctx context.Context, to suite.Export, view report.View) {
	if view.Run.Status != eval.Complete || !view.Run.Setup.Pick.IsZero() {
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
