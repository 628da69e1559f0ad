package pipeline

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/llm"
)

// weighUnit looks at a refusal for the unit of the limit. If neither its headers nor its text tell,
// its size does: a limit on tokens refuses long prompts more often than short ones.
func (t *throttle) weighUnit(size load, failure *llm.Transient) {
	evidence := size.tokens/(t.sent.tokens/t.sent.calls) - 1
	switch requests, tokens := failure.RateLimit.Requests, failure.RateLimit.Tokens; {
	case requests.Limit > 0 && requests.Remaining == 0:
		evidence = -2
	case tokens.Limit > 0 && float64(tokens.Remaining) < 2*size.tokens, strings.Contains(failure.Error(), "token"):
		evidence = 2
	}
	t.tokenEvidence = min(max(t.tokenEvidence+evidence, -10), 10)
}

// shortestReset is the least reset time to calculate with, since some providers round it to whole seconds.
const shortestReset = 3 * time.Second

// guess starts the spacing. It takes what was accepted lately for one window's quota, and a window for a second unless told otherwise.
func (t *throttle) guess(now, firstRefused time.Time, retryAfter time.Duration) {
	here := mark{firstRefused, t.accepted()}
	rate, elapsed := here.accepted.minus(t.older.accepted), here.at.Sub(t.older.at)
	if rate.calls < 1 || rate.tokens <= 0 {
		rate = t.sent.times(4 / t.sent.calls) // with nothing to go by, a few calls
	}
	window := max(time.Second, elapsed)
	// At the start of a run, the wait is the rest of the first window. A wait of one second may mean far less.
	if t.older.accepted.calls == 0 && retryAfter != time.Second {
		window = max(window, elapsed+retryAfter)
	}
	rate = rate.times(1 / window.Seconds())
	rate = rate.times(min(1, refill(t.stated.Requests)/rate.calls, refill(t.stated.Tokens)/rate.tokens))
	t.limit = &estimate{
		rate: rate, marks: []mark{here}, streakStart: here, refusedAt: now,
		notBefore: now.Add(max(window-elapsed, seconds(min(1/rate.calls, longestProbe.Seconds())))),
	}
}

// refill returns the most that a nearly spent quota can give a second, or infinity if the headers do not tell.
// A quota by the day is no guide to a limit by the minute.
func refill(q llm.Quota) float64 {
	if q.Remaining >= q.Limit/10+1 || q.Limit == 0 || q.Reset < shortestReset || q.Reset > maxRetryAfter {
		return math.Inf(1)
	}
	return float64(q.Limit-q.Remaining) / q.Reset.Seconds()
}

// measure corrects the rate by what was accepted up to a refusal.
func (t *throttle) measure(here mark) {
	e := t.limit
	// Once settled, it looks back a dozen calls and a few seconds, which evens out the edges of windows.
	farEnough := func(m mark) bool {
		return here.accepted.calls-m.accepted.calls >= 12 && here.at.Sub(m.at).Seconds() >= 3.5
	}
	for len(e.marks) > 1 && (!e.settled || farEnough(e.marks[1])) {
		e.marks = slices.Delete(e.marks, 0, 1)
	}
	accepted, span := here.accepted.minus(e.marks[0].accepted), here.at.Sub(e.marks[0].at).Seconds()
	if span <= 0 || t.amount(accepted) <= 0 || span < 0.75 && t.refusalShare < 0.3 {
		return // too little to go by, and no hurry
	}
	// The count is good to half a call. The rate moves no further than the count demands.
	low, high := t.amount(accepted)*(1-0.5/accepted.calls)/span, t.amount(accepted)*(1+0.5/accepted.calls)/span
	if !e.measured {
		// During the wait after the guess, a bucket refilled but a window may not have.
		high *= span / max(here.at.Sub(e.resumed).Seconds(), 0.001)
		e.marks = nil
	}
	before := t.amount(e.rate)
	after := max(min(max(before, low), high), before/2)
	if low > before && !t.byTokens() {
		after *= min(low/before, 1.2) // a server that saves up no quota allows more than it was sent
	}
	e.rate, e.marks = t.sent.times(after/t.amount(t.sent)), append(e.marks, here)
	if e.measured && accepted.calls >= 5 && span >= 1.5 {
		e.best = load{max(e.best.calls, accepted.calls/span), max(e.best.tokens, accepted.tokens/span)}
	}
	e.measured, e.settled = true, after > 0.7*before && (e.settled || after < 1.15*before)
	// Slowing down has not stopped the refusals, so they come from something else, such as a server that is busy with others.
	fall := 1.8
	if t.byTokens() {
		fall = 2.5 // unequal prompts make for unequal measurements
	}
	if e.rate.calls*fall < e.best.calls && e.rate.tokens*fall < e.best.tokens {
		t.limit, t.noise, t.freed, t.freedRate = nil, min(0.8, t.refusalShare+0.3), here, e.rate.calls
	}
}

// checkNoise takes refusals for a limit again if ending the spacing has got no more calls through.
func (t *throttle) checkNoise(here mark) {
	span := here.at.Sub(t.freed.at).Seconds()
	if t.noise > 0 && span > 1.5 && (here.accepted.calls-t.freed.accepted.calls)/span < 1.25*t.freedRate {
		t.noise = 0
	}
}

// addThrottled counts the time since the last refusal as time at the limit, unless that was long ago.
func (t *throttle) addThrottled(here mark, retryAfter time.Duration) {
	if retryAfter > time.Second {
		here.at = here.at.Add(retryAfter) // a window fills at any time, and ends at a regular one
	}
	if span := here.at.Sub(t.latest.at); span < outage {
		t.throttled, t.throttledTime = t.throttled.plus(here.accepted.minus(t.latest.accepted)), t.throttledTime+span
	}
	t.latest = here
}

// perMinute returns the calls that the limit allows, or 0 if the refusals showed no limit.
func (t *throttle) perMinute() float64 {
	switch {
	case t.limit == nil && t.noise > 0.1:
		return 0
	case t.throttledTime >= 10*time.Second:
		return t.throttled.calls / t.throttledTime.Minutes()
	case t.limit != nil && t.limit.streakStart.accepted.calls > 0:
		return 60 * t.limit.rate.calls
	}
	return 0
}
