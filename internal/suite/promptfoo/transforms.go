package promptfoo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/yamltree"
)

// nodeCode is a check or a transform that runs JavaScript as promptfoo would.
func nodeCode(code string) object {
	return object{{"type", "node"}, {"convention", eval.Promptfoo}, {"code", code}}
}

// scriptFile is a check or a transform that calls a function in a file. pythonName is the default name of a Python function.
func (c *converter) scriptFile(reference, pythonName string) (object, error) {
	file, name, _ := strings.Cut(strings.TrimPrefix(reference, fileScheme), ":")
	language := "node"
	if extension(file) == ".py" {
		language, name = "python", cmp.Or(name, pythonName)
	} else if !isJavaScript(file) {
		return nil, errors.New("its file is neither JavaScript nor Python")
	}
	path := resolvePath(c.dir, file)
	function := strings.TrimSuffix(c.relativeToSuite(path)+":"+name, ":")
	if err := checkContext(c.readIfPresent(path)); err != nil { // Another function of the file may be the one that reads it.
		c.noteDifference(c.root.Position, "%s: %s", file, err)
	}
	return object{{"type", language}, {"convention", eval.Promptfoo}, {"function", function}}, nil
}

var unsupportedContext = lazy.Regexp(
	`context\W{1,4}(?:get\W+)?(logProbs|trace|provider\b|metadata)|(providerResponse\W{1,4}(?:metadata|raw))`)

// checkContext refuses code that reads what assay does not give it.
func checkContext(code string) error {
	if match := unsupportedContext().FindStringSubmatch(code); match != nil {
		return fmt.Errorf("assay's context has no %s", match[1]+match[2])
	}
	return nil
}

func (c *converter) convertTransform(n *yamltree.Node) (object, error) {
	switch {
	case isFile(n):
		return c.scriptFile(n.Text, "get_transform")
	case strings.TrimSpace(textOf(n)) == "":
		return nil, errors.New("its transform is not code")
	}
	return nodeCode(strings.TrimSpace(n.Text)), checkContext(n.Text)
}

// transformedChecks returns the checks of a test's assertions, which see the output after the test's transform.
func (c *converter) transformedChecks(t test, vars map[string]any) (checks []any, complete bool) {
	s := scope{test: t, vars: vars}
	written := cmp.Or(t.option("transform"), t.option("postprocess"))
	if !isSet(written) {
		return c.convertAssertions(t.asserts, t.threshold, s)
	}
	transform, err := c.convertTransform(written)
	if err != nil {
		c.noteOmitted(written.Position, "the transform is left out, and so are the assertions on its result: %s", err)
		return nil, false
	}
	// A contextTransform reads the output as it was, so then each assertion applies the transform for itself.
	readsContext := func(n *yamltree.Node) bool { return strings.Contains(c.resolveRefs(n).JSON(), `"contextTransform"`) }
	if slices.ContainsFunc(t.asserts, readsContext) {
		s.transforms = []any{transform}
		return c.convertAssertions(t.asserts, t.threshold, s)
	}
	if checks, complete = c.convertAssertions(t.asserts, t.threshold, s); len(checks) > 0 {
		checks = []any{object{{"type", "checks"}, {"transform", []any{transform}}, {"of", checks}}}
	}
	return checks, complete
}

// withTransforms wraps a check in the transforms that come before it, if it has any.
func (a assertion) withTransforms(check object) (_ object, err error) {
	group, transforms := object{{"type", "checks"}}, a.transforms
	if written := a.node.Get("contextTransform"); isSet(written) {
		from, err := a.convertTransform(written)
		if err != nil {
			return nil, err
		}
		group.set("context_from", from)
	}
	if written := a.node.Get("transform"); isSet(written) {
		own, err := a.convertTransform(written)
		if err != nil {
			return nil, err
		}
		transforms = append(slices.Clip(transforms), own)
	}
	if len(transforms) > 0 {
		group.set("transform", transforms)
	}
	if len(group) == 1 {
		return check, nil
	}
	if i := check.index("weight"); i >= 0 {
		group, check = append(group, check[i]), slices.Delete(check, i, i+1)
	}
	return append(group, field{"of", []any{check}}), nil
}
