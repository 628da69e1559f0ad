package failures

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric/judge/judgekit"
)

// Judge groups failures in three steps. It describes each in a sentence, proposes kinds from those sentences, and assigns each
// sentence to one of the kinds.
type Judge struct {
	Model       string
	Concurrency int
}

// Grouping is a judge's verdicts, which Apply adds to the failures' surveys.
type Grouping struct {
	Kinds    []ProposedKind
	verdicts []verdict
}

// verdict is what became of one failure. kind is empty for a sample in which the judge found nothing wrong.
type verdict struct {
	*Failure
	description
	kind string
}

// Group returns llm.ErrPending while a step waits for a batch. A call that fails leaves only its own failure not judged.
func (j Judge) Group(ctx context.Context, asker llm.Asker, failures []*Failure, progress func(done, total int)) (*Grouping, error) {
	describe := func(ctx context.Context, f *Failure) (verdict, error) {
		d, err := judgekit.Ask(ctx, asker, j.describeRequest(f), f.readDescription)
		return verdict{Failure: f, description: d}.or(ctx, err)
	}
	verdicts, err := judgekit.JudgeAll(ctx, failures, j.Concurrency, progress, describe)
	if err != nil {
		return nil, err
	}
	g := &Grouping{verdicts: verdicts}
	if faults := faultsOf(verdicts); len(faults) > 0 {
		if g.Kinds, err = judgekit.Ask(ctx, asker, j.proposeRequest(faults), readKinds); err != nil {
			return nil, fmt.Errorf("proposing kinds: %w", err)
		}
	}
	assign := func(ctx context.Context, v verdict) (_ verdict, err error) {
		if !v.failed {
			return v, nil
		}
		if v.kind = noKind; len(g.Kinds) > 0 {
			read := func(text string) (string, error) { return readAssignment(g.Kinds, text) }
			v.kind, err = judgekit.Ask(ctx, asker, j.assignRequest(g.Kinds, v.fault), read)
		}
		return v.or(ctx, err)
	}
	g.verdicts, err = judgekit.JudgeAll(ctx, verdicts, j.Concurrency, progress, assign)
	return g, err
}

// or returns the verdict, or what a call's error makes of it.
func (v verdict) or(ctx context.Context, err error) (verdict, error) {
	if err == nil || llm.MustPropagate(ctx, err) {
		return v, err
	}
	return verdict{Failure: v.Failure, description: description{fault: err.Error()}, kind: notJudged}, nil
}

func faultsOf(verdicts []verdict) (faults []string) {
	for _, v := range verdicts {
		if v.failed {
			faults = append(faults, v.fault)
		}
	}
	return faults
}

// Apply counts each failure under its kind. Call it once.
func (g *Grouping) Apply() {
	for _, v := range g.verdicts {
		if v.kind != "" {
			v.example.Evidence = v.fault
			v.survey.count(v.of, v.kind, v.example)
		}
	}
}

// NotJudged returns the share of the failures that the judge could not describe or assign.
func (g *Grouping) NotJudged() float64 {
	unjudged := slices.DeleteFunc(slices.Clone(g.verdicts), func(v verdict) bool { return v.kind != notJudged })
	return float64(len(unjudged)) / float64(max(1, len(g.verdicts)))
}

// Plan gives estimate the calls that Group would make. estimate returns a call's reply if the cache has it. Where a reply is
// not known yet, a text of the greatest length stands in for it in the later requests.
func (j Judge) Plan(failures []*Failure, estimate func(llm.PlannedCall) *llm.Reply) {
	cached := func(request llm.Request, conditional bool) string {
		if reply := estimate(llm.PlannedCall{Request: request, Conditional: conditional}); reply != nil {
			_, answer := eval.SplitThoughts(reply.Text)
			return answer
		}
		return ""
	}
	standIn := func(n, length int) string { return fmt.Sprint(n, strings.Repeat(" word", length/len(" word"))) }
	var verdicts []verdict
	for i, f := range failures {
		d, err := f.readDescription(cached(j.describeRequest(f), false))
		if err != nil {
			d = description{standIn(i, maxSentence), true}
		}
		if d.failed {
			verdicts = append(verdicts, verdict{Failure: f, description: d})
		}
	}
	if verdicts == nil {
		return
	}
	kinds, err := readKinds(cached(j.proposeRequest(faultsOf(verdicts)), !verdicts[0].known))
	for i := 0; err != nil && i < maxKinds; i++ {
		kinds = append(kinds, ProposedKind{standIn(i, maxName), standIn(i, maxSentence)})
	}
	for i := 0; len(kinds) > 0 && i < len(verdicts); i++ {
		cached(j.assignRequest(kinds, verdicts[i].fault), err != nil) // Failures that are described alike share one call.
	}
}
