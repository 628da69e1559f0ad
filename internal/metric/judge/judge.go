package judge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/judgekit"
	"github.com/assay/assay/internal/problem"
)

// grader is one kind of judge: the prompts that it sends, and how it reads the replies.
type grader interface {
	// values gives each value's name and scale.
	values() []eval.Definition
	// fingerprintParts returns everything about the grader that changes its scores.
	fingerprintParts() []any
	needs(c *eval.Case) metric.Needs
	// labellingGuide is the rubric as a person would read it. c may be nil.
	labellingGuide(c *eval.Case) string
	// requests lists the requests that grade would send if every reply could be read.
	requests(s *eval.Sample, model judgekit.Model) []llm.Request
	grade(ctx context.Context, in *metric.Input, model judgekit.Model) ([]eval.Score, error)
}

// Judge is the metric behind every type in this package. It joins a grader with the model that it calls, and with the
// optional prefilter and cascade, which save calls.
type Judge struct {
	grader          grader
	values          []eval.Definition
	strong          judgekit.Model
	prefilter       *Prefilter
	cascade         *Cascade
	calibrationFile string
	calibration     judgekit.Calibration
	audit           auditCheck
}

func newJudge(g grader, s Settings, env metric.Env) (metric.Metric, error) {
	j := &Judge{
		grader: g, values: g.values(), prefilter: s.Prefilter, cascade: s.Cascade, calibrationFile: s.Calibration,
		strong: judgekit.Model{Name: cmp.Or(s.Model, env.JudgeModel), Params: s.Params},
	}
	j.values[0].Name, j.values[0].Rubric = env.Name(j.values[0].Name), g.labellingGuide(nil)
	var problems problem.List
	identity, err := judgekit.ModelIdentity(env.Models, j.strong.Name, "model")
	problems.Add(err)
	problems.Add(j.strong.CheckParams(env.Models, "params"))
	cascadeParts, err := j.cascade.validate(j.values[0], env.Models)
	problems.Add(err)
	problems.Add(j.prefilter.validate(j.values))
	if len(problems) > 0 {
		return nil, problems
	}
	// A prefilter chooses which cases are judged and changes no verdict, so it is left out.
	fingerprint := eval.Fingerprint(g.fingerprintParts(), identity, j.strong.FingerprintParams(), cascadeParts)
	if j.calibration, err = judgekit.ReadCalibration(env.ReadFile, s.Calibration, fingerprint); err != nil {
		return nil, err
	}
	// A calibration of one criterion says nothing of the others.
	calibrated := slices.IndexFunc(j.values, func(d eval.Definition) bool {
		return d.Name == j.calibration.Metric || j.prefixedName(d.Name) == j.calibration.Metric
	})
	for i := range j.values {
		d := &j.values[i]
		d.Fingerprint, d.Judge, d.Trust = fingerprint, j.strong.Name, j.calibration.Trust
		if calibrated > 0 && calibrated != i {
			d.Trust = eval.Uncalibrated
		}
		if j.prefilter != nil {
			d.Audit = *j.prefilter.Audit
		}
	}
	return j, nil
}

// prefixedName returns the name that one of the judge's secondary values gets when another metric of the suite has a value of
// the same name.
func (j *Judge) prefixedName(name string) string { return j.values[0].Name + "_" + name }

// Values describes the judge's scores.
func (j *Judge) Values() []eval.Definition { return j.values }

// LabellingGuide returns the rubric for a case, for a person who labels it.
func (j *Judge) LabellingGuide(c *eval.Case) string { return j.grader.labellingGuide(c) }

// CalibrationFile returns the calibration's path as the suite gives it, or "".
func (j *Judge) CalibrationFile() string { return j.calibrationFile }

// Needs names the models and the prefilter's metric, and checks the templates against this case.
func (j *Judge) Needs(c *eval.Case) metric.Needs {
	needs := j.grader.needs(c)
	needs.Judge, needs.Models = true, []string{j.strong.Name}
	needs.Problems = append(needs.Problems, judgekit.CheckAttachments(c)...)
	if j.cascade != nil {
		needs.Models = append(needs.Models, j.cascade.Model)
	}
	if j.prefilter != nil {
		needs.Scores = []string{j.prefilter.Metric}
	}
	return needs
}

// Score judges a sample, unless the prefilter leaves it out.
func (j *Judge) Score(ctx context.Context, in *metric.Input) ([]eval.Score, error) {
	stratum, audited := j.prefilter.stratify(in)
	var scores []eval.Score
	var err error
	switch {
	case skippedByPrefilter(in, stratum, audited):
		j.reportSavedCalls(in, eval.ByPrefilter)
		reason := fmt.Sprintf("left out by the prefilter: %s is at least %g", j.prefilter.Metric, j.prefilter.Below)
		scores = j.scoresWithNote(eval.Note{Status: eval.Skipped, Reason: reason})
	case j.cascade != nil:
		scores, err = j.gradeWithCascade(ctx, in)
	default:
		scores, err = j.gradeWith(ctx, in, j.strong)
	}
	for i := range scores {
		scores[i].Stratum, scores[i].Audited = stratum, audited
	}
	if fields := in.Case.OwnFields(j.grader.needs(in.Case).Reads); fields != nil && len(scores) > 0 && scores[0].Status != eval.Skipped {
		scores[0].Details = &eval.Details{Fields: fields}
	}
	return scores, err
}

// gradeWith grades a sample with one model. It returns an error only if scoring must stop. Any other failure goes in the
// scores, so that the raw reply and the stratum are kept with it.
func (j *Judge) gradeWith(ctx context.Context, in *metric.Input, model judgekit.Model) ([]eval.Score, error) {
	scores, err := j.grader.grade(ctx, in, model)
	if llm.MustPropagate(ctx, err) {
		return nil, err
	}
	if err != nil {
		scores = j.scoresWithNote(eval.Note{Status: eval.Errored, Reason: err.Error()})
		scores[0].Raw, _ = judgekit.UnreadableReply(err)
	}
	for i := range scores {
		scores[i].Status, scores[i].Judge = cmp.Or(scores[i].Status, eval.Scored), model.Name
	}
	return scores, nil
}

func (j *Judge) scoresWithNote(note eval.Note) []eval.Score {
	return slices.Repeat([]eval.Score{{Note: note}}, len(j.values))
}

// reportSavedCalls reports the strong model's calls for a sample as saved.
func (j *Judge) reportSavedCalls(in *metric.Input, saving eval.SavingKind) {
	if in.ReportSaved == nil {
		return
	}
	for _, request := range j.grader.requests(in.Sample, j.strong) {
		in.ReportSaved(saving, request)
	}
}

// Plan lists the calls for a sample. It marks as Conditional those that depend on the prefilter's metric, the small model's
// verdict or the reply to an earlier call.
func (j *Judge) Plan(in *metric.Input) []llm.PlannedCall {
	stratum, audited := j.prefilter.stratify(in)
	if skippedByPrefilter(in, stratum, audited) {
		return nil
	}
	conditional := j.prefilter != nil && in.Earlier == nil && !audited && !in.Unfiltered
	models := []judgekit.Model{j.strong}
	if j.cascade != nil {
		models = []judgekit.Model{j.cascade.smallModel(), j.strong}
	}
	var planned []llm.PlannedCall
	for _, model := range models {
		for _, request := range j.grader.requests(in.Sample, model) {
			planned = append(planned, llm.PlannedCall{Request: request, Conditional: conditional || len(planned) > 0})
		}
	}
	return planned
}

// Warnings reports a missing calibration file, and an audit that was too small.
func (j *Judge) Warnings() []string {
	var warnings []string
	if j.calibration.Warning != "" {
		warnings = append(warnings, j.values[0].Name+": "+j.calibration.Warning)
	}
	if j.audit.tooSmall() {
		warnings = append(warnings, j.values[0].Name+": the prefilter audited fewer than two of the high scorers, "+
			"so there is no interval (and no mean, if it audited none); "+
			"raise audit, or remove the prefilter from a dataset this small")
	}
	return warnings
}
