package promptfoo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/template"
	"github.com/assay/assay/internal/yamltree"
)

// prompt is one of the config's prompts, in Jinja.
type prompt struct {
	problem.Position
	label string
	// source is the prompt as it was written.
	source string
	// system is nil for a prompt with no system message.
	system *string
	user   string
	// config holds the parameters that it sets, or is nil.
	config *yamltree.Node
	// plain marks a prompt that is text, not messages.
	plain bool
	// conversation is set, in place of the above, for messages that a suite's two
	// prompts cannot hold. It renders them for one case.
	conversation func(vars map[string]any) ([]object, error)
}

// combinedText returns the system and user templates joined together.
func (p prompt) combinedText() string { return *cmp.Or(p.system, new(string)) + p.user }

func (c *converter) convertPrompts(n *yamltree.Node) (prompts []prompt) {
	if !isSet(n) {
		return []prompt{{Position: c.root.Position, user: "{{ prompt }}", plain: true}}
	}
	if n.Kind == yamltree.Map { // paths and their labels
		for _, entry := range n.Entries {
			prompts = append(prompts, withOptions(c.loadPrompts(entry.Key, entry.Position), entry.Value.Text, nil)...)
		}
		return c.compatiblePrompts(prompts)
	}
	for _, item := range listOf(n) {
		source := item
		if item.Kind == yamltree.Map {
			c.noteUnknownKeys(item, "the prompt's ", "id", "raw", "label", "config")
			source = cmp.Or(item.Get("raw"), item.Get("id"))
		}
		if textOf(source) == "" {
			c.fail(item.Position, "write a template in quotes, or file://path", "this prompt has no text")
			continue
		}
		loaded := c.loadPrompts(source.Text, source.Position)
		prompts = append(prompts, withOptions(loaded, textOf(item.Get("label")), item.Get("config"))...)
	}
	return c.compatiblePrompts(prompts)
}

func withOptions(prompts []prompt, label string, config *yamltree.Node) []prompt {
	for i := range prompts {
		prompts[i].label, prompts[i].config = label, config
	}
	return prompts
}

// compatiblePrompts leaves out the prompts that cannot share a dataset with the first.
func (c *converter) compatiblePrompts(all []prompt) (kept []prompt) {
	for _, p := range all {
		if len(kept) > 0 && (p.conversation != nil || kept[0].conversation != nil) {
			c.noteOmitted(p.Position,
				"this prompt is left out: a prompt with several turns or an image goes into the cases, so it needs a config of its own")
			continue
		}
		if p.conversation != nil && !p.usesHistory() {
			c.noteDifference(p.Position,
				"this prompt has several turns or an attachment, so each case's input is the conversation with its variables filled in")
		}
		kept = append(kept, p)
	}
	if len(kept) == 0 {
		c.noteOmitted(c.root.At("prompts"), `no prompt could be imported, so the model gets each case's input; add "prompt" to the suite`)
	}
	return kept
}

var promptDivider = lazy.Regexp(`(?m)^[ \t]*---[ \t]*$`)

// loadPrompts reads a prompt, or the prompts of the files that it names.
func (c *converter) loadPrompts(source string, pos problem.Position) (prompts []prompt) {
	named := strings.HasPrefix(source, fileScheme) || !strings.ContainsAny(source, " \n{") && extension(source) != ""
	scheme, _, _ := strings.Cut(source, ":")
	switch {
	case named && isScript(source), scheme == "exec":
		c.noteOmitted(pos, "the prompt %s is a program; call it from a python or node target", eval.Quote(source))
		return nil
	case scheme == "portkey", scheme == "langfuse", scheme == "helicone":
		c.noteOmitted(pos, "the prompt %s is kept by a service; save it in a file", eval.Quote(source))
		return nil
	case !named || !strings.HasPrefix(source, fileScheme) && !isPromptFile(source):
		return c.convertPrompt(source, pos, false)
	}
	for _, file := range c.expandGlob(c.dir, source, pos) {
		if !isPromptFile(file) {
			c.noteOmitted(pos, "prompts in a %s file are left out; save them as .txt, .md, .j2, .json or .yaml", extension(file))
			continue
		}
		text, ok := c.read(file, pos)
		if ok && strings.TrimSpace(text) == "" {
			c.fail(problem.Position{File: file}, "write a prompt in it, or take it out of the config", "this prompt file is empty")
		}
		prompts = append(prompts, c.splitPromptFile(file, text)...)
	}
	return prompts
}

func (c *converter) splitPromptFile(file, text string) (prompts []prompt) {
	at, parts := problem.Position{File: file, Line: 1}, []string{text}
	switch lines := strings.ReplaceAll(text, "\r\n", "\n"); extension(file) {
	case ".txt":
		parts = promptDivider().Split(lines, -1)
	case ".jsonl":
		parts = strings.SplitAfter(lines, "\n")
	}
	for _, part := range parts {
		lines := strings.Count(part, "\n")
		if extension(file) == ".txt" {
			part = strings.TrimSpace(part)
		}
		if strings.TrimSpace(part) != "" {
			prompts = append(prompts, c.convertPrompt(part, at, isData(file))...)
		}
		at.Line += lines
	}
	return prompts
}

func isPromptFile(name string) bool {
	return isData(name) || slices.Contains([]string{".txt", ".md", ".j2", ".jsonl"}, extension(name))
}

// convertPrompt converts one prompt's text. It returns nothing if the text is not a valid template.
func (c *converter) convertPrompt(text string, pos problem.Position, data bool) []prompt {
	p := prompt{Position: pos, source: text}
	if !looksLikeMessages().MatchString(text) && (!data || !strings.Contains(text, "role")) {
		p.user, p.plain = toJinja(text), true
		return c.keepIfValid(p, p.user)
	}
	turns, err := c.parseMessages(text)
	var texts []string
	for _, turn := range turns {
		eval.MapLeaves(turn.get("content"), func(leaf any) any { texts = append(texts, eval.Text(leaf)); return leaf })
	}
	switch {
	case err != nil && !isTemplate(text):
		c.noteOmitted(pos, "this prompt is left out: %s", causeOf(err))
		return nil
	case err != nil: // it is messages only once it is filled in
		p.conversation = c.renderThenParseMessages(text)
		return c.keepIfValid(p, toJinja(text))
	case len(turns) == 1 && isText(turns[0], "user") && !c.hasApplication:
		p.user = toJinja(texts[0])
	case len(turns) == 2 && isText(turns[0], "system") && isText(turns[1], "user"):
		p.system, p.user = new(toJinja(texts[0])), toJinja(texts[1])
	default:
		p.conversation = func(vars map[string]any) ([]object, error) { return renderMessages(turns, vars) }
	}
	return c.keepIfValid(p, toJinja(strings.Join(texts, "\n")))
}

// isText reports whether a message has a role, a text and nothing else.
func isText(m object, role string) bool {
	_, text := m.get("content").(string)
	return text && len(m) == 2 && m.get("role") == role
}

func (c *converter) keepIfValid(p prompt, source string) []prompt {
	if _, err := template.Parse(eval.Source{Text: source}); err != nil {
		c.noteOmitted(p.Position, "this prompt is left out: %s", causeOf(err))
		return nil
	}
	if strings.Contains(source, "| tojson") {
		c.noteDifference(p.Position, "dump became tojson, which may space and order JSON differently")
	}
	return []prompt{p}
}

// notePromptForm notes the prompts that promptfoo hands to this provider in another form than assay does.
func (c *converter) notePromptForm(p provider, prompts []prompt) {
	for _, q := range prompts {
		if q.plain && p.parts.vendor == "anthropic" {
			c.noteDifference(q.Position, "Anthropic gets this prompt as it is written; promptfoo drops its indentation and empty lines, "+
				"and starts a new message at a line that begins with system:, user: or assistant:")
		} else if !q.plain && q.source != "" && p.isEcho() {
			c.noteDifference(q.Position, "echo does not return these messages as they were written, which promptfoo does")
		}
	}
}
