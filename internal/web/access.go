package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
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

// guard sets the headers of every page, and lets through only requests that the server's owner made.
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
		// A page elsewhere can reach loopback under a name of its own that it points here.
		case s.Token == "" && !production.Loopback((&url.URL{Host: r.Host}).Hostname()):
			s.refuse(w, r, refusal{http.StatusForbidden, "Without ASSAY_TOKEN this server answers only requests for localhost."})
		case origins.Check(r) != nil:
			s.refuse(w, r, refusal{http.StatusForbidden, "This form was sent from another site's page."})
		case r.ParseForm() != nil || !isText(r.URL):
			s.refuse(w, r, refusal{http.StatusBadRequest, "The address is not text, or the form is over 1 MB."})
		case s.Token == "":
			pages.ServeHTTP(w, r)
		case r.URL.Path == signInPath:
			s.signIn(w, r)
		case r.URL.Path == "/signout" && posted:
			setSession(w, r, "", -1)
			http.Redirect(w, r, signInPath, http.StatusSeeOther)
		case production.Bears(r, s.Token) || s.signedIn(r):
			pages.ServeHTTP(w, r)
		case posted || r.Header.Get("Authorization") != "":
			w.Header().Set("WWW-Authenticate", "Bearer")
			s.refuse(w, r, refusal{http.StatusUnauthorized, "Sign in, or send the server's ASSAY_TOKEN as a bearer token."})
		default:
			http.Redirect(w, r, place{path: signInPath}.with("next", r.URL.RequestURI()).String(), http.StatusSeeOther)
		}
	})
}

// isText reports whether an address holds only what a database can take as text.
func isText(u *url.URL) bool {
	query, _ := url.QueryUnescape(u.RawQuery)
	return utf8.ValidString(u.Path+" "+query) && !strings.Contains(u.Path+query, "\x00")
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	p := &page{template: "signin", Title: "Sign in"}
	switch {
	case r.Method != http.MethodPost:
	case production.IsToken(r.PostForm.Get("token"), s.Token):
		setSession(w, r, s.session(strconv.FormatInt(time.Now().Add(sessionLength).Unix(), 10)), int(sessionLength.Seconds()))
		http.Redirect(w, r, ownPage(r.URL.Query().Get("next")), http.StatusSeeOther)
		return
	default:
		p.status, p.data = http.StatusUnauthorized, "That is not this server's token."
	}
	s.write(w, p)
}

// ownPage returns next if it is plainly a path on this server, and otherwise the first page.
func ownPage(next string) string {
	if own, _ := regexp.MatchString(`^/([a-z][\w/%-]*)?(\?[^\\\s]*)?$`, next); own {
		return next
	}
	return "/"
}

// session signs its own end with the token, so the cookie does not hold the
// token, any server that shares the token takes it, and a new token ends it.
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
