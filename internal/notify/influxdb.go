package notify

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
)

// InfluxServer is where InfluxDB writes: Org and Bucket for version 2, or Database for version 1.
type InfluxServer struct{ URL, Org, Bucket, Database, TokenEnv string }

// InfluxToken returns the token in a variable, or "" if no variable is named.
func InfluxToken(variable string) (string, error) {
	token := os.Getenv(variable)
	if token == "" && variable != "" {
		return "", fmt.Errorf("%s is not set", variable)
	}
	return token, nil
}

// InfluxDB writes a point for the run (assay_run) and one for each of its values (assay_metric).
func InfluxDB(ctx context.Context, server InfluxServer, view report.View) error {
	body, err := encodePoints(view)
	if err != nil {
		return err
	}
	path, query := "/api/v2/write", url.Values{"org": {server.Org}, "bucket": {server.Bucket}}
	if server.Database != "" {
		path, query = "/write", url.Values{"db": {server.Database}}
	}
	call := request{
		method: http.MethodPost, url: strings.TrimSuffix(server.URL, "/") + path + "?" + query.Encode(),
		header: http.Header{"Content-Type": {"text/plain; charset=utf-8"}}, body: body,
	}
	if call.secret, err = InfluxToken(server.TokenEnv); err != nil {
		return err
	}
	if call.secret != "" {
		call.header.Set("Authorization", "Token "+call.secret)
		if user, password, ok := strings.Cut(call.secret, ":"); ok && server.Database != "" {
			(&http.Request{Header: call.header}).SetBasicAuth(user, password) // every 1.x takes this form
		}
	}
	_, _, err = call.send(ctx)
	return err
}

func encodePoints(view report.View) ([]byte, error) {
	run := view.Run
	var e lineprotocol.Encoder
	number := func(key string, value *float64) {
		if value != nil {
			e.AddField(key, lineprotocol.MustNewValue(*value))
		}
	}
	count := func(key string, n int) { e.AddField(key, lineprotocol.IntValue(int64(n))) }
	startPoint(&e, "assay_run", "", run)
	count("cases", run.Cases)
	count("errors", run.Errors)
	if eval.AllTokensCounted(run.Usage) {
		count("tokens", run.TotalTokens)
	}
	number("cost_usd", run.EstimatedCostUSD)
	number("duration_seconds", &run.DurationSeconds)
	if view.Gate != nil {
		e.AddField("gate_passed", lineprotocol.BoolValue(view.Gate.Passed))
	}
	e.EndLine(run.StartedAt)
	for _, name := range report.ValueNames(run) {
		if value, ok := run.Metrics[name]; ok {
			s := run.Statistics[name]
			startPoint(&e, "assay_metric", name, run)
			number("value", &value)
			number("low", s.Low)
			number("high", s.High)
			count("scored", s.Scored)
			count("errored", s.Errored)
			e.EndLine(run.StartedAt)
		}
	}
	return e.Bytes(), e.Err()
}

// startPoint begins a point. The run's id is a field, since a tag would create a new series for every run.
func startPoint(e *lineprotocol.Encoder, measurement, metric string, run *eval.Run) {
	e.StartLine(measurement)
	for _, tag := range [][2]string{{"metric", metric}, {"model", run.Model}, {"suite", run.Suite}, {"variant", run.Variant}} {
		// The protocol has no way to write an empty tag, a control character or a backslash safely.
		if value := strings.ReplaceAll(report.OneLine(tag[1]), `\`, "/"); value != "" {
			e.AddTag(tag[0], value)
		}
	}
	e.AddField("run_id", lineprotocol.MustNewValue(run.ID))
}
