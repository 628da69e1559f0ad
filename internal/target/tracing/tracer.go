// Package tracing gets the trace of each call to the user's application, from the OpenTelemetry spans that the application exports.
package tracing

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/eval"
)

const (
	// DefaultWait is how long spans may take to arrive after the answer.
	DefaultWait = 10 * time.Second
	// DefaultPort is where OpenTelemetry's exporters send OTLP over HTTP unless they are told otherwise.
	DefaultPort = 4318
)

// Tracer traces the calls to one application. It is safe for concurrent use, and starts nothing before Listen.
type Tracer struct {
	port int
	wait time.Duration

	listen   sync.Once
	receiver *receiver
	err      error

	// The receiver's lock guards the rest.

	// watched is set once a trace has been watched for late spans for a long time. lateness is the longest that any span has come
	// after its trace looked whole.
	watched  bool
	lateness time.Duration
	// timedOut is set once a call has waited in vain for its first span.
	timedOut bool
	// tooLate counts the calls that got a step after they were scored, and firstTooLate names the first one's case.
	tooLate      int
	firstTooLate string
}

// New returns a tracer that listens on port, or on any free one if that is 0.
func New(port int, wait time.Duration) *Tracer {
	return &Tracer{port: port, wait: cmp.Or(wait, DefaultWait)}
}

// Listen starts the receiver, unless it has been started.
func (t *Tracer) Listen() error {
	t.listen.Do(func() { t.receiver, t.err = openReceiver(t.port) })
	return t.err
}

// Close stops the receiver.
func (t *Tracer) Close() error {
	if t.listen.Do(func() { t.err = os.ErrClosed }); t.err != nil {
		return nil
	}
	t.err = os.ErrClosed
	return t.receiver.close()
}

// Environment returns the variables that make a process export to the receiver under a name, promptly and with no sampling.
// They replace any that assay inherited. Listen must have succeeded.
func (t *Tracer) Environment(process string) []string {
	endpoint := t.receiver.endpoint() + "/" + process
	env := []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
		"OTEL_EXPORTER_OTLP_HEADERS=" + processHeader + "=" + process,
		"OTEL_TRACES_SAMPLER=always_on", "OTEL_BSP_SCHEDULE_DELAY=100", "OTEL_BLRP_SCHEDULE_DELAY=100",
	}
	for _, signal := range []string{"TRACES", "LOGS"} {
		if name := "OTEL_EXPORTER_OTLP_" + signal + "_ENDPOINT"; os.Getenv(name) != "" {
			env = append(env, name+"="+endpoint+"/v1/"+strings.ToLower(signal))
		}
	}
	if direct := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY")); direct != "*" {
		direct = strings.TrimPrefix(direct+",127.0.0.1", ",")
		env = append(env, "no_proxy="+direct, "NO_PROXY="+direct)
	}
	return env
}

// Warnings says whether any steps came too late to be scored. A nil Tracer has none.
func (t *Tracer) Warnings() []string {
	if t == nil || t.receiver == nil {
		return nil
	}
	t.receiver.mu.Lock()
	defer t.receiver.mu.Unlock()
	if t.tooLate == 0 {
		return nil
	}
	return []string{fmt.Sprintf("target.trace: %s got more steps after being scored, starting with case %q, so those scores "+
		"may be wrong; %s", eval.Count(t.tooLate, "sample"), t.firstTooLate, lateSpansFix)}
}

const lateSpansFix = "have the application end and flush its spans before it answers"

// IsLateSpansWarning reports whether a run's warning is the one that Warnings gives. It holds for as long as those answers are used.
func IsLateSpansWarning(warning string) bool { return strings.HasSuffix(warning, lateSpansFix) }
