package jinja

import (
	"slices"
	"strings"
	"unicode"
)

// wordWrap breaks each line where Python's textwrap would.
func wordWrap(c call) any {
	width, separator := c.int(0), "\n"
	if !isNone(c.args[2]) {
		separator = c.text(2)
	}
	c.spend(size(c.in), itemCost)
	var lines []string
	for _, paragraph := range splitLines(needText(c.in), false) {
		if width <= 0 {
			fail("wordwrap needs a width above 0")
		}
		// textwrap splits words at hyphens only for true itself, but breaks a long word at one for any true value.
		wrapped := wrapChunks(splitChunks([]rune(paragraph), c.args[3] == any(true)), width, c.bool(1), c.bool(3))
		lines = append(lines, c.join(wrapped, separator))
	}
	return c.join(lines, separator)
}

// splitChunks splits a line into the pieces that stay whole: runs of spaces, words, parts of hyphenated words, and dashes.
func splitChunks(line []rune, atHyphens bool) (all [][]rune) {
	at := func(i int) rune {
		if i < 0 || i >= len(line) {
			return ' '
		}
		return line[i]
	}
	space := func(i int) bool { return strings.ContainsRune(" \t\n\v\f\r", at(i)) }
	letter := func(i int) bool { return isWord(at(i)) && !unicode.IsDigit(at(i)) }
	// dashEnd returns where a dash of several hyphens between two words ends, or 0 if none begins at i.
	dashEnd := func(i int) int {
		if !atHyphens || !isWord(at(i-1)) && !strings.ContainsRune(`!"'&.,?`, at(i-1)) {
			return 0
		}
		end := i
		for at(end) == '-' {
			end++
		}
		if end-i < 2 || !isWord(at(end)) {
			return 0
		}
		return end
	}
	joinsWords := func(i int) bool {
		return atHyphens && at(i) == '-' && letter(i-1) && (letter(i-2) || at(i-2) == '-' && letter(i-3)) &&
			letter(i+1) && (letter(i+2) || at(i+2) == '-' && letter(i+3))
	}
	for start, end := 0, 0; start < len(line); start = end {
		switch end = start + 1; {
		case space(start):
			for end < len(line) && space(end) {
				end++
			}
		case dashEnd(start) > 0:
			end = dashEnd(start)
		default:
			for !space(end) && dashEnd(end) == 0 {
				if end++; joinsWords(end - 1) {
					break
				}
			}
		}
		all = append(all, line[start:end])
	}
	return all
}

func wrapChunks(rest [][]rune, width int, breakLong, atHyphens bool) (lines []string) {
	isBlank := func(chunk []rune) bool { return !slices.ContainsFunc(chunk, func(c rune) bool { return !isSpace(c) }) }
	for len(rest) > 0 {
		if lines != nil && isBlank(rest[0]) {
			rest = rest[1:]
		}
		var line [][]rune
		room := width
		for len(rest) > 0 && len(rest[0]) <= room {
			line, room, rest = append(line, rest[0]), room-len(rest[0]), rest[1:]
		}
		switch long := len(rest) > 0 && len(rest[0]) > width; {
		case long && breakLong:
			head := rest[0][:room]
			if hyphen := strings.LastIndexByte(string(head), '-'); atHyphens && strings.Trim(string(head)[:hyphen+1], "-") != "" {
				head = []rune(string(head)[:hyphen+1])
			}
			line, rest[0] = append(line, head), rest[0][len(head):]
		case long && line == nil:
			line, rest = rest[:1], rest[1:]
		}
		if len(line) > 0 && isBlank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, string(slices.Concat(line...)))
		}
	}
	return lines
}
