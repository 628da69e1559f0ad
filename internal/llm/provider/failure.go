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
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/retryafter"
)

const longestMessage = 500

var (
	unknownModel = lazy.Regexp(`model_?not_?found|deploymentnotfound|(invalid|unknown|no such|not a valid) model|` +
		`model \S+ (does not exist|(is |was )?not found)|model not (found|exist)|model identifier is invalid|on-demand throughput isn.{1,6}t supported`)
	spentQuotaText = lazy.Regexp(`insufficient_quota|spend_limit_(reached|exceeded)|usage_limit_(reached|exceeded)|billing_hard_limit|` +
		`credit_balance_exhausted|credit balance is too low|reached your specified .*usage limits|perdayper|too many tokens per day`)
)

func namesUnknownModel(r *wire.HTTPError) bool {
	return unknownModel().MatchString(strings.ToLower(r.Body))
}

// errorf returns an error that names the model and holds no secret. It wraps
// nothing, because what a library's error leads to is out of this package's hands.
func (c *client) errorf(format string, args ...any) error {
	text := c.host.Secrets.Message(fmt.Sprintf(format, args...))
	// Secrets go first, so that the cut cannot leave half of one behind.
	if text = strings.Join(strings.Fields(text), " "); len(text) > longestMessage {
		text = text[:longestMessage] + "…"
	}
	return fmt.Errorf("%s/%s: %s", c.endpoint.ProviderName, c.endpoint.Model, strings.ToValidUTF8(text, ""))
}

// problem stops the run over something that the user must change.
func (c *client) problem(cause, fix string) error {
	return &llm.Stop{Err: problem.Problem{Cause: c.errorf("%s", cause).Error(), Fix: fix}}
}

// classify turns a failure into a llm.Stop if every call would meet it, a
// llm.Transient if another attempt may not, and otherwise a plain error.
// params are the user's own.
func (c *client) classify(err error, params map[string]any) error {
	if rejection, ok := errors.AsType[*wire.HTTPError](err); ok {
		return c.classifyStatus(rejection, params)
	}
	if fault, ok := errors.AsType[*wire.ModelFault](err); ok {
		if fault.Reason == "PUP_LIMITED_DISABLED" {
			return &llm.Stop{Err: c.errorf("the provider has limited or disabled the account: %s", fault.Reason)}
		}
		return &llm.Unusable{Err: c.errorf("%v", fault)}
	}
	if cause, ok := errors.AsType[unsendable](err); ok {
		return c.errorf("%v", cause)
	}
	// Credentials could not be renewed.
	if invalid, ok := errors.AsType[problem.Problem](err); ok {
		return c.problem(invalid.Cause, invalid.Fix)
	}
	operation, _ := errors.AsType[*net.OpError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case errors.Is(err, wire.ErrExpired):
		return &llm.Transient{Err: c.errorf("%v", err)}
	case tooLong:
		return c.errorf("the reply is longer than %d MiB", wire.MaxReplyBytes>>20)
	case operation != nil && (operation.Op == "dial" || operation.Op == "proxyconnect"), badCertificate, notTLS:
		return &llm.Transient{Kind: llm.Unreachable, Err: c.errorf("cannot reach the server: %v", err)}
	case errors.Is(err, errTimedOut), errors.Is(err, context.DeadlineExceeded):
		return &llm.Transient{Kind: llm.TimedOut, Err: c.errorf("timed out after %s", c.timeout())}
	}
	return &llm.Transient{Kind: llm.Dropped, Err: c.errorf("no complete reply: %v", err)}
}

// describe gives a response's status and the server's own words.
func describe(r *wire.HTTPError) string {
	if r.MidStream {
		return "the reply failed after it had begun: " + message(r)
	}
	return fmt.Sprintf("HTTP %d: %s", r.Status, cmp.Or(message(r), http.StatusText(r.Status)))
}

// filtered reports whether a provider's content filter answered with an error, where others give a refused reply.
func filtered(err error) bool {
	r, ok := errors.AsType[*wire.HTTPError](err)
	if !ok || r.Status != http.StatusBadRequest {
		return false
	}
	code := cmp.Or(gjson.Get(r.Body, "error.code").Str, gjson.Get(r.Body, "code").Str)
	return code == "content_filter" || strings.HasSuffix(code, "_policy") || strings.HasSuffix(code, "policy_violation") ||
		mentions(message(r), "flagged as potentially violating", "blocked by content filtering policy", "content management policy")
}

func (c *client) classifyStatus(r *wire.HTTPError, params map[string]any) error {
	said, body := describe(r), strings.ToLower(r.Body)
	switch status := r.Status; {
	case status < http.StatusMultipleChoices:
		return c.errorf("the response is not a reply in the %s format: %s", c.endpoint.API, message(r))
	case status < http.StatusBadRequest:
		return c.problem(fmt.Sprintf("HTTP %d: the server redirects to %s", status, r.Header.Get("Location")), "give the final address as the base URL")
	case spentQuota(status, body):
		return &llm.Stop{Err: c.errorf("the account's quota or credit is spent: %s", said)}
	case status == http.StatusUnauthorized, status == http.StatusForbidden, mentions(body, "api_key_invalid", "api key not valid"):
		return c.problem(said, c.host.Advice)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status < http.StatusInternalServerError && namesUnknownModel(r):
		return c.problem(said, cmp.Or(modelAdvice[c.endpoint.Cloud], "check the model's name, and the base URL if you set one"))
	}
	if kind, ok := setback(r); ok {
		return &llm.Transient{Kind: kind, RetryAfter: retryAfter(r), RateLimit: llm.ParseRateLimit(r.Header), Err: c.errorf("%s", said)}
	}
	if r.MidStream {
		return &llm.Unusable{Err: c.errorf("%s", said)}
	}
	if name := rejectedParam(message(r), params); name != "" {
		return c.problem(said, "change or remove "+name+" in params")
	}
	return c.errorf("%s", said)
}

// modelAdvice says what to check when a cloud does not know a model.
var modelAdvice = map[llm.Cloud]string{
	llm.Azure:   "write the deployment's name after azure/, and check AZURE_OPENAI_ENDPOINT",
	llm.Bedrock: "check the model's id and AWS_REGION; most models are called by an inference profile, whose id starts with us., eu. or global.",
	llm.Vertex:  "check the model's name, and that GOOGLE_CLOUD_LOCATION serves it",
}

// spentQuota tells the limits that waiting will not lift from those by the minute, which share their status.
func spentQuota(status int, body string) bool {
	return status == http.StatusPaymentRequired || status < http.StatusInternalServerError && spentQuotaText().MatchString(body)
}

func setback(r *wire.HTTPError) (llm.Setback, bool) {
	if r.MidStream {
		return llm.Dropped, r.Status == http.StatusTooManyRequests || r.Status >= http.StatusInternalServerError
	}
	if r.Status == http.StatusTooManyRequests {
		return llm.RateLimited, true
	}
	if advice, err := strconv.ParseBool(r.Header.Get("X-Should-Retry")); err == nil {
		return llm.ServerError, advice
	}
	return llm.ServerError, r.Status == http.StatusRequestTimeout || r.Status == http.StatusConflict ||
		r.Status == http.StatusFailedDependency || // Bedrock's word for a fault of the model
		r.Status >= http.StatusInternalServerError && r.Status != http.StatusNotImplemented
}

// rejectedParam returns the user's param that a message complains of. The token
// cap does not count, since it is also named when one case is too long.
func rejectedParam(text string, params map[string]any) string {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		// A short name such as "stop" or "n" is also a word, and must be quoted.
		distinctive := strings.Contains(name, "_") || name == "temperature"
		named := distinctive && mentions(strings.ToLower(text), name) ||
			mentions(text, "'"+name+"'", `"`+name+`"`, "`"+name+"`", "["+name+"]") || strings.HasPrefix(text, name+":")
		if named && params[name] != nil && !slices.Contains(llm.TokenCapNames[:], name) {
			return name
		}
	}
	return ""
}

// message finds the server's own words in an error.
func message(r *wire.HTTPError) string {
	for _, path := range []string{"error.message", "0.error.message", "error", "message", "Message", "detail"} {
		if found := gjson.Get(r.Body, path); found.Type == gjson.String && found.Str != "" {
			return found.Str
		}
	}
	return r.Body
}

// retryAfter returns the wait that a response asks for: in its headers, or as Gemini does, in its body.
func retryAfter(r *wire.HTTPError) time.Duration {
	if wait, ok := retryafter.Parse(r.Header); ok {
		return wait
	}
	delay, _ := time.ParseDuration(gjson.Get(r.Body, "error.details.#.retryDelay|0").Str)
	return max(0, delay)
}
