package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// A 403 may be about the key, which stops the run, or about one prompt that a firewall or a guardrail
// blocks. If its text does not mention the key, the run stops after this many in a row.
const (
	maxForbiddenBeforeSuccess = 3
	maxForbiddenUnexplained   = 10
	maxForbiddenByFirewall    = 20
)

var (
	firewallText   = lazy.Regexp(`blocked|firewall|\bwaf\b|guardrail|content.(policy|filter)|moderation|flagged`)
	credentialText = lazy.Regexp(`(\b|_|api)keys?(\b|_)|token\b|credential|authenticat|authoriz|permission|signature|expired|revoked|` +
		`suspended|disabled|deactivated|access to|accessdenied|account|billing|country|region`)
)

// ambiguousForbidden returns the response behind err if that is a 403 which may be about the prompt alone, or nil.
func ambiguousForbidden(err error) *wire.HTTPError {
	r, ok := errors.AsType[*wire.HTTPError](err)
	if !ok || r.Status != http.StatusForbidden {
		return nil
	}
	body := strings.ToLower(r.Body)
	// A firewall's HTML page may have any word in its markup.
	namesKey := credentialText().MatchString(body) && !firewallText().MatchString(body) && !containsAny(body, "<html")
	if namesKey || isQuotaSpent(r.Status, body) {
		return nil
	}
	return r
}

func (c *client) forbiddenError(r *wire.HTTPError) error {
	return c.errorf("%s: %s", llm.ForbiddenMarker, describeHTTPError(r))
}

// classifyLiveError is classifyError for a call outside a batch. It uses the outcomes of other calls to decide what a 403 means.
func (c *client) classifyLiveError(ctx context.Context, err error, request *llm.Request) error {
	r := ambiguousForbidden(err)
	if r == nil {
		return c.classifyError(err, request.Params)
	}
	// A resumed run sends only the prompts that failed before, so their 403s come in a row.
	body, resumed := strings.ToLower(r.Body), request.Resumption > 0
	blocked := firewallText().MatchString(body)
	if containsAny(body, "moderation", "flagged") {
		return c.errorf("%s", describeHTTPError(r))
	}
	if blocked && resumed {
		return c.forbiddenError(r)
	}
	consecutive, stop := c.forbidden.countForbidden(ctx, blocked, resumed)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case stop:
		return c.problemError(fmt.Sprintf("%d requests in a row were refused: %s", consecutive, describeHTTPError(r)),
			c.host.CredentialFix+"; or see whether a firewall blocks these requests")
	}
	return c.forbiddenError(r)
}

// forbiddenCounter counts 403s, to find out whether a model's server accepts any request at all.
type forbiddenCounter struct {
	mu        sync.Mutex
	inFlight  int
	successes int
	// consecutive counts the 403s since the last success.
	consecutive int
	// changed, if not nil, is closed when an attempt ends.
	changed chan struct{}
}

func (f *forbiddenCounter) startAttempt() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.inFlight++
}

func (f *forbiddenCounter) endAttempt(succeeded bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.inFlight--; succeeded {
		f.successes, f.consecutive = f.successes+1, 0
	}
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

// countForbidden counts a 403, and reports whether there have been too many in a row. A 403 comes back
// sooner than a reply, so it waits for the attempts in flight before it reports that.
func (f *forbiddenCounter) countForbidden(ctx context.Context, blocked, resumed bool) (consecutive int, stop bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	limit := maxForbiddenUnexplained
	if blocked {
		limit = maxForbiddenByFirewall
	} else if f.successes == 0 && !resumed {
		limit = maxForbiddenBeforeSuccess
	}
	if f.consecutive++; f.consecutive < limit {
		return f.consecutive, false
	}
	before := f.successes
	for f.inFlight > 0 && f.successes == before && ctx.Err() == nil {
		if f.changed == nil {
			f.changed = make(chan struct{})
		}
		changed := f.changed
		f.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		f.mu.Lock()
	}
	return f.consecutive, f.successes == before
}
