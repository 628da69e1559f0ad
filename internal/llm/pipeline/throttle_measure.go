package pipeline

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/llm"
)

// updateTokenEvidence uses a rejection to work out whether the limit is on tokens or on requests. If neither its headers nor
// its text say, it uses the request's size: a limit on tokens rejects long prompts more often than short ones.
func (t *throttle) updateTokenEvidence(size load, failure *llm.TransientError) {
	evidence := size.tokens/(t.sent.tokens/t.sent.calls) - 1
	switch requests, tokens := failure.RateLimit.Requests, failure.RateLimit.Tokens; {
	case requests.Limit > 0 && requests.Remaining == 0:
		evidence = -2
	case tokens.Limit > 0 && float64(tokens.Remaining) < 2*size.tokens, strings.Contains(failure.Error(), "token"):
		evidence = 2
	}
	t.tokenEvidence = min(max(t.tokenEvidence+evidence, -10), 10)
}

// minReset is the shortest reset time that is precise enough to use, since some providers round it to whole seconds.
const minReset = 3 * time.Second

// guessRate starts spacing attempts, at a first guess of the rate. It assumes that the recently accepted load is one window's quota,
// and that a window lasts a second unless there is a sign that it is longer.
func (t *throttle) guessRate(now, firstRejected time.Time, retryAfter time.Duration) {
	current := checkpoint{firstRejected, t.accepted()}
	rate, elapsed := current.accepted.minus(t.older.accepted), current.at.Sub(t.older.at)
	if rate.calls < 1 || rate.tokens <= 0 {
		rate = t.sent.times(4 / t.sent.calls) // with no data, assume a few calls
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

// refillRate returns the highest rate per second at which a nearly spent quota can refill, or infinity if the headers do not say.
// It ignores a daily quota, which says nothing about the limit per minute.
func refillRate(q llm.Quota) float64 {
	if q.Remaining >= q.Limit/10+1 || q.Limit == 0 || q.Reset < minReset || q.Reset > maxRetryAfter {
		return math.Inf(1)
	}
	return float64(q.Limit-q.Remaining) / q.Reset.Seconds()
}

// measureRate corrects the estimated rate, from the load that was accepted up to a rejection.
func (t *throttle) measureRate(current checkpoint) {
	e := t.estimate
	// Once the rate is stable, measure over a dozen calls and a few seconds, which smooths out the boundaries between windows.
	farEnough := func(m checkpoint) bool {
		return current.accepted.calls-m.accepted.calls >= 12 && current.at.Sub(m.at).Seconds() >= 3.5
	}
	for len(e.checkpoints) > 1 && (!e.stable || farEnough(e.checkpoints[1])) {
		e.checkpoints = slices.Delete(e.checkpoints, 0, 1)
	}
	accepted, span := current.accepted.minus(e.checkpoints[0].accepted), current.at.Sub(e.checkpoints[0].at).Seconds()
	if span <= 0 || t.inLimitedUnit(accepted) <= 0 || span < 0.75 && t.rejectedShare < 0.3 {
		return // too little data, and rejections are rare enough to wait for more
	}
	// The count is accurate to half a call. Move the rate only as far as is needed to agree with it.
	low, high := t.inLimitedUnit(accepted)*(1-0.5/accepted.calls)/span, t.inLimitedUnit(accepted)*(1+0.5/accepted.calls)/span
	if !e.measured {
		// During the wait after the guess, a bucket refilled but a window may not have.
		high *= span / max(current.at.Sub(e.firstSentAt).Seconds(), 0.001)
		e.checkpoints = nil
	}
	before := t.inLimitedUnit(e.rate)
	after := max(min(max(before, low), high), before/2)
	if low > before && !t.byTokens() {
		after *= min(low/before, 1.2) // a server that allows no bursts has a higher limit than this shows
	}
	e.rate, e.checkpoints = t.sent.times(after/t.inLimitedUnit(t.sent)), append(e.checkpoints, current)
	if e.measured && accepted.calls >= 5 && span >= 1.5 {
		e.best = load{max(e.best.calls, accepted.calls/span), max(e.best.tokens, accepted.tokens/span)}
	}
	e.measured, e.stable = true, after > 0.7*before && (e.stable || after < 1.15*before)
	// If slowing down has not stopped the rejections, they have another cause, such as a server that is busy with other users.
	maxFall := 1.8
	if t.byTokens() {
		maxFall = 2.5 // unequal prompts make for unequal measurements
	}
	if e.rate.calls*maxFall < e.best.calls && e.rate.tokens*maxFall < e.best.tokens {
		t.estimate, t.backgroundShare, t.unthrottled, t.unthrottledRate = nil, min(0.8, t.rejectedShare+0.3), current, e.rate.calls
	}
}

// recheckBackground treats rejections as a rate limit again if turning spacing off did not get more calls through.
func (t *throttle) recheckBackground(current checkpoint) {
	span := current.at.Sub(t.unthrottled.at).Seconds()
	if t.backgroundShare > 0 && span > 1.5 && (current.accepted.calls-t.unthrottled.accepted.calls)/span < 1.25*t.unthrottledRate {
		t.backgroundShare = 0
	}
}

// addThrottledTime counts the time since the last rejection as time spent at the limit, unless that rejection was long ago.
func (t *throttle) addThrottledTime(current checkpoint, retryAfter time.Duration) {
	if retryAfter > time.Second {
		current.at = current.at.Add(retryAfter) // measure between the ends of windows, which are regular
	}
	if span := current.at.Sub(t.lastThrottled.at); span < outageAfter {
		t.throttled, t.throttledTime = t.throttled.plus(current.accepted.minus(t.lastThrottled.accepted)), t.throttledTime+span
	}
	t.lastThrottled = current
}

// perMinute returns the calls a minute that the limit allows, or 0 if the rejections showed no limit.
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
