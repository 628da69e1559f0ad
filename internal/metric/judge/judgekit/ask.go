// Package judgekit holds what all judges share, whether they grade one output or compare two. It marks texts as data in a
// prompt, sends the request and retries an unreadable reply, parses the verdict, and looks up the judge's calibration. Each
// judge writes its own prompts.
package judgekit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
)

const (
	// maxTokens caps a first reply unless the judge's params say otherwise.
	maxTokens = 1024
	// The retry of a cut-off reply gets retryTokenFactor times the tokens, up to maxRetryTokens. Above that, providers
	// require streaming.
	retryTokenFactor = 4
	maxRetryTokens   = 16384

	formatReminder = "Your last reply to this could not be read. Give your verdict in exactly the form that is asked for."
)

// Question is what a judge is asked. Schema is nil where the reply is not JSON.
type Question struct {
	System, User string
	Schema       []byte
	// Attachments are those of the case's input.
	Attachments []*eval.Attachment
}

// Model is a judging model with the user's settings for it.
type Model struct {
	Name   string
	Params map[string]any
	// Screening marks a cascade's small model. Its unreadable reply is not retried, since the strong model then takes over.
	Screening bool
}

// FingerprintParams returns the params for a fingerprint. An empty map gives nil, so that it hashes like no params.
func (m Model) FingerprintParams() map[string]any {
	if len(m.Params) == 0 {
		return nil
	}
	return m.Params
}

// Request returns the first call that asks q about a sample.
func (m Model) Request(q Question, sample *eval.Sample) llm.Request {
	return llm.Request{
		Model: m.Name, System: q.System, Messages: []eval.Message{q.message()},
		Params: m.Params, MaxTokens: maxTokens, Greedy: true, Schema: q.Schema,
		Role: eval.JudgeRole, Repeat: sample.Repeat, Fresh: sample.Fresh, Screening: m.Screening,
	}
}

// ModelIdentity returns a model's name for a fingerprint. It is the same however the suite spells the name, and whatever the
// provider's address. key is the option that named the model.
func ModelIdentity(models llm.Catalog, name, key string) (string, error) {
	endpoint, err := models.Resolve(name)
	if err != nil {
		return "", metric.WithKey(key, err)
	}
	return endpoint.ProviderName + "/" + endpoint.ModelID(), nil
}

// CheckParams returns an error about the option key if the provider would reject the model's params. A suite is thus
// refused before the target is paid for any output.
func (m Model) CheckParams(models llm.Catalog, key string) error {
	endpoint, err := models.Resolve(m.Name)
	if err != nil {
		return nil //nolint:nilerr // An unknown model is reported when its name is resolved for the fingerprint.
	}
	return metric.WithKey(key, endpoint.CheckParams(m.Params))
}

// UnreadableError is the error for a reply that holds no verdict.
type UnreadableError struct {
	Cause error
	Raw   string
}

// Error says what was wrong with the reply.
func (u *UnreadableError) Error() string {
	return "the judge's reply could not be read: " + u.Cause.Error()
}

// UnreadableReply returns the text of the reply if err is an UnreadableError, and reports whether it is.
func UnreadableReply(err error) (string, bool) {
	if unreadable, ok := errors.AsType[*UnreadableError](err); ok {
		return unreadable.Raw, true
	}
	return "", false
}

// Ask sends a request, and passes the reply's text, without any thoughts, to read. A reply that read rejects, or that was
// cut off, is never cached, and the request is retried once. If that fails too, the error is an *UnreadableError. read must
// have no side effects, since the cache calls it too.
func Ask[T any](ctx context.Context, asker llm.Asker, request llm.Request, read func(text string) (T, error)) (T, error) {
	for {
		last := request.Original != nil
		request.Usable = func(reply llm.Reply) bool {
			_, err := readReply(reply, last, read)
			return err == nil
		}
		reply, err := asker.Ask(ctx, request)
		if err != nil {
			return *new(T), err
		}
		value, err := readReply(reply, last, read)
		if err == nil {
			return value, nil
		}
		if last || request.Screening {
			return *new(T), &UnreadableError{Cause: err, Raw: cmp.Or(reply.Text, reply.Thoughts)}
		}
		request = retryRequest(request, reply.Finish)
	}
}

// readReply rejects a reply that was cut off, since its verdict may be a draft. It makes an exception for the last attempt,
// if that starts with a whole verdict.
func readReply[T any](reply llm.Reply, last bool, read func(string) (T, error)) (T, error) {
	_, answer := eval.SplitThoughts(reply.Text)
	if reply.Finish == llm.CutOff {
		answer = leadingVerdict(answer)
	}
	value, err := read(answer)
	switch {
	case reply.Finish == llm.Refused:
		err = errors.New("the provider withheld it")
	case reply.Finish == llm.CutOff && (err != nil || !last):
		err = errors.New("it was cut off; raise max_tokens in the judge's params")
	case err != nil && strings.TrimSpace(answer) == "" && reply.Text+reply.Thoughts != "":
		err = errors.New("it held only thoughts")
	}
	return value, err
}

// leadingVerdict returns the part of an answer that may be a verdict given before any reasoning: JSON, or a first line of a few words.
func leadingVerdict(answer string) string {
	const maxWords = 3
	answer = strings.TrimSpace(answer)
	if strings.HasPrefix(answer, "{") || strings.HasPrefix(answer, "```") {
		return answer
	}
	if line, _, _ := strings.Cut(answer, "\n"); len(strings.Fields(line)) <= maxWords && utf8.RuneCountInString(line) <= 10*maxWords {
		return line
	}
	return ""
}

// retryRequest returns a request that is changed to avoid the failure, since at temperature 0 the same request would get the same
// reply.
func retryRequest(request llm.Request, finish llm.Finish) llm.Request {
	request.Original = new(request)
	if finish != llm.CutOff {
		request.System = strings.TrimSpace(request.System + "\n\n" + formatReminder)
		return request
	}
	request.MaxTokens = retryTokens(request.MaxTokens)
	request.Params = maps.Clone(request.Params)
	for _, key := range llm.TokenCapNames {
		if tokens, err := strconv.Atoi(eval.Text(request.Params[key])); err == nil {
			request.Params[key] = json.Number(strconv.Itoa(retryTokens(tokens)))
		}
	}
	return request
}

func retryTokens(tokens int) int { return max(tokens, min(retryTokenFactor*tokens, maxRetryTokens)) }
