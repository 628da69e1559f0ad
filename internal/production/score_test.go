package production

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/production/alert"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/pgtest"
)

func TestEachEventIsScoredOnce(t *testing.T) {
	t.Parallel()
	pgtest.OnBothStores(t, func(t *testing.T, location string) {
		r, yaml := newHarness(t, location), judgedSuite+sampleAll+"cache: none"
		r.listen(yaml).send(eventLines(0, 20, "fine")) // as if it crashed before scoring
		n := r.serve(yaml)
		n.awaitScored(20)
		duplicates := eventLines(0, 20, "changed") + eventLines(20, 22, "terrible") + eventLines(21, 22, "again")
		n.equalJSON("the answer to duplicates", n.send(duplicates), `{"received":23,"sampled":23}`)
		n.send(`{"request_id": "step", "input": "q", "output": "", "tool_calls": [{"name": "search"}]}`)
		samples := n.awaitScored(23)
		first, step := samples["r0"], samples["step"]
		n.equalJSON("calls to the judge", len(n.judgePrompts()), 22)
		n.equalJSON("a sample", []any{first.Output, first.Scores, first.Score("rouge_l").Status},
			[]any{"fine", map[string]int{"helpfulness": 5}, eval.Skipped})
		n.equalJSON("a tool call", step.Score("helpfulness").Status, eval.Skipped)

		seen := 0
		for after := new(""); after != nil; seen++ {
			after = n.fetch("limit=10&after=" + *after).Next
		}
		n.equalJSON("pages", seen, 3)
		worst := n.fetch("order=worst&limit=2&since=1h")
		n.equalJSON("the worst", []string{worst.Metric, worst.Samples[0].Output, worst.Samples[1].Output},
			[]string{"helpfulness", "terrible", "terrible"})
		n.expectMetrics(`assay_score_samples{metric="helpfulness",suite="support"} 22`, `assay_queue_events{suite="support"} 0`)
	})
}

func TestWorkersTakeTheSuiteFromTheStore(t *testing.T) {
	t.Parallel()
	r := newHarness(t, pgtest.NewDatabase(t))
	r.options.NoScore = true
	r.startWorker()
	n := r.serve(judgedSuite + sampleAll)
	n.send(eventLines(0, 3, "fine"))
	n.awaitScored(3)

	n = r.serve(strings.Replace(judgedSuite, "[rouge, helpfulness]", "[safety, code_tests]", 1) + sampleAll)
	r.eventually("the worker declines code", func() bool { return r.hasLogged("--allow-code") })
	n.send(eventLines(3, 4, "fine"))
	r.options.AllowCode = true
	r.startWorker()
	n.equalJSON("scores under the changed suite", n.awaitScored(4)["r3"].Scores, map[string]int{"safety": 5})
}

// A verdict costs $0.10 and could cost $1.024, so a budget of $2 pays for ten.
func TestTheDailyBudgetIsShared(t *testing.T) {
	t.Parallel()
	r := newHarness(t, pgtest.NewDatabase(t))
	yaml := judgedSuite + "online: {sample_rate: 1, max_cost_per_day: 2}"
	n := r.serve(yaml)
	r.serve(yaml).send(eventLines(0, 15, "fine"))
	n.send(eventLines(15, 30, "fine"))
	statuses := map[string]int{}
	for _, s := range n.awaitScored(30) {
		score := s.Score("helpfulness")
		statuses[fmt.Sprint(score.Status, ": ", score.Reason)]++
	}
	n.equalJSON("statuses", statuses, map[string]int{"scored: because": 10, "skipped: " + alert.BudgetSpent: 20})
	n.equalJSON("calls", len(n.judgePrompts()), 10)
}

func TestADeadJudgeIsAnAlertAndNeverAZero(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]func(context.Context) error{
		"the key was refused":      func(context.Context) error { return &llm.StopError{Err: errors.New("the key was refused")} },
		"scoring took longer than": func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		r := newHarness(t, "")
		hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { _ = request.Write(r) }))
		defer hook.Close()
		r.beforeJudge, r.options.JobTimeout, r.options.Getenv = before, time.Second, func(string) string { return hook.URL }
		n := r.serve(judgedSuite + "online: {sample_rate: 1, alerts: [{metric: helpfulness, below: 3, every: 100ms}]}")
		n.send(eventLines(0, 5, "fine"))
		s := n.awaitScored(5)["r0"]
		if score := s.Score("helpfulness"); len(s.Scores) > 0 || score.Status != eval.Errored || !strings.Contains(score.Reason, name) {
			t.Errorf("%s: %+v", name, s)
		}
		r.eventually("the webhook hears of it", func() bool {
			return r.hasLogged(`"title":"the judge of helpfulness (local/judge) is down"`)
		})
	}
}

func TestRetentionTakesEventsAndTheirVerdicts(t *testing.T) {
	t.Parallel()
	n := newHarness(t, "").serve(judgedSuite + sampleAll)
	st := n.Env.Store
	testkit.Check(st.Cache().Put(t.Context(), "of an offline run", "m", nil))
	n.send(eventLines(0, 2, "fine"))
	n.awaitScored(2)
	for _, row := range []struct {
		hours           time.Duration
		samples, cached int
	}{{719, 2, 2}, {721, 0, 1}} {
		testkit.Check(n.deleteExpired(t.Context(), time.Now().Add(row.hours*time.Hour)))
		cached, err := st.CacheStats(t.Context())
		testkit.Check(err)
		n.equalJSON("samples and cached models", []int{len(n.fetch("").Samples), len(cached)}, []int{row.samples, row.cached})
	}
}

func TestOnlyFairSamplesEnterMeans(t *testing.T) {
	t.Parallel()
	sc := &eventScorer{suite: newHarness(t, "").load(judgedSuite + "online: {sample_rate: 0, exclude_forced: true}")}
	for name, row := range map[string]struct {
		force bool
		note  eval.Note
		want  bool
	}{
		"an ordinary score":              {want: true},
		"a forced event":                 {force: true},
		"a low scorer outside the audit": {note: eval.Note{Stratum: eval.StratumLow}},
		"a low scorer in the audit":      {note: eval.Note{Stratum: eval.StratumLow, Audited: true}, want: true},
	} {
		var result eval.Result
		row.note.Status = eval.Scored
		result.Set(eval.Score{Name: "helpfulness", Value: 2, Note: row.note})
		if rows := sc.scoreRows(&event.Event{RequestID: "r", Force: row.force}, &result); len(rows) != 1 || rows[0].Counted != row.want {
			t.Errorf("%s: %+v", name, rows)
		}
	}
}

func TestARowLeavesOutTheAnswer(t *testing.T) {
	t.Parallel()
	s, err := DecodeSample(store.Event{Body: []byte(`{"request_id": "r1", "input": "q", "output": "wrong", "context": ["c"],
		"fields": {"order": 9007199254740993}}`)})
	got := eval.Text(s.DatasetRow("right", "me", time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)))
	want := `{"added_at":"2026-03-02","added_by":"me","context":["c"],"expected":"right","id":"prod-r1",` +
		`"input":"q","order":9007199254740993,"source":"production:r1"}`
	if err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
