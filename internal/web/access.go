package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/assay/assay/internal/production"
)

const largestForm = 1 << 20

// guardAPI requires the bearer token. Without a token it refuses what a web page of another site could send.
func guardAPI(token string, next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case token != "" && !hasBearerToken(r, token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			production.WriteError(w, http.StatusUnauthorized, "send the server's ASSAY_TOKEN as Authorization: Bearer TOKEN")
		case token == "" && (!isForLoopback(r) || origins.Check(r) != nil):
			production.WriteError(w, http.StatusForbidden,
				"without ASSAY_TOKEN the server answers only requests for localhost, and none from other sites' pages")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// guard sets the security headers of every page, and handles signing in and out. It requires the bearer token or a
// session cookie. Without a token it answers only requests for a loopback host.
func (s *site) guard(pages http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", servedAssets().policy+"; connect-src 'self'; form-action 'self'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, largestForm)
		switch {
		case s.Token == "" && !isForLoopback(r):
			s.writeError(w, r, httpError{http.StatusForbidden, "Without ASSAY_TOKEN this server answers only requests for localhost."})
		case origins.Check(r) != nil:
			s.writeError(w, r, httpError{http.StatusForbidden, "This form was sent from another site's page."})
		case r.ParseForm() != nil || !isText(r.URL):
			s.writeError(w, r, httpError{http.StatusBadRequest, "The address is not text, or the form is over 1 MB."})
		case s.Token == "":
			pages.ServeHTTP(w, r)
		case r.URL.Path == signInPath:
			s.signIn(w, r)
		case r.URL.Path == "/signout" && r.Method == http.MethodPost:
			s.signOut(w, r)
		case hasBearerToken(r, s.Token):
			pages.ServeHTTP(w, r)
		default:
			s.requireSession(w, r, pages)
		}
	})
}

func (s *site) requireSession(w http.ResponseWriter, r *http.Request, pages http.Handler) {
	switch signedIn, err := s.Store.HasSession(r.Context(), s.sessionID(cookieValue(r, sessionCookie)), time.Now()); {
	case err != nil:
		s.writeError(w, r, err)
	case signedIn:
		pages.ServeHTTP(w, r)
	case r.Header.Get("Authorization") != "":
		w.Header().Set("WWW-Authenticate", "Bearer")
		s.writeError(w, r, httpError{http.StatusUnauthorized, "Sign in, or send the server's ASSAY_TOKEN as a bearer token."})
	case r.Method == http.MethodPost:
		s.signInAndPost(w, r, pages)
	default:
		http.Redirect(w, r, pageURL{path: signInPath}.with("next", r.URL.RequestURI()).String(), http.StatusSeeOther)
	}
}

// isForLoopback checks the Host header, since another site can point a name of its own at loopback (DNS rebinding).
func isForLoopback(r *http.Request) bool { return isLoopback((&url.URL{Host: r.Host}).Hostname()) }

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func hasBearerToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && equalTokens(given, token)
}

// equalTokens compares in constant time. Hashing first hides the token's length too.
func equalTokens(given, token string) bool {
	a, b := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(token))
	return hmac.Equal(a[:], b[:])
}

// isText reports whether a URL's path and query are UTF-8 with no NUL, as a database requires of text.
func isText(u *url.URL) bool {
	query, _ := url.QueryUnescape(u.RawQuery)
	return utf8.ValidString(u.Path+" "+query) && !strings.Contains(u.Path+query, "\x00")
}
