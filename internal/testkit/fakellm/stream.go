package fakellm

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/eventstream"

	"github.com/assay/assay/internal/llm"
)

// stream sends a reply as events, and applies Reply.Midway halfway through.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, f protocol, call Call, reply Reply) {
	write := writeEvent
	if w.Header().Set("Content-Type", "text/event-stream"); call.API == llm.Converse {
		write = writeFrame
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	}
	events := f.events(call, reply)
	for i, e := range events {
		if midway := reply.Midway; midway != nil && i == len(events)/2 {
			_ = http.NewResponseController(w).Flush()
			s.delay(r, *midway)
			switch {
			case midway.Hangup || midway.Stall:
				panic(http.ErrAbortHandler)
			case midway.Status != 0:
				write(w, f.errorEvent(call, *midway))
				return
			case midway.Missing:
				return
			}
		}
		write(w, e)
	}
}

func writeEvent(w io.Writer, e event) {
	data, isText := e.data.(string)
	if !isText {
		encoded, _ := json.Marshal(e.data)
		data = string(encoded)
	}
	if e.name != "" {
		fmt.Fprintf(w, "event: %s\n", e.name)
	}
	fmt.Fprintf(w, "data: %s\n\n", data)
}

// writeFrame writes an event in AWS's binary form.
func writeFrame(w io.Writer, e event) {
	kind := "event"
	if strings.HasSuffix(e.name, "Exception") {
		kind = "exception"
	}
	var frame eventstream.Message
	frame.Payload, _ = json.Marshal(e.data)
	frame.Headers.Set(":message-type", eventstream.StringValue(kind))
	frame.Headers.Set(":"+kind+"-type", eventstream.StringValue(e.name))
	frame.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	_ = eventstream.NewEncoder().Encode(w, frame)
}
