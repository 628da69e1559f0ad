package notify

import (
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/assay/assay/internal/suite"
)

// CanComment says why Comment would fail, as far as that is known with no request.
func (g GitHub) CanComment() error {
	switch {
	case g.Getenv("GITHUB_REPOSITORY") == "":
		return errors.New("GITHUB_REPOSITORY is not set, so this is not GitHub Actions")
	case g.pullRequest() == 0:
		return ErrNoPullRequest
	case g.token() == "":
		return errors.New("GITHUB_TOKEN is not set; pass it to this step under env")
	}
	return nil
}

// SlackWebhook returns the URL in SLACK_WEBHOOK_URL. The error never quotes it.
func SlackWebhook() (string, error) {
	webhook := os.Getenv("SLACK_WEBHOOK_URL")
	if webhook == "" {
		return "", errors.New("SLACK_WEBHOOK_URL is not set")
	}
	if parsed, err := url.Parse(webhook); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", errors.New("SLACK_WEBHOOK_URL is not an http or https URL")
	}
	return webhook, nil
}

// InfluxToken returns the server's token, which is empty if the suite names no variable for one.
func InfluxToken(server suite.InfluxDB) (string, error) {
	token := os.Getenv(server.TokenEnv)
	if token == "" && server.TokenEnv != "" {
		return "", fmt.Errorf("%s is not set", server.TokenEnv)
	}
	return token, nil
}
