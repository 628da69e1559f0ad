package pipeline

import (
	"cmp"
	"math"
	"time"

	"github.com/assay/assay/internal/llm"
)

// throttle learns one model's rate limit. The provider's quota is empty at every refusal, so what it accepted between two
// refusals is the rate at which it refills, whether it keeps a bucket or a window. The throttle spaces attempts just below
// that rate, and speeds up until the next refusal, which gives the next measurement.
//
// The constants were tuned on the servers of throttle_test.go. A throttle does not lock, and does not read the clock.
type throttle struct {
	meter
	// headerLimit is what the latest headers said, and highest the most that any said.
	headerLimit  llm.RateLimit
	highestLimit load
	// tokenEvidence is above 0 when the limit seems to be on tokens, and below 0 when on requests.
	tokenEvidence float64
	// lastRejected is the number of the latest attempt that was refused.
	lastRejected float64
	// backgroundShare is the rejectedShare that the server has shown at any speed, and so is no reason to slow down.
	backgroundShare float64
	// unthrottled is when the spacing was ended on that account, at unthrottledRate calls a second.
	unthrottled     checkpoint
	unthrottledRate float64
	// inOutage is set from an outage until the next reply.
	inOutage bool
	// estimate is nil while attempts are not spaced.
	estimate *rateEstimate

	// For the run's warning: what was accepted between refusals, over how long, and the latest of those refusals.
	throttled     load
	throttledTime time.Duration
	lastThrottled checkpoint
	// paused is set once a refusal has held the run back for over a second.
	paused bool
}

// rateEstimate is a learnt rate limit, and where the probing of it stands.
type rateEstimate struct {
	// rate is per second. best is the highest that a good measurement gave.
	rate, best load
	// checkpoints are the refusals to measure from, oldest first.
	checkpoints []checkpoint
	// measured is false while rate is a guess. settled is false until two measurements agree, and after a steep fall.
	measured, stable bool
	// firstSentAt is when the first attempt after the guess went out.
	firstSentAt time.Time
	// tokenWindow is the tokens in the second up to the latest refusal, with the refused ones.
	tokenWindow float64

	// A streak is refusals with nothing accepted between them. streak counts those after its first.
	streak      int
	streakStart checkpoint
	rejectedAt  time.Time
	notBefore   time.Time
	// sentSince counts the attempts since the latest refusal, and last is when the latest of them was due.
	sentSince float64
	lastDue   time.Time
}

const (
	// outageAfter is how long a streak may last before it is taken for something other than a rate limit.
	outageAfter = 90 * time.Second
	// maxProbeGap bounds the gap between attempts in a streak, and maxGap any other gap.
	maxProbeGap = 10 * time.Second
	maxGap      = time.Minute
	// liftedFactor is the multiple of the estimate at which the limit is taken to have lifted.
	liftedFactor = 50
)

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// hasMilliseconds tells a wait in milliseconds from none, and from one that was rounded up to whole seconds.
func hasMilliseconds(wait time.Duration) bool { return wait%time.Second != 0 }

func (t *throttle) byTokens() bool { return t.tokenEvidence > 0.6 }

// inLimitedUnit reads a load in the unit that the provider limits.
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
	// Growth by calls bounds the share of refusals at any rate: the gain passes 1 after ten calls, and 2 after thirty.
	// So that a rate far too low does not last, each second past half a minute counts as a call.
	quiet := now.Sub(e.rejectedAt).Seconds()
	calls := e.sentSince + max(0, quiet-30)
	byCalls := 0.97 * math.Exp(0.003*calls+math.Pow(calls/34, 3.5))
	// Growth by time keeps a fast run from racing ahead before a refusal can come back.
	byTime := 1.15 * math.Exp(quiet*quiet*quiet/22)
	return min(byCalls, byTime)
}

// nextSendTime returns when an attempt may go. failures counts those of its call so far.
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
	// A call that keeps being refused waits for more room. It may be too long for what the short ones leave,
	// or its place in line may be the one at which the limit is passed each time.
	starved := failures > 2 || failures > 1 && t.byTokens()
	if starved {
		size = size.times(1 + 0.6*float64(failures-1))
	}
	due, gap := e.notBefore, t.inLimitedUnit(size)/t.inLimitedUnit(e.rate)/factor
	// Even spacing suits unequal prompts badly, so where a second holds many, what counts is their total.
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

// onReply takes in a reply's headers.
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
	t.highestLimit = load{max(t.highestLimit.calls, float64(fromHeaders.Requests.Limit)), max(t.highestLimit.tokens, float64(fromHeaders.Tokens.Limit))}
}

// onRejection takes in a 429.
func (t *throttle) onRejection(now time.Time, sent sentAttempt, failure *llm.Transient) {
	// It takes two refusals close together to start the spacing. Those with an exact wait come singly, as each pauses the run.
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
		// A long window may cost only one refusal, and a pause.
		if t.estimate != nil || failure.RetryAfter > time.Second {
			t.addThrottledTime(current, failure.RetryAfter)
		}
		return
	}
	e.tokenWindow = t.tokensBefore(sent) + sent.size.tokens
	// Attempts that were in flight together are refused in any order. The later refusals only correct the count.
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

// probeDelay returns how long after a refusal to try again.
func (e *rateEstimate) probeDelay(failure *llm.Transient) time.Duration {
	gap := 1 / e.rate.calls
	if hasMilliseconds(failure.RetryAfter) {
		// With no margin the quota would be empty again, and the next attempt refused.
		return failure.RetryAfter + seconds(min(0.25*gap, 1))
	}
	delay := 0.55 * gap * math.Pow(1.6, float64(e.streak))
	// A bucket would have had room by now, so this is a window, and it stays shut until the reset.
	if q := failure.RateLimit.Requests; e.streak >= 2 && q.Remaining == 0 && q.Reset > minReset {
		delay = max(delay, q.Reset.Seconds()/2)
	}
	return seconds(min(delay, maxProbeGap.Seconds()))
}
