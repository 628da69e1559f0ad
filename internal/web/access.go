package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/assay/assay/internal/production"
)

const (
	sessionCookie = "assay_session"
	sessionLength = 14 * 24 * time.Hour
	signInPath    = "/signin"
	largestForm   = 1 << 20
)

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
		w.Header().Set("Content-Security-Policy", servedAssets().policy+"; form-action 'self'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, largestForm)
		posted := r.Method == http.MethodPost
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
		case r.URL.Path == "/signout" && posted:
			setSession(w, r, "", -1)
			http.Redirect(w, r, signInPath, http.StatusSeeOther)
		case hasBearerToken(r, s.Token) || s.signedIn(r):
			pages.ServeHTTP(w, r)
		case posted || r.Header.Get("Authorization") != "":
			w.Header().Set("WWW-Authenticate", "Bearer")
			s.writeError(w, r, httpError{http.StatusUnauthorized, "Sign in, or send the server's ASSAY_TOKEN as a bearer token."})
		default:
			http.Redirect(w, r, pageURL{path: signInPath}.with("next", r.URL.RequestURI()).String(), http.StatusSeeOther)
		}
	})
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

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	p := &page{template: "signin", Title: "Sign in"}
	switch {
	case r.Method != http.MethodPost:
	case equalTokens(r.PostForm.Get("token"), s.Token):
		setSession(w, r, s.session(strconv.FormatInt(time.Now().Add(sessionLength).Unix(), 10)), int(sessionLength.Seconds()))
		http.Redirect(w, r, localPath(r.URL.Query().Get("next")), http.StatusSeeOther)
		return
	default:
		p.status, p.data = http.StatusUnauthorized, "That is not this server's token."
	}
	s.write(w, p)
}

// localPath returns next if it is clearly a path on this server, and otherwise the home page.
func localPath(next string) string {
	if local, _ := regexp.MatchString(`^/([a-z][\w/%-]*)?(\?[^\\\s]*)?$`, next); local {
		return next
	}
	return "/"
}

// session returns a cookie value: the expiry time, signed with the token. So the cookie does not hold the token, any
// server with the same token accepts it, and changing the token ends the session.
func (s *site) session(end string) string {
	mac := hmac.New(sha256.New, []byte(s.Token))
	mac.Write([]byte("session until " + end))
	return end + "." + hex.EncodeToString(mac.Sum(nil))
}

func (s *site) signedIn(r *http.Request) bool {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return false
	}
	end, _, _ := strings.Cut(cookie.Value, ".")
	seconds, err := strconv.ParseInt(end, 10, 64)
	return err == nil && time.Now().Unix() < seconds && hmac.Equal([]byte(cookie.Value), []byte(s.session(end)))
}

func setSession(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	})
}
