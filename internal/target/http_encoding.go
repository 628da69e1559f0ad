package target

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
)

// encoding is how a request's body is written. It follows from the Content-Type header.
type encoding int

const (
	asJSON encoding = iota
	asForm
	asMultipart
	asPlainText
)

var jsonObjectStart = lazy.Regexp(`^\s*\[?\s*\{\s*"`)

func encodingOf(mediaType string) encoding {
	switch {
	case strings.Contains(mediaType, "json"):
		return asJSON
	case mediaType == "application/x-www-form-urlencoded":
		return asForm
	case mediaType == "multipart/form-data":
		return asMultipart
	}
	return asPlainText
}

// parseBody chooses the encoding, and refuses a body that cannot be written in it.
func (s *httpCaller) parseBody(inConversation bool, problems *problem.List) {
	const key = "target.http.body"
	s.header.Set("Content-Type", cmp.Or(s.header.Get("Content-Type"), "application/json"))
	mediaType, options, _ := mime.ParseMediaType(s.header.Get("Content-Type"))
	s.encoding = encodingOf(mediaType)
	body := s.HTTP.Body
	switch {
	case body != nil:
	case s.HTTP.Method == http.MethodGet:
		return
	case s.encoding == asPlainText:
		body = "{{ prompt }}"
	case inConversation:
		body = map[string]any{"input": "{{ prompt }}", "messages": "{{ messages }}", "session_id": "{{ session_id }}"}
	default:
		body = map[string]any{"input": "{{ prompt }}"}
	}
	if charset := strings.ToLower(options["charset"]); charset != "" && charset != "utf-8" && charset != "utf8" {
		s.warn("the body is sent as UTF-8, though Content-Type says %s", charset)
	}
	text, isText := body.(string)
	_, isMap := body.(map[string]any)
	switch {
	case s.encoding == asJSON && jsonObjectStart().MatchString(text):
		s.warn("the body is text, so it is sent as one JSON string; to send an object, write the body as a map")
	case (s.encoding == asForm || s.encoding == asMultipart) && !isMap:
		problems.Add(problem.AtKey(key, "a form's body must be a map of its fields", `write it as {q: "{{ prompt }}"}`))
	case s.encoding != asPlainText:
	case strings.HasPrefix(mediaType, "multipart/"):
		problems.Add(problem.AtKey(key, "assay cannot write a body of type "+mediaType, "use multipart/form-data"))
	case !isText && strings.Contains(mediaType, "xml"):
		problems.Add(problem.AtKey(key, "an XML body must be text", `write it as "<q>{{ prompt | escape }}</q>"`))
	case !isText:
		s.warn("the body is not text, so it is sent as JSON, though Content-Type says %s", mediaType)
	}
	s.body = s.parseTemplates(body, func(err error) { addProblems(problems, key, err) })
}

// encode writes a rendered body. For a multipart form it puts the boundary in header.
func (e encoding) encode(body any, header http.Header) io.Reader {
	switch e {
	case asForm:
		return strings.NewReader(formValues(body).Encode())
	case asMultipart:
		var content bytes.Buffer
		form, values := multipart.NewWriter(&content), formValues(body)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			for _, value := range values[name] {
				_ = form.WriteField(name, value) // a buffer takes every write
			}
		}
		_ = form.Close()
		header.Set("Content-Type", form.FormDataContentType())
		return &content
	case asPlainText:
		return strings.NewReader(eval.Text(body))
	}
	// eval.Text leaves a lone string unquoted, so the body is encoded inside a list, whose brackets are then removed.
	encoded := eval.Text([]any{body})
	return strings.NewReader(encoded[1 : len(encoded)-1])
}

// formValues repeats a field for a list of plain values, as a browser does. Anything nested becomes JSON.
func formValues(body any) url.Values {
	values := url.Values{}
	for name, value := range body.(map[string]any) {
		list, isList := value.([]any)
		if !isList || slices.ContainsFunc(list, eval.IsNested) {
			list = []any{value}
		}
		for _, entry := range list {
			values.Add(name, eval.Text(entry))
		}
	}
	return values
}
