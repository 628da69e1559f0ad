package judge

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

// Prefilter limits judging to the samples that a cheap metric scores low, and a random audit of the rest. The cheap score
// only selects samples; it never replaces a verdict.
type Prefilter struct {
	Metric string   `json:"metric" required:"true" doc:"The name of the cheap score. It must be a value of another metric that needs no judge."` //nolint:lll
	Below  float64  `json:"below" required:"true" doc:"A sample whose cheap score is below this number is always judged."`
	Audit  *float64 `json:"audit,omitempty" min:"0" max:"1" doc:"The share of the other cases that is judged anyway, above 0 and up to 1. Default: 0.1."` //nolint:lll
	Seed   int      `json:"seed,omitzero" doc:"The seed that, together with each case's id, decides which cases are audited. Default: 0."`
}

// validate checks the options and fills in their defaults.
func (p *Prefilter) validate(own []eval.Definition) error {
	switch {
	case p == nil:
	case slices.ContainsFunc(own, func(d eval.Definition) bool { return d.Name == p.Metric }):
		return problem.AtKey("prefilter.metric", "a judge cannot be its own prefilter",
			"name a metric that needs no judge, such as f1 or rouge_l")
	case p.Audit == nil:
		p.Audit = new(0.1)
	case *p.Audit <= 0 || *p.Audit > 1:
		return problem.AtKey("prefilter.audit",
			fmt.Sprintf("with an audit of %g, the score of the cases that are not judged cannot be estimated", *p.Audit),
			"give a share above 0 and up to 1, such as 0.1")
	}
	return nil
}

// stratify returns a sample's stratum, which is empty with no prefilter, and
// whether the audit picks its case. A sample with no cheap score is judged.
func (p *Prefilter) stratify(in *metric.Input) (stratum eval.Stratum, audited bool) {
	if p == nil {
		return "", false
	}
	// The choice depends only on the seed and the case's id, so two runs audit the same cases.
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", p.Seed, in.Case.ID))
	audited = float64(binary.BigEndian.Uint64(sum[:])>>11)/(1<<53) < *p.Audit
	if in.Earlier != nil {
		if cheap := in.Earlier.Score(p.Metric); cheap.Status.HasValue() && cheap.Value >= p.Below {
			return eval.StratumHigh, audited
		}
	}
	return eval.StratumLow, audited
}

func skippedByPrefilter(in *metric.Input, stratum eval.Stratum, audited bool) bool {
	return stratum == eval.StratumHigh && !audited && !in.Unfiltered
}
