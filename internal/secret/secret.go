// Package secret masks credentials in the text that comes back from the servers and programs that assay gave them
// to. It finds a secret only where the whole of it appears, with or without the usual escapes.
package secret

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
)

// Mask stands where a secret was.
const Mask = "[hidden]"

const (
	// minLength keeps the placeholder keys of local servers, such as "none", from masking ordinary words.
	minLength = 8
	// minPasswordLength is lower, for errors only, since people do choose short passwords.
	minPasswordLength = 6
	// minPartLength is how long a word or line of a credential must be for errors to hide it on its own.
	minPartLength = 12
	// maxTokens is how many replaced tokens stay hidden, for the calls that still carry them.
	maxTokens = 8
)

// scope says where a value is hidden.
type scope int

const (
	nowhere scope = iota
	// inErrors leaves a value in outputs, where hiding it would change scores.
	inErrors
	everywhere
)

// Set holds the values to mask. The zero value is ready. Only AddToken may change it once it is shared.
type Set struct {
	// values is longest first, so that no secret is broken up by another inside it.
	values []*entry

	mu sync.RWMutex
	// tokens has the latest short-lived credentials, the oldest first.
	tokens []*entry
}

// Add remembers a value from a suite. It is hidden in errors, and in outputs too if it is or holds a credential.
func (s *Set) Add(name, text string) { s.remember(text, max(inErrors, s.addEmbedded(name, text))) }

// AddVariable remembers an inherited variable or a header, if it may be or hold a credential.
func (s *Set) AddVariable(name, text string) {
	if name != "PWD" && name != "OLDPWD" {
		s.remember(text, s.addEmbedded(name, text))
	}
}

// AddHeader is Add for a header whose value comes from the environment, which suggests a credential whatever its name.
func (s *Set) AddHeader(name, text string) {
	s.remember(text, max(s.addEmbedded(name, text), scopeByValue(strings.TrimSpace(text))))
}

// AddCredential remembers a value that must appear nowhere.
func (s *Set) AddCredential(text string) { s.remember(text, everywhere) }

// AddToken remembers a credential that is replaced from time to time. It is safe for concurrent use.
func (s *Set) AddToken(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(text) >= minLength && !slices.ContainsFunc(s.tokens, func(v *entry) bool { return v.text == text }) {
		s.tokens = append(s.tokens[max(0, len(s.tokens)+1-maxTokens):], newEntry(text, everywhere))
	}
}

// remember adds a value, and the parts of it that may be echoed alone.
func (s *Set) remember(text string, where scope) {
	if text = strings.TrimSpace(text); where == nowhere || len(text) < minLength {
		return
	}
	if isPlaceholder(text) {
		where = inErrors
	}
	s.insert(text, where)
	if words := strings.Fields(text); where == everywhere && len(words) > 1 {
		s.addAuthorization(words)
		// A long error is cut at a space, and Node prints each line of a text apart.
		for _, word := range words {
			if len(word) >= minPartLength {
				s.insert(word, inErrors)
			}
		}
	}
}

func (s *Set) insert(text string, where scope) {
	at, found := slices.BinarySearchFunc(s.values, text, func(v *entry, text string) int {
		return cmp.Or(len(text)-len(v.text), strings.Compare(v.text, text))
	})
	if !found {
		s.values = slices.Insert(s.values, at, newEntry(text, where))
	}
	s.values[at].scope = max(s.values[at].scope, where)
}

var variableReference = lazy.Regexp(`\$\{\w+\}`)

// Expand fills in each ${NAME} of a value from the environment, and remembers
// what it filled in. Its error is a problem.Problem.
func (s *Set) Expand(text string) (expanded string, err error) {
	expanded = variableReference().ReplaceAllStringFunc(text, func(match string) string {
		name := match[2 : len(match)-1]
		found, ok := os.LookupEnv(name)
		if !ok {
			err = problem.New(fmt.Sprintf("the environment variable %s is not set", name), "export "+name)
		}
		s.Add(name, found)
		return found
	})
	return expanded, err
}

// MaskOutput hides the credentials in an output.
func (s *Set) MaskOutput(text string) string { return s.mask(text, everywhere) }

// MaskMessage hides every remembered value in the text of an error.
func (s *Set) MaskMessage(text string) string { return s.mask(text, inErrors) }

func (s *Set) mask(text string, least scope) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, list := range [...][]*entry{s.tokens, s.values} {
		for _, v := range list {
			if v.scope >= least {
				text = v.mask(text)
			}
		}
	}
	return text
}

// WithoutURL drops the address that net/http puts in its errors, which may hold a key.
func WithoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
