package runner

import (
	"github.com/assay/assay/internal/eval"

	"github.com/assay/assay/internal/problem"
)

// separateThoughts returns a sample as the metrics see it, whatever its source: with its thoughts apart, unless the suite keeps them.
func (s *Scorer) separateThoughts(sample *eval.Sample) *eval.Sample {
	if s.keepThoughts || !eval.HasThoughts(sample.Text) {
		return sample
	}
	separated := *sample
	separated.SeparateThoughts()
	return &separated
}

// thoughtsSetting returns the Thoughts of a run's setup.
func (s *Scorer) thoughtsSetting() string {
	if s.keepThoughts {
		return eval.ThoughtsKept
	}
	return eval.ThoughtsApart
}

// validateEarlierRun makes sure that an earlier run's outputs will be read as they would be live.
func (j *Job) validateEarlierRun() problem.List {
	old := j.Options.Outputs
	if old.Setup.Thoughts == eval.ThoughtsApart && j.Suite.KeepThoughts {
		return problem.List{{
			Position: j.Suite.At("keep_thoughts"), Cause: "the earlier run was made without keep_thoughts, so its outputs have lost their tags",
			Fix: "run the target again, without --outputs",
		}}
	}
	// A version that did not note the thoughts did not note who had tools either.
	if old.Setup.Thoughts == "" && old.Setup.Kind == eval.ModelTarget && j.Suite.OffersTools(old.Variant) {
		for _, results := range j.outputs {
			for i := range results {
				results[i].ToolsOffered = true
			}
		}
	}
	return nil
}

// upgradeOldResult readies a result that an earlier version scored for this run to be scored again, and reports whether it must be.
func (x *Execution) upgradeOldResult(r *eval.Result) bool {
	s := x.job.Suite
	unmarked := !r.ToolsOffered && x.sampler != nil && x.Run.Setup.Kind == eval.ModelTarget && s.OffersTools(x.Run.Variant)
	r.ToolsOffered = r.ToolsOffered || unmarked
	return unmarked || !s.KeepThoughts && eval.HasThoughts(r.Text)
}
