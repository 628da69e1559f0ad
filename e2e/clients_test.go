package e2e

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/monitor"
)

const (
	clientRate   = 0.2
	clientEvents = 200
)

const pythonClient = `
import sys
from datetime import datetime, timezone
from assay_monitor import Client

client = Client(sys.argv[1], sample_rate=%g)
for i in range(%d):
    client.record(request_id=f"r{i}", input="q", output="a")
client.record(request_id="full", input=[{"role": "user", "content": "환불?"}], output="Yes.", model="m", context=["passage"],
              latency_ms=412, tags=["refunds"], time=datetime(2020, 3, 2, 12, tzinfo=timezone.utc), force=True)
client.flush(120)
print(client.stats().sent, client.stats().dropped)
`

// Each client sends the same traffic, and returns how many events it sent and dropped.
var clients = map[string]func(p *project, server *daemon) string{
	"Go": func(p *project, server *daemon) string {
		client, err := monitor.New(server.url, clientRate, monitor.Options{Token: server.token})
		if err != nil {
			p.t.Fatal(err)
		}
		for i := range clientEvents {
			client.Record(monitor.Event{RequestID: fmt.Sprint("r", i), Input: "q", Output: "a"})
		}
		client.Record(monitor.Event{
			RequestID: "full", Messages: []monitor.Message{{Role: "user", Content: "환불?"}}, Output: "Yes.",
			Model: "m", Context: []string{"passage"},
			Latency: 412 * time.Millisecond, Tags: []string{"refunds"}, Time: time.Date(2020, 3, 2, 12, 0, 0, 0, time.UTC), Force: true,
		})
		if err := client.Close(p.t.Context()); err != nil {
			p.t.Error(err)
		}
		return fmt.Sprintln(client.Stats().Sent, client.Stats().Dropped)
	},
	"Python": func(p *project, server *daemon) string {
		app := exec.Command(testkit.Program(p.t, "python3"), "-B", "-c", fmt.Sprintf(pythonClient, clientRate, clientEvents), server.url)
		app.Env = append(p.env, "PYTHONPATH="+testkit.Root("python", "src"))
		return p.finish(0, app).stdout
	},
}

func TestTheServerScoresExactlyWhatAClientSamples(t *testing.T) {
	t.Parallel()
	sampled := 1 // the forced one
	for i := range clientEvents {
		if monitor.Sampled(fmt.Sprint("r", i), clientRate) {
			sampled++
		}
	}
	for name, send := range clients {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, append(fakellm.New(t, keywordJudge).Env(), "ASSAY_TOKEN=s3cret")...)
			p.write("live.yaml", fmt.Sprintf("metrics: [helpfulness]\nonline: {sample_rate: %g}", clientRate))
			server := p.startServer("--config", "live.yaml")
			if got, want := send(p, server), fmt.Sprintln(sampled, 0); got != want {
				t.Fatalf("sent and dropped: %q, want %q", got, want)
			}
			got := map[string]string{}
			for _, s := range server.awaitSamples(sampled) {
				got[s.Get("request_id").String()] = s.Get("[input,output,model,context,latency_ms,tags,time,scores]").Raw
			}
			const want = `[[{"content":"환불?","role":"user"}],"Yes.","m",["passage"],412,["refunds"],` +
				`"2020-03-02T12:00:00Z",{"helpfulness":5}]`
			if len(got) != sampled || got["full"] != want {
				t.Errorf("%d samples of %d, and the full one is %s", len(got), sampled, got["full"])
			}
		})
	}
}
