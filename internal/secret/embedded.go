package secret

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/lazy"
)

var (
	// settingPattern is name=value in a query, a connection string or a list of options, or "name": "value" in JSON.
	settingPattern = lazy.Regexp(`([\w.-]+)(?:\s*=\s*|["']\s*:\s*)("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\{[^}"]*\})?`)
	// schemelessLogin is a login as MySQL's and Oracle's clients take it: user:password@tcp(host) or user/password@host.
	schemelessLogin = lazy.Regexp(`^(?:([\w.-]+):(\S+)@(?:\w+\(|/|[\w.-]+:\d)|jdbc:oracle:\w+:(\w+)/(\S+)@)`)
	// portAndPath follows the colon of host:8080/a@b, which has no login.
	portAndPath = lazy.Regexp(`^\d+[/?#,]`)
	webhookURL  = lazy.Regexp(`^https?://(hooks\.|[^/]*webhook\.|[^/]+/api/webhooks/)`)
	headerEnd   = lazy.Regexp(`[\r\n]+|\\n`)
)

// addEmbedded remembers the credentials inside a value, and returns the scope in which to hide the whole value.
func (s *Set) addEmbedded(name, text string) scope {
	if text = strings.TrimSpace(text); len(text) < minPasswordLength {
		return nowhere
	}
	where, normal := s.addNamed(name, text), normalizeName(name)
	if strings.HasSuffix(normal, "headers") || strings.HasSuffix(normal, "header") {
		where = max(where, s.addHeaders(text))
	}
	if strings.Contains(text, "://") && (webhookName().MatchString(normal) || webhookURL().MatchString(text)) {
		s.AddWebhook(text)
		return everywhere
	}
	return max(where, s.addLogins(text), s.addSettings(text))
}

// addNamed remembers a value in the scope that its name calls for, and returns that scope.
func (s *Set) addNamed(name, text string) scope {
	where := scopeByName(name, text)
	if where == everywhere && passwordName().MatchString(normalizeName(name)) {
		s.addPassword(text)
	} else if len(text) < minLength {
		return nowhere
	}
	s.remember(text, where)
	return where
}

func (s *Set) addPassword(password string) {
	if len(password) >= minPasswordLength {
		s.insert(password, inErrors)
	}
	s.AddCredential(password)
}

// addLogin remembers a password, and its basic-auth encoding. A user name with no password may be a token.
func (s *Set) addLogin(user, password string) scope {
	encoded := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	s.insert("Basic "+encoded, everywhere)
	s.AddCredential(encoded)
	s.AddCredential(strings.TrimRight(encoded, "="))
	if len(user) >= 2*minLength || password == "" {
		s.remember(user, scopeByValue(user))
	}
	if password == "" {
		return scopeByValue(user)
	}
	s.AddCredential(user + ":" + password)
	if password == user { // It is then also the name of something, and may be an answer.
		s.remember(password, inErrors)
	} else {
		s.addPassword(password)
	}
	return everywhere
}

// addAuthorization remembers what follows a scheme, as in "Bearer abc", since a server may echo that alone.
func (s *Set) addAuthorization(words []string) {
	if len(words) != 2 {
		return
	}
	scheme, token := strings.ToLower(words[0]), words[1]
	if slices.Contains([]string{"bearer", "basic", "token"}, scheme) {
		s.AddCredential(token)
	} else {
		s.remember(token, scopeByValue(token))
	}
	if login, err := base64.StdEncoding.DecodeString(token); err == nil && scheme == "basic" {
		user, password, _ := strings.Cut(string(login), ":")
		s.addLogin(user, password)
	}
}

// AddURL remembers the credentials that a request to an address carries: its login, its query's keys and its proxy's login.
func (s *Set) AddURL(address *url.URL) {
	if address.User != nil {
		password, _ := address.User.Password()
		s.addLogin(address.User.Username(), password)
		if password == "" {
			s.AddCredential(address.User.Username())
		}
	}
	for name, values := range address.Query() {
		for _, text := range values {
			s.addNamed(name, text)
		}
	}
	// Only without TLS can the server, or the proxy's error page, show the proxy's login.
	if address.Scheme == "http" {
		s.addLogins(cmp.Or(os.Getenv("HTTP_PROXY"), os.Getenv("http_proxy")))
	}
}

// addLogins finds the logins of the URLs in a text. A URL parser is not enough: the URLs may
// be several, inside other text, or have a password that is not escaped as it should be.
func (s *Set) addLogins(text string) (where scope) {
	if !strings.Contains(text, "@") {
		return nowhere
	}
	if m := schemelessLogin().FindStringSubmatch(text); m != nil && !strings.Contains(text, "://") {
		where = s.addLogin(m[1]+m[3], m[2]+m[4])
	}
	for _, rest := range strings.Split(text, "://")[1:] {
		rest, _, _ = strings.Cut(rest, " ")
		// An @ may stand in the password or after the host, so both readings count.
		for _, at := range []int{strings.Index(rest, "@"), strings.LastIndex(rest, "@")} {
			user, password, _ := strings.Cut(rest[:max(0, at)], ":")
			if at > 0 && !strings.ContainsAny(user, "/?#") && !portAndPath().MatchString(password) {
				where = max(where, s.addLogin(user, password), s.addLogin(unescape(user), unescape(password)))
			}
		}
	}
	return where
}

// addSettings finds the credentials among the settings in a text.
func (s *Set) addSettings(text string) (where scope) {
	for _, m := range settingPattern().FindAllStringSubmatchIndex(text, -1) {
		name := text[m[2]:m[3]]
		if !IsCredentialName(name) {
			continue
		}
		if m[4] >= 0 {
			quoted := text[m[4]+1 : m[5]-1]
			unquoted := strings.NewReplacer(`\n`, "\n", `\\`, `\`, `\"`, `"`, `\'`, `'`, `\/`, "/").Replace(quoted)
			where = max(where, s.addNamed(name, unquoted))
			continue
		}
		endings := []string{";& ,\n"}
		if passwordName().MatchString(normalizeName(name)) {
			// Each syntax ends a value at another mark, and allows the others inside a password.
			endings = append(endings, ";\n", "&\n", " \n", ",\n")
		}
		for _, ends := range endings {
			found := text[m[1]:]
			if end := strings.IndexAny(found, ends); end >= 0 {
				found = found[:end]
			}
			where = max(where, s.addNamed(name, found), s.addNamed(name, unescape(found)))
		}
	}
	return where
}

// addHeaders takes headers a line each, as the providers' SDKs do, or as OpenTelemetry's name=value,name=value.
func (s *Set) addHeaders(text string) scope {
	for _, line := range headerEnd().Split(text, -1) {
		for _, header := range append(strings.Split(line, ","), line) {
			if at := strings.IndexAny(header, ":="); at > 0 {
				found := strings.Trim(header[at+1:], ` "'{}`)
				s.AddHeader(header[:at], found)
				s.AddHeader(header[:at], unescape(found))
			}
		}
	}
	return inErrors
}

// AddWebhook remembers an address whose path is its password.
func (s *Set) AddWebhook(address string) {
	if parsed, err := url.Parse(address); err == nil {
		s.remember(parsed.RequestURI(), inErrors)
		s.remember(strings.Trim(parsed.Path, "/"), inErrors)
		for part := range strings.SplitSeq(parsed.Path, "/") {
			s.remember(part, scopeByValue(part))
		}
	}
	s.AddCredential(address)
	s.addLogins(address)
	s.addSettings(address)
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
