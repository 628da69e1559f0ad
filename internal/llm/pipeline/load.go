package pipeline

import (
	"slices"
	"time"

	"github.com/assay/assay/internal/llm"
)

// load is an amount of traffic, or a rate of it per second, in the two units that providers limit.
type load struct{ calls, tokens float64 }

// loadOf sizes a request at four bytes a token. Only the ratios between requests matter.
func loadOf(r *llm.Request) load {
	return load{calls: 1, tokens: messageOverhead + float64(promptBytes(r))/4}
}

func (a load) plus(b load) load     { return load{a.calls + b.calls, a.tokens + b.tokens} }
func (a load) minus(b load) load    { return load{a.calls - b.calls, a.tokens - b.tokens} }
func (a load) times(f float64) load { return load{a.calls * f, a.tokens * f} }

// mark is the load that a model had accepted by some moment.
type mark struct {
	at       time.Time
	accepted load
}

// ticket is an attempt as it was sent.
type ticket struct {
	at time.Time
	// before is all that was sent earlier, so before.calls numbers the attempt.
	size, before load
}

// meter counts the attempts at one model. An attempt counts as accepted until it
// is refused, since a refusal comes at once and a reply may take a minute.
type meter struct {
	sent, refused load
	// refusalShare is the share of about the last twenty attempts that were refused.
	refusalShare float64
	// older is the start of the recent past: a second and ten calls ago or more, once there have been that many.
	older, newer mark
	// lastSecond has the accepted attempts of the last second. It is kept from the first refusal on.
	lastSecond []ticket
}

const (
	// shareWeight is the weight of one attempt in refusalShare.
	shareWeight = 0.05
	// safeSecond allows for the jitter between two requests on their way to the server.
	safeSecond = time.Second + 5*time.Millisecond
)

func (m *meter) accepted() load { return m.sent.minus(m.refused) }

func (m *meter) countSent(now time.Time, size load) ticket {
	if here := (mark{now, m.accepted()}); m.sent.calls == 0 {
		m.older, m.newer = here, here
	} else if now.Sub(m.newer.at) >= time.Second && here.accepted.calls-m.newer.accepted.calls >= 10 {
		m.older, m.newer = m.newer, here
	}
	sent := ticket{at: now, size: size, before: m.sent}
	m.sent = m.sent.plus(size)
	m.refusalShare *= 1 - shareWeight
	for len(m.lastSecond) > 0 && now.Sub(m.lastSecond[0].at) > safeSecond {
		m.lastSecond = m.lastSecond[1:]
	}
	if m.refused.calls > 0 {
		m.lastSecond = append(m.lastSecond, sent)
	}
	return sent
}

// countRefused returns the mark of the moment when the refused attempt was sent.
func (m *meter) countRefused(sent ticket) mark {
	here := mark{sent.at, sent.before.minus(m.refused)}
	m.refused = m.refused.plus(sent.size)
	m.refusalShare += shareWeight
	m.lastSecond = slices.DeleteFunc(m.lastSecond, func(other ticket) bool { return other.before == sent.before })
	return here
}

// tokensBefore returns the tokens accepted in the second before an attempt.
func (m *meter) tokensBefore(sent ticket) (tokens float64) {
	for _, other := range m.lastSecond {
		if other.before.calls < sent.before.calls {
			tokens += other.size.tokens
		}
	}
	return tokens
}

// whenBelow returns the time from which the last second holds at most this many tokens, or none at all.
func (m *meter) whenBelow(tokens float64) time.Time {
	for _, sent := range slices.Backward(m.lastSecond) {
		if tokens -= sent.size.tokens; tokens < 0 {
			return sent.at.Add(safeSecond)
		}
	}
	return time.Time{}
}
