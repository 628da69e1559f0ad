package production

import (
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/testkit"
)

func TestAnEventsTranscriptIsItsTrace(t *testing.T) {
	read := func(transcript string) (e *event.Event) {
		body := `{"request_id": "a", "input": "Refund it.", "output": "Done.", "transcript": ` + transcript + "}"
		testkit.Check(event.Read([]byte(body), func(one *event.Event) { e = one }))
		testkit.Must(event.NewRedactor([]string{`\w+@\w+`})).Redact(e)
		return e
	}
	e := read(`[{"role": "assistant", "tool_calls": [{"id": "c", "name": "refund", "arguments": {"to": "ann@home"}}]},
		{"role": "tool", "tool_call_id": "c", "content": "ok"}]`)
	testkit.Equal(t, "the output", testkit.Must(e.Sample()).ReportText(), "Done.\n"+`refund({"to":"[redacted]"})`)
	row := (&Sample{Event: *e}).DatasetRow("", "", time.Now())
	testkit.Equal(t, "the mocks", eval.Text(row["mocks"]), `[{"arguments":{"to":"[redacted]"},"name":"refund","result":"ok"}]`)
	testkit.Equal(t, "the case's transcript", row["transcript"], nil)

	if why, partial := read(`[{"role": "bot"}]`).Trace.Partial(); !partial || !strings.HasSuffix(why, `has the role "bot"`) {
		t.Errorf("messages that cannot be read give %q, %v", why, partial)
	}
	meeting := read(`"Ann: Hello."`)
	testkit.Equal(t, "a meeting's steps", len(meeting.Trace), 0)
	testkit.Equal(t, "a meeting's field", meeting.Fields["transcript"], any("Ann: Hello."))
}
