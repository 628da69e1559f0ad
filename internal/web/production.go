package web

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/production/alert"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/web/chart"
)

const maxIncidents = 50

// timeWindow is a period that ends now. Charts have one point for each step.
type timeWindow struct {
	name         string
	length, step time.Duration
}

var timeWindows = []timeWindow{
	{"1h", time.Hour, 2 * time.Minute}, {"24h", 24 * time.Hour, time.Hour},
	{"7d", 7 * 24 * time.Hour, 6 * time.Hour}, {"30d", 30 * 24 * time.Hour, 24 * time.Hour},
}

// start returns when the window begins. Its steps fall on round times, and the last step includes now.
func (w timeWindow) start(now time.Time) time.Time {
	return now.Truncate(w.step).Add(w.step - w.length)
}

// productionPage is the data of a monitored suite's page.
type productionPage struct {
	store.Monitor
	window timeWindow
	since  time.Time

	Suites, Windows []link
	Incidents       []store.Incident
	Backlog         store.Backlog
	SpentUSD        *float64
	Counts          store.EventCounts
	// ErroredHref lists the samples that errored.
	ErroredHref string
	Trends      []trend
	Failures    *failureTable
	Samples     *sampleList
}

// eventFilter selects the window's events that have been through scoring.
func (p *productionPage) eventFilter() store.EventFilter {
	metrics := append(metricNames(p.Definitions), production.FailureMetric(production.AnyFailure))
	return store.EventFilter{Suite: p.Suite, Since: p.since, Metrics: metrics}
}

// Scored counts the samples that every metric could score.
func (p *productionPage) Scored() int { return p.Counts.All - p.Counts.Errored }

func (s *site) handleProduction(r *http.Request) (*page, error) {
	ctx, at, now := r.Context(), requestURL(r), time.Now()
	monitors, err := s.Store.Monitors(ctx)
	var names []string
	for _, m := range monitors {
		names = append(names, m.Suite)
	}
	response := &page{template: "production", Title: "Production", Section: "production"}
	chosen := slices.Index(names, s.chooseSuite(at, names))
	if chosen < 0 && len(names) > 0 {
		reason := "No suite " + eval.Quote(at.query.Get("suite")) + " is monitored. These are: " + strings.Join(names, ", ") + "."
		err = httpError{http.StatusNotFound, reason}
	}
	if chosen < 0 {
		return response, err
	}
	p := &productionPage{Monitor: monitors[chosen], Suites: choiceLinks(pageURL{path: at.path}, "suite", names[chosen], names)}
	response.data, response.Title = p, p.Suite+" in production"
	if err := s.chooseWindow(ctx, p, at, now); err != nil {
		return nil, err
	}
	if p.Incidents, err = s.Store.Incidents(ctx, p.Suite, maxIncidents); err != nil {
		return nil, err
	}
	if p.Backlog, err = s.Store.Backlog(ctx, p.Suite); err != nil {
		return nil, err
	}
	if p.Counts, err = s.Store.CountEvents(ctx, p.eventFilter()); err != nil {
		return nil, err
	}
	spending, err := s.Store.DailyAccount(p.Suite).Balance(ctx, now)
	if err != nil {
		return nil, err
	}
	if spending.SpentUSD > 0 { // A judge with no known price adds nothing, and is not free.
		p.SpentUSD = &spending.SpentUSD
	}
	for _, d := range slices.Concat(p.Definitions, []eval.Definition{{Name: alert.LatencyMetric}}) {
		if err := s.addProductionTrend(ctx, p, d, now); err != nil {
			return nil, err
		}
	}
	if err := s.addProductionFailures(ctx, p, at); err != nil {
		return nil, err
	}
	return response, s.addSamples(ctx, p, at)
}

// chooseWindow sets the window that the URL names. The default is a day, or an hour if that covers every scored event.
func (s *site) chooseWindow(ctx context.Context, p *productionPage, at pageURL, now time.Time) error {
	var names []string
	for _, w := range timeWindows {
		names = append(names, w.name)
	}
	chosen := slices.Index(names, at.query.Get("window"))
	if chosen < 0 {
		// Clients set the times of events, so the monitor's own age would not tell how far back they go.
		first, err := s.Store.ScoredEvents(ctx, p.Suite, 0, 1)
		if err != nil {
			return err
		}
		if chosen = 0; len(first) > 0 && first[0].Time.Before(timeWindows[0].start(now)) {
			chosen = 1
		}
	}
	p.window, p.since = timeWindows[chosen], timeWindows[chosen].start(now)
	p.Windows = choiceLinks(at.with("page", ""), "window", names[chosen], names)
	return nil
}

// xPosition returns where a time lies along the window's axis.
func (p *productionPage) xPosition(t time.Time) chart.Fraction {
	return chart.Axis{Max: p.window.length.Seconds()}.At(t.Sub(p.since).Seconds())
}

func meanEstimate(m stats.Mean, d eval.Definition) metricEstimate {
	e := metricEstimate{Name: d.Name}
	if v, ok := m.Value(); ok {
		e.Value = &v
	}
	scale := stats.Scale{Min: d.Min, Max: d.Max}
	if d.Name == alert.LatencyMetric {
		scale.Max = math.Inf(1)
	}
	if in, ok := m.Interval(scale); ok && !math.IsInf(in.High-in.Low, 0) {
		e.Low, e.High = &in.Low, &in.High
	}
	return e
}

func (s *site) addProductionTrend(ctx context.Context, p *productionPage, d eval.Definition, now time.Time) error {
	filter := store.ScoreFilter{Suite: p.Suite, Metric: d.Name, Since: p.since}
	series, err := s.Store.ScoreSeries(ctx, filter, p.window.step)
	if err != nil || len(series) == 0 {
		return err
	}
	total, err := s.Store.ScoreTotal(ctx, filter)
	if err != nil {
		return err
	}
	mean := meanEstimate(total.Mean, d)
	t := trend{Latest: mean, Text: mean.Text(), Note: "mean of " + eval.Count(total.Mean.N(), "sample")}
	if total.Errored > 0 {
		t.Note += fmt.Sprintf("; %s more errored", eval.Thousands(total.Errored))
	}
	var points []chart.Point
	for i, b := range series {
		if i > 0 && b.Start.Sub(series[i-1].Start) > p.window.step {
			points = append(points, chart.Point{}) // no traffic, so no line
		}
		f := meanEstimate(b.Mean, d)
		points = append(points, chart.Point{
			X: float64(p.xPosition(b.Start.Add(p.window.step / 2))), Estimate: f.Estimate,
			Title: fmt.Sprintf("%s: %s, %s", formatTime(b.Start), f, eval.Count(b.Mean.N(), "sample")),
		})
	}
	t.Plot = chart.Trend(points, s.alertLines(p.Suite, d.Name), "")
	t.Plot.Label = fmt.Sprintf("%s over the last %s: %s", d.Name, p.window.name, t.Latest)
	for third := range time.Duration(3) {
		tick := p.since.Add((p.window.length * (2*third + 1) / 6).Truncate(p.window.step))
		t.Plot.XTicks = append(t.Plot.XTicks, chart.Tick{At: p.xPosition(tick), Text: tick.UTC().Format(timeFormat(p.window.length))})
	}
	for _, i := range p.Incidents {
		from, to := p.xPosition(i.StartedAt), p.xPosition(cmp.Or(i.EndedAt, now))
		if to > 0 && (i.Metric == d.Name || d.Name == alert.LatencyMetric && eval.IsLatency(i.Metric)) {
			t.Plot.Markers = append(t.Plot.Markers, chart.Marker{X: from, Width: to - from, Name: "!", Title: i.Title})
		}
	}
	p.Trends = append(p.Trends, t)
	return nil
}

// suiteNamed returns the server's suite if it has this name, and otherwise nil.
func (s *site) suiteNamed(name string) *suite.Suite {
	if s.Suite == nil || s.Suite.Name != name {
		return nil
	}
	return s.Suite
}

func (s *site) alertLines(suiteName, metric string) (lines []chart.ReferenceLine) {
	if s.suiteNamed(suiteName) == nil {
		return nil
	}
	for _, a := range s.Suite.Online.Alerts {
		if a.Metric == metric && a.Below != nil {
			lines = append(lines, chart.ReferenceLine{Value: *a.Below, Name: "alert below " + report.Score(*a.Below)})
		}
		if a.Metric == metric && a.Above != nil {
			lines = append(lines, chart.ReferenceLine{Value: *a.Above, Name: "alert above " + report.Score(*a.Above)})
		}
	}
	return lines
}
