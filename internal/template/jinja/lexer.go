package jinja

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/lazy"
)

type tokenKind int

const (
	endToken tokenKind = iota
	textToken
	printToken // {{
	tagToken   // {%
	closeToken // }} or %}
	nameToken
	stringToken
	numberToken
	symbolToken
)

type token struct {
	kind tokenKind
	text string
	line int
}

var (
	tagStart       = lazy.Regexp(`\{[{%#]`)
	rawStart       = lazy.Regexp(`^\s*raw\s*(-?)%\}`)
	rawEnd         = lazy.Regexp(`\{%([-+]?)\s*endraw\s*([-+]?)%\}`)
	floatLiteral   = lazy.Regexp(`^(?i)\d+(_\d+)*((\.\d+(_\d+)*)?e[-+]?\d+(_\d+)*|\.\d+(_\d+)*)`)
	integerLiteral = lazy.Regexp(`^(?i)(0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|[1-9](_?\d)*|0(_?0)*)`)
	stringLiteral  = lazy.Regexp(`^(?s)('([^'\\]|\\.)*'|"([^"\\]|\\.)*")`)
	symbol         = lazy.Regexp(`^(\*\*|//|[=!<>]=|[-+*/%~\[\](){}<>=.:|,])`)
)

// lexer splits a template into tokens, and applies its white space control.
type lexer struct {
	rest   string
	line   int
	tokens []token
}

func lex(text string) []token {
	l := &lexer{rest: text, line: 1}
	for {
		next := tagStart().FindStringIndex(l.rest)
		if next == nil {
			l.text(len(l.rest), false)
			return append(l.tokens, token{endToken, "", l.line})
		}
		l.text(next[0], strings.HasPrefix(l.rest[next[1]:], "-"))
		opening := l.take(2)
		if strings.HasPrefix(l.rest, "-") || strings.HasPrefix(l.rest, "+") {
			l.take(1)
		}
		switch {
		case opening == "{#":
			l.comment()
		case opening == "{{":
			l.tag(printToken, "{{", "}}")
		case rawStart().MatchString(l.rest):
			l.raw()
		default:
			l.tag(tagToken, "{%", "%}")
		}
	}
}

func (l *lexer) take(n int) string {
	taken := l.rest[:n]
	l.rest, l.line = l.rest[n:], l.line+strings.Count(taken, "\n")
	return taken
}

func (l *lexer) emit(kind tokenKind, n int) {
	line := l.line
	l.tokens = append(l.tokens, token{kind, l.take(n), line})
}

func (l *lexer) skipSpace() { l.take(len(l.rest) - len(strings.TrimLeftFunc(l.rest, isSpace))) }

func (l *lexer) text(n int, trim bool) {
	line, text := l.line, l.take(n)
	if trim {
		text = strings.TrimRightFunc(text, isSpace)
	}
	if text != "" {
		l.tokens = append(l.tokens, token{textToken, text, line})
	}
}

// close skips n bytes, which end in a closing delimiter. After one such as -%} it also skips white space.
func (l *lexer) close(n int) {
	if taken := l.take(n); n > 2 && taken[n-3] == '-' {
		l.skipSpace()
	}
}

func (l *lexer) comment() {
	end := strings.Index(l.rest, "#}")
	if end < 0 {
		panic(syntaxError(l.line, "{# is never closed by #}"))
	}
	l.close(end + 2)
}

func (l *lexer) raw() {
	line := l.line
	l.close(len(rawStart().FindString(l.rest)))
	end := rawEnd().FindStringSubmatchIndex(l.rest)
	if end == nil {
		panic(syntaxError(line, "%s", "{% raw %} is never closed by {% endraw %}"))
	}
	l.text(end[0], l.rest[end[2]:end[3]] == "-")
	l.close(end[1] - end[0])
}

func (l *lexer) tag(kind tokenKind, opening, closing string) {
	line, brackets := l.line, 0
	l.tokens = append(l.tokens, token{kind, opening, line})
	for {
		l.skipSpace()
		if l.rest == "" {
			panic(syntaxError(line, "%s is never closed by %s", opening, closing))
		}
		control := 0
		if l.rest[0] == '-' || l.rest[0] == '+' && kind == tagToken {
			control = 1
		}
		if brackets <= 0 && strings.HasPrefix(l.rest[control:], closing) {
			l.tokens = append(l.tokens, token{closeToken, closing, l.line})
			l.close(control + 2)
			return
		}
		l.scanToken()
		if last := l.tokens[len(l.tokens)-1]; last.is("(", "[", "{") {
			brackets++
		} else if last.is(")", "]", "}") {
			brackets--
		}
	}
}

func (l *lexer) scanToken() {
	first, _ := utf8.DecodeRuneInString(l.rest)
	switch {
	case first >= '0' && first <= '9':
		number := floatLiteral().FindString(l.rest)
		if last := l.tokens[len(l.tokens)-1]; number == "" || last.is(".") { // rows.0.1
			number = integerLiteral().FindString(l.rest)
		}
		l.emit(numberToken, len(number))
	case first == '_' || unicode.IsLetter(first):
		after := strings.TrimLeftFunc(l.rest, func(c rune) bool { return isWord(c) || unicode.IsMark(c) })
		l.emit(nameToken, len(l.rest)-len(after))
	case first == '"' || first == '\'':
		literal := stringLiteral().FindString(l.rest)
		if literal == "" {
			panic(syntaxError(l.line, "the quote %c is never closed", first))
		}
		l.tokens = append(l.tokens, token{stringToken, l.unescape(literal[1 : len(literal)-1]), l.line})
		l.take(len(literal))
	case symbol().MatchString(l.rest):
		l.emit(symbolToken, len(symbol().FindString(l.rest)))
	default:
		panic(syntaxError(l.line, "unexpected %q", string(first)))
	}
}

// unescape decodes Python's string escapes. An unknown escape keeps its backslash.
func (l *lexer) unescape(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		if out.WriteString(before); !found {
			return out.String()
		}
		c, width := utf8.DecodeRuneInString(after)
		text = after[width:]
		switch simple := strings.IndexRune(`\'"abfnrtv`, c); {
		case c == '\n':
		case simple >= 0:
			out.WriteByte("\\'\"\a\b\f\n\r\t\v"[simple])
		case c >= '0' && c <= '7':
			digits := min(3, len(after)-len(strings.TrimLeft(after, "01234567")))
			code, _ := strconv.ParseUint(after[:digits], 8, 16)
			out.WriteRune(rune(code))
			text = after[digits:]
		case strings.ContainsRune("xuUN", c):
			code, _, tail, err := strconv.UnquoteChar(`\`+after[:min(len(after), 9)], '"')
			if err != nil {
				panic(syntaxError(l.line, `the escape \%c is incomplete or not supported`, c))
			}
			out.WriteRune(code)
			text = after[min(len(after), 9)-len(tail):]
		case c >= utf8.RuneSelf: // Jinja reads the character's own escape as text
			out.WriteString(escapeRune(c))
		default:
			out.WriteString(`\` + string(c))
		}
	}
}

func syntaxError(line int, format string, args ...any) *Error {
	err := errorf("this template is not valid Jinja: "+format, args...)
	err.Line, err.Fix = line, "close each {{ }} and {% %}; to keep such braces as text, put them between {% raw %} and {% endraw %}"
	return err
}
