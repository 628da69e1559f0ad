package cli

import (
	"errors"
	"os"
	"slices"

	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/suite"
)

// checkDestinations says, before anything is spent, where a result cannot be sent. It only
// warns, since a fork's pull request has no secrets and must still get its verdict.
func (a *console) checkDestinations(channels []string, export suite.Export) {
	warn := func(what string, err error) {
		if err != nil && !errors.Is(err, notify.ErrNoPullRequest) {
			a.say("warning: %s cannot be sent: %s", what, err)
		}
	}
	if slices.Contains(channels, "github") {
		warn("the GitHub comment", notify.GitHub{Getenv: os.Getenv}.CanComment())
	}
	if slices.Contains(channels, "slack") {
		_, err := notify.SlackWebhook()
		warn("the Slack message", err)
	}
	if export.InfluxDB != nil {
		_, err := notify.InfluxToken(*export.InfluxDB)
		warn("the export to InfluxDB", err)
	}
}
