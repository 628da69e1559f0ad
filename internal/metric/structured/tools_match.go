package structured

import (
	"slices"

	"github.com/assay/assay/internal/eval"
)

// maximumMatching pairs as many of n wanted things with m given ones as fits allows. It uses augmenting paths (Kuhn's algorithm),
// since a loose expectation can take a strict one's only match. owner has, for each given thing, its wanted one or -1.
func maximumMatching(n, m int, fits func(i, j int) bool) (owner, missing []int) {
	owner = slices.Repeat([]int{-1}, m)
	tried := make([]bool, m)
	var assign func(i int) bool
	assign = func(i int) bool {
		for j := range m {
			if owner[j] < 0 && fits(i, j) {
				owner[j] = i
				return true
			}
		}
		for j := range m {
			if owner[j] >= 0 && !tried[j] && fits(i, j) {
				if tried[j] = true; assign(owner[j]) {
					owner[j] = i
					return true
				}
			}
		}
		return false
	}
	for i := range n {
		// A search that fails changes nothing, so the dead ends that it found hold for the next one too.
		if assign(i) {
			clear(tried)
		} else {
			missing = append(missing, i)
		}
	}
	return owner, missing
}

// pairing is the expected calls and the calls made, both cut down to those that count, with the most pairs that can be made of them.
type pairing struct {
	*callRules
	want, got      []toolCall
	failedCalls    []toolCall
	owner, missing []int
}

func (r *callRules) pair(want, got []toolCall) pairing {
	p := pairing{callRules: r}
	p.want = slices.DeleteFunc(slices.Clone(want), func(c toolCall) bool { return !r.counts(c.name) })
	for _, call := range got {
		switch {
		case !r.counts(call.name):
		case r.dropFailed && call.failed(r.failed):
			p.failedCalls = append(p.failedCalls, call)
		default:
			p.got = append(p.got, call)
		}
	}
	p.owner, p.missing = maximumMatching(len(p.want), len(p.got), p.fits)
	return p
}

func (p pairing) fits(i, j int) bool {
	return p.want[i].name == p.got[j].name && p.difference(p.want[i], p.got[j]) == ""
}

func (p pairing) difference(want, got toolCall) string {
	switch {
	case got.malformed:
		return "the arguments of " + got.name + " are not a JSON object: " + formatValue(got.arguments)
	case want.arguments == nil:
		return p.arguments.brokenPattern(want.name, got.arguments)
	}
	return p.arguments.difference(want.name, want.arguments, got.arguments)
}

// f1 is the harmonic mean of the shares of the two lists that are paired.
func (p pairing) f1() float64 {
	if len(p.want)+len(p.got) == 0 {
		return 1
	}
	return 2 * float64(len(p.want)-len(p.missing)) / float64(len(p.want)+len(p.got))
}

// firstMistake returns nil if the calls pass. It blames the order only if nothing else is wrong.
func (p pairing) firstMistake() *Mistake {
	var missing *Mistake
	if len(p.missing) > 0 && !p.missingCalls {
		missing = p.explainMissing(p.want[p.missing[0]])
	}
	j := slices.Index(p.owner, -1)
	if j < 0 || p.extraCalls {
		if missing == nil && p.ordered {
			return p.orderMistake()
		}
		return missing
	}
	extra := p.got[j]
	var unmade []toolCall
	for _, i := range p.missing {
		unmade = append(unmade, p.want[i])
	}
	if meant, ok := closest(extra, unmade); ok {
		return &Mistake{WrongArguments, extra.name, extra.number, p.difference(meant, extra)}
	}
	mistake := &Mistake{Kind: UnexpectedCall, Tool: extra.name, Step: extra.number}
	mistake.Reason = "unexpected call of " + extra.name + " with " + formatArguments(extra.arguments)
	switch {
	case missing == nil:
	case !hasTool(p.want, extra.name) && !hasTool(p.got, missing.Tool):
		mistake.Reason = "called " + extra.name + ", expected " + missing.Tool
	default:
		mistake.Reason += "; " + missing.Reason
	}
	return mistake
}

func hasTool(calls []toolCall, name string) bool {
	return slices.ContainsFunc(calls, func(call toolCall) bool { return call.name == name })
}

func (p pairing) explainMissing(want toolCall) *Mistake {
	var spare []toolCall
	for j, call := range p.got {
		if p.owner[j] < 0 {
			spare = append(spare, call)
		}
	}
	mistake := &Mistake{Kind: MissingCall, Tool: want.name, Reason: "a call of " + want.name + " is missing"}
	switch got, ok := closest(want, spare); {
	case ok:
		return &Mistake{WrongArguments, want.name, got.number, p.difference(want, got)}
	case !hasTool(p.got, want.name) && hasTool(p.failedCalls, want.name):
		mistake.Reason = "every call of " + want.name + " failed"
	case !hasTool(p.got, want.name):
		mistake.Reason = want.name + " was never called"
	case want.arguments != nil:
		mistake.Reason = "a call of " + want.name + " with " + formatArguments(want.arguments) + " is missing"
	}
	return mistake
}

// closest returns the call of the same tool that shares the most arguments with call, and the earliest of those that tie.
func closest(call toolCall, others []toolCall) (best toolCall, found bool) {
	arguments, _ := call.arguments.(map[string]any)
	most := -1
	for _, other := range others {
		if other.name != call.name {
			continue
		}
		theirs, _ := other.arguments.(map[string]any)
		shared := 0
		for key, value := range arguments {
			if their, has := theirs[key]; has && eval.Text(value) == eval.Text(their) {
				shared++
			}
		}
		if shared > most {
			best, most = other, shared
		}
	}
	return best, most >= 0
}

// orderMistake checks that the expected calls are a subsequence of those made, or, if calls may be missing, the reverse.
// Taking the earliest match each time finds a subsequence whenever there is one.
func (p pairing) orderMistake() *Mistake {
	short, long, fits := p.want, p.got, p.fits
	if p.missingCalls {
		short, long, fits = p.got, p.want, func(j, i int) bool { return p.fits(i, j) }
	}
	next := 0
	for n, call := range short {
		for next < len(long) && !fits(n, next) {
			next++
		}
		if next++; next <= len(long) {
			continue
		}
		if !p.missingCalls {
			call = p.got[slices.Index(p.owner, n)]
		}
		return &Mistake{WrongOrder, call.name, call.number, call.name + " was called out of order"}
	}
	return nil
}
