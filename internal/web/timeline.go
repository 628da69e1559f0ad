package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/web/chart"
)

// A page's timelines share pageSteps and pageCharacters, but each has room for at least minSteps.
const (
	pageSteps, minSteps, maxSteps = 1200, 20, 300
	pageCharacters, minCharacters = 600_000, 300
	// stepsAround is how many steps are kept on each side of a marked one.
	stepsAround = 3
	// foldAbove is the length above which a text shows only its start until it is opened.
	foldAbove = 280
)

// timeline draws the steps of one sample.
type timeline struct {
	Rows []timelineRow
	// Counts describes the whole trace, whatever Rows leave out.
	Counts []string
	// Ending says why the steps stopped, if that is known.
	Ending         *badge
	Partial, Timed bool
	// Dropped is set if only the calls and the last answer are left of the trace.
	Dropped bool
	Open    bool
}

// timelineRow is a step, the start of a turn, a turn's checks, or a note on steps that are left out.
type timelineRow struct {
	Step    *stepView
	Turn    int
	Checks  []eval.TurnCheck
	LeftOut string
}

type stepView struct {
	*eval.Step
	Number int
	// Anchor is the element's id. Label says who or what acted, and Class styles it.
	Anchor, Label, Class string
	// Nested is set for a step that is part of another.
	Nested                      bool
	Body, Thoughts, Args, Reply *excerpt
	Ranking                     *rankingView
	Marks                       []stepMark
	Duration                    string
	// Left and Width place the step's bar within the trace's duration.
	Left, Width chart.Fraction
}

// stepMark is a finding about a step.
type stepMark struct{ Tone, Label, Text, Anchor string }

// excerpt is a text that may be too long to show at once.
type excerpt struct {
	Text string
	// Preview is set if the text is folded. LeftOut counts the characters cut from its end.
	Preview string
	LeftOut int
}

func newExcerpt(text string, limit int, fold bool) *excerpt {
	e, length := &excerpt{Text: text}, utf8.RuneCountInString(text)
	if length > limit {
		e.Text, e.LeftOut = string([]rune(text)[:limit]), length-limit
	}
	if fold && (length > foldAbove || strings.Count(text, "\n") > 5) {
		e.Preview = snippet(e.Text)
	}
	return e
}

// timelineOptions says what a timeline shows beside the steps. The zero value shows the steps alone, as a labeller must see them.
type timelineOptions struct {
	// anchor starts the id of each step.
	anchor string
	// marks is keyed by the step's number.
	marks    map[int][]stepMark
	checks   []eval.TurnCheck
	relevant []string
	// timelines counts those of the page.
	timelines int
}

func stepAnchor(prefix string, number int) string { return fmt.Sprint(prefix, "step-", number) }

func newTimeline(output *eval.Output, o timelineOptions) *timeline {
	steps, share := output.Steps(), max(o.timelines, 1)
	t := &timeline{Counts: countSteps(steps), Ending: ending(output.Ended), Dropped: output.TraceDropped, Open: true}
	_, t.Partial = steps.Partial()
	shown := stepsToShow(steps, o.marks, min(max(pageSteps/share, minSteps), maxSteps))
	limit, end := textLimit(steps, shown, pageCharacters/share), 0.0
	for _, s := range steps {
		if s.StartMS != nil && s.DurationMS != nil {
			end = max(end, *s.StartMS+*s.DurationMS)
		}
	}
	checks := slices.SortedStableFunc(slices.Values(o.checks), func(a, b eval.TurnCheck) int { return cmp.Compare(a.Turn, b.Turn) })
	addChecksBefore := func(turn int) {
		n := 0
		for n < len(checks) && checks[n].Turn < turn {
			n++
		}
		if n > 0 {
			t.Rows, checks = append(t.Rows, timelineRow{Checks: checks[:n]}), checks[n:]
		}
	}
	next, turn := 0, 0
	for _, i := range shown {
		if i > next {
			t.Rows = append(t.Rows, timelineRow{LeftOut: describeLeftOut(next+1, i)})
		}
		if next = i + 1; steps[i].Turn > turn {
			turn = steps[i].Turn
			addChecksBefore(turn)
			t.Rows = append(t.Rows, timelineRow{Turn: turn})
		}
		step := newStepView(&steps[i], i+1, limit, o)
		if step.StartMS != nil && step.DurationMS != nil && end > 0 {
			step.Left, step.Width = chart.Fraction(*step.StartMS/end), chart.Fraction(max(*step.DurationMS/end, 0.01))
			step.Left = min(step.Left, 1-step.Width)
		}
		t.Rows, t.Timed = append(t.Rows, timelineRow{Step: step}), t.Timed || step.Duration != ""
	}
	if len(checks) > 0 { // These include the checks of turns that were never reached.
		t.Rows = append(t.Rows, timelineRow{Checks: checks})
	}
	return t
}

func describeLeftOut(first, last int) string {
	if first == last {
		return "Step " + eval.Thousands(first) + " is left out of this page"
	}
	return fmt.Sprintf("Steps %s to %s are left out of this page", eval.Thousands(first), eval.Thousands(last))
}

func newStepView(s *eval.Step, number, limit int, o timelineOptions) *stepView {
	v := &stepView{Step: s, Number: number, Anchor: stepAnchor(o.anchor, number), Marks: o.marks[number], Nested: s.Parent > 0}
	switch s.Kind {
	case eval.ToolCallStep:
		var arguments bytes.Buffer
		_ = json.Compact(&arguments, s.Arguments) // A report's file indents them. They are valid JSON, or absent.
		v.Label, v.Class, v.Args = "tool call", "call", newExcerpt(arguments.String(), limit, true)
		if s.Result != nil {
			v.Reply = newExcerpt(*s.Result, limit, true)
		}
	case eval.RetrievalStep:
		v.Label, v.Class, v.Body = "retrieval", "call", newExcerpt(s.Text, limit, true)
		v.Ranking = newRankingView(s.Documents, o.relevant, 0, limit*documentsPerText)
		v.Ranking.Missed = nil // Another retrieval may have found them.
	case eval.GapStep:
		v.Label, v.Class, v.Body = "gap", "gap", newExcerpt("Steps are missing here: "+s.Text, limit, false)
	default:
		thoughts, text := "", s.Text
		if v.Label, v.Class = s.Role, "message"; s.Role == "assistant" {
			thoughts, text = eval.SplitThoughts(text)
			v.Class = "assistant"
		}
		if v.Body = newExcerpt(text, limit, s.Role == "system"); thoughts != "" {
			v.Thoughts = newExcerpt(thoughts, limit, false)
		}
	}
	if s.DurationMS != nil {
		v.Duration = formatDuration(*s.DurationMS)
	}
	return v
}

func formatDuration(ms float64) string {
	switch {
	case ms < 1:
		return "<1 ms"
	case ms < 999.5:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.1f s", ms/1000)
}

// stepsToShow returns the indexes of about most steps: the marked ones with their neighbours, the first
// failures and gaps, and then both ends of the trace.
func stepsToShow(steps eval.Trace, marks map[int][]stepMark, most int) (shown []int) {
	kept := map[int]bool{}
	for number := range marks {
		for i := max(number-1-stepsAround, 0); i < min(number+stepsAround, len(steps)); i++ {
			kept[i] = true
		}
	}
	for i := range steps {
		if (steps[i].Failed || steps[i].Kind == eval.GapStep) && len(kept) < most/2 {
			kept[i] = true
		}
	}
	for n := 0; n < len(steps) && (n == 0 || len(kept) < most || len(steps) <= most); n++ {
		kept[n], kept[len(steps)-1-n] = true, true
	}
	for i := range steps {
		if kept[i] {
			shown = append(shown, i)
		}
	}
	return shown
}

// documentsPerText is how many texts' room the documents of one retrieval share.
const documentsPerText = 5

// textLimit returns the length at which texts must be cut for the shown steps to fit in about room characters.
func textLimit(steps eval.Trace, shown []int, room int) (limit int) {
	for limit = room; limit > minCharacters; limit /= 2 {
		total := 0
		for _, i := range shown {
			s, passages := &steps[i], 0
			for _, d := range s.Documents {
				passages += len(d.Text)
			}
			total += min(len(s.Text), limit) + min(len(s.Arguments), limit) + min(len(s.ResultText()), limit)
			total += min(passages, limit*documentsPerText)
		}
		if total <= room {
			break
		}
	}
	return max(limit, minCharacters)
}

func countSteps(steps eval.Trace) []string {
	turns, calls, failed := 0, 0, 0
	for _, s := range steps {
		if turns = max(turns, s.Turn); s.Kind == eval.ToolCallStep {
			calls++
		}
		if s.Failed {
			failed++
		}
	}
	counts := []string{eval.Count(len(steps), "step")}
	if turns > 0 {
		counts = append(counts, eval.Count(turns, "turn"))
	}
	if calls > 0 {
		counts = append(counts, eval.Count(calls, "tool call"))
	}
	if failed > 0 {
		counts = append(counts, eval.Count(failed, "failure"))
	}
	return counts
}

func ending(end eval.TraceEnd) *badge {
	switch end {
	case "":
		return nil
	case eval.EndDone:
		return &badge{"finished", tonePlain}
	}
	return &badge{"stopped at " + string(end), toneUnsure}
}
