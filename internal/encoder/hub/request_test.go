package hub

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func rateLimited(seconds string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("RateLimit", `"resolvers";r=0;t=`+seconds)
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	f := newFakeHub(t, rateLimited("240"))
	var progress strings.Builder
	f.client.Progress, f.client.Token, f.client.Backoff = &progress, "", time.Second
	_, refusal := f.client.send(t.Context(), http.MethodGet, f.storage, 0) //nolint:bodyclose // a refusal has none
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := f.client.retry(t.Context(), func() (bool, error) {
			if time.Since(start) < 240*time.Second {
				return false, refusal
			}
			return false, nil
		})
		if err != nil || time.Since(start) != 241*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
	if said := progress.String(); !strings.Contains(said, "a wait of 4m0s") || !strings.Contains(said, "HF_TOKEN") {
		t.Errorf("it said %q", said)
	}
}

func TestALongRateLimitFailsAtOnce(t *testing.T) {
	f := newFakeHub(t, rateLimited("3600"))
	_, err := f.path(t.Context(), "acme/tiny", "weights")
	if _, ok := errors.AsType[UnreachableError](err); !ok || !strings.HasSuffix(err.Error(), "a wait of 1h0m0s") || len(f.ranges) != 1 {
		t.Errorf("got %v after %d requests", err, len(f.ranges))
	}
}
