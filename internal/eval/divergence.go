package eval

import (
	"fmt"
	"strings"
)

// Divergence is the first step at which a broken run leaves a passing run of the same case.
type Divergence struct {
	// Step and PassingStep are numbers, from 1, in each run's Output.Steps. One is 0 if its run has no step there.
	Step        int `json:"step,omitzero"`
	PassingStep int `json:"passing_step,omitzero"`
	// Got and Want are the two steps' headlines, which may be long and have several lines. One is empty if its number is 0.
	Got  string `json:"got,omitempty"`
	Want string `json:"want,omitempty"`
}

// String describes the divergence in one short line.
func (d Divergence) String() string {
	short := func(headline string) string { return Clip(strings.Join(strings.Fields(headline), " "), 120) }
	switch {
	case d.Step == 0:
		return "it stops where the passing run has " + short(d.Want)
	case d.PassingStep == 0:
		return fmt.Sprintf("step %d is %s, where the passing run has ended", d.Step, short(d.Got))
	}
	return fmt.Sprintf("step %d is %s, where the passing run has %s", d.Step, short(d.Got), short(d.Want))
}

// FirstDivergence finds where broken leaves passing. Either may have only its calls and last answer, as in a baseline.
//
// Wording differs between any two runs, so what the agent did counts first. It looks, in this order, for the first different tool
// call, the first place where only one run stopped to talk to the user, the first different tool result, and a different last answer.
// A baseline has no earlier replies, so there the second is the first call that is made in another turn.
// ok is false if none of those differ.
func FirstDivergence(broken, passing *Output) (d Divergence, ok bool) {
	got, want := broken.Steps(), passing.Steps()
	traced := broken.Trace != nil && passing.Trace != nil
	at := func(i, j int) (Divergence, bool) {
		d := Divergence{Step: i + 1, PassingStep: j + 1}
		if i >= 0 {
			d.Got = got[i].Headline()
		}
		if j >= 0 {
			d.Want = want[j].Headline()
		}
		return d, true
	}
	gotCalls, wantCalls := got.actions(false), want.actions(false)
	// inOtherTurn compares the turns of a call that both runs made, where the passing one is a baseline's.
	inOtherTurn := func(n int) (Divergence, bool) {
		turn := got[gotCalls[n].index].Turn
		if passing.Trace != nil || turn == 0 || passing.ToolCalls[n].Turn == 0 || turn == passing.ToolCalls[n].Turn {
			return Divergence{}, false
		}
		d, _ := at(gotCalls[n].index, wantCalls[n].index)
		d.Want = fmt.Sprintf("that call in turn %d, not in turn %d", passing.ToolCalls[n].Turn, turn)
		return d, true
	}
	if n, differ := firstDifferent(gotCalls, wantCalls); differ {
		// A call that came too early and was made again went wrong the first time.
		for earlier := 0; earlier < n && n < len(gotCalls); earlier++ {
			if d, ok = inOtherTurn(earlier); ok && gotCalls[earlier].key == gotCalls[n].key {
				return d, true
			}
		}
		d, _ = at(got.actionOrNextReply(gotCalls, n), want.actionOrNextReply(wantCalls, n))
		// Of a conversation, a baseline has only the last answer, which need not be the one that came in place of the call.
		if passing.Trace == nil && n == len(wantCalls) && d.PassingStep > 0 && got[len(got)-1].Turn > 1 {
			d.Want = "no more tool calls"
		}
		return d, true
	}
	for n := range gotCalls {
		if d, ok = inOtherTurn(n); ok {
			return d, true
		}
	}
	if traced {
		gotAll, wantAll := got.actions(true), want.actions(true)
		if n, differ := firstDifferent(gotAll, wantAll); differ {
			return at(got.actionOrNextReply(gotAll, n), want.actionOrNextReply(wantAll, n))
		}
		for n := range gotCalls {
			a, b := &got[gotCalls[n].index], &want[wantCalls[n].index]
			if a.Failed != b.Failed || a.Result != nil && b.Result != nil && *a.Result != *b.Result {
				d, _ = at(gotCalls[n].index, wantCalls[n].index)
				d.Got, d.Want = a.resultHeadline(), b.resultHeadline()
				return d, true
			}
		}
	}
	if strings.TrimSpace(broken.Text) != strings.TrimSpace(passing.Text) {
		return at(got.lastAnswer(), want.lastAnswer())
	}
	return Divergence{}, false
}

// action is a tool call, whose key is its text, or a reply to the user, whose key is empty.
type action struct {
	index int
	key   string
}

func (t Trace) actions(withReplies bool) (actions []action) {
	var replies []int
	if withReplies {
		replies = t.Replies()
	}
	for i := range t {
		if t[i].Kind == ToolCallStep {
			actions = append(actions, action{i, t[i].CallText()})
		} else if len(replies) > 0 && replies[0] == i {
			actions, replies = append(actions, action{index: i}), replies[1:]
		}
	}
	return actions
}

func firstDifferent(a, b []action) (n int, differ bool) {
	for n < len(a) && n < len(b) && a[n].key == b[n].key {
		n++
	}
	return n, n < len(a) || n < len(b)
}

// actionOrNextReply returns the index of the nth action. If the run has no more, it returns that of the reply that came instead, or -1.
func (t Trace) actionOrNextReply(actions []action, n int) int {
	if n < len(actions) {
		return actions[n].index
	}
	for _, i := range t.Replies() {
		if n == 0 || i > actions[n-1].index {
			return i
		}
	}
	return -1
}

func (t Trace) lastAnswer() int {
	for i := len(t) - 1; i >= 0; i-- {
		if t[i].Role == "assistant" && t[i].Text != "" {
			return i
		}
	}
	return -1
}

func (s *Step) resultHeadline() string {
	if s.Failed {
		return "failure of " + s.Name + ": " + s.ResultText()
	}
	return "result of " + s.Name + ": " + s.ResultText()
}
