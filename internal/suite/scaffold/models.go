package scaffold

import (
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/llm/catalog"
)

// candidates are the models that a new suite may name, the preferred one first. Each has a built-in price, so a cost cap works.
var candidates = []string{
	"claude-sonnet-5-5", "openai/gpt-6.2-sol", "gemini-3.8-flash",
	"openrouter/anthropic/claude-sonnet-5.5", "openrouter/google/gemini-3.8-flash",
	"xai/grok-4.7", "mistral/mistral-large-4", "deepseek/deepseek-v4-pro", "groq/openai/gpt-oss-120b", "groq/qwen/qwen3.8-27b",
}

// Model is a model, and the variable that holds its key.
type Model struct {
	Name, Key string
	family    string
}

// Models is what a new suite calls.
type Models struct {
	Model, Judge Model
	// Recorded is true if there is no key for any candidate. The suite then scores recorded outputs, and names the models only in comments.
	Recorded bool
}

// SameFamily reports whether the judge is of the model's own family, for want of another.
func (m Models) SameFamily() bool { return m.Model.family == m.Judge.family }

// ChooseModels picks the first candidate whose key is set, and as its judge the first such one of another family.
func ChooseModels() Models {
	var usable, all []Model
	for _, name := range candidates {
		endpoint, err := catalog.New(nil, nil).Resolve(name)
		if err != nil { // Its provider's address is set to something that is no URL.
			continue
		}
		all = append(all, Model{name, endpoint.KeyVariables[0], endpoint.Family})
		if i := slices.IndexFunc(endpoint.KeyVariables, isSet); i >= 0 {
			usable = append(usable, Model{name, endpoint.KeyVariables[i], endpoint.Family})
		}
	}
	recorded := len(usable) == 0
	if recorded {
		usable = append(all, Model{})
	}
	judge := slices.IndexFunc(usable, func(m Model) bool { return m.family != usable[0].family })
	return Models{Model: usable[0], Judge: usable[max(0, judge)], Recorded: recorded}
}

// KeysSet returns the variables that hold a key of any built-in provider.
func KeysSet() []string {
	return slices.DeleteFunc(catalog.KeyVariables(), func(name string) bool { return !isSet(name) })
}

func isSet(variable string) bool { return strings.TrimSpace(os.Getenv(variable)) != "" }
