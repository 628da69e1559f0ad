package otlp

import (
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/assay/assay/internal/event"
)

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
