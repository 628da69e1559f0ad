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

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/retryafter"
)

const maxMessageLength = 500

var (
	unknownModelText = lazy.Regexp(`model_?not_?found|deploymentnotfound|(invalid|unknown|no such|not a valid) model|` +
		`model \S+ (does not exist|(is |was )?not found)|model not (found|exist)|` +
		`model identifier is invalid|on-demand throughput isn.{1,6}t supported`)
	quotaSpentText = lazy.Regexp(`insufficient_quota|spend_limit_(reached|exceeded)|usage_limit_(reached|exceeded)|billing_hard_limit|` +
		`credit_balance_exhausted|credit balance is too low|reached your specified .*usage limits|perdayper|too many tokens per day`)
)

func isUnknownModel(r *wire.HTTPError) bool {
	return unknownModelText().MatchString(strings.ToLower(r.Body))
}

// errorf returns an error that names the model and holds no secret. It wraps nothing, because a library's error may hold one.
func (c *client) errorf(format string, args ...any) error {
	text := c.host.Secrets.MaskMessage(fmt.Sprintf(format, args...))
	// Secrets are masked before the text is shortened, so that half of one cannot remain.
	text = eval.Clip(strings.Join(strings.Fields(text), " "), maxMessageLength)
	return fmt.Errorf("%s/%s: %s", c.endpoint.ProviderName, c.endpoint.Model, strings.ToValidUTF8(text, ""))
}

// problemError stops the run over something that the user must change.
func (c *client) problemError(cause, fix string) error {
	return &llm.StopError{Err: problem.New(c.errorf("%s", cause).Error(), fix)}
}

// classifyError turns a failure into an llm.StopError if every call would get it, an llm.TransientError if a
// retry may succeed, and otherwise a plain error. params are the user's own.
func (c *client) classifyError(err error, params map[string]any) error {
	if httpErr, ok := errors.AsType[*wire.HTTPError](err); ok {
		return c.classifyHTTPError(httpErr, params)
	}
	if modelErr, ok := errors.AsType[*wire.ModelError](err); ok {
		if modelErr.Reason == "PUP_LIMITED_DISABLED" {
			return &llm.StopError{Err: c.errorf("the provider has limited or disabled the account: %s", modelErr.Reason)}
		}
		return &llm.UnusableError{Err: c.errorf("%v", modelErr)}
	}
	if cause, ok := errors.AsType[encodeError](err); ok {
		return c.errorf("%v", cause)
	}
	// Credentials could not be renewed.
	if invalid, ok := errors.AsType[problem.Problem](err); ok {
		return c.problemError(invalid.Cause, invalid.Fix)
	}
	operation, _ := errors.AsType[*net.OpError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case errors.Is(err, wire.ErrExpired):
		return &llm.TransientError{Err: c.errorf("%v", err)}
	case tooLong:
		return c.errorf("the reply is longer than %d MiB", wire.MaxReplyBytes>>20)
	case operation != nil && (operation.Op == "dial" || operation.Op == "proxyconnect"), badCertificate, notTLS:
		return &llm.TransientError{Kind: llm.Unreachable, Err: c.errorf("cannot reach the server: %v", err)}
	case errors.Is(err, errTimedOut), errors.Is(err, context.DeadlineExceeded):
		return &llm.TransientError{Kind: llm.TimedOut, Err: c.errorf("timed out after %s", c.timeout())}
	}
	return &llm.TransientError{Kind: llm.IncompleteReply, Err: c.errorf("no complete reply: %v", err)}
}

// describeHTTPError gives a response's status and the server's message.
func describeHTTPError(r *wire.HTTPError) string {
	if r.MidStream {
		return "the reply failed after it had begun: " + serverMessage(r)
	}
	return fmt.Sprintf("HTTP %d: %s", r.Status, cmp.Or(serverMessage(r), http.StatusText(r.Status)))
}

// isContentFiltered reports whether err comes from a content filter. Some providers answer with an error where others send a refusal.
func isContentFiltered(err error) bool {
	r, ok := errors.AsType[*wire.HTTPError](err)
	if !ok || r.Status != http.StatusBadRequest {
		return false
	}
	code := cmp.Or(gjson.Get(r.Body, "error.code").Str, gjson.Get(r.Body, "code").Str)
	return code == "content_filter" || strings.HasSuffix(code, "_policy") || strings.HasSuffix(code, "policy_violation") ||
		containsAny(serverMessage(r),
			"flagged as potentially violating", "blocked by content filtering policy", "content management policy")
}

func (c *client) classifyHTTPError(r *wire.HTTPError, params map[string]any) error {
	description, body := describeHTTPError(r), strings.ToLower(r.Body)
	switch status := r.Status; {
	case status < http.StatusMultipleChoices:
		return c.errorf("the response is not a reply in the %s format: %s", c.endpoint.API, serverMessage(r))
	case status < http.StatusBadRequest:
		cause := fmt.Sprintf("HTTP %d: the server redirects to %s", status, r.Header.Get("Location"))
		return c.problemError(cause, "give the final address as the base URL")
	case isQuotaSpent(status, body):
		return &llm.StopError{Err: c.errorf("the account's quota or credit is spent: %s", description)}
	case status == http.StatusUnauthorized, status == http.StatusForbidden, containsAny(body, "api_key_invalid", "api key not valid"):
		return c.problemError(description, c.host.CredentialFix)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed,
		status < http.StatusInternalServerError && isUnknownModel(r):
		fix := cmp.Or(unknownModelFixes[c.endpoint.Cloud], "check the model's name, and the base URL if you set one")
		return c.problemError(description, fix)
	}
	plain := c.errorf("%s", description)
	if kind, ok := transientKind(r); ok {
		return &llm.TransientError{Kind: kind, RetryAfter: retryAfter(r), RateLimit: llm.ParseRateLimit(r.Header), Err: plain}
	}
	if r.MidStream {
		return &llm.UnusableError{Err: plain}
	}
	if name := rejectedParam(serverMessage(r), params); name != "" {
		return c.problemError(description, "change or remove "+name+" in params")
	}
	return plain
}

// unknownModelFixes says what to check when a cloud does not know a model.
var unknownModelFixes = map[llm.Cloud]string{
	llm.Azure: "write the deployment's name after azure/, and check AZURE_OPENAI_ENDPOINT",
	llm.Bedrock: "check the model's id and AWS_REGION; " +
		"most models are called by an inference profile, whose id starts with us., eu. or global.",
	llm.Vertex: "check the model's name, and that GOOGLE_CLOUD_LOCATION serves it",
}

// isQuotaSpent reports whether an error is about a limit that waiting will not lift. Per-minute limits have the same status.
func isQuotaSpent(status int, body string) bool {
	return status == http.StatusPaymentRequired || status < http.StatusInternalServerError && quotaSpentText().MatchString(body)
}

func transientKind(r *wire.HTTPError) (llm.FailureKind, bool) {
	if r.MidStream {
		return llm.IncompleteReply, r.Status == http.StatusTooManyRequests || r.Status >= http.StatusInternalServerError
	}
	if r.Status == http.StatusTooManyRequests {
		return llm.RateLimited, true
	}
	if retry, err := strconv.ParseBool(r.Header.Get("X-Should-Retry")); err == nil {
		return llm.ServerError, retry
	}
	return llm.ServerError, r.Status == http.StatusRequestTimeout || r.Status == http.StatusConflict ||
		r.Status == http.StatusFailedDependency || // Bedrock's status for a failure of the model
		r.Status >= http.StatusInternalServerError && r.Status != http.StatusNotImplemented
}

// rejectedParam returns the user's param that an error message names. The token
// cap does not count, since it is also named when one case is too long.
func rejectedParam(text string, params map[string]any) string {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		// A short name such as "stop" or "n" is also a word, and must be quoted.
		distinctive := strings.Contains(name, "_") || name == "temperature"
		named := distinctive && containsAny(strings.ToLower(text), name) ||
			containsAny(text, "'"+name+"'", `"`+name+`"`, "`"+name+"`", "["+name+"]") || strings.HasPrefix(text, name+":")
		if named && params[name] != nil && !slices.Contains(llm.TokenCapNames[:], name) {
			return name
		}
	}
	return ""
}

// serverMessage returns the message in an error's body, or else the whole body.
func serverMessage(r *wire.HTTPError) string {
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
