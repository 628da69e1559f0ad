package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// Diagnostics is what a stack's calls revealed about each model: throttling, truncated prompts and unknown endings.
// Workers send it to the coordinator as JSON.
type Diagnostics struct {
	// Traffic is empty until an attempt gets HTTP 429, and then has every model that was called.
	Traffic     map[string]Traffic    `json:"traffic,omitempty"`
	Truncations map[string]Truncation `json:"truncations,omitempty"`
	// Endings counts the judges' replies that had an unknown ending.
	Endings map[string]eval.UnknownEndings `json:"endings,omitempty"`
}

// Traffic counts the live attempts to call one model. Rejected counts those that got HTTP 429.
type Traffic struct {
	Provider string `json:"provider"`
	Accepted int    `json:"accepted"`
	Rejected int    `json:"refused"`
	// PerMinute is the number of calls a minute that the model's rate limit allows, or 0 if no limit was found.
	PerMinute float64 `json:"per_minute"`
	// Paused says that a rejection paused the run for over a second.
	Paused bool `json:"paused"`
}

// measuredCalls returns the number of calls that PerMinute was measured on.
func (t Traffic) measuredCalls() int {
	if t.PerMinute == 0 {
		return 0
	}
	return t.Accepted
}

// Diagnostics returns what the calls so far have revealed.
func (s *Stack) Diagnostics() Diagnostics {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := Diagnostics{Traffic: map[string]Traffic{}, Truncations: maps.Clone(s.truncations), Endings: maps.Clone(s.endings)}
	anyRejected := false
	for name, r := range s.routes {
		r.limiter.mu.Lock()
		t := &r.throttle
		d.Traffic[name] = Traffic{r.endpoint.ProviderName, int(t.accepted().calls), int(t.rejected.calls), t.perMinute(), t.paused}
		anyRejected = anyRejected || t.rejected.calls > 0
		r.limiter.mu.Unlock()
	}
	if !anyRejected {
		clear(d.Traffic)
	}
	return d
}

// Add merges in the diagnostics of another process that worked at the same time, and so shared the rate limits.
// d must come from Stack.Diagnostics.
func (d Diagnostics) Add(other Diagnostics) {
	for name, more := range other.Endings {
		addEndings(d.Endings, name, more)
	}
	for name, more := range other.Traffic {
		t := d.Traffic[name]
		sum := Traffic{more.Provider, t.Accepted + more.Accepted, t.Rejected + more.Rejected, t.PerMinute + more.PerMinute, false}
		sum.Paused = t.Paused || more.Paused
		// A process that found no limit still used a part of it, in proportion to its calls.
		if measured := cmp.Or(t.measuredCalls(), more.measuredCalls()); measured > 0 && (t.PerMinute == 0 || more.PerMinute == 0) {
			sum.PerMinute *= float64(sum.Accepted) / float64(measured)
		}
		d.Traffic[name] = sum
	}
	for name, found := range other.Truncations {
		if found.AtLeast > d.Truncations[name].AtLeast {
			d.Truncations[name] = found
		}
	}
}

// Warnings returns a warning for each model that was throttled, read only part of a prompt, or judged with an unknown ending.
func (d Diagnostics) Warnings() (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(d.Traffic)) {
		t := d.Traffic[name]
		attempts := t.Accepted + t.Rejected
		// Rejections did not slow the run if they hit under 1% of attempts, showed no limit and caused no pause.
		if t.Rejected == 0 || t.PerMinute == 0 && !t.Paused && 100*t.Rejected < attempts {
			continue
		}
		warning := fmt.Sprintf("%s was throttled: the provider refused %d of %d attempts with HTTP 429", name, t.Rejected, attempts)
		if t.PerMinute > 0 {
			warning += fmt.Sprintf(" and allowed about %s a minute; "+
				"to stay under its limit, set requests_per_minute: %s under providers.%s",
				roundToTwoDigits(t.PerMinute, math.Round), roundToTwoDigits(0.95*d.providerRate(t.Provider), math.Floor), t.Provider)
		} else if t.Paused {
			warning += fmt.Sprintf("; to avoid its waits, set requests_per_minute under providers.%s to your account's limit", t.Provider)
		}
		warnings = append(warnings, warning)
	}
	for _, name := range slices.Sorted(maps.Keys(d.Truncations)) {
		t := d.Truncations[name]
		warnings = append(warnings, fmt.Sprintf("%s counted %d input tokens for a prompt of at least %d, "+
			"so it probably read only part of it; "+
			"raise the server's context window (for Ollama, set OLLAMA_CONTEXT_LENGTH) and run again", name, t.Counted, t.AtLeast))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Endings)) {
		e := d.Endings[name]
		warnings = append(warnings, fmt.Sprintf("%d replies of the judge %s had an unknown ending (%s), so they may be cut short; "+
			"assay used them as they were", e.Count, name, e.List()))
	}
	return warnings
}

// providerRate returns the total calls a minute, over all of a provider's models, at which the first of them reaches its limit.
func (d Diagnostics) providerRate(provider string) float64 {
	calls, minutes := 0, 0.0
	for _, t := range d.Traffic {
		if t.Provider == provider {
			calls += t.Accepted
			minutes = max(minutes, float64(t.Accepted)/cmp.Or(t.PerMinute, math.Inf(1)))
		}
	}
	return float64(calls) / minutes
}

// roundToTwoDigits rounds to two significant digits.
func roundToTwoDigits(x float64, round func(float64) float64) string {
	exponent := math.Floor(math.Log10(x)) - 1
	unit := math.Pow(10, exponent)
	return strconv.FormatFloat(round(x/unit)*unit, 'f', max(0, -int(exponent)), 64)
}

// endingPrefix starts the journal's key for a judge's call whose reply had an unknown ending.
const endingPrefix = "ending:"

type unknownEnding struct {
	Model string `json:"model"`
	Word  string `json:"word"`
}

// recordUnknownEnding counts a judge's reply that has an unknown ending. A journal record keeps a replayed reply from counting twice.
func (s *Stack) recordUnknownEnding(ctx context.Context, c *call, reply *llm.Reply) error {
	if reply.UnknownEnding == "" || c.Role != eval.JudgeRole {
		return nil
	}
	if s.config.Journal != nil {
		if _, counted, err := s.config.Journal.Get(context.WithoutCancel(ctx), endingPrefix+c.key); counted || err != nil {
			return storeError("reading the journal", err)
		}
	}
	found := &unknownEnding{c.Model, reply.UnknownEnding}
	s.countEnding(found)
	return s.writeJournal(ctx, endingPrefix+c.key, found)
}

func (s *Stack) countEnding(found *unknownEnding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	addEndings(s.endings, found.Model, eval.UnknownEndings{Count: 1, Words: []string{found.Word}})
}

func addEndings(byModel map[string]eval.UnknownEndings, name string, more eval.UnknownEndings) {
	sum := byModel[name]
	sum.Add(more)
	byModel[name] = sum
}
