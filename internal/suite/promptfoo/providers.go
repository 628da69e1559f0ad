package promptfoo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/yamltree"
)

// provider is what one of the config's providers sets in a suite or a variant.
type provider struct {
	label string
	model string
	// parts is the model's id in promptfoo, and responses is set if it is called through the Responses API.
	parts     model
	responses bool
	target    object
	params    object
	tools     []any
	// system is the system prompt that the provider's config gives, in Jinja.
	system string
	// transforms rewrite each of its outputs, in turn.
	transforms []any
	// prompts has the labels of the only prompts that it runs with, or is nil.
	prompts []string
}

// takes reports whether the provider runs with a prompt. A label also names the group LABEL:…, and may end in *.
func (p provider) takes(q prompt) bool {
	return p.prompts == nil || slices.ContainsFunc(p.prompts, func(label string) bool {
		start, wildcard := strings.CutSuffix(label, "*")
		return q.label == label || strings.HasPrefix(q.label, label+":") || wildcard && strings.HasPrefix(q.label, start)
	})
}

func (c *converter) convertProviders(n *yamltree.Node) (providers []provider) {
	var entries []*yamltree.Node
	for _, item := range listOf(n) {
		entries = append(entries, listOf(c.resolveRefs(item))...)
	}
	c.usesResponses = !slices.ContainsFunc(entries, func(entry *yamltree.Node) bool {
		id, _ := providerID(entry)
		return strings.HasPrefix(id, "openai:") && !strings.HasPrefix(id, "openai:responses:")
	})
	for _, entry := range entries {
		p, ok := c.convertProvider(entry, true)
		// The checks are the same for every variant, and so are the transforms before them.
		if ok && len(providers) > 0 && eval.Text(p.transforms) != eval.Text(providers[0].transforms) {
			c.noteOmitted(entry.Position, "the provider %s is left out: its transform is not the first provider's, "+
				"so it needs a config of its own", eval.Quote(p.label))
		} else if ok {
			providers, c.hasApplication = append(providers, p), c.hasApplication || p.target != nil
		}
	}
	return providers
}

// providerID reads an id, {id, config}, or {ID: {config}}.
func providerID(n *yamltree.Node) (id string, options *yamltree.Node) {
	if id = cmp.Or(textOf(n.Get("id")), n.Text); id == "" && len(n.Entries) == 1 {
		return n.Entries[0].Key, n.Entries[0].Value
	}
	return id, n
}

// convertProvider converts one provider. underTest is false for a grader.
func (c *converter) convertProvider(n *yamltree.Node, underTest bool) (p provider, ok bool) {
	id, options := providerID(n)
	if options.Kind == yamltree.Map {
		c.noteUnknownKeys(options, "the provider's ", "id", "label", "config", "transform", "prompts")
	}
	config := c.resolveRefs(options.Get("config"))
	if convert := c.applicationConverter(id); underTest && convert != nil {
		p, ok = convert(id, config, n.Position)
	} else if p, ok = c.convertModel(id, config, underTest, n.Position); !ok {
		c.noteOmitted(n.Position, `the provider %s is left out; name an OpenAI-compatible server under "providers", `+
			`or your own code as "target"`, eval.Quote(id))
	}
	p.label = cmp.Or(textOf(options.Get("label")), p.label)
	for _, label := range listOf(options.Get("prompts")) {
		p.prompts = append(p.prompts, label.Text)
	}
	if written := options.Get("transform"); ok && isSet(written) {
		transform, err := c.convertTransform(written)
		if err != nil {
			c.noteOmitted(written.Position, "the provider %s is left out: %s", eval.Quote(id), err)
			return p, false
		}
		p.transforms = append(p.transforms, transform)
	}
	return p, ok
}
