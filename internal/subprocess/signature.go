package subprocess

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/lazy"
)

// Signature is a function's parameters. That of a JavaScript function is not Known, since nothing there says what a parameter is for.
type Signature struct {
	Known      bool        `json:"known"`
	Parameters []Parameter `json:"parameters"`
	// MoreArgs and MoreKeywords stand for *args and **kwargs.
	MoreArgs     bool `json:"more_args"`
	MoreKeywords bool `json:"more_keywords"`
	// Wrapped means that a decorator is called in the function's place, and may fill in some of the parameters.
	Wrapped bool `json:"wrapped"`
}

// Parameter is one parameter of a function. Type is its annotation as text, or empty.
type Parameter struct {
	Name           string `json:"name"`
	Type           string `json:"type"`
	Optional       bool   `json:"optional"`
	PositionalOnly bool   `json:"positional_only"`
	KeywordOnly    bool   `json:"keyword_only"`
}

var (
	typeWrappers = lazy.Regexp(`^(?:["']|\w+\.|Optional\[|Annotated\[|Union\[|None\s*\|\s*|readonly\s+)+`)
	listType     = lazy.Regexp(`^(?:[Ll]ist|Sequence|Iterable|[Tt]uple|Literal|(?:Readonly)?Array)\b|\[\]$`)
	scalarType   = lazy.Regexp(`^(?:str|int|float|bool|string|number|boolean)\b`)
	mapType      = lazy.Regexp(`\b(?:[Dd]ict|Mapping|Any|Record|object)\b`)
)

// TakesPlainValue reports whether the parameter is declared as text, a number, a boolean or a list, and so cannot be meant for a map.
func (p Parameter) TakesPlainValue() bool {
	name := typeWrappers().ReplaceAllString(p.Type, "")
	return listType().MatchString(name) || scalarType().MatchString(name) && !mapType().MatchString(name)
}

// DeclaredSignature reads the signature of a Python or TypeScript function from its file, without running anything.
// It is not Known if the function is declared in another file, or is made by a call.
func (f Function) DeclaredSignature() Signature {
	code, _ := os.ReadFile(f.File)
	name := regexp.QuoteMeta(f.Name[strings.LastIndexByte(f.Name, '.')+1:])
	const arrow = `\s*(?:async\s*)?(?:function\b[\s*]*[\w$]*\s*)?`
	var start, comment string
	switch extension := filepath.Ext(f.File); {
	case extension == ".py":
		start, comment = `(?m)^[ \t]*(?:async\s+)?def\s+`+name+`\s*\(`, "#"
	case !slices.Contains([]string{".ts", ".mts", ".cts", ".tsx"}, extension):
		return Signature{}
	case name == "" || name == "default":
		start, comment = `(?m)^export\s+default\b`+arrow+`\(`, "//"
	default:
		start = `(?m)^(?:export\s+)?(?:(?:async\s+)?function\b[\s*]*` + name + `\s*|(?:const|let)\s+` + name + `\s*=` + arrow + `)\(`
		comment = "//"
	}
	found := regexp.MustCompile(start).FindIndex(code)
	if found == nil {
		return Signature{}
	}
	return parseParameters(splitParameters(string(code[found[1]:]), comment), comment == "//")
}

var declaredParameter = lazy.Regexp(`(?s)^([\pL\pN_$]+)\s*(\??)\s*(?::\s*((?:=>|[^=])*?))?\s*(=(?:[^>].*)?)?$`)

func parseParameters(declared []string, positional bool) Signature {
	s := Signature{Known: true}
	for i, text := range declared {
		switch match := declaredParameter().FindStringSubmatch(text); {
		case strings.HasPrefix(text, "**"):
			s.MoreKeywords = true
		case text == "*" || text == "/" || i == 0 && match != nil && slices.Contains([]string{"self", "cls", "this"}, match[1]):
		case strings.HasPrefix(text, "*") || strings.HasPrefix(text, "..."):
			s.MoreArgs = true
		case match == nil: // a destructured parameter
			return Signature{}
		default:
			s.Parameters = append(s.Parameters,
				Parameter{Name: match[1], Type: match[3], Optional: match[2]+match[4] != "", PositionalOnly: positional})
		}
	}
	return s
}

// splitParameters splits what follows a declaration's opening bracket at its commas, up to the closing bracket. It drops comments.
func splitParameters(code, lineComment string) (parameters []string) {
	var text strings.Builder
	var quote byte
	for i, depth := 0, 0; i < len(code) && depth >= 0; i++ {
		skipTo := func(end string) { i += strings.Index(code[i:]+end, end) + len(end) - 1 }
		switch c := code[i]; {
		case quote != 0:
			if text.WriteByte(c); c == '\\' {
				i++
			} else if c == quote {
				quote = 0
			}
		case strings.HasPrefix(code[i:], lineComment):
			skipTo("\n")
		case strings.HasPrefix(code[i:], "/*"):
			skipTo("*/")
		case depth == 0 && (c == ',' || c == ')'):
			if parameter := strings.TrimSpace(text.String()); parameter != "" {
				parameters = append(parameters, parameter)
			}
			if text.Reset(); c == ')' {
				return parameters
			}
		default:
			switch text.WriteByte(c); {
			case strings.IndexByte("\"'`", c) >= 0:
				quote = c
			case strings.IndexByte("([{<", c) >= 0:
				depth++
			case strings.IndexByte(")]}", c) >= 0, c == '>' && depth > 0 && code[i-1] != '=':
				depth--
			}
		}
	}
	return parameters
}
