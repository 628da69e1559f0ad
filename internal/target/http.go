package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/secret"
)

// httpCaller calls an application over HTTP.
type httpCaller struct {
	*application
	url    *url.URL
	header http.Header
	// body, query and headerTemplates are what parseTemplates made; body is nil for a GET that has none.
	body, query, headerTemplates any
	templates                    []*requestTemplate
	encoding                     encoding
	warnings                     []string
	client                       *http.Client
	// authenticated is set once the service has accepted the credentials.
	authenticated atomic.Bool
	// repliesRead counts the replies that were searched for tool calls, and foundCalls is set once one has had their path.
	repliesRead atomic.Int64
	foundCalls  atomic.Bool
}

func newHTTPCaller(a *application, env Env, problems *problem.List) *httpCaller {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = max(2, env.Concurrency)
	s := &httpCaller{application: a, client: &http.Client{
		Transport: transport,
		// A redirect would carry the headers to a host that the user never named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	s.parseURL(problems)
	s.parseHeaders(problems)
	s.parseBody(env.inConversation, problems)
	query := map[string]any{}
	for name, value := range a.HTTP.Query {
		query[name] = value
		a.secrets.Add(name, value)
	}
	s.query = s.parseTemplates(query, func(err error) { addProblems(problems, "target.http.query", err) })
	for _, t := range s.templates {
		if name := envReference().FindString(t.source); name != "" {
			s.warn("%s is sent as it is written: only the url and the headers read the environment", name)
		}
	}
	return s
}

func (s *httpCaller) parseURL(problems *problem.List) {
	const key = "target.http.url"
	address, err := s.secrets.Expand(s.HTTP.URL)
	if err != nil {
		addProblems(&s.missingVariables, key, err)
		return
	}
	if isTemplate(address) {
		problems.Add(problem.AtKey(key, "the url cannot be a template",
			`put the case's fields under "query" or "body", where they are escaped`))
		return
	}
	var ok bool
	if s.url, ok = eval.ParseHTTPURL(address); !ok {
		problems.Add(problem.AtKey(key, "the url is not an http or https address", "write it as http://127.0.0.1:8000/answer"))
		return
	}
	s.secrets.AddURL(s.url)
	for name, values := range s.url.Query() {
		s.secrets.Add(name, values[0])
	}
}

func isTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%")
}

var envReference = lazy.Regexp(`\$\{[A-Za-z_]\w*\}`)

func (s *httpCaller) warn(format string, args ...any) {
	if text := "target.http: " + fmt.Sprintf(format, args...); !slices.Contains(s.warnings, text) {
		s.warnings = append(s.warnings, text)
	}
}

func (s *httpCaller) parseHeaders(problems *problem.List) {
	s.header = http.Header{}
	templates := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(s.HTTP.Headers)) {
		key, written := "target.http.headers."+name, s.HTTP.Headers[name]
		value, err := s.secrets.Expand(written)
		addProblems(&s.missingVariables, key, err)
		value = strings.TrimSpace(value) // a key read from a file ends in a newline
		addProblems(problems, key, s.setHeader(http.CanonicalHeaderKey(name), value, isTemplate(written)))
		if isTemplate(written) {
			templates[name] = s.parseTemplates(value, func(err error) { addProblems(problems, key, s.secrets.MaskError(err)) })
		}
		if value != written {
			s.secrets.AddHeader(name, value)
		}
		s.secrets.Add(name, value)
	}
	s.headerTemplates = templates
	if s.url != nil && s.url.User != nil && s.header.Get("Authorization") != "" {
		s.warn("the url's user and password are not sent, since the Authorization header takes their place")
	}
}

// setHeader sets a header, unless it would describe the request wrongly: then it warns, or returns a problem.
func (s *httpCaller) setHeader(name, value string, templated bool) error {
	switch {
	case name == "Content-Type" && templated:
		return problem.New("Content-Type cannot be a template", "write one type for every case")
	case name == "Content-Encoding" && !strings.EqualFold(value, "identity"):
		return problem.New("assay does not compress a request", "remove Content-Encoding")
	case name == "Content-Length" || name == "Transfer-Encoding" || name == "Accept-Encoding" && value != "identity":
		// Given an Accept-Encoding, net/http would leave the reply compressed.
		s.warn("the header %s is not used: assay sets it for each request", name)
		return nil
	case s.header[name] != nil:
		s.warn("the header %s is given twice, and only one is sent", name)
	}
	s.header.Set(name, value)
	return nil
}

// describe shows the url as written, without the parts where credentials go.
func (s *httpCaller) describe() (string, []string) {
	address, _, _ := strings.Cut(s.HTTP.URL, "?")
	if at := strings.LastIndexByte(address, '@'); at >= 0 {
		scheme, _, _ := strings.Cut(address, "://")
		address = scheme + "://" + address[at+1:]
	}
	return address, nil
}

func (s *httpCaller) checkTemplates(c *eval.Case) problem.List {
	var problems problem.List
	for _, t := range s.templates {
		problems = append(problems, t.Check(c, "id", "prompt", "system_prompt", "messages")...)
	}
	return problems
}

// preflight only connects: any request might cost money or change something.
func (s *httpCaller) preflight(ctx context.Context) error {
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: s.url}); proxy != nil {
		return nil
	}
	dialer := net.Dialer{Timeout: s.timeout}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(s.url.Hostname(), cmp.Or(s.url.Port(), s.url.Scheme)))
	if err != nil {
		return cmp.Or[error](ctx.Err(), problem.AtKey("target.http.url", "the target cannot be reached: "+err.Error(),
			"start the application, or correct the url"))
	}
	return conn.Close()
}

func (s *httpCaller) request(ctx context.Context, call Call, q renderedPrompt) (*http.Request, error) {
	c, values := call.Case, s.prompts.requestValues(call.Case, q)
	if call.Session != nil {
		values["input"] = c.Fields["input"] // the latest turn, where a template would be given the whole conversation
	}
	if s.Convention == eval.Promptfoo {
		values["prompt"] = providerPrompt(c, q)
	}
	body, bodyErr := renderTemplates(s.body, c, values)
	if s.Convention == eval.Promptfoo && s.encoding == asJSON {
		body = withJSONParsed(body)
	}
	query, queryErr := renderTemplates(s.query, c, values)
	headers, headerErr := renderTemplates(s.headerTemplates, c, values)
	if err := errors.Join(bodyErr, queryErr, headerErr); err != nil {
		return nil, err
	}
	address := *s.url
	if len(s.HTTP.Query) > 0 {
		all := address.Query()
		for name, value := range query.(map[string]any) {
			all.Set(name, eval.Text(value))
		}
		address.RawQuery = all.Encode()
	}
	header := s.header.Clone()
	for name, value := range headers.(map[string]any) {
		header.Set(name, strings.TrimSpace(eval.Text(value)))
	}
	var content io.Reader
	if s.body != nil {
		content = s.encoding.encode(body, header)
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(s.HTTP.Method, http.MethodPost), address.String(), content)
	if err != nil {
		return nil, fmt.Errorf("the request cannot be made: %w", secret.WithoutURL(err))
	}
	request.Header, request.Host = header, cmp.Or(header.Get("Host"), request.Host)
	return request, nil
}

func (s *httpCaller) close() error {
	s.client.CloseIdleConnections()
	return nil
}
