//go:build unix

package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestAStuckCallHoldsUpOnlyItself(t *testing.T) {
	skipIfShort(t, "waits for the warning about a stuck call")
	t.Parallel()
	const cases = 3000
	p, fake := newQuiz(t, cases, exactQuiz)
	answer := make(chan struct{})
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if c.Prompt() == "q3" {
			select {
			case <-answer:
			case <-t.Context().Done():
			}
		}
		return wrongFrom(cases - 300)(c)
	})
	run := p.startDaemon(p.command(runArgs...))
	run.await(`for case "c3"`)
	run.await("2,999/3,000")
	run.stop(os.Interrupt, 130)
	p.want("run.json", "status", "interrupted", "samples", "2999", "per_case_results.3.case_id", "c4")

	close(answer)
	p.assay(0, with(runArgs, "--resume")...)
	p.want("run.json", "metrics.exact_match", "0.9", "usage.0.calls", "3000")
	for i, id := range p.json("run.json").Get("per_case_results.#.case_id").Array() {
		if id.Str != fmt.Sprint("c", i) {
			t.Fatalf("result %d is of case %s", i, id)
		}
	}
}
