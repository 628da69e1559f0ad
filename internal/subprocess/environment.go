package subprocess

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/secret"
)

// Secrets remembers what a suite passes to the user's code, so as to keep it
// out of what comes back. Fill it before it is shared; the zero value is ready.
type Secrets struct{ secret.Set }

// Environment returns a suite's env as NAME=value entries, and remembers them
// along with the credentials that a process inherits. Its error is a problem.List.
func (s *Secrets) Environment(env map[string]string) ([]string, error) {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		s.AddVariable(name, value)
	}
	var entries []string
	var problems problem.List
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value, err := s.Expand(env[name])
		problems.Add(err)
		s.Add(name, value)
		entries = append(entries, name+"="+value)
	}
	return entries, problems.Err()
}

// MaskError returns err with nothing remembered in its text. It keeps err itself,
// and so its type, when there is nothing to hide.
func (s *Secrets) MaskError(err error) error {
	if err == nil || s.MaskMessage(err.Error()) == err.Error() {
		return err
	}
	problems, ok := problem.As(err)
	if !ok {
		return errors.New(s.MaskMessage(err.Error()))
	}
	problems = slices.Clone(problems)
	for i := range problems {
		problems[i].Cause = s.MaskMessage(problems[i].Cause)
	}
	return problems
}
