package promptfoo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/yamltree"
)

var looksLikeMessages = lazy.Regexp(`(?s)^\s*(\[.*"role"\s*:|- role:)`)

// parseMessages reads a list of chat messages whose content is text.
func (c *converter) parseMessages(text string) ([]eval.Message, error) {
	list, err := yamltree.Parse("", []byte(text))
	if err != nil {
		return nil, err
	}
	var turns []eval.Message
	for _, item := range listOf(list) {
		content := item.Get("content")
		if len(item.Entries) != 2 || item.Get("role") == nil || !isSet(content) ||
			content.Kind == yamltree.List || content.Kind == yamltree.Map {
			return nil, fmt.Errorf("message %d is not a role and a text", len(turns)+1)
		}
		turns = append(turns, eval.Message{Role: item.Get("role").Text, Content: content.Text})
		if isFile(content) {
			turns[len(turns)-1].Content, _ = c.read(resolvePath(c.dir, content.Text), c.root.At("prompts"))
		}
	}
	return turns, nil
}

func renderMessages(turns []eval.Message, vars map[string]any) ([]eval.Message, error) {
	filled := make([]eval.Message, len(turns))
	for i, turn := range turns {
		content, err := render(turn.Content, vars)
		if err != nil {
			return nil, err
		}
		filled[i] = eval.Message{Role: turn.Role, Content: content}
	}
	return filled, nil
}

// renderThenParseMessages returns a function that renders a template and only then parses its messages, as promptfoo does.
func (c *converter) renderThenParseMessages(source string) func(map[string]any) ([]eval.Message, error) {
	return func(vars map[string]any) ([]eval.Message, error) {
		filled, err := render(source, vars)
		if err != nil || !looksLikeMessages().MatchString(filled) {
			return []eval.Message{{Role: "user", Content: filled}}, err
		}
		return c.parseMessages(filled)
	}
}

// findConversations changes a prompt such as {{ history | dump }} from text to messages.
func (c *converter) findConversations(prompts []prompt, rows []row) {
	for i, p := range prompts {
		chats := func(r row) bool {
			filled, _ := render(p.user, r.vars.asMap())
			return looksLikeMessages().MatchString(filled)
		}
		switch {
		case !p.plain || !strings.HasPrefix(p.user, "{") || !slices.ContainsFunc(rows, chats):
		case len(prompts) > 1:
			c.noteOmitted(p.Position, "the messages that tests give this prompt are sent as plain text; it needs a config of its own")
		default:
			prompts[i] = prompt{Position: p.Position, conversation: c.renderThenParseMessages(p.user)}
		}
	}
}
