package monitor_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/assay/assay/monitor"
)

func Example() {
	// This stands in for `assay serve`.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusAccepted)
	}))
	defer server.Close()

	client, err := monitor.New(server.URL, 0.05, monitor.Options{})
	if err != nil {
		panic(err)
	}
	client.Record(monitor.Event{RequestID: "req-1", Input: "Can I return it?", Output: "Within 30 days."})
	client.Record(monitor.Event{RequestID: "req-2", Input: "Where is it?", Output: "No idea.", Force: true})

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	err = client.Close(ctx)
	fmt.Printf("%+v %v\n", client.Stats(), err)
	// Output: {Skipped:1 Pending:0 Sent:1 Dropped:0} <nil>
}
