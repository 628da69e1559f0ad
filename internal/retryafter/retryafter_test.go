package retryafter

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestParse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		const none = -1
		for name, tc := range map[string]struct {
			header http.Header
			want   time.Duration
		}{
			"no headers":           {nil, none},
			"seconds":              {http.Header{"Retry-After": {"7"}}, 7 * time.Second},
			"no wait":              {http.Header{"Retry-After": {"0"}}, 0},
			"a fraction":           {http.Header{"Retry-After": {"1.5"}}, 1500 * time.Millisecond},
			"milliseconds win":     {http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"20"}}, 20 * time.Millisecond},
			"bad milliseconds":     {http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"soon"}}, time.Second},
			"a date":               {http.Header{"Retry-After": {date(time.Hour)}}, time.Hour},
			"a past date":          {http.Header{"Retry-After": {date(-time.Hour)}}, 0},
			"too long":             {http.Header{"Retry-After": {"1e30"}}, maxWait},
			"not a number":         {http.Header{"Retry-After": {"NaN"}}, none},
			"negative":             {http.Header{"Retry-After": {"-3"}}, none},
			"a spent quota":        {http.Header{"Ratelimit": {`"resolvers";r=0;t=55`}}, 55 * time.Second},
			"a quota with room":    {http.Header{"Ratelimit": {`"api";r=12;t=55`}}, none},
			"several quotas":       {http.Header{"Ratelimit": {`"a"; t=9; r=0, "day";r=4;t=8000`, `"b";r=0;t=3`}}, 9 * time.Second},
			"Retry-After is first": {http.Header{"Retry-After": {"2"}, "Ratelimit": {`"api";r=0;t=55`}}, 2 * time.Second},
		} {
			if got, ok := Parse(tc.header); got != max(0, tc.want) || ok != (tc.want != none) {
				t.Errorf("%s: got %v, %v; want %v", name, got, ok, tc.want)
			}
		}
	})
}
