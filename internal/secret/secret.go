// Package secret keeps the keys that assay hands to a server or a program out
// of whatever comes back from it. It finds a secret only where that is spelled
// whole: as it is, in a URL or in JSON.
package secret

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/eval"
)

// Mask stands where a secret was.
const Mask = "[hidden]"

// shortest keeps the placeholders that local servers are given, such as "none",
// from blanking ordinary words.
const shortest = 8

var (
	reference      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\w+\}`) })
	credentialName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(key|token|secret|passw(or)?d|auth|authorization|credentials?|cookie|signature|^sig|dsn)($|[^a-z])`)
	})
)

// Named reports whether a variable's or header's name is that of a credential.
func Named(name string) bool { return credentialName().MatchString(name) }

// keptTokens is how many replaced tokens stay hidden, for the calls that still carry them.
const keptTokens = 8

// Set is the values that were handed out. The zero value is ready. Only AddToken may change it once it is shared.
type Set struct {
	// credentials are hidden everywhere. settings are the other values: hidden
	// in errors, but left in outputs, where hiding would change scores.
	credentials, settings []string

	mu sync.RWMutex
	// tokens has the latest short-lived credentials, and tokenSpellings each form of them.
	tokens, tokenSpellings []string
}

// Add remembers a value, as a credential if its name is that of one.
func (s *Set) Add(name, value string) {
	if Named(name) {
		s.AddCredential(value)
	} else {
		s.settings = withSpellings(s.settings, value)
	}
}

// AddCredential remembers a value that must appear nowhere.
func (s *Set) AddCredential(value string) { s.credentials = withSpellings(s.credentials, value) }

// AddToken remembers a credential that is replaced from time to time. It is safe for concurrent use.
func (s *Set) AddToken(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.tokens, value) {
		return
	}
	s.tokens, s.tokenSpellings = append(s.tokens[max(0, len(s.tokens)+1-keptTokens):], value), nil
	for _, token := range s.tokens {
		s.tokenSpellings = withSpellings(s.tokenSpellings, token)
	}
}

// withSpellings keeps the list longest first, so that no secret is broken up by another inside it.
func withSpellings(list []string, value string) []string {
	// A server may echo "Bearer abc" without its scheme.
	_, token, _ := strings.Cut(value, " ")
	for _, form := range []string{value, token} {
		if len(form) >= shortest {
			quoted, _ := json.Marshal(form)
			list = append(list, form, url.QueryEscape(form), string(quoted[1:len(quoted)-1]), strings.ReplaceAll(form, "/", `\/`))
		}
	}
	slices.SortFunc(list, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(list)
}

// Expand fills in each ${NAME} of a value from the environment, and remembers
// what it filled in. Its error is an eval.Problem.
func (s *Set) Expand(value string) (expanded string, err error) {
	expanded = reference().ReplaceAllStringFunc(value, func(match string) string {
		name := match[2 : len(match)-1]
		found, ok := os.LookupEnv(name)
		if !ok {
			err = eval.Problem{Cause: fmt.Sprintf("the environment variable %s is not set", name), Fix: "export " + name}
		}
		s.Add(name, strings.TrimSpace(found))
		return found
	})
	return expanded, err
}

// Output hides the credentials in an output.
func (s *Set) Output(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return hide(hide(text, s.tokenSpellings), s.credentials)
}

// Message hides every remembered value in the text of an error.
func (s *Set) Message(text string) string { return hide(s.Output(text), s.settings) }

func hide(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, Mask)
	}
	return text
}
