package eval

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// thoughtTags are the marks between which models write their thoughts, where the server leaves those in the text.
var thoughtTags = []struct{ opening, closing string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<reasoning>", "</reasoning>"},                // gpt-oss on Bedrock
	{"<seed:think>", "</seed:think>"},              // Seed-OSS
	{"[THINK]", "[/THINK]"},                        // Mistral
	{"◁think▷", "◁/think▷"},                        // Kimi
	{"<|begin_of_thought|>", "<|end_of_thought|>"}, // OpenThinker
	{"<|START_THINKING|>", "<|END_THINKING|>"},     // Cohere
	{"<|channel>thought", "<channel|>"},            // Gemma
}

// SplitThoughts splits a reply's text into the thoughts that it begins with and the answer. A text with no thoughts comes
// back unchanged. The answer has none left, so splitting it again, as a re-score does, changes nothing.
func SplitThoughts(text string) (thoughts, answer string) {
	var all strings.Builder
	for {
		trimmed := strings.TrimLeftFunc(text, unicode.IsSpace)
		thought, rest, found := cutTaggedBlock(trimmed)
		if !found {
			thought, rest, found = cutChannels(trimmed)
		}
		if !found {
			thought, rest, found = cutAtClosingTag(trimmed)
		}
		if !found {
			return strings.TrimSpace(all.String()), text
		}
		// A stream may wrap each piece of one thought in tags of its own.
		all.WriteString(thought)
		text = strings.TrimLeftFunc(rest, unicode.IsSpace)
	}
}

// AnswerOffset returns where in a text the answer begins, which is its end if it holds only thoughts.
func AnswerOffset(text string) int {
	_, answer := SplitThoughts(text)
	return strings.LastIndex(text, answer)
}

// HasThoughts reports whether a text holds anything that SplitThoughts would take out.
func HasThoughts(text string) bool {
	_, answer := SplitThoughts(text)
	return len(answer) < len(text)
}

// NamesThoughtTag reports whether a text, such as a metric's pattern, contains a thought tag such as <think>.
func NamesThoughtTag(text string) bool {
	text = strings.ReplaceAll(text, `\`, "")
	for _, tag := range thoughtTags {
		if strings.Contains(text, tag.opening) || strings.Contains(text, tag.closing) {
			return true
		}
	}
	return false
}

// cutTaggedBlock cuts off a leading block of thoughts. If the block never closes, the reply was truncated and has no answer.
func cutTaggedBlock(text string) (thought, rest string, found bool) {
	for _, tag := range thoughtTags {
		n := len(tag.opening)
		if len(text) < n || !strings.EqualFold(text[:n], tag.opening) {
			continue
		}
		body := text[n:]
		for at := 0; at+len(tag.closing) <= len(body); at++ {
			end := at + len(tag.closing)
			if body[at] == tag.closing[0] && strings.EqualFold(body[at:end], tag.closing) &&
				(!tagIsQuoted(body[:at], body[end:]) || !strings.Contains(body[end:], tag.closing)) {
				return body[:at], body[end:], true
			}
		}
		return body, "", true
	}
	return "", "", false
}

// cutAtClosingTag cuts at a closing tag that has no opening tag. Many chat templates put the opening tag in the prompt.
func cutAtClosingTag(text string) (thought, rest string, found bool) {
	for _, tag := range thoughtTags {
		before, after, closed := strings.Cut(text, tag.closing)
		if closed && !strings.Contains(before, strings.TrimSuffix(tag.opening, ">")) && !tagIsOnlyMentioned(before, after) {
			return before, after, true
		}
	}
	return "", "", false
}

// tagIsQuoted reports whether a tag between two texts has quotes or brackets right around it.
func tagIsQuoted(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	return strings.ContainsRune("`\"'“‘「([*", last) && strings.ContainsRune("`\"'”’」)]*", next)
}

// tagIsOnlyMentioned reports whether a tag between two texts is in code, in a quotation or in the middle of a sentence.
func tagIsOnlyMentioned(before, after string) bool {
	line := before[strings.LastIndexByte(before, '\n')+1:]
	unclosed := func(text, mark string) bool { return (strings.Count(text, mark)-strings.Count(text, `\`+mark))%2 == 1 }
	if tagIsQuoted(before, after) || unclosed(before, "```") || unclosed(before, "~~~") || unclosed(line, "`") || unclosed(line, `"`) {
		return true
	}
	words := strings.TrimRight(line, " \t")
	if words != "" && words == line {
		return false // Prose puts a space before a tag that it names.
	}
	last, _ := utf8.DecodeLastRuneInString(words)
	next, _ := utf8.DecodeRuneInString(strings.TrimPrefix(after, " "))
	return words != "" && !strings.ContainsRune(".!?。！？", last) || strings.HasPrefix(after, " ") && unicode.IsLower(next)
}

// cutChannels reads gpt-oss's messages, of which the one on the final channel is the answer.
func cutChannels(text string) (thought, rest string, found bool) {
	// A server that drops special tokens leaves only the names of the role and the channels.
	if analysis, ok := strings.CutPrefix(text, "analysis"); ok {
		return strings.Cut(analysis, "assistantfinal")
	}
	messages, ok := strings.CutPrefix(strings.TrimPrefix(text, "<|start|>assistant"), "<|channel|>")
	if !ok {
		return "", "", false
	}
	var thoughts []string
	for message := range strings.SplitSeq(messages, "<|channel|>") {
		channel, body, _ := strings.Cut(message, "<|message|>")
		for _, end := range []string{"<|end|>", "<|return|>", "<|call|>", "<|start|>"} {
			body, _, _ = strings.Cut(body, end)
		}
		if strings.HasPrefix(channel, "final") {
			rest = body
			break
		}
		thoughts = append(thoughts, body)
	}
	return JoinThoughts(thoughts...), rest, true
}

// JoinThoughts puts a blank line between those that are not empty.
func JoinThoughts(thoughts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(thoughts), func(t string) bool { return t == "" }), "\n\n")
}
