// Package otlp turns OpenTelemetry traces into events, one for each call to a
// model. It knows the attributes of the GenAI conventions, OpenInference and
// OpenLLMetry, and OTLP's two encodings over HTTP.
package otlp

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/assay/assay/internal/event"
)

// Encoding is a request's media type, which the response must use too.
type Encoding string

// The encodings of OTLP over HTTP.
const (
	Protobuf Encoding = "application/x-protobuf"
	JSON     Encoding = "application/json"
)

// decode reads an export request as TracesData, which has the same fields and,
// unlike the collector's own type, links no gRPC.
func (enc Encoding) decode(body []byte) (*trace.TracesData, error) {
	if err := enc.checkLimits(body); err != nil {
		return nil, err
	}
	data := new(trace.TracesData)
	unmarshal := proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: event.MaxDepth}.Unmarshal
	if enc == JSON {
		unmarshal = protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: event.MaxDepth}.Unmarshal
	}
	if err := unmarshal(body, data); err != nil {
		return nil, fmt.Errorf("the body is not an OTLP trace export in %s: %w", enc, err)
	}
	return data, nil
}

// hexID returns an id of size bytes in lower-case hex, or "" if it is none.
func hexID(id []byte, size int) string {
	// OTLP's JSON has ids in hex, which protojson has read as base64. Writing
	// them as base64 gives that text back.
	if len(id) == size*3/2 {
		id, _ = hex.DecodeString(base64.StdEncoding.EncodeToString(id))
	}
	if len(id) != size {
		return ""
	}
	return hex.EncodeToString(id)
}

// Success returns the body of a 200 response, which says what was left out and why.
func (enc Encoding) Success(b Batch) []byte {
	switch {
	case enc == JSON && b.Rejected == 0:
		return []byte("{}")
	case enc == JSON:
		partial := map[string]string{"rejectedSpans": strconv.Itoa(b.Rejected), "errorMessage": b.Reason}
		body, _ := json.Marshal(map[string]any{"partialSuccess": partial})
		return body
	case b.Rejected == 0:
		return nil
	}
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), encodeNumberAndText(b.Rejected, b.Reason))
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
func (enc Encoding) checkLimits(body []byte) error {
	var counter event.Counter
	if enc == JSON {
		_, err := counter.AddJSON(body, spanDepth)
		return err
	}
	return countFields(&counter, body, new(trace.TracesData).ProtoReflect().Descriptor(), 0)
}

// countFields counts the fields of an encoded message, and of those within it. It leaves syntax errors to the decoder.
func countFields(counter *event.Counter, data []byte, message protoreflect.MessageDescriptor, depth int) error {
	if depth > event.MaxDepth {
		return event.ErrTooDeep
	}
	if message.Name() == "Span" {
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
