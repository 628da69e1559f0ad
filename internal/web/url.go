package web

import (
	"maps"
	"net/http"
	"net/url"
	"strconv"
)

// pageURL is the URL of a page on this server.
type pageURL struct {
	path  string
	query url.Values
}

func requestURL(r *http.Request) pageURL { return pageURL{r.URL.EscapedPath(), r.URL.Query()} }

func runURL(id string) pageURL        { return pageURL{path: "/runs/" + url.PathEscape(id)} }
func comparisonURL(id string) pageURL { return pageURL{path: "/comparisons/" + url.PathEscape(id)} }
func diffURL(before, after string) pageURL {
	return pageURL{path: "/diff"}.with("before", before, "after", after)
}

// with returns a copy with query parameters set, given as pairs of a name and a value. An empty value removes the parameter.
func (p pageURL) with(pairs ...string) pageURL {
	query := url.Values{}
	maps.Copy(query, p.query)
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return pageURL{p.path, query}
}

// child returns the URL of a page under this one, with the same parameters.
func (p pageURL) child(name string) pageURL { return pageURL{p.path + "/" + name, p.query} }

// intParam reads a parameter as a whole number below 2^24. A missing, negative or invalid one gives 0.
func (p pageURL) intParam(name string) int {
	n, err := strconv.ParseUint(p.query.Get(name), 10, 24)
	if err != nil {
		return 0
	}
	return int(n)
}

func (p pageURL) String() string {
	if len(p.query) == 0 {
		return p.path
	}
	return p.path + "?" + p.query.Encode()
}

// pageLinks returns the addresses of the pages before and after the one with this number, or "" where there is none.
func pageLinks(at pageURL, number int, more bool, anchor string) (previous, next string) {
	if number > 1 {
		previous = at.with("page", strconv.Itoa(number-1)).String() + anchor
	}
	if more {
		next = at.with("page", strconv.Itoa(number+1)).String() + anchor
	}
	return previous, next
}
