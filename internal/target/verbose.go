package target

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/secret"
	"github.com/assay/assay/internal/verbose"
)

var longBase64 = lazy.Regexp(`[A-Za-z0-9+/]{1000}[A-Za-z0-9+/]*=*`)

// log adds an entry to the sample's log under --verbose, without the application's secrets or the bytes of attachments.
func (a *application) log(ctx context.Context, heading, text string) {
	if !verbose.Enabled(ctx) {
		return
	}
	text = longBase64().ReplaceAllStringFunc(a.secrets.MaskMessage(text), func(data string) string {
		return fmt.Sprintf("[%d characters of base64]", len(data))
	})
	verbose.Add(ctx, a.secrets.MaskMessage(heading), text)
}

// observedTransport gives a service's requests their traceparent, and logs each attempt and its response under --verbose.
type observedTransport struct {
	*http.Transport
	caller *httpCaller
}

func (t observedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if traceparent := tracedCallOf(ctx).Traceparent(); traceparent != "" {
		request = request.Clone(ctx)
		request.Header.Set("Traceparent", traceparent)
	}
	if !verbose.Enabled(ctx) {
		return t.Transport.RoundTrip(request)
	}
	address, _ := t.caller.describe()
	t.caller.log(ctx, "request: "+request.Method+" "+address+t.query(request.URL), t.describe(request))
	response, err := t.Transport.RoundTrip(request)
	if err == nil {
		logReply := func(body string) { t.caller.log(ctx, "reply: "+response.Status, body) }
		response.Body = &loggedBody{ReadCloser: response.Body, log: logReply}
	}
	return response, err
}

// query shows only the values that came from the case. Any other may be a key, however short.
func (t observedTransport) query(address *url.URL) string {
	var pairs []string
	values := address.Query()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+shownIfFromCase(t.caller.HTTP.Query[name], values.Get(name)))
	}
	if pairs == nil {
		return ""
	}
	return "?" + strings.Join(pairs, "&")
}

func (t observedTransport) describe(request *http.Request) string {
	written := map[string]string{}
	for name, value := range t.caller.HTTP.Headers {
		written[http.CanonicalHeaderKey(name)] = value
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		value := request.Header.Get(name)
		if !slices.Contains([]string{"Accept", "Content-Type", "Traceparent"}, name) {
			value = shownIfFromCase(written[name], value)
		}
		text.WriteString(name + ": " + value + "\n")
	}
	if request.GetBody != nil {
		if body, err := request.GetBody(); err == nil {
			text.WriteByte('\n')
			_, _ = io.Copy(&text, body) // It is in memory.
		}
	}
	return text.String()
}

func shownIfFromCase(written, value string) string {
	if isTemplate(written) && !envReference().MatchString(written) {
		return value
	}
	return secret.Mask
}

// loggedBody logs what was read of a response when it is closed.
type loggedBody struct {
	io.ReadCloser
	read strings.Builder
	log  func(body string)
}

func (b *loggedBody) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	b.read.Write(data[:n])
	return n, err
}

func (b *loggedBody) Close() error {
	b.log(b.read.String())
	return b.ReadCloser.Close()
}
