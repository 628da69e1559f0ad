package notify

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
)

// Slack's limits are 50 blocks and 3,000 characters a section. Escaping can make a text five times as long.
const (
	maxSections      = 40
	maxSectionLength = 590
)

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

// SlackWebhook returns the URL in SLACK_WEBHOOK_URL. The error never quotes it.
func SlackWebhook() (string, error) {
	webhook := os.Getenv("SLACK_WEBHOOK_URL")
	if webhook == "" {
		return "", errors.New("SLACK_WEBHOOK_URL is not set")
	}
	if _, ok := eval.ParseHTTPURL(webhook); !ok {
		return "", errors.New("SLACK_WEBHOOK_URL is not an http or https URL")
	}
	return webhook, nil
}

// Slack posts a title and a section for each line to an incoming webhook. All of
// it is plain text, so nothing in it can mention, link or format.
func Slack(ctx context.Context, webhook, title string, lines []string) error {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	if len(lines) > maxSections {
		lines = append(lines[:maxSections:maxSections], "… and "+eval.Count(len(lines)-maxSections, "more line"))
	}
	lines = append([]string{title}, lines...)
	var blocks []slackBlock
	var whole []string
	for _, line := range lines {
		if text := escape(eval.Clip(report.EscapeControls(line), maxSectionLength)); strings.TrimSpace(text) != "" {
			blocks, whole = append(blocks, slackBlock{"section", slackText{Type: "plain_text", Text: text}}), append(whole, text)
		}
	}
	return Webhook(ctx, webhook, map[string]any{"text": eval.Clip(strings.Join(whole, "\n"), 30_000), "mrkdwn": false, "blocks": blocks})
}
