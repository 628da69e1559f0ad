package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/lazy"
)

const (
	word        = `(\pL\p{Ll}{0,13}|\p{Lu}{1,14}|\p{Lo}+)`
	capitalized = `\p{Lu}\p{Ll}{1,13}`
)

// The expressions for names take them as normalizeName gives them.
var (
	// credentialName is a name that may be a credential's: SORT_KEY and AUTH_MODE as well as OPENAI_KEY.
	credentialName = lazy.Regexp(`(key|token|secret|pass(w(or)?d|phrase|code)?|pwd|auth|authorization|credentials?|creds|` +
		`cookie|signature|dsn|(^|_)(sig|pat|pw|jwt)|conn(ection)?_?str(ing)?)s?(_|$)`)
	// certainCredentialName and passwordName are names that leave no doubt.
	certainCredentialName = lazy.Regexp(`(token|secret|authorization|credentials?|(^|_)(pat|jwt)|` +
		`(api|access|secret|private|auth|account|master|license|encryption|signing|subscription)_?key)$`)
	passwordName = lazy.Regexp(`(pass(w(or)?d|phrase|code)?|pwd|(^|_)pw)$`)
	// nonCredentialName is a name that only sounds like a credential's.
	nonCredentialName = lazy.Regexp(`(^|_)((sort|partition|group|cache|hash|range|lookup|foreign|object|project|issue|` +
		`idempotency|public)_?key|(stop|start|end|eos|bos|pad|unk|sep|mask|page)_?token|(by|com|first_|second_|must_)pass)s?(_|$)|` +
		`_(mode|type|method|provider|domain|region|name|column|field|prefix|file|path|dir|sock|limit|count|rate)$`)
	// privateURLName is the name of an address that is private even with no password in it.
	privateURLName = lazy.Regexp(`(database|(^|_)db|postgres(ql)?|mysql|mongo(db)?|redis|amqp|broker)_ur[il]$`)
	webhookName    = lazy.Regexp(`(web_?|(^|_))hook`)
	wordStart      = lazy.Regexp(`([a-z])([A-Z])`)

	// plainValue is one or two words, a sentence, a number or a date.
	plainValue = lazy.Regexp(`^(` + word + `([-_.:/]?(` + capitalized + `|v?\d{1,2})|[-_.:/]` + word + `|(,? ` + word + `)*[.!?]?)|` +
		`[-+]?\d{1,10}([-.:/]\d{1,4})*)$`)
	// plainAddress is a URL or a path with no login and no query. It is public unless a part of it looks random.
	plainAddress  = lazy.Regexp(`^(\w+://|[.~]*/)[^?@\s+=]*$`)
	randomLooking = lazy.Regexp(`[[:alnum:]]{16}`)
)

// IsCredentialName reports whether a variable's or header's name may be that of a credential.
func IsCredentialName(name string) bool {
	name = normalizeName(name)
	return credentialName().MatchString(name) && !nonCredentialName().MatchString(name)
}

// normalizeName writes X-Api-Key, apiKey and API_KEY_2 as lower-case words with underscores between them.
func normalizeName(name string) string {
	words := strings.FieldsFunc(wordStart().ReplaceAllString(name, "${1}_$2"), func(r rune) bool {
		return mayBeEscaped(r) || r <= '9'
	})
	return strings.ToLower(strings.Join(words, "_"))
}

// scopeByName returns where to hide a value, going by its name.
func scopeByName(name, text string) scope {
	normal := normalizeName(name)
	switch {
	case privateURLName().MatchString(normal):
		return inErrors
	case !IsCredentialName(name) || isPath(text):
		return nowhere
	case certainCredentialName().MatchString(normal) || passwordName().MatchString(normal):
		return everywhere
	}
	return scopeByValue(text)
}

// scopeByValue returns where to hide a value whose name leaves doubt. A random key is never a correct output, but a word may be.
func scopeByValue(text string) scope {
	isWords := plainValue().MatchString(text) && !strings.HasPrefix(text, "sk-") && !strings.Contains(strings.ToLower(text), "secret")
	if isWords || plainAddress().MatchString(text) && !randomLooking().MatchString(text) {
		return inErrors
	}
	return everywhere
}

// isPath reports whether text names an existing file, such as one that holds a credential. A credential may also start with a slash.
func isPath(text string) bool {
	if !filepath.IsAbs(text) && !strings.HasPrefix(text, ".") {
		return false
	}
	_, err := os.Stat(text)
	return err == nil
}

// isPlaceholder reports whether a value is one of the words that stand for a credential on a developer's machine.
func isPlaceholder(text string) bool {
	return slices.Contains([]string{
		"password", "postgres", "postgresql", "changeme", "anything", "whatever", "placeholder", "disabled", "required", "undefined",
	}, strings.ToLower(text))
}
