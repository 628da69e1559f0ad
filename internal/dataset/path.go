package dataset

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
)

// path is where a field's value is in a row: a column, and then keys and indexes. It is GJSON's syntax, with negative indexes and
// ranges such as 0:-1 added. Plain steps are followed in the parsed row, which is several times faster than GJSON on its text.
type path []string

// eachStep is the step that stands for every entry of a list.
const eachStep = "#"

var bracketedIndex = lazy.Regexp(`\[(-?\d*:?-?\d*|\*)\]`)

// parsePath splits a path at the dots that no backslash escapes. It reads answers[0] as answers.0, and answers[*] as answers.#.
func parsePath(text string) (p path) {
	text = bracketedIndex().ReplaceAllStringFunc(text, func(index string) string {
		if index = strings.Trim(index, "[]*"); index == "" {
			return "." + eachStep
		}
		return "." + index
	})
	for text = strings.ReplaceAll(strings.TrimPrefix(text, "$."), `\.`, "\x00"); ; {
		step, rest, more := strings.Cut(text, ".")
		if len(p) > 0 && isQuery(step) {
			return append(p, strings.ReplaceAll(text, "\x00", `\.`))
		}
		if p, text = append(p, strings.ReplaceAll(step, "\x00", ".")), rest; !more {
			return p
		}
	}
}

// isQuery reports whether a step starts a query, a modifier or a multipath, from which on the path is left to GJSON.
func isQuery(step string) bool {
	return strings.HasPrefix(step, "#(") || strings.IndexAny(step, "@{[") == 0
}

// keyOf returns the key of a map that a name stands for, however it is capitalised or spaced, or "" if there is none.
func keyOf(fields map[string]any, name string) (found string) {
	if _, exact := fields[name]; exact {
		return name
	}
	folded := eval.Fold(name)
	for key := range fields {
		if eval.Fold(key) == folded {
			found = max(found, key)
		}
	}
	return found
}

// follow returns the value at the path, or nil if there is none. The first steps that are eachStep take the entries that positions
// gives, and later ones give a list.
func (p path) follow(value any, positions []int) any {
	if len(p) == 0 || value == nil {
		return value
	}
	var parser jsonParser
	if isQuery(p[0]) {
		found, _ := parser.parse([]byte(gjson.Get(eval.Text(value), p[0]).Raw)) // what is not there gives nil
		return found
	}
	switch v := value.(type) {
	case string: // JSON within a cell or a column of text
		if decoded := parseLiteral(v); decoded != nil {
			return p.follow(decoded, positions)
		}
	case map[string]any:
		if key := keyOf(v, p[0]); key != "" {
			return p[1:].follow(v[key], positions)
		}
	case []any:
		return p.followList(v, positions)
	}
	return nil
}

func (p path) followList(list []any, positions []int) any {
	index := func(text string, absent int) (int, bool) {
		i, err := strconv.Atoi(text)
		if text == "" {
			return absent, true
		} else if i < 0 {
			i += len(list)
		}
		return i, err == nil
	}
	from, to, isRange := strings.Cut(p[0], ":")
	first, firstOK := index(from, 0)
	switch last, lastOK := index(to, len(list)); {
	case p[0] == eachStep && len(positions) > 0:
		if positions[0] < len(list) {
			return p[1:].follow(list[positions[0]], positions[1:])
		}
	case p[0] == eachStep:
		found := []any{}
		for _, entry := range list {
			if entry = p[1:].follow(entry, nil); entry != nil {
				found = append(found, entry)
			}
		}
		return found
	case isRange && firstOK && lastOK:
		if first, last = max(first, 0), min(last, len(list)); first < last {
			return p[1:].follow(slices.Clone(list[first:last]), positions)
		}
	case !isRange && firstOK && first >= 0 && first < len(list):
		return p[1:].follow(list[first], positions)
	}
	return nil
}

// sharedLists returns how many eachStep steps two paths have before they part.
func (p path) sharedLists(other path) (n int) {
	for i := 0; i < min(len(p), len(other)) && p[i] == other[i]; i++ {
		if p[i] == eachStep {
			n++
		}
	}
	return n
}

// eachEntry calls visit with the positions of every entry of the lists that the path goes through, the outermost first.
func (p path) eachEntry(value any, positions []int, visit func(positions []int) error) error {
	i := slices.Index(p, eachStep)
	if i < 0 {
		return visit(positions)
	}
	entries, _ := p[:i].follow(value, nil).([]any)
	for n, entry := range entries {
		if err := p[i+1:].eachEntry(entry, append(slices.Clip(positions), n), visit); err != nil {
			return err
		}
	}
	return nil
}
