package catalog

import (
	"cmp"
	"path"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/llm"
)

// families maps a word in a model's name to its family, so that a model is
// recognised behind a gateway's prefix such as "us.anthropic.claude-…".
var families = map[string]string{
	"claude": "claude", "gpt": "gpt", "chatgpt": "gpt", "gemini": "gemini", "gemma": "gemma",
	"llama": "llama", "qwen": "qwen", "qwq": "qwen", "deepseek": "deepseek", "grok": "grok",
	"mistral": "mistral", "mixtral": "mistral", "codestral": "mistral", "ministral": "mistral",
}

// modelFamily returns a known family that the name mentions, or else its first word.
func modelFamily(wireName string) string {
	name := strings.ToLower(path.Base(wireName))
	if len(name) > 1 && name[0] == 'o' && unicode.IsDigit(rune(name[1])) {
		return "gpt"
	}
	first := ""
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if known, ok := families[word]; ok {
			return known
		}
		first = cmp.Or(first, word)
	}
	return cmp.Or(first, name)
}

var (
	hostedReasoningModels = lazy.Regexp(`^o\d|gpt-[5-9]|claude-([a-z]+-[5-9]|mythos)|gemini-(2\.5|[3-9])|grok-[4-9]`)
	openReasoningModels   = lazy.Regexp(`gpt-oss|qwen3|qwq|deepseek-r|magistral|thinking|reason`)
)

// isReasoningModel reports whether a model is a known reasoning model. An open-weights model on a suite's own server
// does not count, since that server's context window may be too small for a higher token cap.
func isReasoningModel(e llm.Endpoint) bool {
	name := strings.ToLower(path.Base(e.BaseModel))
	return hostedReasoningModels().MatchString(name) || e.Builtin && openReasoningModels().MatchString(name)
}
