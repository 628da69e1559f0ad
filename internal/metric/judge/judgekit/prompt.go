package judgekit

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/template"
)

// ParseTemplate reads a user's rubric or prompt, which must use each of the required variables. It returns nil for a nil source. The
// error is a problem.Problem.
func ParseTemplate(source *eval.Source, required ...string) (*template.Template, error) {
	if source == nil {
		return nil, nil
	}
	parsed, err := template.Parse(*source)
	for i := 0; i < len(required) && err == nil; i++ {
		err = RequireVariable(parsed, required[i])
	}
	return parsed, err
}

// TemplateSource returns a template as the user wrote it, and "" for none.
func TemplateSource(t *template.Template) string {
	if t == nil {
		return ""
	}
	return t.Text()
}

// RequireVariable returns an error if a user's own prompt never uses the named variable. Without the text to grade, a judge would
// still give verdicts, and all would be made up.
func RequireVariable(prompt *template.Template, name string) error {
	if prompt.Uses(name) {
		return nil
	}
	return problem.AtKey("prompt", fmt.Sprintf("the judge's prompt never uses %q, so the judge would not see it", name),
		fmt.Sprintf("put {{ %s }} where the judge should read it", name))
}
