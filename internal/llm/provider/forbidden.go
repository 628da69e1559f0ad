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
	mostBeforeAnAnswer = 3
	mostUnexplained    = 10
	mostBlocked        = 20
)

var (
	blockedText    = lazy.Regexp(`blocked|firewall|\bwaf\b|guardrail|content.(policy|filter)|moderation|flagged`)
	credentialText = lazy.Regexp(`(\b|_|api)keys?(\b|_)|token\b|credential|authenticat|authoriz|permission|signature|expired|revoked|` +
		`suspended|disabled|deactivated|access to|accessdenied|account|billing|country|region`)
)

// promptRefusal returns the response behind err if that is a 403 which may be about the prompt alone, or nil.
func promptRefusal(err error) *wire.HTTPError {
	r, ok := errors.AsType[*wire.HTTPError](err)
	if !ok || r.Status != http.StatusForbidden {
		return nil
	}
	body := strings.ToLower(r.Body)
	// A firewall's page has words of every kind in its markup.
	namesKey := credentialText().MatchString(body) && !blockedText().MatchString(body) && !mentions(body, "<html")
	if namesKey || spentQuota(r.Status, body) {
		return nil
	}
	return r
}

func (c *client) forbidden(r *wire.HTTPError) error {
	return c.errorf("%s: %s", llm.Forbidden, describe(r))
}

// fail is classify for a live call, which can hold a 403 against what became of the other calls.
func (c *client) fail(ctx context.Context, err error, request *llm.Request) error {
	r := promptRefusal(err)
	if r == nil {
		return c.classify(err, request.Params)
	}
	// A run that is resumed asks again for just the prompts that failed, so their refusals come in a row.
	body, again := strings.ToLower(r.Body), request.Redo > 0
	blocked := blockedText().MatchString(body)
	if mentions(body, "moderation", "flagged") {
		return c.errorf("%s", describe(r))
	}
	if blocked && again {
		return c.forbidden(r)
	}
	inARow, denied := c.access.refused(ctx, blocked, again)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case denied:
		return c.problem(fmt.Sprintf("%d requests in a row were refused: %s", inARow, describe(r)),
			c.host.Advice+"; or see whether a firewall blocks these requests")
	}
	return c.forbidden(r)
}

// access follows whether a model's server takes any request at all.
type access struct {
	mu       sync.Mutex
	inFlight int
	answers  int
	// refusals counts the 403s since the last answer.
	refusals int
	// changed, if not nil, is closed when an attempt ends.
	changed chan struct{}
}

func (a *access) start() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.inFlight++
}

func (a *access) end(answered bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.inFlight--; answered {
		a.answers, a.refusals = a.answers+1, 0
	}
	if a.changed != nil {
		close(a.changed)
		a.changed = nil
	}
}

// refused counts a 403, and reports whether there have been too many in a row. Refusals
// come back sooner than answers, so before it says so it waits for the attempts in flight.
func (a *access) refused(ctx context.Context, blocked, again bool) (inARow int, denied bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	most := mostUnexplained
	if blocked {
		most = mostBlocked
	} else if a.answers == 0 && !again {
		most = mostBeforeAnAnswer
	}
	if a.refusals++; a.refusals < most {
		return a.refusals, false
	}
	answers := a.answers
	for a.inFlight > 0 && a.answers == answers && ctx.Err() == nil {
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
	return a.refusals, a.answers == answers
}
