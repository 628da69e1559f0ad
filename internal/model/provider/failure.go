package provider

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/provider/wire"
)

const longestMessage = 500

var unknownModel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`model_not_found|(invalid|unknown|no such|not a valid) model|model \S+ (does not exist|(is |was )?not found)|model not (found|exist)`)
})

// errorf returns an error that names the model and holds no secret. It wraps
// nothing, because what an SDK's error leads to is out of this package's hands.
func (c *client) errorf(format string, args ...any) error {
	text := c.secrets.Message(fmt.Sprintf(format, args...))
	// Secrets go first, so that the cut cannot leave half of one behind.
	if text = strings.Join(strings.Fields(text), " "); len(text) > longestMessage {
		text = text[:longestMessage] + "…"
	}
	return fmt.Errorf("%s/%s: %s", c.endpoint.ProviderName, c.endpoint.Model, strings.ToValidUTF8(text, ""))
}

// problem stops the run over something that the user must change.
func (c *client) problem(cause, fix string) error {
	return &model.Stop{Err: eval.Problem{Cause: c.errorf("%s", cause).Error(), Fix: fix}}
}

// classify turns a failure into a model.Stop if every call would meet it, a
// model.Transient if another attempt may not, and otherwise a plain error.
// params are the user's own.
func (c *client) classify(err error, params map[string]any) error {
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		return c.classifyRefusal(refusal, params)
	}
	cause := err
	// Its text would repeat the whole URL.
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		cause = wrapper.Err
	}
	operation, _ := errors.AsType[*net.OpError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case errors.Is(err, wire.ErrExpired):
		return &model.Transient{Err: c.errorf("%v", err)}
	case tooLong:
		return c.errorf("the reply is longer than %d MiB", wire.MaxReplyBytes>>20)
	case operation != nil && (operation.Op == "dial" || operation.Op == "proxyconnect"), badCertificate, notTLS, errors.Is(err, http.ErrSchemeMismatch):
		return &model.Transient{Kind: model.Unreachable, Err: c.errorf("cannot reach the server: %v", cause)}
	case errors.Is(err, context.DeadlineExceeded):
		return &model.Transient{Kind: model.TimedOut, Err: c.errorf("timed out after %s", c.timeout())}
	}
	return &model.Transient{Kind: model.Dropped, Err: c.errorf("no complete reply: %v", cause)}
}

func (c *client) classifyRefusal(r *wire.Refusal, params map[string]any) error {
	said := fmt.Sprintf("HTTP %d: %s", r.Status, cmp.Or(message(r), http.StatusText(r.Status)))
	body := strings.ToLower(r.Body)
	switch status := r.Status; {
	case status < http.StatusMultipleChoices:
		return c.errorf("the response is not a reply in the %s format: %s", c.endpoint.API, message(r))
	case status < http.StatusBadRequest:
		return c.problem(fmt.Sprintf("HTTP %d: the server redirects to %s", status, r.Header.Get("Location")), "give the final address as the base URL")
	case spentQuota(status, body):
		return &model.Stop{Err: c.errorf("the account's quota or credit is spent: %s", said)}
	case status == http.StatusUnauthorized, mentions(body, "api_key_invalid", "api key not valid"),
		status == http.StatusForbidden && !mentions(body, "moderation", "flagged"):
		if c.keyVariable == "" {
			return c.problem(said, "name the variable that holds this server's key in api_key_env")
		}
		return c.problem(said, "check the key in "+c.keyVariable+", and that it may use this model")
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status < http.StatusInternalServerError && unknownModel().MatchString(body):
		return c.problem(said, "check the model's name, and the base URL if you set one")
	}
	if kind, ok := setback(r); ok {
		return &model.Transient{Kind: kind, RetryAfter: retryAfter(r), RateLimit: model.ParseRateLimit(r.Header), Err: c.errorf("%s", said)}
	}
	if name := rejectedParam(message(r), params); name != "" {
		return c.problem(said, "change or remove "+name+" in params")
	}
	return c.errorf("%s", said)
}

// spentQuota tells the limits that waiting will not lift from those by the minute, which share their status.
func spentQuota(status int, body string) bool {
	return status == http.StatusPaymentRequired || status < http.StatusInternalServerError &&
		mentions(body, "insufficient_quota", "enforced_spend_limit_reached", "billing_hard_limit", "credit balance is too low", "perdayper")
}

func setback(r *wire.Refusal) (model.Setback, bool) {
	if r.Status == http.StatusTooManyRequests {
		return model.RateLimited, true
	}
	if advice, err := strconv.ParseBool(r.Header.Get("X-Should-Retry")); err == nil {
		return model.ServerError, advice
	}
	return model.ServerError, r.Status == http.StatusRequestTimeout || r.Status == http.StatusConflict ||
		r.Status >= http.StatusInternalServerError && r.Status != http.StatusNotImplemented
}

// rejectedParam returns the user's param that a message complains of. The token
// cap does not count, since it is also named when one case is too long.
func rejectedParam(text string, params map[string]any) string {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		// A short name such as "stop" or "n" is also a word, and must be quoted.
		distinctive := strings.Contains(name, "_") || name == "temperature"
		named := distinctive && mentions(strings.ToLower(text), name) || mentions(text, "'"+name+"'", `"`+name+`"`, "`"+name+"`") || strings.HasPrefix(text, name+":")
		if named && params[name] != nil && !slices.Contains(model.TokenCapNames[:], name) {
			return name
		}
	}
	return ""
}

// message finds the server's own words in a refusal.
func message(r *wire.Refusal) string {
	for _, path := range []string{"error.message", "0.error.message", "error", "message", "detail"} {
		if found := gjson.Get(r.Body, path); found.Type == gjson.String && found.Str != "" {
			return found.Str
		}
	}
	return r.Body
}

// retryAfter returns the wait that a refusal asks for, in any of the four ways that providers do.
func retryAfter(r *wire.Refusal) time.Duration {
	const year = 365 * 24 * 3600
	inSeconds := func(seconds float64) time.Duration { return time.Duration(min(seconds, year) * float64(time.Second)) }
	if ms, err := strconv.ParseFloat(r.Header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return inSeconds(ms / 1000)
	}
	if seconds, err := strconv.ParseFloat(r.Header.Get("Retry-After"), 64); err == nil && seconds >= 0 {
		return inSeconds(seconds)
	}
	if date, err := http.ParseTime(r.Header.Get("Retry-After")); err == nil {
		return max(0, time.Until(date))
	}
	delay, _ := time.ParseDuration(gjson.Get(r.Body, "error.details.#.retryDelay|0").Str)
	return max(0, delay)
}
