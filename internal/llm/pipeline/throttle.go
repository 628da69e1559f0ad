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
	// stated is what the latest headers said, and highest the most that any said.
	stated  llm.RateLimit
	highest load
	// tokenEvidence is above 0 when the limit seems to be on tokens, and below 0 when on requests.
	tokenEvidence float64
	// lastRefused is the number of the latest attempt that was refused.
	lastRefused float64
	// noise is the refusalShare that the server has shown at any speed, and so is no reason to slow down.
	noise float64
	// freed is when the spacing was ended on that account, at freedRate calls a second.
	freed     mark
	freedRate float64
	// down is set from an outage until the next reply.
	down bool
	// limit is nil while attempts are not spaced.
	limit *estimate

	// For the run's warning: what was accepted between refusals, over how long, and the latest of those refusals.
	throttled     load
	throttledTime time.Duration
	latest        mark
	// paused is set once a refusal has held the run back for over a second.
	paused bool
}

// estimate is a learnt rate limit, and where the probing of it stands.
type estimate struct {
	// rate is per second. best is the highest that a good measurement gave.
	rate, best load
	// marks are the refusals to measure from, oldest first.
	marks []mark
	// measured is false while rate is a guess. settled is false until two measurements agree, and after a steep fall.
	measured, settled bool
	// resumed is when the first attempt after the guess went out.
	resumed time.Time
	// tokenWindow is the tokens in the second up to the latest refusal, with the refused ones.
	tokenWindow float64

	// A streak is refusals with nothing accepted between them. streak counts those after its first.
	streak      int
	streakStart mark
	refusedAt   time.Time
	notBefore   time.Time
	// released counts the attempts since the latest refusal, and last is when the latest of them was due.
	released float64
	last     time.Time
}

const (
	// outage is how long a streak may last before it is taken for something other than a rate limit.
	outage = 90 * time.Second
	// longestProbe bounds the gap between attempts in a streak, and longestGap any other gap.
	longestProbe = 10 * time.Second
	longestGap   = time.Minute
	// liftedGain is the multiple of the estimate at which the limit is taken to have lifted.
	liftedGain = 50
)

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// exact tells a wait in milliseconds from none, and from one that was rounded up to whole seconds.
func exact(wait time.Duration) bool { return wait%time.Second != 0 }

func (t *throttle) byTokens() bool { return t.tokenEvidence > 0.6 }

// amount reads a load in the unit that the provider limits.
func (t *throttle) amount(l load) float64 {
	if t.byTokens() {
		return l.tokens
	}
	return l.calls
}

// gain returns the multiple of the rate to send at.
func (e *estimate) gain(now time.Time) float64 {
	if !e.settled {
		// The rate about doubles with each second's worth of calls.
		return math.Pow(2.2, max(0, e.released/max(1, e.rate.calls)-0.6))
	}
	// Growth by calls bounds the share of refusals at any rate: the gain passes 1 after ten calls, and 2 after thirty.
	// So that a rate far too low does not last, each second past half a minute counts as a call.
	quiet := now.Sub(e.refusedAt).Seconds()
	calls := e.released + max(0, quiet-30)
	byCalls := 0.97 * math.Exp(0.003*calls+math.Pow(calls/34, 3.5))
	// Growth by time keeps a fast run from racing ahead before a refusal can come back.
	byTime := 1.15 * math.Exp(quiet*quiet*quiet/22)
	return min(byCalls, byTime)
}

// due returns when an attempt may go. failures counts those of its call so far.
func (t *throttle) due(now time.Time, size load, failures int) time.Time {
	e := t.limit
	if e == nil {
		return time.Time{}
	}
	gain := e.gain(now)
	if gain > liftedGain {
		t.limit = nil
		return time.Time{}
	}
	// A call that keeps being refused waits for more room. It may be too long for what the short ones leave,
	// or its place in line may be the one at which the limit is passed each time.
	starved := failures > 2 || failures > 1 && t.byTokens()
	if starved {
		size = size.times(1 + 0.6*float64(failures-1))
	}
	due, gap := e.notBefore, t.amount(size)/t.amount(e.rate)/gain
	// Even spacing suits unequal prompts badly, so where a second holds many, what counts is their total.
	if t.byTokens() && e.rate.calls >= 8 {
		window := min(max(e.tokenWindow, 1.05*e.rate.tokens), 1.6*e.rate.tokens)
		due, gap = later(due, t.whenBelow(window*gain-size.tokens)), gap/8
	}
	if e.released == 0 && !starved {
		return due
	}
	return later(due, e.last.Add(seconds(min(gap, longestGap.Seconds()))))
}

// release notes that an attempt has taken its turn.
func (t *throttle) release(now, due time.Time) {
	if e := t.limit; e != nil {
		e.resumed = cmp.Or(e.resumed, now)
		e.released++
		e.last = later(due, now.Add(-20*time.Millisecond)) // so that late timers do not add up
	}
}

// reply takes in a reply's headers.
func (t *throttle) reply(stated llm.RateLimit) {
	t.down, t.noise = false, t.noise*0.9999
	before := t.highest
	t.noteHeaders(stated)
	if before.calls > 0 && t.highest.calls > before.calls || before.tokens > 0 && t.highest.tokens > before.tokens {
		t.limit = nil // the provider has raised it
	}
}

func (t *throttle) noteHeaders(stated llm.RateLimit) {
	t.stated = cmp.Or(stated, t.stated)
	t.highest = load{max(t.highest.calls, float64(stated.Requests.Limit)), max(t.highest.tokens, float64(stated.Tokens.Limit))}
}

// refusal takes in a 429.
func (t *throttle) refusal(now time.Time, sent ticket, failure *llm.Transient) {
	// It takes two refusals close together to start the spacing. Those with an exact wait come singly, as each pauses the run.
	apart := sent.before.calls - t.lastRefused
	stray := t.refused.calls == 0 || apart > 10 || apart > 3 && !exact(failure.RetryAfter)
	here, e := t.countRefused(sent), t.limit
	t.lastRefused = sent.before.calls
	t.noteHeaders(failure.RateLimit)
	t.paused = t.paused || failure.RetryAfter > time.Second
	if e == nil {
		t.weighUnit(sent.size, failure)
		t.checkNoise(here)
		if !stray && !t.down && t.refusalShare >= t.noise {
			t.guess(now, here.at, failure.RetryAfter)
		}
		// A long window may cost only one refusal, and a pause.
		if t.limit != nil || failure.RetryAfter > time.Second {
			t.addThrottled(here, failure.RetryAfter)
		}
		return
	}
	e.tokenWindow = t.tokensBefore(sent) + sent.size.tokens
	// Attempts that were in flight together are refused in any order. The later refusals only correct the count.
	switch inFlight := !sent.at.After(e.refusedAt); {
	case e.resumed.IsZero():
		t.guess(now, e.streakStart.at, failure.RetryAfter)
		return
	case inFlight:
		if e.released == 0 {
			e.streakStart.accepted = t.accepted()
		}
		return
	case here.accepted.calls > e.streakStart.accepted.calls:
		e.streak, e.streakStart = 0, here
		t.weighUnit(sent.size, failure)
		t.addThrottled(here, failure.RetryAfter)
		t.measure(here)
	case now.Sub(e.streakStart.at) > outage:
		t.limit, t.down = nil, true
	default:
		e.streak++
	}
	e.refusedAt, e.released, e.notBefore = now, 0, now.Add(e.probeDelay(failure))
}

// probeDelay returns how long after a refusal to try again.
func (e *estimate) probeDelay(failure *llm.Transient) time.Duration {
	gap := 1 / e.rate.calls
	if exact(failure.RetryAfter) {
		// With no margin the quota would be empty again, and the next attempt refused.
		return failure.RetryAfter + seconds(min(0.25*gap, 1))
	}
	delay := 0.55 * gap * math.Pow(1.6, float64(e.streak))
	// A bucket would have had room by now, so this is a window, and it stays shut until the reset.
	if q := failure.RateLimit.Requests; e.streak >= 2 && q.Remaining == 0 && q.Reset > shortestReset {
		delay = max(delay, q.Reset.Seconds()/2)
	}
	return seconds(min(delay, longestProbe.Seconds()))
}
