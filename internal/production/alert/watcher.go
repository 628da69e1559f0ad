package alert

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/store"
)

// check is one condition that can start an incident.
type check struct {
	key, kind, metric, webhookEnv string
	every                         time.Duration
	evaluate                      evalFunc
}

// evalFunc updates a check's state, Firing included, and describes what it saw.
// The description is used only when Firing has changed.
type evalFunc func(ctx context.Context, in checkInput, s *state) (finding, error)

// checkInput is what a check reads from.
type checkInput struct {
	*store.Store
	suite string
	now   time.Time
}

type finding struct {
	title, detail string
	// worst, if not nil, adds to the message the samples that are furthest past this threshold, from since onwards.
	worst *threshold
	since time.Time
}

// state is what a check stores between evaluations. Each kind of check uses only some fields.
type state struct {
	Firing    bool      `json:"firing,omitzero"`
	Title     string    `json:"title,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
	// GoodSince is when a window's mean last returned to the good side of its threshold.
	GoodSince time.Time `json:"good_since,omitzero"`
	// Amount and Seconds are exponentially decaying sums, whose ratio is a rate or a share of time.
	Amount  float64 `json:"amount,omitzero"`
	Seconds float64 `json:"seconds,omitzero"`
	// Detector has seen the scores since From, up to Position.
	Detector *stats.Detector `json:"detector,omitempty"`
	From     time.Time       `json:"from,omitzero"`
	Position int64           `json:"position,omitzero"`
}

// elapsed is the time since the last check.
func (s *state) elapsed(now time.Time) time.Duration {
	if s.CheckedAt.IsZero() {
		return 0
	}
	return now.Sub(s.CheckedAt)
}

// addDecayed decays Amount and Seconds with the time constant memory, and adds amount and elapsed to them.
func (s *state) addDecayed(amount float64, elapsed, memory time.Duration) {
	kept := math.Exp(-elapsed.Seconds() / memory.Seconds())
	s.Amount, s.Seconds = s.Amount*kept+amount, s.Seconds*kept+elapsed.Seconds()
}

// Watcher checks one suite's alerts and delivers their messages.
type Watcher struct {
	config Config
	store  *store.Store
	log    *slog.Logger
	checks []check
}

// New prepares the alerts of a loaded suite, and checks their webhooks. The error is a problem.List.
func New(config Config, st *store.Store, log *slog.Logger) (*Watcher, error) {
	checks, err := config.buildChecks()
	return &Watcher{config: config, store: st, log: log, checks: checks}, err
}

// Interval returns how often Check should be called.
func (w *Watcher) Interval() time.Duration { return w.checks[len(w.checks)-1].every }

// LacksWebhook reports whether some alert has no webhook, and so reaches only the log and the pages.
func (w *Watcher) LacksWebhook() bool {
	return slices.ContainsFunc(w.checks, func(c check) bool { return w.config.Getenv(c.webhookEnv) == "" })
}

// Check runs the checks that are due, and queues a message for each incident that starts or ends.
func (w *Watcher) Check(ctx context.Context, now time.Time) error {
	var errs []error
	for _, c := range w.checks {
		errs = append(errs, w.runCheck(ctx, c, checkInput{w.store, w.config.Suite, now}))
	}
	return errors.Join(errs...)
}

func (w *Watcher) runCheck(ctx context.Context, c check, in checkInput) error {
	stored, err := in.AlertState(ctx, in.suite, c.key)
	var s state
	if err == nil && stored.State != nil {
		err = json.Unmarshal(stored.State, &s)
	}
	// Half an interval of tolerance keeps a call that comes a moment early from delaying the check by a whole interval.
	if err != nil || in.now.Sub(s.CheckedAt) < c.every-w.Interval()/2 {
		return err
	}
	wasFiring := s.Firing
	found, err := c.evaluate(ctx, in, &s)
	if err != nil {
		return err
	}
	change := store.AlertChange{AlertState: stored, At: in.now, End: wasFiring && !s.Firing}
	if s.Firing && !wasFiring {
		s.Title, s.StartedAt = found.title, in.now
		change.Start = &store.Incident{Kind: c.kind, Metric: c.metric, Title: found.title, Detail: found.detail}
	}
	if s.Firing != wasFiring && w.config.Getenv(c.webhookEnv) != "" {
		if change.Message, err = newMessage(ctx, in, c, s, found); err != nil {
			return err
		}
	}
	s.CheckedAt = in.now
	if change.State, err = json.Marshal(s); err != nil {
		return err
	}
	applied, err := in.ChangeAlert(ctx, change)
	switch {
	case applied && change.Start != nil:
		w.log.Warn("alert: "+s.Title, "detail", found.detail)
	case applied && change.End:
		w.log.Info("resolved: "+s.Title, "detail", found.detail)
	}
	return err
}

// maxOpenIncidents is far more incidents than a suite can have open at once.
const maxOpenIncidents = 1000

// OpenIncidents returns the incidents that have not ended.
func OpenIncidents(ctx context.Context, st *store.Store, suite string) ([]store.Incident, error) {
	incidents, err := st.Incidents(ctx, suite, maxOpenIncidents)
	return slices.DeleteFunc(incidents, func(i store.Incident) bool { return !i.EndedAt.IsZero() }), err
}

// CloseRemoved ends the incidents of alerts that the suite no longer has.
func (w *Watcher) CloseRemoved(ctx context.Context, now time.Time) error {
	open, err := OpenIncidents(ctx, w.store, w.config.Suite)
	for _, incident := range open {
		if err != nil || slices.ContainsFunc(w.checks, func(c check) bool { return c.key == incident.Key }) {
			continue
		}
		var stored store.AlertState
		if stored, err = w.store.AlertState(ctx, incident.Suite, incident.Key); err == nil {
			stored.State = []byte("{}")
			_, err = w.store.ChangeAlert(ctx, store.AlertChange{AlertState: stored, At: now, End: true, Withdrawn: true})
		}
	}
	return err
}
