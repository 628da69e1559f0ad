package promptfoo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/problem"
)

// suite lays out the suite: the first provider with the first prompt, and every other pair as a variant.
func (c *converter) suite(datasetPath string, providers []provider, prompts []prompt, d *caseFile, result *Result) object {
	if len(providers) == 0 {
		providers = []provider{{}}
	}
	if len(prompts) == 0 {
		prompts = []prompt{{}}
	}
	for _, p := range providers {
		http, _ := p.target.get("http").(object)
		d.sources(http.get("body"))
		d.sources(http.get("query"))
	}
	own := append(providers[0].settings(), d.settings(prompts[0])...)
	var variants object
	for i, p := range providers {
		for j, q := range prompts {
			var names []string
			var changes object
			if i > 0 {
				names, changes = append(names, cmp.Or(slug(p.label), "provider")), p.over(providers[0]).settings()
			}
			if j > 0 {
				names, changes = append(names, cmp.Or(slug(q.label), fmt.Sprintf("prompt-%d", j+1))), append(changes, d.settings(q)...)
				if q.system == nil && prompts[0].system != nil {
					changes.set("system_prompt", "")
				}
			}
			if names != nil && c.step(q.Position) {
				name := variants.freeKey(strings.Join(names, "."))
				variants, result.Variants = append(variants, field{name, changes}), append(result.Variants, name)
			}
		}
	}
	suite := append(object{{"dataset_path", c.fromSuite(datasetPath)}}, own...)
	return append(suite, present(object{
		{"max_concurrency", c.concurrency()}, {"judge_model", c.judgeModel}, {"providers", c.servers}, {"variants", variants}, {"metrics", []any{"checks"}},
	})...)
}

func (p provider) settings() object {
	settings := present(object{{"model", p.model}, {"target", p.target}, {"params", p.params}})
	if p.tools != nil {
		settings.set("tools", p.tools)
	}
	return settings
}

// over makes p take away what it would otherwise inherit from the suite's own provider.
func (p provider) over(base provider) provider {
	if p.model == "" {
		return p
	}
	p.params = slices.Clone(p.params)
	for _, param := range base.params {
		p.params.fill(param.key, nil)
	}
	if p.tools == nil && base.tools != nil {
		p.tools = []any{}
	}
	return p
}

func (d *caseFile) settings(p prompt) (settings object) {
	if p.system != nil {
		settings.set("system_prompt", d.source(*p.system, false))
	}
	if p.user != "" {
		settings.set("prompt", d.source(p.user, p.plain))
	}
	return settings
}

// concurrency is promptfoo's default unless the config sets one, since a server may have been sized for it.
func (c *converter) concurrency() int {
	options := c.root.Get("evaluateOptions")
	c.only(options, "evaluateOptions.", "maxConcurrency")
	limit, err := number(options.Get("maxConcurrency"), 4)
	if err != nil {
		c.lose(options.At("maxConcurrency"), "maxConcurrency is left out: %s", err)
	}
	return int(min(max(limit, 1), 10_000))
}

// slug spells a label so that it can be typed after --variant.
func slug(label string) string {
	words := strings.FieldsFunc(strings.ToLower(label), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' })
	return strings.Join(words, "-")
}

// mostNotes keeps one mistake on every row from burying the suite.
const mostNotes = 40

// header is the comment that opens the suite, so that what was lost stays in sight.
func (c *converter) header(configPath string) []string {
	lines := []string{"Imported from " + c.fromSuite(configPath) + "."}
	if description := textOf(c.root.Get("description")); description != "" {
		lines = append([]string{description}, lines...)
	}
	lost := slices.DeleteFunc(slices.Clone(c.notes), func(n Note) bool { return !n.Lost })
	if len(lost) > 0 {
		lines = append(lines, "Not carried over:")
	}
	for _, note := range lost[:min(len(lost), mostNotes)] {
		note.Position = problem.Position{File: c.fromSuite(note.File), Line: note.Line}
		lines = append(lines, "  "+note.String())
	}
	if len(lost) > mostNotes {
		lines = append(lines, fmt.Sprintf("  and %d more", len(lost)-mostNotes))
	}
	return lines
}
