package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit"
)

func TestWithoutATokenOnlyLoopbackHostsAreAnswered(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for host, status := range map[string]int{
		"127.0.0.1:8470": 200, "[::1]:8470": 200, "LOCALHOST": 200,
		"assay.example:8470": 403, "localhost.example": 403, "127.0.0.1.example": 403,
	} {
		policy := f.send(status, http.MethodGet, "/", nil, "Host", host).Header().Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") ||
			strings.Contains(policy, "unsafe") {
			t.Errorf("the policy is %q", policy)
		}
	}
	f.send(http.StatusBadRequest, http.MethodPost, "/production/sample", url.Values{"expected": {strings.Repeat("x", largestForm)}})
}

func TestSigningIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Token = "open sesame"
	f.restart()
	right := url.Values{"token": {f.Token}}
	form := f.send(http.StatusSeeOther, http.MethodGet, "/production?window=1h", nil).Header().Get("Location")
	f.get(form).contains("ASSAY_TOKEN")
	f.send(http.StatusUnauthorized, http.MethodPost, "/production/sample", nil)
	f.send(http.StatusUnauthorized, http.MethodGet, "/", nil, "Authorization", "Bearer wrong")
	f.send(http.StatusOK, http.MethodGet, "/", nil, "Authorization", "Bearer open sesame", "Host", "assay.example")
	f.send(http.StatusUnauthorized, http.MethodPost, form, url.Values{"token": {"wrong"}}).contains("not this server's token")
	f.send(http.StatusForbidden, http.MethodPost, form, right, "Sec-Fetch-Site", "cross-site")

	in := f.send(http.StatusSeeOther, http.MethodPost, form, right, "X-Forwarded-Proto", "https")
	cookie := testkit.Must(http.ParseSetCookie(in.Header().Get("Set-Cookie")))
	if in.Header().Get("Location") != "/production?window=1h" || !cookie.HttpOnly || !cookie.Secure ||
		strings.Contains(cookie.Value, "sesame") {
		t.Errorf("signing in answered %v", in.Header())
	}
	session := sessionCookie + "=" + cookie.Value
	f.send(http.StatusOK, http.MethodGet, "/", nil, "Cookie", session)
	f.send(http.StatusSeeOther, http.MethodGet, "/", nil, "Cookie", session+"x")
	for _, next := range []string{"//assay.example", `/\assay.example`, "https://assay.example", "/\t/assay.example", ""} {
		signedIn := f.send(http.StatusSeeOther, http.MethodPost, pageURL{path: signInPath}.with("next", next), right)
		if to := signedIn.Header().Get("Location"); to != "/" {
			t.Errorf("next=%q leads to %q", next, to)
		}
	}
}

func TestASessionEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for name, end := range map[string]func(cookie *http.Cookie){
		"by signing out": func(c *http.Cookie) {
			f.send(http.StatusSeeOther, http.MethodPost, "/signout", nil, "Cookie", c.String())
		},
		"with a new token": func(*http.Cookie) { f.Token += "!"; f.restart() },
		"in time": func(c *http.Cookie) {
			id, now := (&site{Options: f.Options}).sessionID(c.Value), time.Now()
			testkit.Check(f.Store.EndSession(t.Context(), id))
			testkit.Check(f.Store.StartSession(t.Context(), id, now.Add(-sessionLength), now.Add(-time.Second)))
		},
	} {
		t.Log(name)
		f.Token = "open sesame"
		f.restart()
		in := f.send(http.StatusSeeOther, http.MethodPost, signInPath, formOf("token", f.Token))
		cookie := testkit.Must(http.ParseSetCookie(in.Header().Get("Set-Cookie")))
		f.restart() // which alone ends none
		f.send(http.StatusOK, http.MethodGet, "/", nil, "Cookie", cookie.String())
		end(cookie)
		f.send(http.StatusSeeOther, http.MethodGet, "/", nil, "Cookie", cookie.String())
	}
}
