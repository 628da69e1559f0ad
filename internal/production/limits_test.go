package production

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/assay/assay/internal/event"
)

func listOf(entry string, n int) string { return "[" + strings.Repeat(entry+",", n-1) + entry + "]" }

// wrapInFields wraps an encoded message in these fields, the outermost first.
func wrapInFields(inner string, fields ...protowire.Number) string {
	for i := len(fields) - 1; i >= 0; i-- {
		inner = string(protowire.AppendString(protowire.AppendTag(nil, fields[i], protowire.BytesType), inner))
	}
	return inner
}

func TestARequestWithTooManyValuesIsRefused(t *testing.T) {
	t.Parallel()
	n := newHarness(t, "").listen(judgedSuite + "online: {sample_rate: 0}")
	const own, plain, jsonTraces, protobufTraces = 5, "", "application/json", "application/x-protobuf"
	holding := func(value string) string {
		return `{"request_id": "r", "input": "q", "output": "a", "more": ` + value + "}\n"
	}
	spans := func(list string) string { return `{"resourceSpans": [{"scopeSpans": [{"spans": ` + list + `}]}]}` }
	chat := func(messages string) string {
		return spans(`[{"attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}},
			{"key": "gen_ai.input.messages", "value": ` + messages + `}]}]`)
	}
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	array := func(entries int) string {
		return wrapInFields(wrapInFields(strings.Repeat("\n\x00", entries), 9, 2, 5), 2)
	}
	long := listOf("0", event.MaxValues)
	for name, row := range map[string]struct {
		mediaType, body string
		status          int
		says            string
	}{
		"at the limit":          {plain, strings.Repeat(holding(listOf("0", event.MaxValues-own)), 2), 202, `"received":2`},
		"one over":              {plain, holding("0") + holding(listOf("0", event.MaxValues-own+1)), 413, "event 2, on line 2"},
		"in an array":           {plain, "[" + holding("0") + "," + holding(long) + "]", 413, "event 2, on line 2"},
		"a list within a text":  {plain, holding(`"\"` + long + `\\"`), 202, `"received":1`},
		"spread over events":    {plain, strings.Repeat(holding(listOf("0", 200_000)), 10), 413, "smaller batches"},
		"as deep as may be":     {plain, holding(nested(event.MaxDepth - 1)), 202, `"received":1`},
		"too deep":              {plain, holding(nested(event.MaxDepth)), 413, "200 levels"},
		"a JSON span":           {jsonTraces, chat(`{"arrayValue": {"values": ` + listOf("{}", event.MaxValues) + `}}`), 413, "250,000"},
		"JSON text in a span":   {jsonTraces, chat(fmt.Sprintf(`{"stringValue": %q}`, long)), 413, "250,000"},
		"many JSON spans":       {jsonTraces, spans(listOf("{}", 500_001)), 413, "smaller batches"},
		"a protobuf span":       {protobufTraces, wrapInFields(array(event.MaxValues), 1, 2), 413, "250,000"},
		"two spans that fit":    {protobufTraces, wrapInFields(strings.Repeat(array(event.MaxValues*2/3), 2), 1, 2), 200, ""},
		"many protobuf spans":   {protobufTraces, wrapInFields(strings.Repeat(wrapInFields("", 2), 500_001), 1, 2), 413, "smaller batches"},
		"a resource's own list": {protobufTraces, wrapInFields(strings.Repeat("\n\x00", event.MaxValues), 1, 1, 1, 2, 5), 413, "250,000"},
	} {
		path := "/v1/traces"
		if row.mediaType == plain {
			path = "/v1/events"
		}
		for coding, body := range map[string]string{"identity": row.body, "gzip": gzipped(row.body)} {
			status, answer := n.request(http.MethodPost, path, body, "Content-Type", row.mediaType, "Content-Encoding", coding)
			if status != row.status || !strings.Contains(answer, row.says) {
				t.Errorf("%s, %s: %d %s, want %d and %q", name, coding, status, answer, row.status, row.says)
			}
		}
	}
}
