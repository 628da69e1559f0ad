package monitor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// handlerTransport serves requests in memory, so that synctest's clock applies.
type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func start(tb testing.TB, url string, rate float64, options Options) *Client {
	tb.Helper()
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	c, err := New(url, rate, options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = c.Close(tb.Context()) })
	return c
}

func inMemory(t *testing.T, options Options, handler http.HandlerFunc) *Client {
	t.Helper()
	options.Transport = handlerTransport(handler)
	return start(t, "http://127.0.0.1", 1, options)
}

func closedPort() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func record(c *Client, n int) {
	for i := range n {
		c.Record(Event{RequestID: "req-" + strconv.Itoa(i), Input: "q", Output: "a"})
	}
}

func wantFlushed(t *testing.T, c *Client, want Stats) {
	t.Helper()
	if err := c.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := c.Stats(); got != want {
		t.Errorf("stats = %+v, want %+v", got, want)
	}
}

func TestEventOnTheWire(t *testing.T) {
	t.Setenv("ASSAY_TOKEN", "secret\n")
	got := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- r.Method + " " + r.URL.Path + " " + r.Header.Get("Authorization") + " " + string(body)
	}))
	defer server.Close()
	c := start(t, server.URL+"/assay/", 0, Options{})
	tags := []string{"refunds"}
	c.Record(Event{
		RequestID: "r1", Messages: []Message{{"user", "환불"}}, Output: "네", Model: "m", Context: []string{"p"},
		Latency: 1500 * time.Microsecond, Tags: tags, Time: time.Unix(0, 0), Force: true,
	})
	tags[0] = "changed afterwards"
	wantFlushed(t, c, Stats{Sent: 1})
	want := `POST /assay/v1/events Bearer secret [{"request_id":"r1","input":[{"role":"user","content":"환불"}],"output":"네",` +
		`"model":"m","context":["p"],"latency_ms":1.5,"tags":["refunds"],"time":"1970-01-01T00:00:00Z","force":true}]`
	if got := <-got; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestConcurrentEventsAreSampledAndBatched(t *testing.T) {
	var ids sync.Map
	c := start(t, "http://127.0.0.1", 0.25, Options{Transport: handlerTransport(func(_ http.ResponseWriter, r *http.Request) {
		var batch []map[string]any
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil || len(batch) > maxBatchEvents {
			t.Errorf("a batch of %d, error %v", len(batch), err)
		}
		for _, event := range batch {
			id, _ := event["request_id"].(string)
			if _, again := ids.LoadOrStore(id, true); again || !Sampled(id, 0.25) || event["force"] != nil {
				t.Errorf("unexpected event %v", event)
			}
		}
	})})
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 1000 {
				c.Record(Event{Input: "no id", Output: "a"})
			}
		})
	}
	group.Wait()
	err := c.Close(t.Context())
	if s := c.Stats(); err != nil || s.Sent+s.Skipped != 8000 || s.Sent < 1700 || s.Sent > 2300 {
		t.Errorf("stats = %+v, error %v", s, err)
	}
}

func TestALoneEventLeavesWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := inMemory(t, Options{}, func(http.ResponseWriter, *http.Request) {})
		record(c, 1)
		time.Sleep(time.Second)
		synctest.Wait()
		if got := c.Stats(); got != (Stats{Sent: 1}) {
			t.Errorf("stats = %+v", got)
		}
	})
}

func TestRetries(t *testing.T) {
	for name, tt := range map[string]struct {
		statuses    []int
		retryAfter  string
		least, most time.Duration
		want        Stats
	}{
		"a busy server is asked again": {[]int{429, 503, 202}, "", time.Second / 2, 2 * time.Second, Stats{Sent: 3}},
		"Retry-After is honoured":      {[]int{429, 202}, "7", 7 * time.Second, 7 * time.Second, Stats{Sent: 3}},
		"Retry-After is capped":        {[]int{429, 202}, "86400", maxRetryDelay, maxRetryDelay, Stats{Sent: 3}},
		"a wrong token is final":       {[]int{401}, "", 0, 0, Stats{Dropped: 3}},
		"a redirect is not delivery":   {[]int{302}, "", 0, 0, Stats{Dropped: 3}},
		"an outage ends in a drop":     {slices.Repeat([]int{500}, 9), "", 45 * time.Second, 92 * time.Second, Stats{Dropped: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log bytes.Buffer
				calls, began := 0, time.Now()
				c := inMemory(t, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Retry-After", tt.retryAfter)
					w.Header().Set("Location", "/sign-in")
					w.WriteHeader(tt.statuses[calls])
					calls++
				})
				record(c, 3)
				wantFlushed(t, c, tt.want)
				if took := time.Since(began); calls != len(tt.statuses) || took < tt.least || took > tt.most {
					t.Errorf("%d calls in %v", calls, took)
				}
				if warned := strings.Contains(log.String(), "answered "+strconv.Itoa(tt.statuses[0])); warned != (tt.want.Dropped > 0) {
					t.Errorf("log = %q", &log)
				}
			})
		})
	}
}

func TestARefusedEventSparesItsBatch(t *testing.T) {
	c := inMemory(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte(`"req-13"`)) {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	record(c, 50)
	wantFlushed(t, c, Stats{Sent: 49, Dropped: 1})
}

func TestAStalledServerFillsOnlyTheBuffer(t *testing.T) {
	for name, tt := range map[string]struct {
		size   int
		output string
		kept   int64
	}{
		"by count": {10, "a", 10},
		"by bytes": {0, strings.Repeat("a", 10<<20), 3},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := inMemory(t, Options{BufferSize: tt.size}, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
				began := time.Now()
				for range 50 {
					c.Record(Event{Output: tt.output})
				}
				if got := c.Stats(); got != (Stats{Pending: tt.kept, Dropped: 50 - tt.kept}) {
					t.Errorf("stats = %+v", got)
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				if err := c.Close(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
					t.Errorf("Close = %v after %v", err, time.Since(began))
				}
				record(c, 1)
				wantFlushed(t, c, Stats{Dropped: 51})
			})
		})
	}
}

func TestCloseDoesNotWaitForAServerThatIsDown(t *testing.T) {
	c := start(t, closedPort(), 1, Options{})
	record(c, 1000)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if err := c.Close(ctx); err != nil {
		t.Fatal(err)
	}
	wantFlushed(t, c, Stats{Dropped: 1000})
}

func TestNilClientDoesNothing(t *testing.T) {
	var c *Client
	record(c, 1)
	wantFlushed(t, c, Stats{})
	if err := c.Close(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestNewRefusesWrongArguments(t *testing.T) {
	for _, tt := range []struct {
		url  string
		rate float64
		size int
		want string
	}{
		{"localhost:8470", 1, 0, "URL"},
		{"", 1, 0, "URL"},
		{"http://127.0.0.1", 5, 0, "5% is 0.05"},
		{"http://127.0.0.1", math.NaN(), 0, "sample rate"},
		{"http://127.0.0.1", 1, -1, "BufferSize"},
	} {
		if _, err := New(tt.url, tt.rate, Options{BufferSize: tt.size}); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%+v: error %v", tt, err)
		}
	}
}
