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

// A 403 may be about the key, which stops the run, or about one prompt that a firewall or a
// guardrail dislikes. Where its words do not name the key, this many in a row stop the run.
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
	// A firewall's page has words of every kind in its markup.
	namesKey := credentialText().MatchString(body) && !firewallText().MatchString(body) && !containsAny(body, "<html")
	if namesKey || isQuotaSpent(r.Status, body) {
		return nil
	}
	return r
}

func (c *client) forbiddenError(r *wire.HTTPError) error {
	return c.errorf("%s: %s", llm.Forbidden, describeHTTPError(r))
}

// classifyLiveError is classify for a live call, which can hold a 403 against what became of the other calls.
func (c *client) classifyLiveError(ctx context.Context, err error, request *llm.Request) error {
	r := ambiguousForbidden(err)
	if r == nil {
		return c.classifyError(err, request.Params)
	}
	// A run that is resumed asks again for just the prompts that failed, so their refusals come in a row.
	body, resumed := strings.ToLower(r.Body), request.Redo > 0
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

// forbiddenCounter follows whether a model's server takes any request at all.
type forbiddenCounter struct {
	mu        sync.Mutex
	inFlight  int
	successes int
	// consecutive counts the 403s since the last answer.
	consecutive int
	// changed, if not nil, is closed when an attempt ends.
	changed chan struct{}
}

func (a *forbiddenCounter) startAttempt() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.inFlight++
}

func (a *forbiddenCounter) endAttempt(answered bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.inFlight--; answered {
		a.successes, a.consecutive = a.successes+1, 0
	}
	if a.changed != nil {
		close(a.changed)
		a.changed = nil
	}
}

// countForbidden counts a 403, and reports whether there have been too many in a row. Refusals
// come back sooner than answers, so before it says so it waits for the attempts in flight.
func (a *forbiddenCounter) countForbidden(ctx context.Context, blocked, resumed bool) (consecutive int, stop bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	limit := maxForbiddenUnexplained
	if blocked {
		limit = maxForbiddenByFirewall
	} else if a.successes == 0 && !resumed {
		limit = maxForbiddenBeforeSuccess
	}
	if a.consecutive++; a.consecutive < limit {
		return a.consecutive, false
	}
	answers := a.successes
	for a.inFlight > 0 && a.successes == answers && ctx.Err() == nil {
		if a.changed == nil {
			a.changed = make(chan struct{})
		}
		changed := a.changed
		a.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		a.mu.Lock()
	}
	return a.consecutive, a.successes == answers
}
