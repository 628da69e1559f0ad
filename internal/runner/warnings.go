package runner

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/target"
)

// runWarnings lists what a reader must know to interpret the run's results.
func (j *Job) runWarnings(run *eval.Run, t *tally) []string {
	warnings := slices.Concat(j.warnings, target.RunWarnings(j.target))
	add := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if run.CutOff > 0 {
		where := "under params"
		if run.Setup.Kind != eval.ModelTarget {
			where = "in your application"
		}
		add("%d of %d outputs were cut off at the token limit; raise max_tokens %s", run.CutOff, run.Samples, where)
	}
	if run.Refused > 0 {
		add("the provider refused %d of %d samples; what it returned was scored", run.Refused, run.Samples)
	}
	if t.unanswered > 0 && slices.ContainsFunc(j.Suite.Metrics, scoresTheAnswer) {
		add("%d of %d outputs had no answer (empty, or only thoughts); each was scored as empty", t.unanswered, run.Samples)
	}
	if t.endings.Count > 0 {
		add("%d of %d outputs had an unknown ending (%s), so they may be cut short; they were scored as they came",
			t.endings.Count, run.Samples, t.endings.List())
	}
	if t.withThoughts > 0 && j.Suite.MetricsMentionThoughtTag() {
		add("a metric looks for a thought tag such as <think>, but the thoughts of %d outputs were taken out before scoring; "+
			"to score outputs with their tags, set keep_thoughts: true", t.withThoughts)
	}
	if t.callsAsText > 0 {
		fix := `give calls under "tool_calls", beside "output"`
		if run.Setup.Kind == eval.ModelTarget {
			fix = "check that the suite has tools, and that the server parses this model's calls"
		}
		add("%d of %d outputs seem to hold a tool call as text, which counts as no call; %s", t.callsAsText, run.Samples, fix)
	}
	if t.masked > 0 {
		add("%d of %d outputs held the value of a secret variable, which was replaced with [hidden] before scoring", t.masked, run.Samples)
	}
	if t.tagsLeftOut {
		add("only the first %d tags have their own means", maxTags)
	}
	for _, m := range j.Suite.Metrics {
		main := m.Definitions[0]
		switch {
		case !j.usesJudge[m]:
		case j.Options.NoJudge:
			add("--no-judge skipped each %s that needs a judge", main.Name)
		case main.Trust == eval.Untrusted:
			add("the judge of %s is not trusted by its calibration, so it is reported but never gates", main.Name)
		case main.Trust == eval.Stale:
			add("the calibration of %s is stale: its rubric or model has changed; run assay calibrate again", main.Name)
		}
		if j.usesJudge[m] && !j.Options.NoJudge && run.Setup.Kind == eval.ModelTarget && j.sameFamily(run.Model, main.Judge) {
			add("%s is judged by %s, of the same family as %s; judges favour their own family", main.Name, main.Judge, run.Model)
		}
		if warner, ok := m.Metric.(metric.Warner); ok {
			warnings = append(warnings, warner.Warnings()...)
		}
	}
	return warnings
}

// updateLimitWarnings replaces the warnings about the providers' limits that the run's calls have met, here or on its workers.
func (x *Execution) updateLimitWarnings() {
	diagnostics := x.Calls.Diagnostics()
	for _, report := range x.workerReports() {
		diagnostics.Add(report.Diagnostics)
	}
	others := slices.DeleteFunc(x.Run.Warnings, func(warning string) bool { return slices.Contains(x.limitWarnings, warning) })
	x.limitWarnings = diagnostics.Warnings()
	x.Run.Warnings = append(others, x.limitWarnings...)
}

func (j *Job) sameFamily(a, b string) bool {
	first, errA := j.Suite.Models.Resolve(a)
	second, errB := j.Suite.Models.Resolve(b)
	return errA == nil && errB == nil && first.Family != "" && first.Family == second.Family
}

// scoresTheAnswer is false for a metric that scores only what was retrieved.
func scoresTheAnswer(m *metric.Built) bool {
	return !slices.Contains([]string{"retrieval", "context_precision", "context_recall"}, m.Definitions[0].Type)
}
