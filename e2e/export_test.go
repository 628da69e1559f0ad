package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testkit"
)

// unusedAddress returns a loopback address that nothing listens on.
func unusedAddress(t *testing.T) string { return fmt.Sprint("127.0.0.1:", unusedPort(t)) }

// startExportServer runs a real server until the test ends, and waits for it to answer at ready.
func startExportServer(t *testing.T, ready, program string, args ...string) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for ctx.Err() == nil {
		if response, err := http.Get(ready); err == nil {
			response.Body.Close()
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.Fatalf("%s did not start", program)
}

func responseBody(t *testing.T, method, address string) string {
	request, _ := http.NewRequest(method, address, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// escapedSuiteName needs escaping in a Pushgateway path and in the line protocol.
const escapedSuiteName = "지원/a b,c=d"

func TestExportToAPushgateway(t *testing.T) {
	skipIfShort(t, "needs a Pushgateway")
	t.Parallel()
	program, address := testkit.Program(t, "prometheus-pushgateway", "pushgateway"), unusedAddress(t)
	startExportServer(t, "http://"+address+"/-/ready", program, "--web.listen-address="+address, "--persistence.file=")
	p, fake := newQuiz(t, 4, fmt.Sprintf("%sname: %q\nexport: {pushgateway: 'http://%s'}\n", exactRule, escapedSuiteName, address))
	p.recordBaseline()
	fake.Handle(wrongBelow(1))
	p.assay(1, gatedRun...).omits("not sent")
	scraped := responseBody(t, http.MethodGet, "http://"+address+"/metrics")
	for _, want := range []string{
		`assay_run_metric{instance="",job="assay",metric="exact_match",suite="` + escapedSuiteName + `"} 0.75`,
		`assay_run_gate_passed{instance="",job="assay",suite="` + escapedSuiteName + `"} 0`,
	} {
		if !strings.Contains(scraped, want+"\n") {
			t.Errorf("the Pushgateway lacks %s:\n%s", want, scraped)
		}
	}
	if groups := strings.Count(scraped, "\npush_time_seconds{"); groups != 1 {
		t.Errorf("two runs made %d groups, want 1", groups)
	}
}

// InfluxDB 1.x also serves the write API of 2.x, but only from 1.8, so that form is checked against a fake.
func TestExportToInfluxDB(t *testing.T) {
	skipIfShort(t, "needs InfluxDB")
	t.Parallel()
	program, address, dir := testkit.Program(t, "influxd"), unusedAddress(t), t.TempDir()
	config := testkit.Write(t, dir, "influxdb.conf", fmt.Sprintf(
		"reporting-disabled = true\nbind-address = %q\n[meta]\ndir = '%[2]s/meta'\n"+
			"[data]\ndir = '%[2]s/data'\nwal-dir = '%[2]s/wal'\n[monitor]\nstore-enabled = false\n[http]\nbind-address = %[3]q\n",
		unusedAddress(t), dir, address))
	startExportServer(t, "http://"+address+"/ping", program, "run", "-config", config)
	query := func(q string) gjson.Result {
		return gjson.Get(responseBody(t, http.MethodPost, "http://"+address+"/query?db=evals&q="+url.QueryEscape(q)),
			"results.0.series.0.values")
	}
	p, fake := newQuiz(t, 4,
		fmt.Sprintf("%sname: %q\nexport: {influxdb: {url: 'http://%s', database: evals}}\n", exactRule, escapedSuiteName, address))
	p.assay(0, "run", "--config", "suite.yaml").says("the export to InfluxDB was not sent", "database not found")
	query("CREATE DATABASE evals")
	p.assay(0, "run", "--config", "suite.yaml").omits("not sent") // a mean of exactly 1 must not fix the field as an integer
	fake.Handle(wrongBelow(1))
	p.assay(0, "run", "--config", "suite.yaml").omits("not sent")
	rows := query(`SELECT value, scored, suite FROM assay_metric WHERE metric = 'exact_match'`)
	if got := rows.Get("#.1").Raw + rows.Get("#.2").Raw + rows.Get("0.3").String(); got != "[1,0.75][4,4]"+escapedSuiteName {
		t.Errorf("InfluxDB holds %s", rows)
	}
}
