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

// monitor stores one production request for the suite qa, and returns its page's address.
func (l *lab) monitor() place {
	testkit.Check(l.Store.SaveMonitor(l.Context(), store.Monitor{Suite: "qa"}, nil))
	event := store.Event{Suite: "qa", RequestID: "r/1", Time: time.Now(), Body: []byte(`{"request_id": "r/1", "input": "Where is it?", "output": "No idea."}`)}
	testkit.Check(l.Store.AddEvents(l.Context(), []store.Event{event}, nil))
	return place{path: "/production/sample"}.with("suite", "qa", "id", "r/1")
}

func TestAddingASample(t *testing.T) {
	t.Parallel()
	l, answer := newLab(t), url.Values{"expected": {"In <the> post."}}
	at := l.monitor()
	l.get("/production").says("1 waiting", "No scored samples")
	l.get(at).says("not scored yet", "start the server with --config")
	l.send(http.StatusConflict, http.MethodPost, at, answer)

	l.Suite = l.load(exact, quiz("yes")...)
	l.restart()
	sound := testkit.Must(os.ReadFile(l.Suite.Dataset))
	testkit.Check(os.WriteFile(l.Suite.Dataset, []byte("{broken\n"), 0o644))
	l.send(http.StatusConflict, http.MethodPost, at, answer).says("cases.jsonl:1", "In <the> post.")

	testkit.Check(os.WriteFile(l.Suite.Dataset, sound, 0o644))
	l.send(http.StatusForbidden, http.MethodPost, at, answer, "Sec-Fetch-Site", "cross-site")
	l.get(l.send(http.StatusSeeOther, http.MethodPost, at, answer).Header().Get("Location")).says("Added to")
	l.send(http.StatusConflict, http.MethodPost, at, answer).says("already has a case with this input")
	if grown := string(testkit.Must(os.ReadFile(l.Suite.Dataset))); !strings.HasPrefix(grown, string(sound)) || strings.Count(grown, "In <the> post.") != 1 {
		t.Errorf("the dataset is %s", grown)
	}
	l.send(http.StatusNotFound, http.MethodGet, at.with("id", "r2"), nil)
}

func TestALabelIsStoredOnlyForWhatWasShown(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	at := runPlace(l.score(exact, quiz("no")...).ID).below("label")
	shown := l.get(at).says("Fail 0 Pass 1")
	action, key := shown.all(`method="post" action="([^"]*)`)[0], shown.all(`name="key" value="([^"]*)`)[0]
	if strings.Contains(l.get(at.with("last", key)).text(), "The one before") {
		t.Error("the score shows before its label is in")
	}
	l.send(http.StatusBadRequest, http.MethodPost, action, url.Values{"key": {key}, "label": {"7"}})
	l.send(http.StatusConflict, http.MethodPost, action, url.Values{"key": {"of another output"}, "label": {"1"}})
	l.send(http.StatusForbidden, http.MethodPost, action, url.Values{"key": {key}, "label": {"1"}}, "Origin", "http://localhost:3000")
	l.send(http.StatusNotFound, http.MethodGet, at.with("metric", "unknown"), nil)
	if labels := testkit.Must(l.Store.Labels(t.Context(), "qa", "exact_match")); len(labels) > 0 {
		t.Fatalf("refused labels were stored: %v", labels)
	}
	next := l.send(http.StatusSeeOther, http.MethodPost, action, url.Values{"key": {key}, "label": {"1"}}).Header().Get("Location")
	l.get(next).says("differ You pass Metric fail", "0.0% of 1 label", "That was the last one")

	again := runPlace(l.score(exact, quiz("no")...).ID).below("label")
	l.get(again).says("That was the last one")
	redefined := runPlace(l.score("metrics: [{type: exact_match, normalize: squad}]\n", quiz("no")...).ID).below("label")
	l.get(redefined).says("Not counted: 1 label")
}

func TestWithoutATokenOnlyLoopbackHostsAreAnswered(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	for host, status := range map[string]int{
		"127.0.0.1:8470": 200, "[::1]:8470": 200, "LOCALHOST": 200, "assay.example:8470": 403, "localhost.example": 403, "127.0.0.1.example": 403,
	} {
		policy := l.send(status, http.MethodGet, "/", nil, "Host", host).Header().Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("the policy is %q", policy)
		}
	}
	l.send(http.StatusBadRequest, http.MethodPost, "/production/sample", url.Values{"expected": {strings.Repeat("x", largestForm)}})
}

func TestSigningIn(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.Token = "open sesame"
	l.restart()
	right := url.Values{"token": {l.Token}}
	form := l.send(http.StatusSeeOther, http.MethodGet, "/production?window=1h", nil).Header().Get("Location")
	l.get(form).says("ASSAY_TOKEN")
	l.send(http.StatusUnauthorized, http.MethodPost, "/production/sample", nil)
	l.send(http.StatusUnauthorized, http.MethodGet, "/", nil, "Authorization", "Bearer wrong")
	l.send(http.StatusOK, http.MethodGet, "/", nil, "Authorization", "Bearer open sesame", "Host", "assay.example")
	l.send(http.StatusUnauthorized, http.MethodPost, form, url.Values{"token": {"wrong"}}).says("not this server's token")
	l.send(http.StatusForbidden, http.MethodPost, form, right, "Sec-Fetch-Site", "cross-site")

	in := l.send(http.StatusSeeOther, http.MethodPost, form, right, "X-Forwarded-Proto", "https")
	cookie := testkit.Must(http.ParseSetCookie(in.Header().Get("Set-Cookie")))
	if in.Header().Get("Location") != "/production?window=1h" || !cookie.HttpOnly || !cookie.Secure || strings.Contains(cookie.Value, "sesame") {
		t.Errorf("signing in answered %v", in.Header())
	}
	_, signature, _ := strings.Cut(cookie.Value, ".")
	for value, status := range map[string]int{
		cookie.Value: 200, "99999999999." + signature: 303, (&site{Options: l.Options}).session("1"): 303,
		(&site{Options: Options{Token: "the old token"}}).session("99999999999"): 303,
	} {
		l.send(status, http.MethodGet, "/", nil, "Cookie", sessionCookie+"="+value)
	}
	for _, next := range []string{"//assay.example", `/\assay.example`, "https://assay.example", "/\t/assay.example", ""} {
		if to := l.send(http.StatusSeeOther, http.MethodPost, place{path: signInPath}.with("next", next), right).Header().Get("Location"); to != "/" {
			t.Errorf("next=%q leads to %q", next, to)
		}
	}
}
