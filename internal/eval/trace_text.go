package eval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Text returns the trace as judges and people read it: a numbered entry for each step. Every further line of a text starts with a
// bar, so that no text can pass for another step. Call ids and times are left out, since they differ from run to run.
func (t Trace) Text() string { return strings.Join(t.entries(math.MaxInt, math.MaxInt), "\n") }

// Excerpt is Text in about limit characters at most. It cuts the longest tool results and documents first, then long messages,
// and then leaves out steps from the middle. Each cut is marked in place. leftOut describes them, and is empty if there are none.
func (t Trace) Excerpt(limit int) (text, leftOut string) {
	const shortestResult, messageFactor = 200, 8
	entries := t.entries(math.MaxInt, math.MaxInt)
	whole := joinedLength(entries)
	if whole <= limit {
		return strings.Join(entries, "\n"), ""
	}
	var cuts []string
	for longest := limit; joinedLength(entries) > limit && longest > shortestResult; {
		longest = max(longest*3/4, shortestResult)
		entries = t.entries(longest, longest*messageFactor)
	}
	if cut := whole - joinedLength(entries); cut > 0 {
		cuts = append(cuts, "about "+Count(cut, "character")+" from the middle of its longest texts")
	}
	if joinedLength(entries) > limit {
		head, tail := 0, len(entries)
		for room := limit; head < tail; {
			fromEnd := len(entries)-tail <= head
			next := head
			if fromEnd {
				next = tail - 1
			}
			if room -= joinedLength(entries[next : next+1]); room < 0 {
				break
			} else if fromEnd {
				tail--
			} else {
				head++
			}
		}
		steps := fmt.Sprintf("steps %d to %d", head+1, tail)
		entries, cuts = slices.Replace(entries, head, tail, "["+steps+" are left out]"), append(cuts, steps)
	}
	return strings.Join(entries, "\n"), strings.Join(cuts, ", and ")
}

func joinedLength(entries []string) (characters int) {
	for _, entry := range entries {
		characters += utf8.RuneCountInString(entry) + 1
	}
	return characters
}

var lineBreaks = strings.NewReplacer("\r\n", "\n   | ", "\n", "\n   | ", "\r", "\n   | ",
	"\u0085", "\n   | ", "\u2028", "\n   | ", "\u2029", "\n   | ")

// entries renders each step, with results and documents cut to resultLimit characters, and other texts to textLimit.
func (t Trace) entries(resultLimit, textLimit int) []string {
	show := func(text string, limit int) string {
		return lineBreaks.Replace(CutMiddle(strings.TrimSpace(text), limit))
	}
	entries := make([]string, len(t))
	for i := range t {
		step := &t[i]
		lines := []string{strconv.Itoa(i+1) + ". " + show(step.Headline(), textLimit)}
		switch {
		case step.Failed:
			lines = append(lines, strings.TrimSpace("failed: "+show(step.ResultText(), resultLimit)))
		case step.Result != nil:
			lines = append(lines, "result: "+cmp.Or(show(*step.Result, resultLimit), "(empty)"))
		}
		for _, d := range step.Documents {
			lines = append(lines, show(strings.TrimSpace("document "+d.ID)+": "+d.Text, resultLimit))
		}
		entries[i] = strings.Join(lines, "\n   ")
	}
	return entries
}

// Headline returns what a step did, without its result, as in `user: Hello` or `tool call: get_order({"id":7})`.
func (s *Step) Headline() string {
	switch s.Kind {
	case ToolCallStep:
		return "tool call: " + s.CallText()
	case RetrievalStep:
		return "retrieval: " + s.Text
	case GapStep:
		return "steps are missing: " + s.Text
	}
	if s.Role == "assistant" {
		_, answer := SplitThoughts(s.Text)
		return "assistant: " + answer
	}
	return s.Role + ": " + s.Text
}

// CallText returns a tool call as name(arguments), with the keys sorted and each number in one form. It is the same for two calls
// that differ only in how their JSON was written, so it also serves to compare calls.
func (s *Step) CallText() string {
	var arguments any
	if DecodeJSON(s.Arguments, &arguments) != nil || !IsNested(arguments) {
		return s.Name + "(" + cmp.Or(string(s.Arguments), "{}") + ")"
	}
	return s.Name + "(" + Text(MapLeaves(arguments, withoutTrailingZeros)) + ")"
}

// withoutTrailingZeros rewrites the number 2.50 as 2.5, and 2.0 as 2.
func withoutTrailingZeros(leaf any) any {
	if number, ok := leaf.(json.Number); ok && strings.Contains(string(number), ".") && !strings.ContainsAny(string(number), "eE") {
		return json.Number(strings.TrimSuffix(strings.TrimRight(string(number), "0"), "."))
	}
	return leaf
}

// CutMiddle shortens a text to about limit characters. It keeps both ends, since an error or a conclusion often comes last.
func CutMiddle(text string, limit int) string {
	const markLength = 40
	if len(text) <= limit {
		return text
	}
	runes := []rune(text)
	if len(runes)-markLength <= limit {
		return text
	}
	head, tail := limit-limit/4, limit/4
	return fmt.Sprintf("%s […%s left out…] %s", string(runes[:head]), Count(len(runes)-limit, "character"), string(runes[len(runes)-tail:]))
}
