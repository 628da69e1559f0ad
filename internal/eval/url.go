package eval

import "net/url"

// ParseHTTPURL parses an http or https URL that has a host. For any other text it returns nil and false.
func ParseHTTPURL(text string) (u *url.URL, ok bool) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, false
	}
	return u, true
}
