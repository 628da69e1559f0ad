//go:build unix

package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/internal/testkit/pgtest"
)

// The test spends most of a minute waiting for River to choose a new leader and rescue jobs.
func TestCrashesLoseNoEventAndScoreNoneTwice(t *testing.T) {
	skipIfShort(t, "needs PostgreSQL")
	t.Parallel()
	const events, atOnce = 300, 10
	database := pgtest.Start(t, unusedPort(t))
	fake := fakellm.New(t, fakellm.Script(fakellm.Reply{Stall: true}))
	p := newProject(t, append(fake.Env(), "ASSAY_STORE="+database.URL)...)
	p.write("live.yaml", monitoredSuite+"cache: none")
	serve := []string{"--config", "live.yaml", "--no-score", "--job-timeout", "20s"}
	worker := func() *daemon { return p.startDaemon(p.command("worker", "--job-timeout", "20s")) }

	server, crashing := p.startServer(serve...), worker()
	server.sendEvents(0, 100, "fine")
	waitUntil(t, "the first worker is at its concurrency limit", func() bool { return fake.Count() == atOnce })
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		reply := keywordJudge(c)
		reply.Delay = 200 * time.Millisecond
		return reply
	})
	survivors := []*daemon{worker(), worker()}
	for _, w := range survivors {
		w.await("scoring events")
	}
	crashing.kill()
	server.sendEvents(100, 200, "fine")
	server.kill()
	server = p.startServer(serve...)
	server.sendEvents(200, 280, "fine")
	database.Crash()
	server.sendEvents(250, events, "fine")

	ids := map[string]bool{}
	samples := server.awaitSamples(events)
	for _, s := range samples {
		ids[s.Get("request_id").String()] = true
		if s.Get("scores.helpfulness").Int() != 5 {
			t.Errorf("a sample has no score: %s", s.Raw)
		}
	}
	// Only the calls that died with the worker were made again.
	if len(samples) != events || len(ids) != events || fake.Count() != events+atOnce {
		t.Errorf("%d samples of %d ids from %d calls, want %d, %[4]d and %d", len(samples), len(ids), fake.Count(), events, events+atOnce)
	}
	for _, d := range append(survivors, server) {
		d.stop(syscall.SIGTERM, 0)
	}
}
