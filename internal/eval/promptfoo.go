package eval

import "maps"

// Promptfoo names the convention under which the providers, assertions and transforms of an imported promptfoo config run unchanged.
const Promptfoo = "promptfoo"

// PromptfooVars returns the variables of the test that a case was imported from. The case keeps under "vars" those whose names mean
// something else to assay.
func PromptfooVars(fields map[string]any) map[string]any {
	vars := maps.Clone(fields)
	for _, own := range []string{"id", "checks", "tags", "notes", "source", "vars", "metadata"} {
		delete(vars, own)
	}
	kept, _ := fields["vars"].(map[string]any)
	maps.Copy(vars, kept)
	return vars
}
