package alert

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/pgtest"
)

var judge = eval.Definition{Name: "judge_score", Main: true, Min: 1, Max: 5, Judge: "acme/judge"}

// harness is a monitored suite with its own clock and webhook.
type harness struct {
	t      *testing.T
	store  *store.Store
	config Config
	now    time.Time
	events int
	log    strings.Builder

	mu       sync.Mutex
	down     bool
	received []webhookBody
}

func newHarness(t *testing.T, location string, online suite.Online) *harness {
	t.Helper()
	if location == "" {
		location = filepath.Join(t.TempDir(), "assay.db")
	}
	w := &harness{t: t, now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)}
	var err error
	w.store, err = store.Open(t.Context(), location)
	testkit.Check(err)
	t.Cleanup(func() { w.store.Close() })
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		defer w.mu.Unlock()
		var n webhookBody
		if w.down || json.NewDecoder(r.Body).Decode(&n) != nil {
			panic(http.ErrAbortHandler)
		}
		w.received = append(w.received, n)
	}))
	t.Cleanup(hook.Close)
	w.config = Config{Suite: "support", Online: online, Definitions: []eval.Definition{judge}, Getenv: func(name string) string {
		return map[string]string{DefaultWebhookEnv: hook.URL + "/secret-path"}[name]
	}}
	testkit.Check(w.store.SaveMonitor(t.Context(), store.Monitor{Suite: "support", StartedAt: w.now}, nil))
	return w
}

func (w *harness) addEvent(output string) store.Event {
	w.events++
	body, _ := json.Marshal(map[string]any{"input": "question", "output": output, "latency_ms": 900})
	events := []store.Event{{Suite: "support", RequestID: fmt.Sprint("r", w.events), Time: w.now, ReceivedAt: w.now, Body: body}}
	testkit.Check(w.store.AddEvents(w.t.Context(), events, nil))
	testkit.Check(w.store.RecordTraffic(w.t.Context(), "support", w.now.Add(time.Microsecond)))
	return events[0]
}

func (w *harness) record(e store.Event, score eval.Score, rows ...store.Score) {
	var r eval.Result
	score.Name = judge.Name
	r.Set(score)
	result, _ := json.Marshal(r)
	_, err := w.store.SaveScores(w.t.Context(), e, result, rows)
	testkit.Check(err)
}

func (w *harness) score(n int, value float64, output, conversation string) {
	for range n {
		w.record(w.addEvent(output), eval.Score{Value: value, Note: eval.Note{Status: eval.Scored, Reason: "why"}},
			store.Score{Metric: judge.Name, Value: &value, Counted: true, Conversation: conversation})
	}
}

// advance moves the clock on and has two newly started replicas check at once. It
// returns the kind and status of each message that this sent.
func (w *harness) advance(d time.Duration) (sent []string) {
	w.now = w.now.Add(d)
	before := len(w.received)
	log := slog.New(slog.NewTextHandler(&w.log, nil))
	var replicas sync.WaitGroup
	for range 2 {
		watcher, err := New(w.config, w.store, log)
		testkit.Check(err)
		replicas.Go(func() {
			ctx := w.t.Context()
			if err := errors.Join(watcher.CloseRemoved(ctx, w.now), watcher.Check(ctx, w.now), watcher.Deliver(ctx, w.now)); err != nil {
				w.t.Error(err)
			}
		})
	}
	replicas.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, n := range w.received[before:] {
		sent = append(sent, n.Alert.Kind+" "+n.Alert.Status)
	}
	return sent
}

func (w *harness) expect(d time.Duration, want ...string) {
	w.t.Helper()
	if got := w.advance(d); !slices.Equal(got, want) {
		w.t.Fatalf("at %s the messages are %q, want %q", w.now.Format(time.Kitchen), got, want)
	}
}

func (w *harness) expectText(part string) {
	w.t.Helper()
	if text := w.received[len(w.received)-1].Text; !strings.Contains(text, part) {
		w.t.Errorf("the message lacks %q:\n%s", part, text)
	}
}

func belowThree() suite.Online {
	return suite.Online{Alerts: []suite.Alert{{Metric: judge.Name, Below: new(3.0)}}}
}

func TestAnIncidentIsTwoMessagesAcrossRestartsAndReplicas(t *testing.T) {
	t.Parallel()
	pgtest.OnBothStores(t, func(t *testing.T, location string) {
		w := newHarness(t, location, belowThree())
		w.score(9, 2, "wrong", "")
		w.expect(time.Minute)
		w.score(1, 1, "<!channel> @everyone ```\x1b[2J\n& more", "")
		w.expect(time.Minute, "window firing")
		w.expectText("judge_score is below 3\nThe mean is 1.90 (95% interval 1.67 to 2.13) over 10 scores in the last 1h.")
		w.expectText("```r10 scored 1\ninput:  question\noutput: &lt;!channel&gt; @\u200beveryone ''' [2J &amp; more\nreason: why```")
		w.score(6, 5, "", "")
		w.expect(time.Minute) // 3.06: barely back
		w.score(1, 1, "", "")
		w.expect(time.Minute)
		w.score(30, 5, "", "")
		w.expect(time.Minute, "window resolved")
		w.expect(time.Minute)
		if w.received[0].Alert.ID != w.received[1].Alert.ID {
			t.Error("an incident's two messages have different ids")
		}
	})
}

func TestSilenceIsNeverHealthy(t *testing.T) {
	t.Parallel()
	w := newHarness(t, "", belowThree())
	w.score(10, 1, "", "")
	w.expect(time.Minute, "window firing")
	w.expect(2*time.Hour, "traffic firing")
	w.score(1, 5, "", "")
	w.expect(time.Minute, "traffic resolved")

	w.config.Online.Alerts = nil
	w.expect(time.Minute)
	if open, err := OpenIncidents(t.Context(), w.store, "support"); err != nil || len(open) != 0 {
		t.Errorf("a removed alert left %+v open, %v", open, err)
	}
}

func TestHealthAlerts(t *testing.T) {
	t.Parallel()
	w := newHarness(t, "", suite.Online{MaxCostPerDay: new(20.0), MaxSilence: eval.Duration(48 * time.Hour)})
	for range 3 {
		w.expect(time.Minute)
		w.record(w.addEvent(""), eval.Score{Note: eval.Note{Status: eval.Errored, Reason: "503 overloaded"}},
			store.Score{Metric: judge.Name, Counted: true})
	}
	w.expect(time.Minute, "errors firing")
	w.expectText("the judge of judge_score (acme/judge) is down")
	w.expectText("503 overloaded")
	w.score(5, 4, "", "")
	w.expect(time.Minute, "errors resolved")

	waiting := w.addEvent("")
	w.expect(9 * time.Minute)
	w.expect(2*time.Minute, "backlog firing")
	w.record(waiting, eval.Score{Note: eval.Note{Status: eval.Skipped, Reason: BudgetSpent}})
	w.expect(time.Minute, "backlog resolved", "budget firing")
	w.expect(12*time.Hour, "budget resolved")
	w.expect(time.Minute)
}

func TestAWindowThatSeldomFillsGetsAWarning(t *testing.T) {
	t.Parallel()
	w := newHarness(t, "", belowThree())
	hours := func(n, scoresEach int) (sent []string) {
		for range 2 * n {
			w.score(scoresEach, 4, "", "")
			sent = append(sent, w.advance(30*time.Minute)...)
		}
		return sent
	}
	thin, full := hours(6, 2), hours(8, 6)
	if !slices.Equal(thin, []string{"sparse firing"}) || !slices.Equal(full, []string{"sparse resolved"}) {
		t.Errorf("thin traffic sent %q and full traffic %q", thin, full)
	}
}

func TestLatencyAbove(t *testing.T) {
	t.Parallel()
	w := newHarness(t, "", suite.Online{Alerts: []suite.Alert{{Metric: eval.P95Latency, Above: new(500.0), MinSamples: 1}}})
	w.record(w.addEvent("slow"), eval.Score{}, store.Score{Metric: LatencyMetric, Value: new(900.0), Counted: true})
	w.expect(time.Minute, "window firing")
	w.expectText("p95_latency_ms is above 500\nIt is 900 ms")
}

// Twenty whole scores an hour with a spread of 0.9: three healthy days 0.2 above
// the threshold, six hours 0.8 below it, and a day of recovery.
func TestTheDetectorIsQuietUntilARealDrop(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates four days of traffic")
	}
	t.Parallel()
	w := newHarness(t, "", suite.Online{Alerts: []suite.Alert{{Metric: judge.Name, Below: new(3.5), FalseAlarmsPerWeek: 0.25}}})
	random := rand.New(rand.NewPCG(1, 2))
	hours := func(n int, mean float64) (sent []string) {
		for range 2 * n {
			for range 10 {
				w.score(1, min(max(math.Round(mean+0.9*random.NormFloat64()), 1), 5), "", "")
			}
			sent = append(sent, w.advance(30*time.Minute)...)
		}
		return sent
	}
	healthy := hours(72, 3.7)
	w.score(50, 1, "", "one angry conversation")
	healthy = append(healthy, w.advance(time.Minute)...)
	got := fmt.Sprint(healthy, hours(2, 2.7), hours(4, 2.7), hours(24, 3.7))
	if want := "[] [detector firing] [] [detector resolved]"; got != want {
		t.Errorf("messages by stretch: %s, want %s", got, want)
	}
}

func TestAMessageOutlastsItsWebhook(t *testing.T) {
	t.Parallel()
	w := newHarness(t, "", belowThree())
	w.down = true
	w.score(10, 1, "", "")
	w.expect(time.Minute)
	w.score(90, 5, "", "")
	w.expect(time.Minute)
	w.mu.Lock()
	w.down = false
	w.mu.Unlock()
	w.expect(time.Minute, "window firing", "window resolved")
	if log := w.log.String(); !strings.Contains(log, "could not be sent") || strings.Contains(log, "secret-path") {
		t.Errorf("the log must give the error and not the URL:\n%s", log)
	}
}

func TestBadAlertsAreRefusedTogether(t *testing.T) {
	t.Parallel()
	config := Config{Definitions: []eval.Definition{judge}, Getenv: func(string) string { return "" }}
	rows := []struct {
		alert suite.Alert
		want  string
	}{
		{suite.Alert{Metric: judge.Name, Below: new(5.0), FalseAlarmsPerWeek: 1}, "strictly between"},
		{suite.Alert{Metric: judge.Name, Below: new(3.0), FalseAlarmsPerWeek: 1, MinSamples: 5}, "has no window"},
		{suite.Alert{Metric: judge.Name, Below: new(3.0), WebhookEnv: "UNSET"}, `"UNSET" does not hold`},
	}
	for i, row := range rows {
		row.alert.Position = problem.Position{File: "s.yaml", Line: i + 1}
		config.Online.Alerts = append(config.Online.Alerts, row.alert)
	}
	_, err := New(config, nil, nil)
	problems, _ := problem.As(err)
	if len(problems) != len(rows) {
		t.Fatal(err)
	}
	for i, row := range rows {
		if problems[i].Line != i+1 || !strings.Contains(problems[i].Error(), row.want) {
			t.Errorf("got %v, want %q on line %d", problems[i], row.want, i+1)
		}
	}
}
