package pipeline

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/llm"
)

// updateTokenEvidence looks at a refusal for the unit of the limit. If neither its headers nor its text tell,
// its size does: a limit on tokens refuses long prompts more often than short ones.
func (t *throttle) updateTokenEvidence(size load, failure *llm.Transient) {
	evidence := size.tokens/(t.sent.tokens/t.sent.calls) - 1
	switch requests, tokens := failure.RateLimit.Requests, failure.RateLimit.Tokens; {
	case requests.Limit > 0 && requests.Remaining == 0:
		evidence = -2
	case tokens.Limit > 0 && float64(tokens.Remaining) < 2*size.tokens, strings.Contains(failure.Error(), "token"):
		evidence = 2
	}
	t.tokenEvidence = min(max(t.tokenEvidence+evidence, -10), 10)
}

// minReset is the least reset time to calculate with, since some providers round it to whole seconds.
const minReset = 3 * time.Second

// guessRate starts the spacing. It takes what was accepted lately for one window's quota, and a window for a second unless told otherwise.
func (t *throttle) guessRate(now, firstRejected time.Time, retryAfter time.Duration) {
	current := checkpoint{firstRejected, t.accepted()}
	rate, elapsed := current.accepted.minus(t.older.accepted), current.at.Sub(t.older.at)
	if rate.calls < 1 || rate.tokens <= 0 {
		rate = t.sent.times(4 / t.sent.calls) // with nothing to go by, a few calls
	}
	window := max(time.Second, elapsed)
	// At the start of a run, the wait is the rest of the first window. A wait of one second may mean far less.
	if t.older.accepted.calls == 0 && retryAfter != time.Second {
		window = max(window, elapsed+retryAfter)
	}
	rate = rate.times(1 / window.Seconds())
	rate = rate.times(min(1, refillRate(t.headerLimit.Requests)/rate.calls, refillRate(t.headerLimit.Tokens)/rate.tokens))
	t.estimate = &rateEstimate{
		rate: rate, checkpoints: []checkpoint{current}, streakStart: current, rejectedAt: now,
		notBefore: now.Add(max(window-elapsed, seconds(min(1/rate.calls, maxProbeGap.Seconds())))),
	}
}

// refillRate returns the most that a nearly spent quota can give a second, or infinity if the headers do not tell.
// A quota by the day is no guide to a limit by the minute.
func refillRate(q llm.Quota) float64 {
	if q.Remaining >= q.Limit/10+1 || q.Limit == 0 || q.Reset < minReset || q.Reset > maxRetryAfter {
		return math.Inf(1)
	}
	return float64(q.Limit-q.Remaining) / q.Reset.Seconds()
}

// measureRate corrects the rate by what was accepted up to a refusal.
func (t *throttle) measureRate(current checkpoint) {
	e := t.estimate
	// Once settled, it looks back a dozen calls and a few seconds, which evens out the edges of windows.
	farEnough := func(m checkpoint) bool {
		return current.accepted.calls-m.accepted.calls >= 12 && current.at.Sub(m.at).Seconds() >= 3.5
	}
	for len(e.checkpoints) > 1 && (!e.stable || farEnough(e.checkpoints[1])) {
		e.checkpoints = slices.Delete(e.checkpoints, 0, 1)
	}
	accepted, span := current.accepted.minus(e.checkpoints[0].accepted), current.at.Sub(e.checkpoints[0].at).Seconds()
	if span <= 0 || t.inLimitedUnit(accepted) <= 0 || span < 0.75 && t.rejectedShare < 0.3 {
		return // too little to go by, and no hurry
	}
	// The count is good to half a call. The rate moves no further than the count demands.
	low, high := t.inLimitedUnit(accepted)*(1-0.5/accepted.calls)/span, t.inLimitedUnit(accepted)*(1+0.5/accepted.calls)/span
	if !e.measured {
		// During the wait after the guess, a bucket refilled but a window may not have.
		high *= span / max(current.at.Sub(e.firstSentAt).Seconds(), 0.001)
		e.checkpoints = nil
	}
	before := t.inLimitedUnit(e.rate)
	after := max(min(max(before, low), high), before/2)
	if low > before && !t.byTokens() {
		after *= min(low/before, 1.2) // a server that saves up no quota allows more than it was sent
	}
	e.rate, e.checkpoints = t.sent.times(after/t.inLimitedUnit(t.sent)), append(e.checkpoints, current)
	if e.measured && accepted.calls >= 5 && span >= 1.5 {
		e.best = load{max(e.best.calls, accepted.calls/span), max(e.best.tokens, accepted.tokens/span)}
	}
	e.measured, e.stable = true, after > 0.7*before && (e.stable || after < 1.15*before)
	// Slowing down has not stopped the refusals, so they come from something else, such as a server that is busy with others.
	maxFall := 1.8
	if t.byTokens() {
		maxFall = 2.5 // unequal prompts make for unequal measurements
	}
	if e.rate.calls*maxFall < e.best.calls && e.rate.tokens*maxFall < e.best.tokens {
		t.estimate, t.backgroundShare, t.unthrottled, t.unthrottledRate = nil, min(0.8, t.rejectedShare+0.3), current, e.rate.calls
	}
}

// recheckBackground takes refusals for a limit again if ending the spacing has got no more calls through.
func (t *throttle) recheckBackground(current checkpoint) {
	span := current.at.Sub(t.unthrottled.at).Seconds()
	if t.backgroundShare > 0 && span > 1.5 && (current.accepted.calls-t.unthrottled.accepted.calls)/span < 1.25*t.unthrottledRate {
		t.backgroundShare = 0
	}
}

// addThrottledTime counts the time since the last refusal as time at the limit, unless that was long ago.
func (t *throttle) addThrottledTime(current checkpoint, retryAfter time.Duration) {
	if retryAfter > time.Second {
		current.at = current.at.Add(retryAfter) // a window fills at any time, and ends at a regular one
	}
	if span := current.at.Sub(t.lastThrottled.at); span < outageAfter {
		t.throttled, t.throttledTime = t.throttled.plus(current.accepted.minus(t.lastThrottled.accepted)), t.throttledTime+span
	}
	t.lastThrottled = current
}

// perMinute returns the calls that the limit allows, or 0 if the refusals showed no limit.
func (t *throttle) perMinute() float64 {
	switch {
	case t.estimate == nil && t.backgroundShare > 0.1:
		return 0
	case t.throttledTime >= 10*time.Second:
		return t.throttled.calls / t.throttledTime.Minutes()
	case t.estimate != nil && t.estimate.streakStart.accepted.calls > 0:
		return 60 * t.estimate.rate.calls
	}
	return 0
}
