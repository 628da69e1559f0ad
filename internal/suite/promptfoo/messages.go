package promptfoo

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/yamltree"
)

var looksLikeMessages = lazy.Regexp(`(?s)^\s*(\[.*"role"\s*:|- role:)`)

func message(role string, content any) object { return object{{"role", role}, {"content", content}} }

// parseMessages reads a list of chat messages. A content whose parts are all text becomes one text.
func (c *converter) parseMessages(text string) (messages []object, _ error) {
	list, err := yamltree.Parse("", []byte(text))
	if err != nil {
		return nil, err
	}
	for i, item := range listOf(list) {
		role, content := textOf(item.Get("role")), cmp.Or(item.Get("content"), item.Get("parts"))
		if role == "" || !isSet(content) && item.Get("tool_calls") == nil {
			return nil, fmt.Errorf("message %d has no role or no content", i+1)
		}
		one := message(cmp.Or(map[string]string{"model": "assistant", "developer": "system"}[role], role), c.parseContent(content))
		for _, entry := range item.Entries {
			switch entry.Key {
			case "role", "content", "parts":
			case "tool_calls", "tool_call_id":
				one.set(entry.Key, entry.Value.Value())
			default:
				return nil, fmt.Errorf("message %d has the key %s", i+1, eval.Quote(entry.Key))
			}
		}
		messages = append(messages, one)
	}
	return messages, nil
}

func (c *converter) parseContent(content *yamltree.Node) any {
	var texts []string
	var parts []any
	for _, part := range listOf(content) {
		text := cmp.Or(part.Get("text"), part)
		if text.Kind == yamltree.Map {
			parts = append(parts, part.Value())
			continue
		}
		written := text.Text
		if isFile(text) {
			written, _ = c.read(resolvePath(c.dir, written), c.root.At("prompts"))
		}
		if part.Get("cache_control") != nil {
			c.noteDifference(c.root.At("prompts"), "cache_control is not sent, which changes only the cost")
		}
		texts, parts = append(texts, written), append(parts, map[string]any{"type": "text", "text": written})
	}
	if len(texts) == len(parts) {
		return strings.Join(texts, "\n")
	}
	return parts
}

// renderMessages fills in every text of the messages.
func renderMessages(messages []object, vars map[string]any) (filled []object, err error) {
	for _, one := range messages {
		one = slices.Clone(one)
		for i := range one {
			one[i].value = eval.MapLeaves(one[i].value, func(leaf any) any {
				if text, isText := leaf.(string); isText && err == nil {
					leaf, err = render(text, vars)
				}
				return leaf
			})
		}
		filled = append(filled, one)
	}
	return filled, err
}

// renderThenParseMessages returns a function that renders a template and only then parses its messages, as promptfoo does.
func (c *converter) renderThenParseMessages(source string) func(map[string]any) ([]object, error) {
	return func(vars map[string]any) ([]object, error) {
		filled, err := render(source, vars)
		if err != nil || !looksLikeMessages().MatchString(filled) {
			return []object{message("user", filled)}, err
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
			p.user, p.plain, p.conversation = "", false, c.renderThenParseMessages(p.user)
			prompts[i] = p
		}
	}
}

// imageReference matches what stands for an image in a variable: its file, where promptfoo has its bytes.
var imageReference = lazy.Regexp(`(?i)file://[^"\n]*?\.(png|jpe?g|gif|webp)\b`)

// attachImages rewrites each part that shows an image's file, or that has Gemini's or Bedrock's form, as assay takes it.
func (c *converter) attachImages(messages []object) error {
	for _, one := range messages {
		parts, isList := one.get("content").([]any)
		if !isList && imageReference().MatchString(eval.Text(one.get("content"))) {
			return errors.New("it puts an image into a text")
		}
		for i, part := range parts {
			n := yamltree.FromValue(part, c.root.Position)
			inline := cmp.Or(n.Get("inline_data"), n.Get("inlineData"))
			switch file := imageReference().FindString(n.JSON()); {
			case file != "" && n.Get("text") != nil:
				return errors.New("it puts an image into a text")
			case file != "":
				path := relativePath(filepath.Dir(c.datasetPath), resolvePath(c.dir, file))
				parts[i] = withoutEmpty(object{{"type", "image"}, {"path", path}, {"detail", textOf(n.Get("image_url").Get("detail"))}})
			case inline != nil:
				url := "data:" + textOf(cmp.Or(inline.Get("mime_type"), inline.Get("mimeType"))) + ";base64," + textOf(inline.Get("data"))
				parts[i] = object{{"type", "image_url"}, {"image_url", object{{"url", url}}}}
			}
		}
	}
	return nil
}
