package store

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/testkit"
)

// addEvents monitors a suite and gives it n events, r0 onwards, a minute apart from noon.
func addEvents(t *testing.T, s *Store, suite string, n int) []Event {
	t.Helper()
	testkit.Check(s.SaveMonitor(t.Context(), Monitor{Suite: suite, StartedAt: noon}, nil))
	events := make([]Event, n)
	for i := range events {
		at := noon.Add(time.Duration(i) * time.Minute)
		events[i] = Event{Suite: suite, RequestID: fmt.Sprint("r", i), Time: at, ReceivedAt: at, Body: []byte("{}")}
	}
	testkit.Check(s.AddEvents(t.Context(), events, nil))
	return events
}

func requestIDs(events []Event, err error) (ids []string) {
	for _, e := range testkit.Must(events, err) {
		ids = append(ids, e.RequestID)
	}
	return ids
}

func testEvents(t *testing.T, s, other *Store) {
	ctx := t.Context()
	events := addEvents(t, s, "e", 3)
	again := addEvents(t, other, "e", 4)
	testkit.Equal(t, "an event sent twice gets no id", []bool{again[2].ID == 0, again[3].ID == 0}, []bool{true, false})
	refused := s.AddEvents(ctx, []Event{{Suite: "e", RequestID: "lost", Body: []byte("{}")}},
		func(*sql.Tx, []int64) error { return errors.New("no queue") })
	testkit.Equal(t, "an event whose job failed", refused != nil && notFound(s.Event(ctx, "e", "lost")), true)
	testkit.Equal(t, "backlog", testkit.Must(s.Backlog(ctx, "e")), Backlog{Events: 4, Oldest: noon})

	var wins atomic.Int32
	var attempts sync.WaitGroup
	for _, handle := range []*Store{s, other, s, other} {
		attempts.Go(func() {
			if testkit.Must(handle.SaveScores(ctx, events[2], []byte("1"), []Score{{Metric: "m"}})) {
				wins.Add(1)
			}
		})
	}
	attempts.Wait()
	testkit.Equal(t, "attempts that counted", wins.Load(), 1)
	testkit.Must(s.SaveScores(ctx, events[0], []byte("2"), nil))
	testkit.Equal(t, "in order of scoring", requestIDs(s.ScoredEvents(ctx, "e", 0, 9)), []string{"r2", "r0"})
	testkit.Equal(t, "after the first", requestIDs(s.ScoredEvents(ctx, "e", 1, 9)), []string{"r0"})
	testkit.Equal(t, "latest", requestIDs(s.LatestEvents(ctx, "e", 1)), []string{"r0"})
	testkit.Equal(t, "random", requestIDs(s.RandomEvents(ctx, "e", noon.Add(time.Second), 9)), []string{"r2"})
	testkit.Equal(t, "waiting", requestIDs(s.UnscoredEvents(ctx, "e", 0, 9)), []string{"r1", "r3"})
	want := events[0]
	want.Position, want.Result = 2, []byte("2")
	testkit.Equal(t, "one event", testkit.Must(other.Event(ctx, "e", "r0")), want)

	testkit.Check(s.PruneEvents(ctx, "e", noon.Add(150*time.Second)))
	testkit.Equal(t, "scored after pruning", len(testkit.Must(s.ScoredEvents(ctx, "e", 0, 9))), 0)
	testkit.Equal(t, "waiting after pruning", requestIDs(s.UnscoredEvents(ctx, "e", 0, 9)), []string{"r3"})
	testkit.Equal(t, "pruned scores", testkit.Must(s.LatestAttempts(ctx, "e", "m", 9)), nil)
	testkit.Equal(t, "kept", testkit.Must(s.EventByID(ctx, again[3].ID)).RequestID, "r3")

	later := Monitor{Suite: "e", Version: "2", Definitions: []eval.Definition{{Name: "m", Max: 1}}, StartedAt: noon.Add(time.Hour)}
	testkit.Check(errors.Join(s.SaveMonitor(ctx, later, []byte("files")), s.RecordTraffic(ctx, "e", noon.Add(time.Minute)),
		s.RecordTraffic(ctx, "e", noon)))
	later.StartedAt, later.LastTrafficAt = noon, noon.Add(time.Minute)
	testkit.Equal(t, "monitor", testkit.Must(other.Monitor(ctx, "")), later)
	testkit.Equal(t, "bundle", string(testkit.Must(other.MonitorBundle(ctx, "e"))), "files")
}

func testScores(t *testing.T, s, _ *Store) {
	ctx := t.Context()
	scores := []Score{
		{Value: new(4.0), Counted: true, Conversation: "c"},
		{Value: new(2.5), Counted: true, Conversation: "c"},
		{Counted: true},
		{Value: new(1.0)},
		{Value: new(5.0), Counted: true},
	}
	for i, e := range addEvents(t, s, "s", len(scores)) {
		scores[i].Metric = "m"
		testkit.Must(s.SaveScores(ctx, e, []byte("{}"), scores[i:i+1]))
	}
	f := ScoreFilter{Suite: "s", Metric: "m", Since: noon}
	total := testkit.Must(s.ScoreTotal(ctx, f))
	got, _ := total.Mean.Interval(stats.Scale{})
	want, _ := stats.MeanOf([]float64{4, 2.5, 5}).Interval(stats.Scale{})
	if total.Errored != 1 || math.Abs(got.Low-want.Low)+math.Abs(got.High-want.High) > 1e-9 {
		t.Errorf("total = %+v with interval %v, want one error and %v", total, got, want)
	}
	series := testkit.Must(s.ScoreSeries(ctx, f, 2*time.Minute))
	testkit.Equal(t, "buckets", []int{series[0].Mean.N(), series[1].Mean.N(), series[2].Mean.N()}, []int{2, 0, 1})
	testkit.Equal(t, "last bucket's start", series[2].Start, noon.Add(4*time.Minute))
	testkit.Equal(t, "values", testkit.Must(s.ScoreValues(ctx, f)), []float64{2.5, 4, 5})
	testkit.Equal(t, "one a conversation", testkit.Must(s.Observations(ctx, f, 0, 9)), []Observation{{1, 4}, {5, 5}})
	testkit.Equal(t, "worst", requestIDs(s.WorstEvents(ctx, f, false, 2)), []string{"r3", "r1"})
	testkit.Equal(t, "worst where lower is better", requestIDs(s.WorstEvents(ctx, f, true, 2)), []string{"r4", "r0"})
	attempts := testkit.Must(s.LatestAttempts(ctx, "s", "m", 3))
	testkit.Equal(t, "failed attempts", []bool{attempts[0].Failed, attempts[1].Failed, attempts[2].Failed}, []bool{false, false, true})
}

func testAlerts(t *testing.T, s, other *Store) {
	ctx := t.Context()
	start := AlertChange{
		AlertState: testkit.Must(s.AlertState(ctx, "s", "k")), At: noon,
		Start: &Incident{Kind: "window", Title: "low"}, Message: &Message{Channel: "A", Body: []byte("start")},
	}
	start.State = []byte("firing")
	testkit.Equal(t, "two checks of one state",
		[]bool{testkit.Must(s.ChangeAlert(ctx, start)), testkit.Must(other.ChangeAlert(ctx, start))}, []bool{true, false})
	end := AlertChange{
		AlertState: testkit.Must(other.AlertState(ctx, "s", "k")), At: noon.Add(time.Hour), End: true,
		Message: &Message{Channel: "A", Body: []byte("end")},
	}
	testkit.Equal(t, "state", string(end.State), "firing")
	testkit.Must(other.ChangeAlert(ctx, end))
	testkit.Equal(t, "incidents", testkit.Must(s.Incidents(ctx, "s", 9)),
		[]Incident{{ID: 1, Suite: "s", Key: "k", Kind: "window", Title: "low", StartedAt: noon, EndedAt: end.At}})

	now, lease := end.At, end.At.Add(time.Minute)
	first := testkit.Must(s.ClaimMessage(ctx, "s", now, lease))
	testkit.Equal(t, "a claim while the channel's first message is out", notFound(other.ClaimMessage(ctx, "s", now, lease)), true)
	testkit.Check(s.PostponeMessage(ctx, first.ID, now))
	testkit.Equal(t, "a retry", string(testkit.Must(other.ClaimMessage(ctx, "s", now, lease)).Body), "start")
	testkit.Check(s.DeleteMessage(ctx, first.ID))
	testkit.Equal(t, "the next message", string(testkit.Must(s.ClaimMessage(ctx, "s", now, lease)).Body), "end")
}
