package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestAFallInProductionBecomesAnAlertAndThenCases(t *testing.T) {
	t.Parallel()
	messages := make(chan string, 10)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		messages <- gjson.GetBytes(body, "text").String()
	}))
	defer slack.Close()
	nextMessage := func() output {
		waitUntil(t, "Slack gets a message", func() bool { return len(messages) > 0 })
		return output{t: t, stdout: <-messages}
	}
	fake := fakellm.New(t, fakellm.Script(fakellm.Reply{Stall: true}))
	p := newProject(t, append(fake.Env(), "SLACK_WEBHOOK_URL="+slack.URL, "ASSAY_TOKEN=s3cret")...)
	p.write("live.yaml", monitoredSuite+"  alerts: [{metric: helpfulness, below: 3, every: 100ms}]")

	crashed := p.startServer("--config", "live.yaml")
	crashed.sendEvents(0, 12, "terrible <!channel>")
	crashed.kill()
	fake.Handle(keywordJudge)
	server := p.startServer("--config", "live.yaml")
	nextMessage().says("helpfulness is below 3", "terrible &lt;!channel&gt;", "rude")
	server.sendEvents(12, 60, "Within 30 days.")
	nextMessage().says("Resolved")
	server.awaitSamples(60)

	p.write("golden.jsonl", `{"id": "old", "input": "question  20", "expected": "x"}`)
	add := func(code int, args ...string) output {
		return p.assay(code, append([]string{"dataset", "add", "golden.jsonl", "--from", server.url, "--added-by", "mina"}, args...)...)
	}
	add(0, "--request-id", "r3", "--request-id", "r20", "--expected", "Sorry.").says("Added 1 case", "Left out 1 sample")
	add(0, "--worst", "12").says("Added 11 cases", "Write the right answer")
	add(0, "--worst", "12").says("Added 0 cases")
	add(2, "--request-id", "r999").says("not sampled")
	add(2, "--worst", "1", "--metric", "helpful").says("helpfulness")
	add(2, "--worst", "1", "--random", "1").says("[random worst] were all set")
	rows := strings.Split(p.read("golden.jsonl"), "\n")
	got := gjson.Get(rows[1], "[input,expected,added_by,source]").Raw
	if got != `["question 3","Sorry.","mina","production:r3"]` || strings.Contains(p.read("golden.jsonl"), "terrible") {
		t.Errorf("the dataset:\n%s", p.read("golden.jsonl"))
	}
	p.assay(0, "dataset", "add", "new.csv", "--from", server.url, "--random", "4").says("Added 4 cases")
	p.env = append(p.env, "ASSAY_TOKEN=")
	add(2, "--random", "1").says("ASSAY_TOKEN")
	if len(messages) > 0 {
		t.Errorf("a third message: %s", <-messages)
	}
}

func TestServeAndWorkerRefuseWhatCannotWork(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("live.yaml", monitoredSuite)
	p.assay(2, "serve", "--listen", "0.0.0.0:0").says("ASSAY_TOKEN")
	p.assay(2, "serve", "--listen", "127.0.0.1:0", "--config", "live.yaml").says("ANTHROPIC_API_KEY")
	p.assay(2, "serve", "--listen", "127.0.0.1:0", "--config", "live.yaml", "--no-score").says("postgres://")
	p.assay(2, "worker").says("postgres://")
	server := p.startServer()
	status, answer := server.call(http.MethodPost, "/v1/events", "{}")
	if status != http.StatusNotFound || !strings.Contains(answer, "--config") {
		t.Errorf("an event for a server with no suite: %d %s", status, answer)
	}
}

// The program knows nothing of OpenTelemetry or of assay.
const uninstrumentedApp = `
from openai import OpenAI
OpenAI().chat.completions.create(model="gpt-4o", messages=[
    {"role": "system", "content": "Be brief."}, {"role": "user", "content": "환불 되나요?"}])
`

func TestAPythonProgramIsScoredWithOnlyVariablesSet(t *testing.T) {
	skipIfShort(t, "starts four instrumented Python programs")
	t.Parallel()
	environments := testkit.Env(t, "ASSAY_TEST_OTEL", "the Python environments of .ci/setup.d/opentelemetry.sh")
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		if c.Model == "gpt-4o" {
			return fakellm.Reply{Text: "Within 30 days."}
		}
		return keywordJudge(c)
	})
	p := newProject(t, append(fake.Env(), "ASSAY_TOKEN=s3cret")...)
	p.write("live.yaml", monitoredSuite+"  trace_wait: 100ms")
	p.write("app.py", uninstrumentedApp)
	server := p.startServer("--config", "live.yaml")
	for i, name := range []string{"genai", "openinference", "openllmetry", "genai"} {
		capture, inLogs := "span_only", i == 3
		if inLogs {
			capture = "event_only"
		}
		bin := filepath.Join(environments, name, "bin")
		app := exec.Command(filepath.Join(bin, "opentelemetry-instrument"), filepath.Join(bin, "python"), "app.py")
		app.Dir, app.Env = p.dir, append(p.env,
			"OTEL_EXPORTER_OTLP_ENDPOINT="+server.url, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
			"OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20s3cret", "OTEL_METRICS_EXPORTER=none",
			"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="+capture)
		printed := p.finish(0, app)
		_, metrics := server.call(http.MethodGet, "/metrics", "")
		if !inLogs && !strings.Contains(metrics, fmt.Sprintf(`{outcome="sampled",suite="live"} %d`, i+1)) {
			t.Fatalf("%s sent no event:\n%s", name, printed.stderr)
		}
		sample := server.awaitSamples(i + 1)[i]
		got := sample.Get("[input.#.content,output,model,input_tokens,output_tokens,scores]").Raw
		if got != `[["Be brief.","환불 되나요?"],"Within 30 days.","gpt-4o",7,4,{"helpfulness":5}]` {
			t.Errorf("%s: %s", name, sample.Raw)
		}
	}
}
