package tracing

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/otlp"
)

// maxExport is the most bytes that one export may have, after it is decompressed.
const maxExport = 64 << 20

// receiver is an OTLP server on loopback, which hands each span to the call that it belongs to.
type receiver struct {
	port   int
	server *http.Server
	users  int

	mu sync.Mutex
	// byTrace has the calls by the id in their traceparent, and byProcess by the name of the process that is answering them.
	byTrace, byProcess map[string]*Call
	// arrivals counts the spans of any call, and strays those of none.
	arrivals, strays int
	// refusal says why the last export that could not be read was refused.
	refusal error
}

// receivers lets the variants of a comparison share the one port that their service exports to.
var receivers = struct {
	sync.Mutex
	byPort map[int]*receiver
}{byPort: map[int]*receiver{}}

// openReceiver listens on port, or on any free one if that is 0.
func openReceiver(port int) (*receiver, error) {
	receivers.Lock()
	defer receivers.Unlock()
	r := receivers.byPort[port]
	if r == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			return nil, err
		}
		r = &receiver{port: listener.Addr().(*net.TCPAddr).Port, byTrace: map[string]*Call{}, byProcess: map[string]*Call{}}
		r.server = &http.Server{
			Handler: r, Protocols: new(http.Protocols), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
		}
		r.server.Protocols.SetHTTP1(true)
		r.server.Protocols.SetUnencryptedHTTP2(true) // for gRPC
		go func() { _ = r.server.Serve(listener) }()
		receivers.byPort[r.port] = r
	}
	r.users++
	return r, nil
}

func (r *receiver) close() error {
	receivers.Lock()
	defer receivers.Unlock()
	if r.users--; r.users > 0 {
		return nil
	}
	delete(receivers.byPort, r.port)
	return r.server.Close()
}

func (r *receiver) endpoint() string { return "http://127.0.0.1:" + strconv.Itoa(r.port) }

// processHeader names the process that sent an export. gRPC has no room for that in the path.
const processHeader = "assay-process"

// ServeHTTP takes an export at [/PROCESS]/v1/traces or /v1/logs, or over gRPC. It accepts metrics, and drops them.
func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	mediaType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	encoding, isGRPC := otlp.Encoding(mediaType), strings.HasPrefix(mediaType, "application/grpc")
	if isGRPC {
		encoding = otlp.Protobuf
	} else if encoding != otlp.JSON && encoding != otlp.Protobuf {
		http.Error(w, fmt.Sprintf("send OTLP as %s or %s", otlp.Protobuf, otlp.JSON), http.StatusUnsupportedMediaType)
		return
	}
	spans, err := readExport(request, encoding, isGRPC)
	process := request.Header.Get(processHeader)
	if process == "" {
		process, _, _ = strings.Cut(strings.TrimPrefix(request.URL.Path, "/"), "/")
	}
	r.deliver(process, spans, err)

	w.Header().Set("Content-Type", mediaType)
	switch {
	case isGRPC && err != nil:
		w.Header().Set("Grpc-Status", "3") // INVALID_ARGUMENT
	case isGRPC:
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		_, _ = w.Write(make([]byte, grpcPrefix)) // an empty message
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
		_, _ = w.Write(encoding.Failure(err.Error()))
	default:
		_, _ = w.Write(encoding.Success(otlp.Rejection{}))
	}
}

// grpcPrefix is the size of what precedes a gRPC message: a byte that says whether it is compressed, and four for its length.
const grpcPrefix = 5

func readExport(request *http.Request, encoding otlp.Encoding, isGRPC bool) (_ []otlp.Span, err error) {
	read := encoding.Spans
	switch path := request.URL.Path; {
	case strings.HasSuffix(path, "/v1/metrics") || strings.HasSuffix(path, "MetricsService/Export"):
		return nil, nil
	case strings.HasSuffix(path, "/v1/logs") || strings.HasSuffix(path, "LogsService/Export"):
		read = encoding.Logs
	}
	var body io.Reader = request.Body
	compressed := request.Header.Get("Content-Encoding") == "gzip"
	if isGRPC {
		var prefix [grpcPrefix]byte
		if _, err := io.ReadFull(body, prefix[:]); err != nil {
			return nil, err
		}
		body, compressed = io.LimitReader(body, int64(binary.BigEndian.Uint32(prefix[1:]))), prefix[0] == 1
	}
	if compressed {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	var content bytes.Buffer
	if size, err := content.ReadFrom(io.LimitReader(body, maxExport+1)); err != nil {
		return nil, err
	} else if size > maxExport {
		return nil, errors.New("it is larger than 64 MiB")
	}
	return read(content.Bytes())
}

// deliver gives each span to the call whose trace it is in. A span of another trace goes to the call that its process was
// answering when it started, since a thread or a framework may have lost the context.
func (r *receiver) deliver(process string, spans []otlp.Span, refusal error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	current := r.byProcess[process]
	if refusal != nil {
		if r.refusal = refusal; current != nil {
			current.refusal = refusal
		}
	}
	for _, span := range spans {
		call := r.byTrace[span.TraceID]
		if call == nil && current != nil && (span.Start == 0 || span.Start >= current.began.Add(-clockSlack).UnixNano()) {
			call = current
		}
		if call == nil {
			r.strays++
			continue
		}
		r.arrivals++
		call.add(span)
	}
}

// clockSlack allows for SDKs that keep times in whole milliseconds.
const clockSlack = 2 * time.Millisecond
