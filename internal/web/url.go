package web

import (
	"maps"
	"net/http"
	"net/url"
	"strconv"
)

// place is the URL of a page on this server.
type place struct {
	path  string
	query url.Values
}

func requestURL(r *http.Request) place { return place{r.URL.EscapedPath(), r.URL.Query()} }

func runURL(id string) place        { return place{path: "/runs/" + url.PathEscape(id)} }
func comparisonURL(id string) place { return place{path: "/comparisons/" + url.PathEscape(id)} }
func diffURL(before, after string) place {
	return place{path: "/diff"}.with("before", before, "after", after)
}

// with returns a copy with query parameters set, given as pairs of a name and a value. An empty value removes the parameter.
func (p place) with(pairs ...string) place {
	query := url.Values{}
	maps.Copy(query, p.query)
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return place{p.path, query}
}

// child returns the URL of a page under this one, with the same parameters.
func (p place) child(name string) place { return place{p.path + "/" + name, p.query} }

// intParam reads a parameter as a whole number below 2^24. A missing, negative or invalid one gives 0.
func (p place) intParam(name string) int {
	n, err := strconv.ParseUint(p.query.Get(name), 10, 24)
	if err != nil {
		return 0
	}
	return int(n)
}

func (p place) String() string {
	if len(p.query) == 0 {
		return p.path
	}
	return p.path + "?" + p.query.Encode()
}
