package monitor

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
)

// BenchmarkRecord measures what the application pays for a call. A tight loop
// fills any buffer, and a drop is cheap, so each round has a new client with
// room for all its calls, except where the full buffer is the subject.
func BenchmarkRecord(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
	}))
	defer server.Close()
	ids := make([]string, defaultBufferSize)
	for i := range ids {
		ids[i] = "123e4567-e89b-12d3-a456-" + strconv.Itoa(426614170000+i)
	}
	event := Event{
		Input: strings.Repeat("q", 200), Output: strings.Repeat("a", 800),
		Context: []string{"passage"}, Tags: []string{"refunds"},
	}
	for _, tt := range []struct {
		name, url string
		rate      float64
		size      int
	}{
		{"up/rate=0.05", server.URL, 0.05, 0},
		{"up/rate=1", server.URL, 1, 0},
		{"down/rate=1", closedPort(), 1, 0},
		{"down/full", closedPort(), 1, 1},
	} {
		b.Run(tt.name, func(b *testing.B) {
			var c *Client
			for i := 0; b.Loop(); i++ {
				if i%len(ids) == 0 {
					b.StopTimer()
					if tt.size == 0 && c.Stats().Dropped > 0 {
						b.Fatalf("the buffer overflowed: %+v", c.Stats())
					}
					_ = c.Close(b.Context())
					c = start(b, tt.url, tt.rate, Options{BufferSize: tt.size})
					b.StartTimer()
				}
				event.RequestID = ids[i%len(ids)]
				c.Record(event)
			}
		})
	}
}
