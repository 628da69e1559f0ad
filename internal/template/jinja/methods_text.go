package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
)

// self is the text whose method is called.
func (c call) self() string { return needText(c.in) }

func textMethods() builtinFuncs {
	transform := func(change func(string) string) func(call) any { return func(c call) any { return change(c.self()) } }
	padding := func(align byte) func(call) any {
		return func(c call) any { return c.pad(c.self(), c.int(0), align, c.text(1)) }
	}
	return builtinFuncs{
		"upper()":      transform(upper),
		"lower()":      transform(lower),
		"capitalize()": transform(capitalize),
		"casefold()":   func(c call) any { return cases.Fold().String(c.self()) },
		"title()": func(c call) any {
			return titleWhere(c.self(), func(all []rune, i int) bool { return i == 0 || !isCased(all[i-1]) })
		},
		"swapcase()": func(c call) any {
			return mapCased(c.self(), func(all []rune, i int) string {
				switch {
				case isUpper(all[i]):
					return lowerAt(all, i)
				case isLower(all[i]):
					return upper(string(all[i]))
				}
				return string(all[i])
			})
		},

		"strip(chars=none)":    func(c call) any { return c.strip(c.self(), c.args[0], strings.TrimFunc) },
		"lstrip(chars=none)":   func(c call) any { return c.strip(c.self(), c.args[0], strings.TrimLeftFunc) },
		"rstrip(chars=none)":   func(c call) any { return c.strip(c.self(), c.args[0], strings.TrimRightFunc) },
		"removeprefix(prefix)": func(c call) any { return strings.TrimPrefix(c.self(), c.text(0)) },
		"removesuffix(suffix)": func(c call) any { return strings.TrimSuffix(c.self(), c.text(0)) },

		"ljust(width, fillchar=' ')":  padding('<'),
		"rjust(width, fillchar=' ')":  padding('>'),
		"center(width, fillchar=' ')": padding('c'),
		"zfill(width)": func(c call) any {
			sign := 0
			if strings.IndexAny(c.self(), "+-") == 0 {
				sign = 1
			}
			return c.self()[:sign] + c.pad(c.self()[sign:], needIndex(c.args[0])-sign, '>', "0")
		},
		"expandtabs(tabsize=8)": expandTabs,

		"split(sep=none, maxsplit=-1)": func(c call) any { return newList(toAnySlice(c.split(c.self(), c.args[0], c.int(1)))) },
		"rsplit(sep=none, maxsplit=-1)": func(c call) any {
			separator := c.args[0]
			if !isNone(separator) {
				separator = reverseText(c.text(0))
			}
			parts := c.split(reverseText(c.self()), separator, c.int(1))
			for i, part := range parts {
				parts[i] = reverseText(part)
			}
			slices.Reverse(parts)
			return newList(toAnySlice(parts))
		},
		"splitlines(keepends=false)": func(c call) any { return newList(toAnySlice(splitLines(c.self(), c.int(0) != 0))) },
		"partition(sep)": func(c call) any {
			if before, after, found := strings.Cut(c.self(), needSeparator(c.args[0])); found {
				return tuple(before, c.args[0], after)
			}
			return tuple(c.in, "", "")
		},
		"rpartition(sep)": func(c call) any {
			if i := strings.LastIndex(c.self(), needSeparator(c.args[0])); i >= 0 {
				return tuple(c.self()[:i], c.args[0], c.self()[i+len(c.text(0)):])
			}
			return tuple("", "", c.in)
		},
		"join(iterable)": func(c call) any {
			var texts []string
			for _, item := range c.items(c.args[0]) {
				texts = append(texts, needText(item))
			}
			c.spend(len(texts), itemCost)
			return c.join(texts, c.self())
		},
		"replace(old, new, count=-1)": func(c call) any { return c.replace(c.self(), c.text(0), c.text(1), c.int(2)) },

		"format(*)": func(c call) any {
			return c.formatBraces(c.self(), c.rest.positional, c.update(newDict(), arguments{names: c.rest.names, named: c.rest.named}))
		},
		"format_map(mapping)": func(c call) any { return c.formatBraces(c.self(), nil, needDict(c.args[0])) },

		"find(sub, start=none, end=none)":          func(c call) any { return c.find(strings.Index) },
		"rfind(sub, start=none, end=none)":         func(c call) any { return c.find(strings.LastIndex) },
		"index(sub, start=none, end=none)":         func(c call) any { return c.mustFind(strings.Index) },
		"rindex(sub, start=none, end=none)":        func(c call) any { return c.mustFind(strings.LastIndex) },
		"startswith(prefix, start=none, end=none)": func(c call) any { return c.hasAffix(strings.HasPrefix) },
		"endswith(suffix, start=none, end=none)":   func(c call) any { return c.hasAffix(strings.HasSuffix) },
		"count(sub, start=none, end=none)": func(c call) any {
			sub := c.text(0)
			if part, _, ok := c.searchRange(); ok {
				return strings.Count(part, sub)
			}
			return 0
		},
	}
}

func textPredicates() builtinFuncs {
	all := func(holds func(rune) bool) func(call) any {
		return func(c call) any {
			return c.self() != "" && !strings.ContainsFunc(c.self(), func(r rune) bool { return !holds(r) })
		}
	}
	// Python counts some characters outside these Unicode categories as digits or numbers, and Go has no table of them.
	unsupported := func(method string, r rune) bool {
		panic(errorf("%s is not available for the character %q", method, r))
	}
	return builtinFuncs{
		"isalpha()":   all(unicode.IsLetter),
		"isalnum()":   all(func(r rune) bool { return r != '_' && isWord(r) }),
		"isspace()":   all(isSpace),
		"isdecimal()": all(unicode.IsDigit),
		"isdigit()": func(c call) any {
			return all(unicode.IsNumber)(c).(bool) && all(func(r rune) bool {
				return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉①②③④⑤⑥⑦⑧⑨", r) ||
					unicode.Is(unicode.No, r) && !strings.ContainsRune("¼½¾", r) && unsupported("isdigit", r)
			})(c).(bool)
		},
		"isnumeric()": func(c call) any {
			return all(func(r rune) bool { return unicode.IsNumber(r) || unicode.Is(unicode.Han, r) })(c).(bool) &&
				all(func(r rune) bool { return unicode.IsNumber(r) || unsupported("isnumeric", r) })(c).(bool)
		},
		"isprintable()": func(c call) any { return c.self() == "" || all(unicode.IsPrint)(c).(bool) },
		"isascii()":     func(c call) any { return isASCII(c.self()) },
		"islower()":     func(c call) any { return allOfCase(c.self(), isLower) },
		"isupper()":     func(c call) any { return allOfCase(c.self(), isUpper) },
		"istitle()": func(c call) any {
			inWord := false
			for _, r := range c.self() {
				if isCased(r) && isLower(r) != inWord {
					return false
				}
				inWord = isCased(r)
			}
			return strings.ContainsFunc(c.self(), isCased)
		},
	}
}

func needSeparator(v any) string {
	if needText(v) == "" {
		fail("the separator is empty")
	}
	return needText(v)
}

func (r *renderer) split(text string, separator any, limit int) (parts []string) {
	if limit < 0 || limit > len(text) {
		limit = len(text)
	}
	if !isNone(separator) {
		r.spend(min(limit, strings.Count(text, needSeparator(separator))), itemCost)
		return strings.SplitN(text, needText(separator), limit+1)
	}
	for {
		if text = strings.TrimLeftFunc(text, isSpace); text == "" {
			return parts
		}
		end := strings.IndexFunc(text, isSpace)
		if end < 0 || len(parts) == limit {
			return append(parts, text)
		}
		r.spend(1, itemCost)
		parts, text = append(parts, text[:end]), text[end:]
	}
}

// searchRange returns the part of the text between the arguments start and end. ok is false if start is after end.
func (c call) searchRange() (part string, start int, ok bool) {
	n := c.length(c.in)
	start, end := sliceBound(c.args[1], n, 0, 0, n+1), sliceBound(c.args[2], n, n, 0, n)
	if start > end {
		return "", 0, false
	}
	return substring(c.self(), n, start, end), start, true
}

func (c call) find(index func(text, sub string) int) int {
	part, start, ok := c.searchRange()
	if i := index(part, c.text(0)); ok && i >= 0 {
		return start + utf8.RuneCountInString(part[:i])
	}
	return -1
}

func (c call) mustFind(index func(text, sub string) int) int {
	i := c.find(index)
	if i < 0 {
		fail("the text does not contain %s", c.shortRepr(c.args[0]))
	}
	return i
}

func (c call) hasAffix(has func(text, affix string) bool) bool {
	affixes := c.args[:1]
	if l, ok := c.args[0].(*list); ok && l.isTuple() {
		affixes = l.items
	}
	c.spend(len(affixes), itemCost)
	part, _, ok := c.searchRange()
	return slices.ContainsFunc(affixes, func(affix any) bool { return has(part, needText(affix)) && ok })
}

func expandTabs(c call) any {
	var out strings.Builder
	column, width := 0, c.int(0)
	for _, r := range c.self() {
		switch {
		case r == '\t' && width > 0:
			out.WriteString(c.repeat(" ", width-column%width))
			column = 0
		case r == '\n' || r == '\r':
			out.WriteRune(r)
			column = 0
		case r != '\t':
			out.WriteRune(r)
			column++
		}
	}
	return out.String()
}
