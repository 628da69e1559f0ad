package notify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
)

func TestInfluxDB2GetsItsTokenAndNeverEchoesIt(t *testing.T) {
	t.Setenv("INFLUX_TOKEN", "hush-hush")
	var got string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got = r.URL.String() + "\n" + r.Header.Get("Authorization") + "\n" + string(body)
		http.Error(w, "unknown "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	}))
	defer server.Close()
	run := &eval.Run{ID: "r1", Suite: "a b\n", Model: "m", StartedAt: time.Unix(5, 0)}
	run.Definitions = []eval.Definition{{Name: "f1"}, {Name: "unscored"}}
	run.Metrics = map[string]float64{"f1": 1}

	to := InfluxServer{URL: server.URL + "/", Org: "ac me", Bucket: "evals", TokenEnv: "INFLUX_TOKEN"}
	err := InfluxDB(t.Context(), to, report.View{Run: run})
	want := `/api/v2/write?bucket=evals&org=ac+me
Token hush-hush
assay_run,model=m,suite=a\ b\ ⏎\  run_id="r1",cases=0i,errors=0i,tokens=0i,duration_seconds=0 5000000000
assay_metric,metric=f1,model=m,suite=a\ b\ ⏎\  run_id="r1",value=1,scored=0i,errored=0i 5000000000
`
	if got != want {
		t.Errorf("sent:\n%s\nwant:\n%s", got, want)
	}
	if err == nil || !strings.Contains(err.Error(), "401") || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v, want the status and no token", err)
	}
}
