package pairwise

import (
	"cmp"
	"context"
	"errors"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric/judge/judgekit"
)

// Match is two outputs for one case, for the judge to compare.
type Match struct {
	Case *eval.Case
	A, B *eval.Result
}

// Side is the outcome of a match, or of one of its orders. It is empty after an error.
type Side string

// The outcomes.
const (
	A   Side = "a"
	B   Side = "b"
	Tie Side = "tie"
)

// Order is the judge's answer for one order of a match's outputs.
type Order struct {
	Winner Side   `json:"winner,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Error says why there is no winner.
	Error string `json:"error,omitempty"`
	// Unreadable is set if the reply held no verdict. The reply is then in Raw.
	Unreadable bool   `json:"unreadable,omitzero"`
	Raw        string `json:"raw,omitempty"`
}

// Verdict is the outcome of a match.
type Verdict struct {
	Winner Side `json:"winner,omitempty"`
	// Flip marks a tie that results from the two orders disagreeing.
	Flip bool `json:"flip,omitzero"`
	// Identical marks a tie of equal outputs, which takes no call.
	Identical bool `json:"identical,omitzero"`
	// Reason is the judge's with A shown first, or says why it was not called or gave no verdict.
	Reason string `json:"reason,omitempty"`
	// Orders has A shown first, then B shown first. It is nil if the judge was not called.
	Orders []Order `json:"orders,omitempty"`
}

// Errored reports whether the match has no outcome.
func (v Verdict) Errored() bool { return v.Winner == "" }

// Score is 1 where A wins, 0 where B does, and 0.5 for a tie. It means nothing after an error.
func (v Verdict) Score() float64 {
	switch v.Winner {
	case A:
		return 1
	case B:
		return 0
	}
	return 0.5
}

// JudgeAll judges matches and returns their verdicts in order. A failed call gives an errored verdict, unless the error
// is one that stops a run. In a batch it returns llm.ErrPending once every call is queued. progress may be nil.
func (j *Judge) JudgeAll(ctx context.Context, asker llm.Asker, matches []Match, progress func(done, total int)) ([]Verdict, error) {
	return judgekit.JudgeAll(ctx, matches, j.suite.MaxConcurrency, progress, func(ctx context.Context, m Match) (Verdict, error) {
		return j.judgeMatch(ctx, asker, m)
	})
}

func (j *Judge) judgeMatch(ctx context.Context, asker llm.Asker, m Match) (Verdict, error) {
	if v, decided := j.decideWithoutJudge(m); decided {
		return v, nil
	}
	forward, err := j.judgeOrder(ctx, asker, m, A)
	if err != nil && !errors.Is(err, llm.ErrPending) {
		return Verdict{}, err
	}
	backward, secondErr := j.judgeOrder(ctx, asker, m, B)
	if err = cmp.Or(secondErr, err); err != nil {
		return Verdict{}, err
	}
	v := Verdict{Winner: forward.Winner, Reason: forward.Reason, Orders: []Order{forward, backward}}
	switch {
	case forward.Error != "" || backward.Error != "":
		v.Winner, v.Reason = "", cmp.Or(forward.Error, backward.Error)
	case forward.Winner != backward.Winner:
		v.Winner, v.Flip, v.Reason = Tie, true, "the verdict changed with the order of the outputs"
	}
	return v, nil
}

// decideWithoutJudge decides the matches that need no judge.
func (j *Judge) decideWithoutJudge(m Match) (Verdict, bool) {
	if failure := cmp.Or(m.A.Error, m.B.Error); failure != "" {
		return Verdict{Reason: "a target gave no output: " + failure}, true
	}
	if m.A.TextWithCalls() == m.B.TextWithCalls() {
		return Verdict{Winner: Tie, Identical: true}, true
	}
	switch a, b := j.failedRequired(m.A), j.failedRequired(m.B); {
	case a != "" && b != "":
		return Verdict{Winner: Tie, Reason: "both outputs failed a required metric"}, true
	case a != "":
		return Verdict{Winner: B, Reason: "the other output failed the required metric " + a}, true
	case b != "":
		return Verdict{Winner: A, Reason: "the other output failed the required metric " + b}, true
	}
	return Verdict{}, false
}

// failedRequired names a required metric that a result failed, if there is one.
func (j *Judge) failedRequired(r *eval.Result) string {
	for _, m := range j.suite.Metrics {
		if score := r.Score(m.Name()); m.Common.Required && score.Status == eval.Scored && !m.Passes(score) {
			return m.Name()
		}
	}
	return ""
}

func (j *Judge) judgeOrder(ctx context.Context, asker llm.Asker, m Match, shownFirst Side) (Order, error) {
	request, err := j.request(m, shownFirst)
	var chosen choice
	if err == nil {
		chosen, err = judgekit.Ask(ctx, asker, request, j.parseReply)
	}
	switch {
	case llm.MustPropagate(ctx, err):
		return Order{}, err
	case err != nil:
		raw, unreadable := judgekit.UnreadableReply(err)
		return Order{Error: err.Error(), Unreadable: unreadable, Raw: raw}, nil
	case chosen.winner == tie:
		return Order{Winner: Tie, Reason: chosen.reason}, nil
	case (chosen.winner == first) == (shownFirst == A):
		return Order{Winner: A, Reason: chosen.reason}, nil
	}
	return Order{Winner: B, Reason: chosen.reason}, nil
}

// Plan lists the calls that a match takes, for an estimate.
func (j *Judge) Plan(m Match) []llm.PlannedCall {
	if _, decided := j.decideWithoutJudge(m); decided {
		return nil
	}
	var planned []llm.PlannedCall
	for _, shownFirst := range []Side{A, B} {
		if request, err := j.request(m, shownFirst); err == nil {
			planned = append(planned, llm.PlannedCall{Request: request})
		}
	}
	return planned
}
