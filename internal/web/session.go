package web

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"regexp"
	"time"
)

const (
	sessionCookie = "assay_session"
	sessionLength = 14 * 24 * time.Hour
	signInPath    = "/signin"
	// tokenField carries the token in a form that is sent again after its session had ended.
	tokenField = "assay_token"
)

// signInForm is the data of the sign-in page.
type signInForm struct {
	// Field is the name of the token's input. Kept is what the user had typed in another form, which is sent again with the token.
	Field string
	Kept  url.Values
	Wrong bool
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	posted := r.Method == http.MethodPost
	if !posted || !equalTokens(r.PostForm.Get("token"), s.Token) {
		s.askForToken(w, signInForm{Field: "token", Wrong: posted})
	} else if err := s.startSession(w, r); err != nil {
		s.writeError(w, r, err)
	} else {
		http.Redirect(w, r, localPath(r.URL.Query().Get("next")), http.StatusSeeOther)
	}
}

// signInAndPost handles a form that was sent with no session. It asks for the token, and then lets the form through.
func (s *site) signInAndPost(w http.ResponseWriter, r *http.Request, pages http.Handler) {
	token, given := r.PostForm.Get(tokenField), r.PostForm.Has(tokenField)
	if r.PostForm.Del(tokenField); !equalTokens(token, s.Token) {
		s.askForToken(w, signInForm{Field: tokenField, Kept: r.PostForm, Wrong: given})
	} else if err := s.startSession(w, r); err != nil {
		s.writeError(w, r, err)
	} else {
		pages.ServeHTTP(w, r)
	}
}

func (s *site) askForToken(w http.ResponseWriter, form signInForm) {
	p := &page{template: "signin", Title: "Sign in", data: form}
	if form.Wrong || form.Field == tokenField {
		w.Header().Set("WWW-Authenticate", "Bearer")
		p.status = http.StatusUnauthorized
	}
	s.write(w, p)
}

func (s *site) signOut(w http.ResponseWriter, r *http.Request) {
	if err := s.Store.EndSession(r.Context(), s.sessionID(cookieValue(r, sessionCookie))); err != nil {
		s.writeError(w, r, err)
		return
	}
	http.SetCookie(w, newCookie(r, sessionCookie, "", -time.Second))
	http.Redirect(w, r, signInPath, http.StatusSeeOther)
}

// localPath returns next if it is clearly a path on this server, and otherwise the home page.
func localPath(next string) string {
	if local, _ := regexp.MatchString(`^/([a-z][\w/%-]*)?(\?[^\\\s]*)?$`, next); local {
		return next
	}
	return "/"
}

// sessionID returns the id under which the store keeps a cookie's session. It depends on the token, so changing that ends every session.
func (s *site) sessionID(cookie string) string {
	mac := hmac.New(sha256.New, []byte(s.Token))
	mac.Write([]byte(cookie))
	return hex.EncodeToString(mac.Sum(nil))
}

func (s *site) startSession(w http.ResponseWriter, r *http.Request) error {
	cookie, now := rand.Text(), time.Now()
	err := s.Store.StartSession(r.Context(), s.sessionID(cookie), now, now.Add(sessionLength))
	if err == nil {
		http.SetCookie(w, newCookie(r, sessionCookie, cookie, sessionLength))
	}
	return err
}

// cookieValue returns "" if the request lacks the cookie.
func cookieValue(r *http.Request, name string) string {
	cookie, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value)
	return value
}

func newCookie(r *http.Request, name, value string, life time.Duration) *http.Cookie {
	return &http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	}
}
