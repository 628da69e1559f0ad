package pipeline

import (
	"cmp"
	"math"
	"time"

	"github.com/assay/assay/internal/llm"
)

// throttle learns one model's rate limit from rejections (HTTP 429). The provider's quota is empty at every rejection, so what it
// accepted between two rejections gives the rate at which the quota refills, whether it is a token bucket or a window. The throttle
// spaces attempts just below that rate, and speeds up until the next rejection, which gives the next measurement.
//
// The constants were tuned on the servers of throttle_test.go. A throttle does not lock, and does not read the clock.
type throttle struct {
	meter
	// headerLimit is the limit in the latest response headers, and highestLimit the highest in any.
	headerLimit  llm.RateLimit
	highestLimit load
	// tokenEvidence is above 0 when the limit seems to be on tokens, and below 0 when on requests.
	tokenEvidence float64
	// lastRejected is the number of the latest attempt that was rejected.
	lastRejected float64
	// backgroundShare is the share of attempts that the server rejects at any speed. Rejections below it are no reason to slow down.
	backgroundShare float64
	// unthrottled is when spacing was turned off for that reason. The rate was then unthrottledRate calls a second.
	unthrottled     checkpoint
	unthrottledRate float64
	// inOutage is set from an outage until the next reply.
	inOutage bool
	// estimate is nil while attempts are not spaced.
	estimate *rateEstimate

	// For the run's warning: the load accepted between rejections, the time that took, and the latest of those rejections.
	throttled     load
	throttledTime time.Duration
	lastThrottled checkpoint
	// paused is set once a rejection has paused the run for over a second.
	paused bool
}

// rateEstimate is a learned rate limit, and the state of the probing for it.
type rateEstimate struct {
	// rate is per second. best is the highest that a good measurement gave.
	rate, best load
	// checkpoints are the rejections to measure from, oldest first.
	checkpoints []checkpoint
	// measured is false while rate is a guess. stable is false until two measurements agree, and after the rate falls steeply.
	measured, stable bool
	// firstSentAt is when the first attempt after the guess went out.
	firstSentAt time.Time
	// tokenWindow is the tokens in the second up to the latest rejection, with the rejected ones.
	tokenWindow float64

	// A streak is a series of rejections with nothing accepted between them. streak counts those after its first.
	streak      int
	streakStart checkpoint
	rejectedAt  time.Time
	notBefore   time.Time
	// sentSince counts the attempts since rejectedAt, the latest rejection. lastDue is when the latest of them was due.
	sentSince float64
	lastDue   time.Time
}

const (
	// outageAfter is how long a streak may last before it is treated as an outage and not as a rate limit.
	outageAfter = 90 * time.Second
	// maxProbeGap bounds the gap between attempts in a streak, and maxGap any other gap.
	maxProbeGap = 10 * time.Second
	maxGap      = time.Minute
	// liftedFactor is the multiple of the estimate at which the limit is taken to have lifted.
	liftedFactor = 50
)

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// hasMilliseconds reports whether a wait is exact: it is neither absent nor rounded up to whole seconds.
func hasMilliseconds(wait time.Duration) bool { return wait%time.Second != 0 }

func (t *throttle) byTokens() bool { return t.tokenEvidence > 0.6 }

// inLimitedUnit returns a load in the unit that the provider limits: tokens or calls.
func (t *throttle) inLimitedUnit(l load) float64 {
	if t.byTokens() {
		return l.tokens
	}
	return l.calls
}

// speedFactor returns the multiple of the rate to send at.
func (e *rateEstimate) speedFactor(now time.Time) float64 {
	if !e.stable {
		// The rate about doubles with each second's worth of calls.
		return math.Pow(2.2, max(0, e.sentSince/max(1, e.rate.calls)-0.6))
	}
	// Growing with the number of calls bounds the share of rejections at any rate: the factor passes 1 after ten calls, and 2 after
	// thirty. Each second past half a minute counts as a call, so that a rate that is far too low does not last.
	quiet := now.Sub(e.rejectedAt).Seconds()
	calls := e.sentSince + max(0, quiet-30)
	byCalls := 0.97 * math.Exp(0.003*calls+math.Pow(calls/34, 3.5))
	// Growth by time keeps a fast run from racing ahead before a rejection can come back.
	byTime := 1.15 * math.Exp(quiet*quiet*quiet/22)
	return min(byCalls, byTime)
}

// nextSendTime returns when an attempt may be sent. failures counts the failed attempts of its call so far.
func (t *throttle) nextSendTime(now time.Time, size load, failures int) time.Time {
	e := t.estimate
	if e == nil {
		return time.Time{}
	}
	factor := e.speedFactor(now)
	if factor > liftedFactor {
		t.estimate = nil
		return time.Time{}
	}
	// A call that keeps being rejected waits for more quota. It may be too long for the quota that short calls leave,
	// or its place in the queue may be the one at which the limit is exceeded each time.
	starved := failures > 2 || failures > 1 && t.byTokens()
	if starved {
		size = size.times(1 + 0.6*float64(failures-1))
	}
	due, gap := e.notBefore, t.inLimitedUnit(size)/t.inLimitedUnit(e.rate)/factor
	// Even spacing works badly for prompts of unequal length, so with many calls a second, limit each second's total instead.
	if t.byTokens() && e.rate.calls >= 8 {
		window := min(max(e.tokenWindow, 1.05*e.rate.tokens), 1.6*e.rate.tokens)
		due, gap = later(due, t.timeWhenBelow(window*factor-size.tokens)), gap/8
	}
	if e.sentSince == 0 && !starved {
		return due
	}
	return later(due, e.lastDue.Add(seconds(min(gap, maxGap.Seconds()))))
}

// onSend notes that an attempt has taken its turn.
func (t *throttle) onSend(now, due time.Time) {
	if e := t.estimate; e != nil {
		e.firstSentAt = cmp.Or(e.firstSentAt, now)
		e.sentSince++
		e.lastDue = later(due, now.Add(-20*time.Millisecond)) // so that late timers do not add up
	}
}

// onReply updates the throttle from the headers of a successful reply.
func (t *throttle) onReply(fromHeaders llm.RateLimit) {
	t.inOutage, t.backgroundShare = false, t.backgroundShare*0.9999
	before := t.highestLimit
	t.recordHeaders(fromHeaders)
	if before.calls > 0 && t.highestLimit.calls > before.calls || before.tokens > 0 && t.highestLimit.tokens > before.tokens {
		t.estimate = nil // the provider has raised it
	}
}

func (t *throttle) recordHeaders(fromHeaders llm.RateLimit) {
	t.headerLimit = cmp.Or(fromHeaders, t.headerLimit)
	t.highestLimit.calls = max(t.highestLimit.calls, float64(fromHeaders.Requests.Limit))
	t.highestLimit.tokens = max(t.highestLimit.tokens, float64(fromHeaders.Tokens.Limit))
}

// onRejection updates the throttle from an HTTP 429.
func (t *throttle) onRejection(now time.Time, sent sentAttempt, failure *llm.TransientError) {
	// Spacing starts after two rejections close together. Those with an exact wait may be further apart, since each pauses the run.
	apart := sent.before.calls - t.lastRejected
	isolated := t.rejected.calls == 0 || apart > 10 || apart > 3 && !hasMilliseconds(failure.RetryAfter)
	current, e := t.countRejected(sent), t.estimate
	t.lastRejected = sent.before.calls
	t.recordHeaders(failure.RateLimit)
	t.paused = t.paused || failure.RetryAfter > time.Second
	if e == nil {
		t.updateTokenEvidence(sent.size, failure)
		t.recheckBackground(current)
		if !isolated && !t.inOutage && t.rejectedShare >= t.backgroundShare {
			t.guessRate(now, current.at, failure.RetryAfter)
		}
		// A limit with a long window may cause only one rejection, followed by a pause.
		if t.estimate != nil || failure.RetryAfter > time.Second {
			t.addThrottledTime(current, failure.RetryAfter)
		}
		return
	}
	e.tokenWindow = t.tokensBefore(sent) + sent.size.tokens
	// Attempts that were in flight together are rejected in any order. The later rejections only correct the count.
	switch inFlight := !sent.at.After(e.rejectedAt); {
	case e.firstSentAt.IsZero():
		t.guessRate(now, e.streakStart.at, failure.RetryAfter)
		return
	case inFlight:
		if e.sentSince == 0 {
			e.streakStart.accepted = t.accepted()
		}
		return
	case current.accepted.calls > e.streakStart.accepted.calls:
		e.streak, e.streakStart = 0, current
		t.updateTokenEvidence(sent.size, failure)
		t.addThrottledTime(current, failure.RetryAfter)
		t.measureRate(current)
	case now.Sub(e.streakStart.at) > outageAfter:
		t.estimate, t.inOutage = nil, true
	default:
		e.streak++
	}
	e.rejectedAt, e.sentSince, e.notBefore = now, 0, now.Add(e.probeDelay(failure))
}

// probeDelay returns how long after a rejection to try again.
func (e *rateEstimate) probeDelay(failure *llm.TransientError) time.Duration {
	gap := 1 / e.rate.calls
	if hasMilliseconds(failure.RetryAfter) {
		// With no margin the quota would be empty again, and the next attempt rejected.
		return failure.RetryAfter + seconds(min(0.25*gap, 1))
	}
	delay := 0.55 * gap * math.Pow(1.6, float64(e.streak))
	// A token bucket would have refilled by now, so this is a fixed window, which rejects everything until its reset.
	if q := failure.RateLimit.Requests; e.streak >= 2 && q.Remaining == 0 && q.Reset > minReset {
		delay = max(delay, q.Reset.Seconds()/2)
	}
	return seconds(min(delay, maxProbeGap.Seconds()))
}
