package jinja

import (
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/lazy"
)

func (r *renderer) escape(v any) markup {
	if safe, ok := v.(markup); ok {
		return safe
	}
	text := r.str(v)
	r.spend(len(text), 2)
	return markup(html.EscapeString(text))
}

// rawText returns a value as a string, whether or not it is marked safe.
func (r *renderer) rawText(v any) string {
	if safe, ok := v.(markup); ok {
		return string(safe)
	}
	return r.str(v)
}

// safeIfEscaping marks the HTML that a filter has generated as safe inside autoescape, as Jinja does.
func (r *renderer) safeIfEscaping(text string) any {
	if r.escaping {
		return markup(text)
	}
	return text
}

func htmlFilters() builtinFuncs {
	return builtinFuncs{
		"escape e()":    func(c call) any { return c.escape(c.in) },
		"forceescape()": func(c call) any { return c.escape(c.rawText(c.in)) },
		"safe()":        func(c call) any { return markup(c.rawText(c.in)) },
		"striptags()": func(c call) any {
			text := c.removeBetween(c.removeBetween(c.rawText(c.in), "<!--", "-->"), "<", ">")
			return html.UnescapeString(strings.Join(strings.FieldsFunc(text, isSpace), " "))
		},
		"urlencode()":             urlEncode,
		"xmlattr(autospace=true)": xmlAttributes,
		"urlize(trim_url_limit=none, nofollow=false, target=none, rel=none)": urlize,
	}
}

// removeBetween removes each part from opening to closing, including parts that form when another is removed.
func (r *renderer) removeBetween(text, opening, closing string) string {
	var kept []byte
	for {
		start := strings.Index(text, opening)
		if start < 0 {
			break
		}
		length := strings.Index(text[start:], closing)
		if length < 0 {
			break
		}
		kept, text = append(kept, text[:start]...), text[start+length+len(closing):]
		if tail := max(len(kept)-len(opening)+1, 0); slices.Contains(kept[tail:], opening[0]) {
			kept, text = kept[:tail], r.concat(string(kept[tail:]), text)
		}
	}
	return string(kept) + text
}

func urlEncode(c call) any {
	pairs := c.in
	if d, ok := c.in.(*dict); ok {
		pairs = newList(d.pairs())
	}
	if !is[*list](pairs) {
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(c.str(c.in)))
	}
	var parts []string
	for _, pair := range c.items(pairs) {
		both := c.unpack(pair, 2)
		parts = append(parts, c.concat(url.QueryEscape(c.str(both[0]))+"=", url.QueryEscape(c.str(both[1]))))
	}
	return strings.Join(parts, "&")
}

func xmlAttributes(c call) any {
	d := needDict(c.in)
	var parts []string
	for i, key := range d.keys {
		if isNone(d.values[i]) || isUndefined(d.values[i]) {
			continue
		}
		if strings.ContainsAny(needText(key), " \t\n\r\f\v/>=") {
			fail("%s cannot be the name of an attribute", c.shortRepr(key))
		}
		parts = append(parts, fmt.Sprintf(`%s="%s"`, c.escape(key), c.escape(d.values[i])))
	}
	if parts != nil && c.bool(0) {
		parts[0] = " " + parts[0]
	}
	return c.safeIfEscaping(c.join(parts, " "))
}

const wordClass = `\pL\pN_`

var (
	nonSpace            = lazy.Regexp(`[^\s\pZ\x0b\x1c-\x1f\x85]+`)
	leadingPunctuation  = lazy.Regexp(`^(\(|<|&lt;)+`)
	trailingPunctuation = lazy.Regexp(`([)>.,]|&gt;)+$`)
	emailAddress        = lazy.Regexp(`^.+@[` + wordClass + `][-.` + wordClass + `]*\.[` + wordClass + `]+$`)
	webAddress          = lazy.Regexp(`(?i)^(` +
		`(https?://|www\.)([-%` + wordClass + `]+\.)*([a-z]{2,63}|xn--[%` + wordClass + `]{2,59})` +
		`|([-%` + wordClass + `]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)` +
		`|https?://(\p{Nd}{1,3}(\.\p{Nd}{1,3}){3}|\[([\da-f]{0,4}:){2}([\da-f]{0,4}:?){1,6}\])` +
		`)(:\p{Nd}{1,5})?([/?#].*)?$`)
)

func urlize(c call) any {
	relations := []string{"noopener"}
	if c.bool(3) {
		relations = append(relations, strings.FieldsFunc(c.text(3), isSpace)...)
	}
	if c.bool(1) {
		relations = append(relations, "nofollow")
	}
	slices.Sort(relations)
	attributes := fmt.Sprintf(` rel="%s"`, c.escape(strings.Join(slices.Compact(relations), " ")))
	if c.bool(2) {
		attributes += fmt.Sprintf(` target="%s"`, c.escape(c.args[2]))
	}
	return c.safeIfEscaping(nonSpace().ReplaceAllStringFunc(string(c.escape(c.in)), func(word string) string {
		c.spend(1, len(word)*itemCost+len(attributes))
		head, address, tail := splitPunctuation(word)
		mailbox, hasScheme := strings.CutPrefix(address, "mailto:")
		switch {
		case webAddress().MatchString(address):
			href, shown := address, address
			if !strings.HasPrefix(href, "http://") && !strings.HasPrefix(href, "https://") {
				href = "https://" + href
			}
			if !isNone(c.args[0]) && utf8.RuneCountInString(address) > c.int(0) {
				shown = needText(c.slice(address, [3]any{nil, c.args[0], nil})) + "..."
			}
			address = fmt.Sprintf(`<a href="%s"%s>%s</a>`, href, attributes, shown)
		case emailAddress().MatchString(mailbox) &&
			(hasScheme || !strings.Contains(address, ":") && !strings.HasPrefix(address, "www.") && address[0] != '@'):
			address = fmt.Sprintf(`<a href="mailto:%s">%[1]s</a>`, mailbox)
		}
		return head + address + tail
	}))
}

// splitPunctuation splits the leading and trailing punctuation off a word. A bracket that closes one inside the word stays.
func splitPunctuation(word string) (head, middle, tail string) {
	head = leadingPunctuation().FindString(word)
	tail = trailingPunctuation().FindString(word[len(head):])
	end := len(word) - len(tail)
	for _, pair := range [][2]string{{"(", ")"}, {"<", ">"}, {"&lt;", "&gt;"}} {
		middle = word[len(head):end]
		if opened := strings.Count(middle, pair[0]); opened > strings.Count(middle, pair[1]) {
			for range min(opened, strings.Count(word[end:], pair[1])) {
				end += strings.Index(word[end:], pair[1]) + len(pair[1])
			}
		}
	}
	return head, word[len(head):end], word[end:]
}
