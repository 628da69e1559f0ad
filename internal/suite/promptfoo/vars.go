package promptfoo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// varCombinations returns every combination of a test's variables. A variable that is a list of texts takes each text in turn.
func (c *converter) varCombinations(t test) []object {
	var latest object
	for _, entry := range t.vars {
		latest.set(entry.Key, entry.Value)
	}
	all := []object{nil}
	for _, variable := range latest {
		choices := c.varValues(variable.value.(*yamltree.Node), textOf(t.option("disableVarExpansion")) != "true")
		if len(all)*len(choices) > maxCombinations {
			c.fail(t.Position, "shorten the lists, or set options.disableVarExpansion",
				"the lists in this test's vars make more than %d cases", maxCombinations)
			return nil
		}
		var extended []object
		for _, partial := range all {
			for _, choice := range choices {
				extended = append(extended, append(slices.Clip(partial), field{variable.key, choice}))
			}
		}
		all = extended
	}
	return all
}

const maxCombinations = 100_000

func (c *converter) varValues(n *yamltree.Node, expand bool) (values []any) {
	nodes := []*yamltree.Node{n}
	if expand && len(n.Items) > 0 && n.Items[0].Kind == yamltree.Text {
		nodes = n.Items
	}
	for _, node := range nodes {
		switch {
		case isFile(node):
			for _, file := range c.expandGlob(c.dir, node.Text, node.Position) {
				values = append(values, c.fileVariable(file, node.Position))
			}
		case node.Kind == yamltree.Text:
			values = append(values, strings.TrimSuffix(node.Text, "\n"))
		default:
			values = append(values, formatLikeJS(node.Value()))
		}
	}
	return values
}

func (c *converter) fileVariable(file string, from problem.Position) string {
	kind := extension(file)
	switch {
	case imageReference().MatchString(fileScheme + filepath.Base(file)):
		return fileScheme + relativePath(c.dir, file)
	case isScript(file), slices.Contains([]string{".pdf", ".mp3", ".wav", ".mp4"}, kind):
		c.noteOmitted(from, "this variable is left empty: a %s file is not text to put in a prompt", kind)
	case kind == ".yaml", kind == ".yml":
		if n := c.parse(file, from); n != nil {
			return n.JSON()
		}
	default:
		text, _ := c.read(file, from)
		return strings.TrimSpace(text)
	}
	return ""
}

// resolveVars fills in variables that name other variables. A text that names an unknown one stays as it is.
func resolveVars(vars object) map[string]any {
	values := vars.asMap()
	const rounds = 5
	for range rounds {
		for i, variable := range vars {
			text, ok := variable.value.(string)
			if !ok || !isTemplate(text) || len(text) > 1<<16 || len(unsetVariables(text, values)) > 0 {
				continue
			}
			if filled, err := render(text, values); err == nil {
				vars[i].value, values[variable.key] = filled, filled
			}
		}
	}
	return values
}
