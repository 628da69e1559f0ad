package dataset

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/yamltree"
)

// parseLiteral reads a list or a map that is written as JSON, or as Python and NumPy print one, which is how pandas saves it in a
// cell. It returns nil for any other text.
func parseLiteral(text string) any {
	if text = strings.TrimSpace(text); !startsNested(text) {
		return nil
	}
	parser := jsonParser{depth: 1}
	value, err := parser.parse([]byte(text))
	if err != nil {
		value, err = parser.parse(pythonToJSON(text))
	}
	if err != nil {
		return nil
	}
	return value
}

func startsNested(text string) bool { return strings.IndexAny(strings.TrimSpace(text), "[{") == 0 }

var (
	pythonToken = lazy.Regexp(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|array\(|,\s*dtype=\w+\)|[\w.+-]+|\S`)
	pythonWords = map[string]string{"True": "true", "False": "false", "None": "null", "nan": "null"}
)

// pythonToJSON rewrites a Python literal token by token. What is not one stays invalid as JSON.
func pythonToJSON(text string) (converted []byte) {
	tokens, afterValue := pythonToken().FindAllString(text, -1), false
	for i, token := range tokens {
		switch {
		case token == "array(" || strings.HasSuffix(token, ")"):
			continue
		case len(token) > 1 && (token[0] == '\'' || token[0] == '"'):
			token = yamltree.ToJSON(unquotePython(token[1 : len(token)-1]))
		case pythonWords[token] != "":
			token = pythonWords[token]
		case i+1 < len(tokens) && tokens[i+1] == ":": // a key that is a number, or that was typed without quotes
			token = yamltree.ToJSON(token)
		}
		if afterValue && !slices.Contains([]string{",", ":", "]", "}"}, token) { // NumPy leaves out the commas
			converted = append(converted, ',')
		}
		converted, afterValue = append(converted, token...), !slices.Contains([]string{",", ":", "[", "{"}, token)
	}
	return converted
}

func unquotePython(text string) string {
	var unquoted []byte
	for text != "" {
		r, _, rest, err := strconv.UnquoteChar(text, 0)
		if strings.HasPrefix(text, `\'`) || strings.HasPrefix(text, `\"`) {
			r, rest = rune(text[1]), text[2:]
		} else if err != nil { // Python keeps an unknown escape as it is
			r, rest = '\\', text[1:]
		}
		unquoted, text = utf8.AppendRune(unquoted, r), rest
	}
	return string(unquoted)
}

// asMessages renames the keys of a conversation in ShareGPT's form (from and value) or LangChain's (type and content).
func asMessages(value any) any {
	turns, _ := value.([]any)
	if len(turns) == 0 || eval.IsChat(value) {
		return value
	}
	roles := map[string]string{"human": "user", "ai": "assistant", "gpt": "assistant", "chatgpt": "assistant", "bot": "assistant"}
	messages := make([]any, len(turns))
	for i, turn := range turns {
		fields, _ := turn.(map[string]any)
		role, content := eval.Text(fields["from"]), fields["value"]
		if kind := eval.Text(fields["type"]); role == "" && fields["tool_calls"] == nil &&
			(kind == "human" || kind == "ai" || kind == "system") {
			role, content = kind, fields["content"]
		}
		if role == "" {
			return value
		} else if roles[role] != "" {
			role = roles[role]
		}
		messages[i] = map[string]any{"role": role, "content": content}
	}
	return messages
}

// asAnswer returns the text of a message, or of a content that is a list of text parts. Any other value stays as it is.
func asAnswer(value any) any {
	if message, _ := value.(map[string]any); message["role"] == "assistant" && message["content"] != nil {
		value = message["content"]
	}
	parts, _ := value.([]any)
	var texts []string
	for _, part := range parts {
		fields, _ := part.(map[string]any)
		text, isText := fields["text"].(string)
		if !isText || fields["type"] != "text" && fields["type"] != "output_text" {
			return value
		}
		texts = append(texts, text)
	}
	if texts == nil {
		return value
	}
	return strings.Join(texts, "\n")
}
