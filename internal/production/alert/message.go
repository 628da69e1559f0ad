package alert

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/store"
)

const (
	worstShown    = 3
	excerptLength = 200
)

// webhookBody is what a webhook receives. Slack shows Text, and other receivers can read the same facts from Alert.
type webhookBody struct {
	Text  string      `json:"text"`
	Alert alertFields `json:"alert"`
}

type alertFields struct {
	// ID is the same in an incident's two messages, and in a repeat of either.
	ID        string        `json:"id"`
	Status    string        `json:"status"`
	Suite     string        `json:"suite"`
	Kind      string        `json:"kind"`
	Metric    string        `json:"metric,omitempty"`
	Title     string        `json:"title"`
	Detail    string        `json:"detail"`
	StartedAt time.Time     `json:"started_at"`
	EndedAt   time.Time     `json:"ended_at,omitzero"`
	Worst     []worstSample `json:"worst,omitempty"`
}

type worstSample struct {
	RequestID string  `json:"request_id"`
	Value     float64 `json:"value"`
	Input     string  `json:"input"`
	Output    string  `json:"output"`
	Reason    string  `json:"reason,omitempty"`
}

// newMessage writes the message for an incident that has just started or ended.
func newMessage(ctx context.Context, in checkInput, c check, s state, found finding) (*store.Message, error) {
	f := alertFields{
		ID: eval.Fingerprint(in.suite, c.key, s.StartedAt.UnixMicro()), Status: "firing", Suite: in.suite,
		Kind: c.kind, Metric: c.metric, Title: s.Title, Detail: found.detail, StartedAt: s.StartedAt.UTC(),
	}
	if !s.Firing {
		f.Status, f.EndedAt = "resolved", in.now.UTC()
	} else if t := found.worst; t != nil {
		filter := store.ScoreFilter{Suite: in.suite, Metric: t.storedName(), Since: found.since}
		worst, err := in.WorstEvents(ctx, filter, t.above, worstShown)
		if err != nil {
			return nil, err
		}
		for _, e := range worst {
			f.Worst = append(f.Worst, newWorstSample(e, t))
		}
	}
	body, err := json.Marshal(webhookBody{Text: f.slackText(), Alert: f})
	return &store.Message{Channel: c.webhookEnv, Body: body}, err
}

func newWorstSample(stored store.Event, t *threshold) worstSample {
	var e event.Event
	_ = json.Unmarshal(stored.Body, &e) // As in storedResult.
	r := storedResult(stored)
	score := r.Score(t.Name)
	if eval.IsLatency(t.Name) && e.LatencyMS != nil {
		score.Value = *e.LatencyMS
	}
	return worstSample{
		RequestID: stored.RequestID, Value: score.Value,
		Input: excerpt(eval.LastTurn(e.Input)), Output: excerpt(e.Output), Reason: excerpt(score.Reason),
	}
}

func (f alertFields) slackText() string {
	if f.Status == "resolved" {
		return fmt.Sprintf(":white_check_mark: *Resolved* in %s after %s: %s\n%s",
			escapeSlack(f.Suite), formatDuration(f.EndedAt.Sub(f.StartedAt)), escapeSlack(f.Title), escapeSlack(f.Detail))
	}
	heading := ":rotating_light: *Alert*"
	if f.Kind == "sparse" || f.Kind == "budget" {
		heading = ":warning: *Warning*"
	}
	lines := []string{fmt.Sprintf("%s in %s: %s", heading, escapeSlack(f.Suite), escapeSlack(f.Title)), escapeSlack(f.Detail)}
	if f.Worst != nil {
		lines = append(lines, "Worst samples:")
	}
	for _, e := range f.Worst {
		sample := fmt.Sprintf("```%s scored %.4g\ninput:  %s\noutput: %s",
			escapeSlack(e.RequestID), e.Value, escapeSlack(e.Input), escapeSlack(e.Output))
		if e.Reason != "" {
			sample += "\nreason: " + escapeSlack(e.Reason)
		}
		lines = append(lines, sample+"```")
	}
	return strings.Join(lines, "\n")
}

// escapeSlack keeps text from being a mention or a link in Slack, or ending a code block.
func escapeSlack(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "`", "'").Replace(text)
}

// excerpt returns the start of text on one line.
func excerpt(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return eval.Clip(strings.Join(words, " "), excerptLength)
}
