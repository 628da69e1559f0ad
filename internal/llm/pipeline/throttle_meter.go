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

// checkpoint is the load that a model had accepted by some moment.
type checkpoint struct {
	at       time.Time
	accepted load
}

// sentAttempt is an attempt as it was sent.
type sentAttempt struct {
	at time.Time
	// before is the total load sent earlier, so before.calls is the attempt's sequence number.
	size, before load
}

// meter counts the attempts to call one model. An attempt counts as accepted until it
// is rejected, since a rejection comes at once and a reply may take a minute.
type meter struct {
	sent, rejected load
	// rejectedShare is the share of about the last twenty attempts that were rejected.
	rejectedShare float64
	// older is where guessRate measures from: at least a second and ten calls ago, once there have been that many. newer replaces it next.
	older, newer checkpoint
	// lastSecond has the accepted attempts of the last second. It is kept from the first rejection on.
	lastSecond []sentAttempt
}

const (
	// shareWeight is the weight of one attempt in rejectedShare.
	shareWeight = 0.05
	// paddedSecond allows for the jitter between two requests on their way to the server.
	paddedSecond = time.Second + 5*time.Millisecond
)

func (m *meter) accepted() load { return m.sent.minus(m.rejected) }

func (m *meter) countSent(now time.Time, size load) sentAttempt {
	if current := (checkpoint{now, m.accepted()}); m.sent.calls == 0 {
		m.older, m.newer = current, current
	} else if now.Sub(m.newer.at) >= time.Second && current.accepted.calls-m.newer.accepted.calls >= 10 {
		m.older, m.newer = m.newer, current
	}
	sent := sentAttempt{at: now, size: size, before: m.sent}
	m.sent = m.sent.plus(size)
	m.rejectedShare *= 1 - shareWeight
	for len(m.lastSecond) > 0 && now.Sub(m.lastSecond[0].at) > paddedSecond {
		m.lastSecond = m.lastSecond[1:]
	}
	if m.rejected.calls > 0 {
		m.lastSecond = append(m.lastSecond, sent)
	}
	return sent
}

// countRejected counts a rejection, and returns the checkpoint for the moment when that attempt was sent.
func (m *meter) countRejected(sent sentAttempt) checkpoint {
	current := checkpoint{sent.at, sent.before.minus(m.rejected)}
	m.rejected = m.rejected.plus(sent.size)
	m.rejectedShare += shareWeight
	m.lastSecond = slices.DeleteFunc(m.lastSecond, func(other sentAttempt) bool { return other.before == sent.before })
	return current
}

// tokensBefore returns the tokens accepted in the second before an attempt.
func (m *meter) tokensBefore(sent sentAttempt) (tokens float64) {
	for _, other := range m.lastSecond {
		if other.before.calls < sent.before.calls {
			tokens += other.size.tokens
		}
	}
	return tokens
}

// timeWhenBelow returns the earliest time at which the preceding second holds at most this many tokens, or is empty.
func (m *meter) timeWhenBelow(tokens float64) time.Time {
	for _, sent := range slices.Backward(m.lastSecond) {
		if tokens -= sent.size.tokens; tokens < 0 {
			return sent.at.Add(paddedSecond)
		}
	}
	return time.Time{}
}
