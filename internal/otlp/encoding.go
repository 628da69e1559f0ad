// Package otlp reads OpenTelemetry traces. It needs no server, and works in two stages: an Encoding decodes an export of
// spans or logs into Spans, whichever convention described them, and Join makes one Trace of the Spans that share a trace id.
package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/assay/assay/internal/event"
)

// Encoding is a request's media type, which the response must use too.
type Encoding string

// The encodings of OTLP over HTTP.
const (
	Protobuf Encoding = "application/x-protobuf"
	JSON     Encoding = "application/json"
)

// decode reads an export request into TracesData or LogsData, which have the same fields and,
// unlike the collector's own types, link no gRPC.
func (enc Encoding) decode(body []byte, what string, data proto.Message) error {
	if err := enc.checkLimits(body, data); err != nil {
		return err
	}
	unmarshal := proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: event.MaxDepth}.Unmarshal
	if enc == JSON {
		unmarshal = protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: event.MaxDepth}.Unmarshal
	}
	if err := unmarshal(body, data); err != nil {
		return fmt.Errorf("the body is not an OTLP %s export in %s: %w", what, enc, err)
	}
	// Unknown keys are dropped, so a file in another format, such as Jaeger's, would pass for an empty export.
	if enc == JSON && proto.Size(data) == 0 {
		list := data.ProtoReflect().Descriptor().Fields().ByNumber(1)
		for key := range gjson.ParseBytes(body).Map() {
			if key != list.JSONName() && key != list.TextName() {
				return fmt.Errorf("the body is not an OTLP %s export: it has nothing under %q", what, list.JSONName())
			}
		}
	}
	return nil
}

// hexID returns an id of size bytes in lower-case hex, or "" if it is none.
func hexID(id []byte, size int) string {
	// OTLP's JSON has ids in hex, which protojson has read as base64. Writing
	// them as base64 gives that text back.
	if len(id) == size*3/2 {
		id, _ = hex.DecodeString(base64.StdEncoding.EncodeToString(id))
	}
	if len(id) != size || bytes.Count(id, []byte{0}) == size {
		return ""
	}
	return hex.EncodeToString(id)
}

// Rejection says how many of an export's model calls cannot be used, and why the first cannot.
type Rejection struct {
	Count  int
	Reason string
	// Logs marks an export of log records.
	Logs bool
}

// Success returns the body of a 200 response, which says what was left out and why.
func (enc Encoding) Success(r Rejection) []byte {
	switch {
	case enc == JSON && r.Count == 0:
		return []byte("{}")
	case enc == JSON:
		key := "rejectedSpans"
		if r.Logs {
			key = "rejectedLogRecords"
		}
		partial := map[string]string{key: strconv.Itoa(r.Count), "errorMessage": r.Reason}
		body, _ := json.Marshal(map[string]any{"partialSuccess": partial})
		return body
	case r.Count == 0:
		return nil
	}
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), encodeNumberAndText(r.Count, r.Reason))
}

// Failure returns the body of an error response: a google.rpc.Status.
func (enc Encoding) Failure(message string) []byte {
	const unknown = 2 // Clients go by the HTTP status, not this code.
	if enc == JSON {
		body, _ := json.Marshal(map[string]any{"code": unknown, "message": message})
		return body
	}
	return encodeNumberAndText(unknown, message)
}

// encodeNumberAndText encodes a message whose field 1 is a number and field 2 is text.
func encodeNumberAndText(number int, text string) []byte {
	body := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(number))
	return protowire.AppendString(protowire.AppendTag(body, 2, protowire.BytesType), strings.ToValidUTF8(text, "?"))
}

// spanDepth is the number of lists and objects around a span: {"resourceSpans": [{"scopeSpans": [{"spans": [.
const spanDepth = 6

// checkLimits refuses an export that has too many values to decode.
func (enc Encoding) checkLimits(body []byte, data proto.Message) error {
	var counter event.Counter
	if enc == JSON {
		_, err := counter.AddJSON(body, spanDepth)
		return err
	}
	return countFields(&counter, body, data.ProtoReflect().Descriptor(), 0)
}

// countFields counts the fields of an encoded message, and of those within it. It leaves syntax errors to the decoder.
func countFields(counter *event.Counter, data []byte, message protoreflect.MessageDescriptor, depth int) error {
	if depth > event.MaxDepth {
		return event.ErrTooDeep
	}
	if message.Name() == "Span" || message.Name() == "LogRecord" {
		counter.StartEvent()
	}
	if err := counter.Add(); err != nil {
		return err
	}
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return nil
		}
		var err error
		if field := message.Fields().ByNumber(number); field == nil || field.Message() == nil || kind != protowire.BytesType {
			err = counter.Add()
		} else {
			_, _, tagSize := protowire.ConsumeTag(data)
			inner, _ := protowire.ConsumeBytes(data[tagSize:])
			err = countFields(counter, inner, field.Message(), depth+1)
		}
		if err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}
