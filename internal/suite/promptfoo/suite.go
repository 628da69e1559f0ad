package promptfoo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// buildSuite returns the suite, which uses the first provider with the first prompt. Every other pair becomes a variant.
func (c *converter) buildSuite(providers []provider, prompts []prompt, d *caseFile, result *Result) object {
	if len(providers) == 0 {
		providers = []provider{{}}
	}
	if len(prompts) == 0 {
		prompts = []prompt{{}}
	}
	for _, p := range providers {
		http, _ := p.target.get("http").(object)
		d.rewriteTemplates(http.get("body"))
		d.rewriteTemplates(http.get("query"))
	}
	for i, p := range providers {
		c.notePromptForm(p, prompts)
		if !slices.ContainsFunc(prompts, p.takes) {
			c.noteOmitted(c.root.At("providers"), "no prompt has a label that the provider %s names, so it runs with them all", p.label)
			providers[i].prompts = nil
		}
	}
	at := slices.IndexFunc(prompts, providers[0].takes)
	prompts[0], prompts[at] = prompts[at], prompts[0]
	first := prompts[0].withSystemOf(providers[0])
	base := c.withConfigOf(providers[0], first)
	own := append(base.settings(), d.promptSettings(first)...)
	if d.conversations {
		own.set("conversation", map[string]any{})
	} else if d.userTurns > 0 {
		own.set("conversation", c.userSettings(d, base))
	}
	var variants object
	for i, p := range providers {
		for j, q := range prompts {
			var names []string
			var changes object
			if i > 0 {
				names = append(names, cmp.Or(slug(p.label), "provider"))
			}
			if i > 0 || q.config != first.config {
				changes = c.withConfigOf(p, q).asVariantOf(base).settings()
			}
			if j > 0 {
				names = append(names, cmp.Or(slug(q.label), fmt.Sprintf("prompt-%d", j+1)))
			}
			if q = q.withSystemOf(p); j > 0 || p.system != providers[0].system {
				changes = append(changes, d.promptSettings(q)...)
				if q.system == nil && first.system != nil {
					changes.set("system_prompt", "")
				}
			}
			if names != nil && p.takes(q) && c.withinLimit(q.Position) {
				name := variants.unusedKey(strings.Join(names, "."))
				variants, result.Variants = append(variants, field{name, changes}), append(result.Variants, name)
			}
		}
	}
	suite := append(object{{"dataset_path", c.relativeToSuite(c.datasetPath)}}, own...)
	return append(suite, withoutEmpty(object{
		{"max_concurrency", c.concurrency(d)}, {"judge_model", c.judgeModel},
		{"providers", c.servers}, {"variants", variants}, {"metrics", []any{checksMetric(providers)}},
	})...)
}

// checksMetric returns the suite's one metric, which shows each case's checks the output as promptfoo shows it to assertions.
func checksMetric(providers []provider) object {
	checks := object{{"type", "checks"}, {"convention", eval.Promptfoo}}
	if transforms := providers[0].transforms; transforms != nil {
		checks.set("transform", transforms)
	}
	return checks
}

// withSystemOf puts the system prompt of a provider's config before the prompt's own.
func (q prompt) withSystemOf(p provider) prompt {
	if p.system != "" {
		q.system = new(strings.TrimSpace(p.system + "\n\n" + *cmp.Or(q.system, new(string))))
	}
	return q
}

// withConfigOf returns a provider with the parameters that a prompt sets, which win over its own.
func (c *converter) withConfigOf(p provider, q prompt) provider {
	if !isSet(q.config) {
		return p
	}
	if p.model == "" {
		c.noteOmitted(q.config.Position, "the prompt's config is left out for a provider that is not a model")
		return p
	}
	config, providerOnly := *q.config, slices.Concat(serverKeys, systemKeys, []string{"tools", "functions"})
	config.Entries = nil
	for _, entry := range q.config.Entries {
		if slices.Contains(providerOnly, entry.Key) {
			c.noteOmitted(entry.Position, "the prompt's config.%s is left out; move it to the provider's config", entry.Key)
		} else {
			config.Entries = append(config.Entries, entry)
		}
	}
	p.params = slices.Clone(p.params)
	c.convertConfig(&p, &config)
	return p
}

func (p provider) settings() object {
	settings := withoutEmpty(object{{"model", p.model}, {"target", p.target}, {"params", p.params}})
	if p.tools != nil {
		settings.set("tools", p.tools)
	}
	return settings
}

// asVariantOf returns p with the params and tools cleared that it would otherwise inherit from base.
func (p provider) asVariantOf(base provider) provider {
	if p.model == "" {
		return p
	}
	p.params = slices.Clone(p.params)
	for _, param := range base.params {
		p.params.setDefault(param.key, nil)
	}
	if p.tools == nil && base.tools != nil {
		p.tools = []any{}
	}
	return p
}

func (d *caseFile) promptSettings(p prompt) (settings object) {
	if p.system != nil {
		settings.set("system_prompt", d.suiteTemplate(*p.system, false))
	}
	if p.user != "" {
		settings.set("prompt", d.suiteTemplate(p.user, p.plain))
	}
	return settings
}

// concurrency is promptfoo's default unless the config sets one, since a server may have been sized for it.
func (c *converter) concurrency(d *caseFile) int {
	options := c.root.Get("evaluateOptions")
	c.noteUnknownKeys(options, "evaluateOptions.", "maxConcurrency")
	limit, err := parseNumber(options.Get("maxConcurrency"), 4)
	if err != nil {
		c.noteOmitted(options.At("maxConcurrency"), "maxConcurrency is left out: %s", err)
	}
	if d.serial {
		return 1
	}
	return int(min(max(limit, 1), 10_000))
}

// slug converts a label to a name that is easy to type after --variant.
func slug(label string) string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' }
	return strings.Join(strings.FieldsFunc(strings.ToLower(label), isSeparator), "-")
}

// maxHeaderNotes limits the notes at the top of the suite, since one mistake may be repeated on every row.
const maxHeaderNotes = 40

// headerComment returns the comment at the top of the suite. It lists what was left out, so that the user does not overlook it.
func (c *converter) headerComment(configPath string) []string {
	lines := []string{"Imported from " + c.relativeToSuite(configPath) + "."}
	if description := textOf(c.root.Get("description")); description != "" {
		lines = append([]string{description}, lines...)
	}
	omitted := slices.DeleteFunc(slices.Clone(c.notes), func(n Note) bool { return !n.Omitted })
	if len(omitted) > 0 {
		lines = append(lines, "Not carried over:")
	}
	for _, note := range omitted[:min(len(omitted), maxHeaderNotes)] {
		note.Position = problem.Position{File: c.relativeToSuite(note.File), Line: note.Line}
		lines = append(lines, "  "+note.String())
	}
	if len(omitted) > maxHeaderNotes {
		lines = append(lines, fmt.Sprintf("  and %d more", len(omitted)-maxHeaderNotes))
	}
	return lines
}
