package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/judgekit"
	"github.com/assay/assay/internal/problem"
)

const (
	goalMet    = "goal_met"
	policyKept = "policy_kept"
	// defaultTraceChars fits a context window of 128,000 tokens even in scripts that take a token for each character.
	defaultTraceChars = 100_000
)

// traceUse says when a judge reads the whole trace in place of the last answer.
type traceUse int

const (
	traceNever traceUse = iota
	traceTurnedOff
	traceIfAny
	// traceAlways reads the calls and the answer as the trace of a sample that has none.
	traceAlways
)

var errNoPolicy = errors.New(`there is no policy to check: the trace has no system message; give the metric a "policy"`)

func newGoalMet(o AgentOptions, env metric.Env) (metric.Metric, error) {
	return newAgentJudge(preset{name: goalMet, showsExpected: true}, o, nil, env)
}

func newPolicyKept(o PolicyOptions, env metric.Env) (metric.Metric, error) {
	if o.Policy != nil && strings.TrimSpace(o.Policy.Text) == "" {
		return nil, problem.AtKey("policy", "the policy is empty", "write the rules that the agent must keep, or remove the key")
	}
	return newAgentJudge(preset{name: policyKept}, o.AgentOptions, o.Policy, env)
}

func newAgentJudge(p preset, o AgentOptions, policy *eval.Source, env metric.Env) (metric.Metric, error) {
	r := &rubricGrader{preset: p, main: p.name, high: 1, traceUse: traceAlways}
	var problems problem.List
	var err error
	r.userRubric, err = judgekit.ParseTemplate(o.Rubric)
	problems.Add(err)
	r.policy, err = judgekit.ParseTemplate(policy)
	problems.Add(err)
	if problems.Add(r.setAgentOptions(o)); len(problems) > 0 {
		return nil, problems
	}
	return newJudge(r, o.Settings, env)
}

func (r *rubricGrader) setAgentOptions(o AgentOptions) error {
	r.categories, r.maxTraceChars = namedEntries(o.Categories), o.MaxTraceChars
	return r.checkCategories()
}

// shownTrace is a trace as a judge reads it.
type shownTrace struct {
	text, leftOut    string
	steps            int
	hasSystemMessage bool
}

// showTrace returns nil if the judge does not read this sample's trace. It returns an error if steps are missing, since a verdict
// on what is left would blame or excuse the agent for a fault of the harness.
func (r *rubricGrader) showTrace(s *eval.Sample) (*shownTrace, error) {
	reads := r.traceUse == traceAlways || r.traceUse == traceIfAny && (s.Trace != nil || s.TraceDropped)
	if r.userPrompt != nil { // A case's own field named trace keeps its meaning for a sample with no trace.
		reads = r.userPrompt.Uses("trace") && (reads || !s.Case.Has("trace"))
	}
	if !reads {
		return nil, nil
	}
	if s.TraceDropped {
		return nil, eval.ErrTraceDropped
	}
	if why, partial := s.Trace.Partial(); partial {
		return nil, fmt.Errorf("the trace is partial, so it was not judged: %s", why)
	}
	steps := s.Steps()
	shown := &shownTrace{steps: len(steps), hasSystemMessage: eval.LeadingSystemTurns(s.Case.Fields["input"]) > 0 ||
		slices.ContainsFunc(steps, func(s eval.Step) bool { return s.Role == "system" })}
	shown.text, shown.leftOut = steps.Excerpt(cmp.Or(r.maxTraceChars, defaultTraceChars))
	return shown, nil
}

// traceBlocks adds the trace, and what it is judged against, to the blocks that describe the case.
func (r *rubricGrader) traceBlocks(s *eval.Sample, blocks []judgekit.Block, trace *shownTrace) ([]judgekit.Block, error) {
	blocks = slices.Clone(blocks)
	if s.Case.Context == nil && slices.ContainsFunc(s.Trace, func(step eval.Step) bool { return len(step.Documents) > 0 }) {
		blocks = slices.DeleteFunc(blocks, func(b judgekit.Block) bool { return b.Name == "context" }) // the trace has them
	}
	if r.name == goalMet && s.Case.Has("scenario") {
		blocks = append(blocks, judgekit.Block{Name: "goal", Text: s.Case.Text("scenario")})
	}
	if r.policy != nil {
		policy, err := r.policy.Render(s.Case, nil)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, judgekit.Block{Name: "policy", Text: policy})
	}
	blocks = append(blocks, judgekit.Block{Name: "trace", Text: trace.text})
	if s.Ended == eval.EndMaxTurns || s.Ended == eval.EndMaxSteps {
		blocks = append(blocks, judgekit.Block{Name: "ending", Text: "The run was stopped here, before it had finished."})
	}
	return blocks, nil
}

// annotate says in a score's reason what the judge did not read. It drops a step that does not exist, or that comes with the best score.
func (t *shownTrace) annotate(score *eval.Score, best float64) {
	if t == nil || score.Step < 0 || score.Step > t.steps || score.Value == best {
		score.Step = 0
	}
	if t != nil && t.leftOut != "" {
		score.Reason = strings.TrimSpace(score.Reason + " (The trace is over max_trace_chars, so the judge did not see " + t.leftOut + ".)")
	}
}
