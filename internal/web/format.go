package web

import (
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/web/chart"
)

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"value": report.Value, "signed": report.Signed, "usd": report.USD,
		"count": report.Count, "thousands": report.Thousands, "clip": report.Clip, "text": eval.Text,
		"ruleName": report.RuleName, "limits": report.Limits,
		"score": score, "scores": scores, "percent": percent, "when": when, "sentence": sentence, "attachmentFacts": attachmentFacts,
		"blank":   func(text string) bool { return strings.TrimSpace(text) == "" },
		"runLink": runPlace, "across": across, "split": strings.Split, "odd": func(n int) bool { return n%2 == 1 },
	}
}

// The tones, as the style sheet names them. Each has a shape as well as a colour.
const (
	good   = "good"
	bad    = "bad"
	unsure = "unsure"
	plain  = "plain"
)

func toneOf(t report.Tone) string {
	return map[report.Tone]string{report.Good: good, report.Bad: bad, report.Unsure: unsure, report.Plain: plain}[t]
}

// badge is a word or two with a tone.
type badge struct{ Text, Tone string }

// link is a choice among others.
type link struct {
	Text, Href string
	// Value is the choice as a parameter has it, and Count how many it selects, where that is shown.
	Value, Count string
	Current      bool
}

// choices links to each value of a parameter, and returns none where there is no choice to make.
func choices(at place, parameter, current string, values []string) (links []link) {
	if len(values) < 2 {
		return nil
	}
	for _, v := range values {
		links = append(links, link{Text: v, Href: at.with(parameter, v).String(), Current: v == current})
	}
	return links
}

// score formats one sample's score with no needless digits.
func score(v float64) string { return strconv.FormatFloat(math.Round(v*1000)/1000+0, 'f', -1, 64) }

func scores(draws []float64) string {
	texts := make([]string, len(draws))
	for i, v := range draws {
		texts[i] = score(v)
	}
	return strings.Join(texts, ", ")
}

func percent(share *float64) string {
	if share == nil {
		return report.Value("", nil)
	}
	return fmt.Sprintf("%.1f%%", 100**share)
}

func when(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

// across returns how many of n cards go in a row, at most, for the rows to come out even.
func across(n, most int) int {
	rows := max(1, (n+most-1)/most)
	return (n + rows - 1) / rows
}

// sentence ends a clause with a full stop.
func sentence(clause string) string { return strings.TrimSuffix(clause, ".") + "." }

func lookup(values map[string]float64, name string) *float64 {
	if v, ok := values[name]; ok {
		return &v
	}
	return nil
}

// figure is a named value with its interval.
type figure struct {
	Name string
	chart.Estimate
	Range *chart.Range
}

func figureOf(s eval.Summary, name string) figure {
	return figure{Name: name, Estimate: chart.Estimate{Value: lookup(s.Metrics, name), Low: s.Statistics[name].Low, High: s.Statistics[name].High}}
}

// kind returns the name that decides how the figure is formatted.
func (f figure) kind() string {
	if f.Name == latencyKey {
		return eval.P50Latency
	}
	return f.Name
}

// Text gives the value.
func (f figure) Text() string { return report.Value(f.kind(), f.Value) }

// Interval gives the interval, or "" if there is none.
func (f figure) Interval() string {
	if f.Low == nil && f.High == nil {
		return ""
	}
	return report.Interval(f.kind(), f.Low, f.High)
}

func (f figure) String() string { return strings.TrimSuffix(f.Text()+" ("+f.Interval()+")", " ()") }

// align lays figures along one axis, so that they can be read against each other.
func align(figures []*figure) {
	var ends []float64
	for _, f := range figures {
		ends = append(ends, f.Ends()...)
	}
	axis := chart.Fit(ends...)
	for _, f := range figures {
		f.Range = axis.Range(f.Estimate)
	}
}

// mainValues returns at most n of the main values that single samples have.
func mainValues(definitions []eval.Definition, n int) (values []eval.Definition) {
	for _, d := range definitions {
		if d.Main && !d.AggregateOnly && len(values) < n {
			values = append(values, d)
		}
	}
	return values
}
