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

// notice is a webhook's body. Slack reads text; other receivers have the same facts as fields.
type notice struct {
	Text  string `json:"text"`
	Alert facts  `json:"alert"`
}

type facts struct {
	// ID is the same in an incident's two messages, and in a repeat of either.
	ID        string    `json:"id"`
	Status    string    `json:"status"`
	Suite     string    `json:"suite"`
	Kind      string    `json:"kind"`
	Metric    string    `json:"metric,omitempty"`
	Title     string    `json:"title"`
	Detail    string    `json:"detail"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	Worst     []example `json:"worst,omitempty"`
}

type example struct {
	RequestID string  `json:"request_id"`
	Value     float64 `json:"value"`
	Input     string  `json:"input"`
	Output    string  `json:"output"`
	Reason    string  `json:"reason,omitempty"`
}

// compose writes the message for an incident that has just started or ended.
func compose(ctx context.Context, v view, c check, s state, found finding) (*store.Message, error) {
	f := facts{
		ID: eval.Fingerprint(v.suite, c.key, s.StartedAt.UnixMicro()), Status: "firing", Suite: v.suite, Kind: c.kind, Metric: c.metric,
		Title: s.Title, Detail: found.detail, StartedAt: s.StartedAt.UTC(),
	}
	if !s.Firing {
		f.Status, f.EndedAt = "resolved", v.now.UTC()
	} else if l := found.worst; l != nil {
		worst, err := v.WorstEvents(ctx, store.ScoreFilter{Suite: v.suite, Metric: l.stored(), Since: found.since}, l.above, worstShown)
		if err != nil {
			return nil, err
		}
		for _, e := range worst {
			f.Worst = append(f.Worst, newExample(e, l))
		}
	}
	body, err := json.Marshal(notice{Text: f.slack(), Alert: f})
	return &store.Message{Channel: c.channel, Body: body}, err
}

func newExample(stored store.Event, l *limit) example {
	var e event.Event
	_ = json.Unmarshal(stored.Body, &e) // As in result.
	r := result(stored)
	score := r.Score(l.Name)
	if eval.IsLatency(l.Name) && e.LatencyMS != nil {
		score.Value = *e.LatencyMS
	}
	return example{RequestID: stored.RequestID, Value: score.Value, Input: excerpt(eval.LastTurn(e.Input)), Output: excerpt(e.Output), Reason: excerpt(score.Reason)}
}

func (f facts) slack() string {
	if f.Status == "resolved" {
		return fmt.Sprintf(":white_check_mark: *Resolved* in %s after %s: %s\n%s", plain(f.Suite), span(f.EndedAt.Sub(f.StartedAt)), plain(f.Title), plain(f.Detail))
	}
	heading := ":rotating_light: *Alert*"
	if f.Kind == "sparse" || f.Kind == "budget" {
		heading = ":warning: *Warning*"
	}
	lines := []string{fmt.Sprintf("%s in %s: %s", heading, plain(f.Suite), plain(f.Title)), plain(f.Detail)}
	if f.Worst != nil {
		lines = append(lines, "Worst samples:")
	}
	for _, e := range f.Worst {
		sample := fmt.Sprintf("```%s scored %.4g\ninput:  %s\noutput: %s", plain(e.RequestID), e.Value, plain(e.Input), plain(e.Output))
		if e.Reason != "" {
			sample += "\nreason: " + plain(e.Reason)
		}
		lines = append(lines, sample+"```")
	}
	return strings.Join(lines, "\n")
}

// plain keeps text from being a mention or a link in Slack, or ending a code block.
func plain(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "`", "'").Replace(text)
}

// excerpt returns the start of text on one line.
func excerpt(text string) string {
	line := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " "))
	if len(line) > excerptLength {
		return string(line[:excerptLength]) + "…"
	}
	return string(line)
}
