package runner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// forTarget returns a case as the job's target may see it. A prompt or a function may still call the input by its column's name.
func (j *Job) forTarget(c *eval.Case) *eval.Case {
	if j.targetKind() == eval.RecordedTarget {
		return c
	}
	return c.WithInputAs(j.Suite.Fields.InputColumn()).Without(j.Suite.HiddenFields(c))
}

// describeTarget is Target.Describe, with the suite's hidden fields in the fingerprint. So no answer that saw one is ever reused.
func (j *Job) describeTarget() (string, eval.Setup) {
	name, setup := j.target.Describe()
	if len(j.Suite.Hidden) > 0 && setup.Kind != eval.RecordedTarget {
		setup.Fingerprint = eval.Fingerprint(setup.Fingerprint, slices.Sorted(slices.Values(j.Suite.Hidden)))
	}
	return name, setup
}

// checkWithTarget is Target.Check for the case as the target sees it. It names a hidden field that a template needs.
func (j *Job) checkWithTarget(c *eval.Case) problem.List {
	problems := j.target.Check(j.forTarget(c))
	if len(problems) == 0 {
		return nil
	}
	hidden := j.Suite.HiddenFields(c)
	for _, name := range hidden {
		others := slices.DeleteFunc(slices.Clone(hidden), func(other string) bool { return other == name })
		if len(j.target.Check(c.WithInputAs(j.Suite.Fields.InputColumn()).Without(others))) < len(problems) {
			return problem.List{problem.At(c.Position,
				fmt.Sprintf("case %q keeps %q from the target, but a prompt or the request uses it", c.ID, name),
				fmt.Sprintf(`take %q out of the template; the suite's "hidden" or a metric hides it`, name))}
		}
	}
	return problems
}

// unknownHiddenFields warns of each name in the suite's hidden that no case has, since a misspelt one hides nothing.
func (j *Job) unknownHiddenFields(fields map[string]any) (warnings []string) {
	names := slices.Sorted(maps.Keys(fields))
	for _, name := range j.Suite.Hidden {
		matches := func(field string) bool { return eval.Fold(field) == eval.Fold(name) }
		if !slices.ContainsFunc(names, matches) && j.Suite.Fields.FieldOf(name) == "" &&
			(fields["expected"] == nil || !matches("expected_output")) {
			warnings = append(warnings, fmt.Sprintf("%s: no case has the field %q, so nothing is hidden by it; %s",
				j.Suite.At("hidden"), name, eval.Suggest(name, names)))
		}
	}
	return warnings
}
