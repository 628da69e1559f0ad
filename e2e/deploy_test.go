package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func deployFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(testkit.Root("deploy", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestPromtoolAcceptsTheConfigAndRules(t *testing.T) {
	t.Parallel()
	promtool, p := testkit.Program(t, "promtool"), newProject(t)
	// The token's file exists only inside the container.
	p.finish(0, exec.Command(promtool, "check", "config", "--syntax-only", testkit.Root("deploy", "prometheus", "prometheus.yml")))
	p.finish(0, exec.Command(promtool, "test", "rules", testkit.Root("deploy", "prometheus", "rules_test.yml")))
}

func TestTheExampleSuiteSamplesRedactsAndScores(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, keywordJudge)
	server := newProject(t, fake.Env()...).startServer("--config", testkit.Root("deploy", "suite", "production.yaml"))
	server.sendEvents(0, 400, "A terrible answer, so write to mina@example.com")
	for _, sample := range server.awaitSamples(10) {
		testkit.Equal(t, "score", sample.Get("scores.helpfulness").Num, 1)
	}
	_, page := server.call(http.MethodGet, "/v1/samples?limit=1000", "")
	if n := gjson.Get(page, "samples.#").Int(); n > 40 || strings.Contains(page+fake.Calls()[0].Text(), "mina@") {
		t.Errorf("want about 20 of 400 events scored, with no address in them or at the judge; got %d:\n%s", n, page)
	}
}

const scrapeConfig = `
global: {scrape_interval: 500ms}
scrape_configs:
  - {job_name: assay, authorization: {credentials: s3cret}, static_configs: [{targets: [%q]}]}
  - {job_name: pushgateway, honor_labels: true, static_configs: [{targets: [%q]}]}
`

func TestEveryDashboardQueryReturnsData(t *testing.T) {
	skipIfShort(t, "needs Prometheus and a Pushgateway")
	t.Parallel()
	p := newProject(t, append(fakellm.New(t, keywordJudge).Env(), "ASSAY_TOKEN=s3cret")...)
	start := func(program string, args ...string) *daemon {
		address := fmt.Sprint("127.0.0.1:", unusedPort(t))
		cmd := exec.Command(program, append(args, "--web.listen-address", address)...)
		cmd.Dir = p.dir
		d := p.startDaemon(cmd)
		d.url = "http://" + address
		waitUntil(t, program+" is ready", func() bool {
			status, _ := d.call(http.MethodGet, "/-/ready", "")
			return status == http.StatusOK
		})
		return d
	}
	prometheusPath := testkit.Program(t, "prometheus")
	gateway := start(testkit.Program(t, "prometheus-pushgateway", "pushgateway"), "--persistence.file", "")
	p.write("cases.jsonl", `{"input": "a", "output": "fine"}`+"\n"+`{"input": "b", "output": "terrible"}`)
	p.write("live.yaml", monitoredSuite+"  max_cost_per_day: 20\ndataset_path: cases.jsonl\nexport: {pushgateway: "+gateway.url+"}")
	p.assay(0, "baseline", "--config", "live.yaml", "--output", "baseline.json")
	p.assay(0, "run", "--config", "live.yaml", "--baseline", "baseline.json")
	server := p.startServer("--config", "live.yaml")
	p.write("prometheus.yml",
		fmt.Sprintf(scrapeConfig, strings.TrimPrefix(server.url, "http://"), strings.TrimPrefix(gateway.url, "http://")))
	prometheus := start(prometheusPath, "--config.file", "prometheus.yml", "--storage.tsdb.path", "tsdb")

	waiting, sent := deployedQueries(t), 0
	defer func() {
		if len(waiting) > 0 {
			t.Errorf("no data from:\n%s", strings.Join(waiting, "\n"))
		}
	}()
	waitUntil(t, "every query returns data", func() bool {
		server.sendEvents(sent, sent+1, "fine") // A rate needs a counter that moves between scrapes.
		sent++
		waiting = slices.DeleteFunc(waiting, func(query string) bool {
			_, answer := prometheus.call(http.MethodGet, "/api/v1/query?query="+url.QueryEscape(query), "")
			value := gjson.Get(answer, "data.result.0.value.1")
			return value.Exists() && value.String() != "NaN"
		})
		return len(waiting) == 0
	})
}

// deployedQueries returns the dashboard's queries as Grafana would send them, and each series that a rule reads.
func deployedQueries(t *testing.T) []string {
	dashboard := gjson.Parse(deployFile(t, "grafana/dashboards/assay.json"))
	fill := strings.NewReplacer("$suite", "live", "$metric", "helpfulness", "$run_metric", "helpfulness", "$__rate_interval", "1m")
	var queries []string
	for _, expr := range dashboard.Get("panels.#.targets.#.expr|@flatten").Array() {
		queries = append(queries, fill.Replace(expr.String()))
	}
	if panels := len(dashboard.Get(`panels.#(type!="row")#`).Array()); panels == 0 || len(queries) < panels {
		t.Fatalf("%d queries were found for %d panels", len(queries), panels)
	}
	for _, variable := range dashboard.Get(`templating.list.#(type=="query")#.query`).Array() {
		parts := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(fill.Replace(variable.String()))
		queries = append(queries, strings.TrimSuffix(parts[1], "}")+fmt.Sprintf(`, %s!=""}`, parts[2]))
	}
	return append(queries, regexp.MustCompile(`assay_\w+`).FindAllString(deployFile(t, "prometheus/rules.yml"), -1)...)
}
