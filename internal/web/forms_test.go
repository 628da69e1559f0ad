package web

import (
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit"
)

// addEvent stores one production request for the suite qa, and returns its page's address.
func (f *fixture) addEvent() pageURL {
	testkit.Check(f.Store.SaveMonitor(f.Context(), store.Monitor{Suite: "qa"}, nil))
	body := []byte(`{"request_id": "r/1", "input": "Where is it?", "output": "No idea."}`)
	event := store.Event{Suite: "qa", RequestID: "r/1", Time: time.Now(), Body: body}
	testkit.Check(f.Store.AddEvents(f.Context(), []store.Event{event}, nil))
	return pageURL{path: "/production/sample"}.with("suite", "qa", "id", "r/1")
}

func TestAddingASample(t *testing.T) {
	t.Parallel()
	f, answer := newFixture(t), url.Values{"expected": {"In <the> post."}}
	at := f.addEvent()
	f.get("/production").contains("1 waiting", "No scored samples")
	f.get(at).contains("not scored yet", "start the server with --config")
	f.send(http.StatusConflict, http.MethodPost, at, answer)

	f.Suite = f.loadSuite(exactMatchSuite, yesCases("yes")...)
	f.restart()
	valid := testkit.Must(os.ReadFile(f.Suite.Dataset))
	testkit.Check(os.WriteFile(f.Suite.Dataset, []byte("{broken\n"), 0o644))
	f.send(http.StatusConflict, http.MethodPost, at, answer).contains("cases.jsonl:1", "In <the> post.")

	testkit.Check(os.WriteFile(f.Suite.Dataset, valid, 0o644))
	f.send(http.StatusForbidden, http.MethodPost, at, answer, "Sec-Fetch-Site", "cross-site")
	f.get(f.send(http.StatusSeeOther, http.MethodPost, at, answer).Header().Get("Location")).contains("Added to")
	f.send(http.StatusConflict, http.MethodPost, at, answer).contains("already has a case with this input")
	grown := string(testkit.Must(os.ReadFile(f.Suite.Dataset)))
	if !strings.HasPrefix(grown, string(valid)) || strings.Count(grown, "In <the> post.") != 1 {
		t.Errorf("the dataset is %s", grown)
	}
	f.send(http.StatusNotFound, http.MethodGet, at.with("id", "r2"), nil)
}

func TestALabelIsStoredOnlyForWhatWasShown(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	at := runURL(f.scoreRun(exactMatchSuite, yesCases("no")...).ID).child("label")
	shown := f.get(at).contains("Fail 0 Pass 1")
	action, key := shown.findAll(`method="post" action="([^"]*)`)[0], shown.findAll(`name="key" value="([^"]*)`)[0]
	if strings.Contains(f.get(at.with("last", key)).text(), "Previous label") {
		t.Error("the judge's score is shown before the label is given")
	}
	f.send(http.StatusBadRequest, http.MethodPost, action, url.Values{"key": {key}, "label": {"7"}})
	f.send(http.StatusConflict, http.MethodPost, action, url.Values{"key": {"of another output"}, "label": {"1"}})
	f.send(http.StatusForbidden, http.MethodPost, action, url.Values{"key": {key}, "label": {"1"}}, "Origin", "http://localhost:3000")
	f.send(http.StatusNotFound, http.MethodGet, at.with("metric", "unknown"), nil)
	if labels := testkit.Must(f.Store.Labels(t.Context(), "qa", "exact_match")); len(labels) > 0 {
		t.Fatalf("refused labels were stored: %v", labels)
	}
	next := f.send(http.StatusSeeOther, http.MethodPost, action, url.Values{"key": {key}, "label": {"1"}}).Header().Get("Location")
	f.get(next).contains("differ You pass Metric fail", "0.0% of 1 label", "That was the last one")

	again := runURL(f.scoreRun(exactMatchSuite, yesCases("no")...).ID).child("label")
	f.get(again).contains("That was the last one")
	redefined := runURL(f.scoreRun("metrics: [{type: exact_match, normalize: squad}]\n", yesCases("no")...).ID).child("label")
	f.get(redefined).contains("Not counted: 1 label")
}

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
	_, signature, _ := strings.Cut(cookie.Value, ".")
	for value, status := range map[string]int{
		cookie.Value: 200, "99999999999." + signature: 303, (&site{Options: f.Options}).session("1"): 303,
		(&site{Options: Options{Token: "the old token"}}).session("99999999999"): 303,
	} {
		f.send(status, http.MethodGet, "/", nil, "Cookie", sessionCookie+"="+value)
	}
	for _, next := range []string{"//assay.example", `/\assay.example`, "https://assay.example", "/\t/assay.example", ""} {
		signedIn := f.send(http.StatusSeeOther, http.MethodPost, pageURL{path: signInPath}.with("next", next), right)
		if to := signedIn.Header().Get("Location"); to != "/" {
			t.Errorf("next=%q leads to %q", next, to)
		}
	}
}
