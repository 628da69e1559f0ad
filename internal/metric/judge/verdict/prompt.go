package verdict

import (
	"fmt"
	"regexp"

	"github.com/assay/assay/internal/eval"
)

// MustShow refuses a user's own prompt that never uses a variable. Without the
// text to grade, a judge would still give verdicts, and all would be made up.
func MustShow(prompt *eval.Source, name string) error {
	if regexp.MustCompile(`(?s)\{[{%](?:[^}]|\}[^}])*?\b` + name + `\b`).MatchString(prompt.Text) {
		return nil
	}
	return eval.Problem{
		Key: "prompt", Cause: fmt.Sprintf("the judge's prompt never uses %q, so the judge would not see it", name),
		Fix: fmt.Sprintf("put {{ %s }} where the judge should read it", name),
	}
}
