package eval

import "testing"

func TestParseHTTPURL(t *testing.T) {
	t.Parallel()
	for text, host := range map[string]string{
		"https://example.com/a?b=1": "example.com", "HTTP://user:key@localhost:8080": "localhost:8080", "http://[::1]:80/": "[::1]:80",
	} {
		if u, ok := ParseHTTPURL(text); !ok || u.Host != host {
			t.Errorf("%q gives %v, want the host %s", text, u, host)
		}
	}
	for _, text := range []string{"", "example.com/a", "//example.com", "http:///a", "https:a", "ftp://example.com", "http://a b/"} {
		if u, ok := ParseHTTPURL(text); ok || u != nil {
			t.Errorf("%q gives %v, want it refused", text, u)
		}
	}
}
