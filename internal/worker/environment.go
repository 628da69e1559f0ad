package worker

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/eval"
)

var (
	reference  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\w+\}`) })
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(key|token|secret|passw(or)?d|auth|authorization|credentials?|cookie|signature|dsn)($|[^a-z])`)
	})
)

// IsCredential reports whether the name of a variable or header looks like that of a key or password.
func IsCredential(name string) bool { return secretName().MatchString(name) }

// shortestSecret keeps placeholders such as "none" from blanking ordinary words.
const shortestSecret = 8

// Secrets remembers what a suite passes to the user's code, so as to keep it
// out of what comes back. Fill it before it is shared; the zero value is ready.
type Secrets struct {
	// credentials are hidden everywhere. settings are the other values passed:
	// hidden in errors, but left in outputs, where hiding would change scores.
	credentials, settings []string
}

// Add remembers a value. It is a credential if its name looks like that of one.
func (s *Secrets) Add(name, value string) {
	list := &s.settings
	if IsCredential(name) {
		list = &s.credentials
	}
	// A server may echo "Bearer abc" without its scheme, or escaped.
	_, token, _ := strings.Cut(value, " ")
	for _, form := range []string{value, token} {
		if len(form) >= shortestSecret {
			*list = append(*list, form, url.QueryEscape(form), strings.ReplaceAll(form, "/", `\/`))
		}
	}
	slices.SortFunc(*list, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	*list = slices.Compact(*list)
}

// Expand fills in each ${NAME} of a value from the environment, and remembers
// what it filled in. Its error is an eval.Problem.
func (s *Secrets) Expand(value string) (expanded string, err error) {
	expanded = reference().ReplaceAllStringFunc(value, func(match string) string {
		name := match[2 : len(match)-1]
		found, ok := os.LookupEnv(name)
		if !ok {
			err = eval.Problem{Cause: fmt.Sprintf("the environment variable %s is not set", name), Fix: "export " + name}
		}
		s.Add(name, found)
		return found
	})
	return expanded, err
}

// Environment returns a suite's env as NAME=value entries, and remembers them
// along with the credentials that a process inherits. Its error is an eval.Problems.
func (s *Secrets) Environment(env map[string]string) ([]string, error) {
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); IsCredential(name) {
			s.Add(name, value)
		}
	}
	var (
		entries  []string
		problems eval.Problems
	)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value, err := s.Expand(env[name])
		problems.Add(eval.Position{}, err)
		s.Add(name, value)
		entries = append(entries, name+"="+value)
	}
	return entries, problems.Err()
}

// Output hides the credentials in an output.
func (s *Secrets) Output(text string) string { return hide(text, s.credentials) }

// Message hides every remembered value in the text of an error.
func (s *Secrets) Message(text string) string { return hide(s.Output(text), s.settings) }

// Error returns err with nothing remembered in its text. It keeps err itself,
// and so its type, when there is nothing to hide.
func (s *Secrets) Error(err error) error {
	if err == nil || s.Message(err.Error()) == err.Error() {
		return err
	}
	problems, ok := eval.AsProblems(err)
	if !ok {
		return errors.New(s.Message(err.Error()))
	}
	problems = slices.Clone(problems)
	for i := range problems {
		problems[i].Cause = s.Message(problems[i].Cause)
	}
	return problems
}

func hide(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return text
}
