package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWhoMayUseTheAPI(t *testing.T) {
	t.Parallel()
	served := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	for name, row := range map[string]struct {
		token, host, header, value string
		status                     int
		says                       string
	}{
		"no token sent":                {"s3cret", "localhost", "Authorization", "", 401, `{"error":"send the server's ASSAY_TOKEN`},
		"a wrong token":                {"s3cret", "localhost", "Authorization", "Bearer wrong", 401, "ASSAY_TOKEN"},
		"another scheme":               {"s3cret", "localhost", "Authorization", "Basic s3cret", 401, "ASSAY_TOKEN"},
		"the token, for any host":      {"s3cret", "assay.example", "Authorization", "Bearer s3cret", 200, ""},
		"no token set, loopback":       {"", "127.0.0.1:8470", "Authorization", "", 200, ""},
		"no token set, another host":   {"", "assay.example", "Authorization", "", 403, "localhost"},
		"no token set, another origin": {"", "localhost", "Sec-Fetch-Site", "cross-site", 403, "other sites"},
	} {
		handler := Routes{Token: row.token, API: served, Metrics: served}.Handler()
		for _, route := range []string{"POST /v1/events", "GET /v1/samples", "GET /v1/unknown", "GET /metrics", "GET /healthz"} {
			method, path, _ := strings.Cut(route, " ")
			status, says := row.status, row.says
			if path == "/healthz" || row.header == "Sec-Fetch-Site" && method == http.MethodGet { // A browser hides that response.
				status, says = http.StatusOK, ""
			}
			w, r := httptest.NewRecorder(), httptest.NewRequest(method, "http://"+row.host+path, nil)
			r.Header.Set(row.header, row.value)
			if handler.ServeHTTP(w, r); w.Code != status || !strings.Contains(w.Body.String(), says) {
				t.Errorf("%s, %s: %d %s, want %d and %q", name, route, w.Code, w.Body, status, says)
			}
		}
	}
}

func TestListenNeedsATokenBeyondLoopback(t *testing.T) {
	t.Parallel()
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := Listen(address, ""); err == nil || !strings.Contains(err.Error(), "ASSAY_TOKEN") {
			t.Errorf("Listen(%q) with no token: %v", address, err)
		}
	}
}
