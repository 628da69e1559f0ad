package gate

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/eval"
)

// sample is what the gate keeps of a result. It has no text, so that a large run fits in memory.
type sample struct {
	marks []mark
	times [eval.NumTimings]float64 // NaN where there is none
	// output is a hash of the output's text and calls.
	output uint64
	// failed means that the target gave no answer.
	failed bool
	// whole is the result itself, for some of those that neither run holds: retries, and outputs that were scored again.
	whole *eval.Result
}

// mark is a sample's score for one value.
type mark struct {
	*label
	value float64 // NaN if the score has none
}

// label is a value's name with a note that has no reason. Samples share them.
type label struct {
	name string
	note eval.Note
}

// sampler turns results into samples, keeping the scores of some values.
type sampler struct {
	plain []*label
	noted map[label]*label
}

// newSampler keeps the values that a rule may read.
func newSampler(run *eval.Run, section eval.Gate) *sampler {
	s := &sampler{noted: map[label]*label{}}
	for _, def := range run.Definitions {
		if def.Main || slices.ContainsFunc(section.Rules, func(r eval.Rule) bool { return r.Metric == def.Name }) {
			s.plain = append(s.plain, &label{name: def.Name, note: eval.Note{Status: eval.Scored}})
		}
	}
	return s
}

func (s *sampler) sample(r *eval.Result) sample {
	kept := sample{marks: make([]mark, len(s.plain)), output: xxhash.Sum64String(r.ReportText()), failed: r.Error != ""}
	for timing := range eval.NumTimings {
		kept.times[timing] = math.NaN()
		if ms, ok := timing.Of(r); ok {
			kept.times[timing] = ms
		}
	}
	for i, plain := range s.plain {
		kept.marks[i] = s.mark(plain, r)
	}
	return kept
}

func (s *sampler) mark(plain *label, r *eval.Result) mark {
	value, scored := r.Scores[plain.name]
	n, noted := r.Notes[plain.name]
	if !scored {
		value = math.NaN()
	} else if !noted {
		return mark{plain, value}
	}
	key := label{plain.name, eval.Note{Status: n.Status, Judge: n.Judge, NoJudge: n.NoJudge, Stratum: n.Stratum, Audited: n.Audited}}
	if s.noted[key] == nil {
		s.noted[key] = new(key)
	}
	return mark{s.noted[key], value}
}

func (m mark) sameValue(other mark) bool {
	return math.Float64bits(m.value) == math.Float64bits(other.value)
}

var noMark = mark{&label{}, math.NaN()}

// mark returns the sample's score for a value. Its status is empty if there is none.
func (s *sample) mark(value string) mark {
	for _, m := range s.marks {
		if m.name == value {
			return m
		}
	}
	return noMark
}

func sameOutput(a, b sample) bool { return a.output == b.output }

// errored reports whether an error kept the sample from having the value.
func (s *sample) errored(value string) bool {
	return s.failed || s.mark(value).note.Status == eval.Errored
}

// valueFunc reads one number from a sample, and reports whether the sample has it.
type valueFunc func(*sample) (float64, bool)

func timeOf(timing eval.Timing) valueFunc {
	return func(s *sample) (float64, bool) { return s.times[timing], !math.IsNaN(s.times[timing]) }
}

// appendValues appends the numbers that the samples have.
func appendValues(to []float64, samples []sample, read valueFunc) []float64 {
	for i := range samples {
		if v, ok := read(&samples[i]); ok {
			to = append(to, v)
		}
	}
	return to
}

// score returns a sample's value, if it has one that may be compared.
func (d *decision) score(s *sample, value string) (float64, bool) {
	// Under --no-judge, a judged value has scores only for samples that failed
	// a required metric. Those are not representative.
	m := s.mark(value)
	return m.value, !math.IsNaN(m.value) && (!d.Current.Setup.NoJudge || m.note.Status != eval.FailedRequired)
}

// scores appends the values that the samples have, multiplied by sign.
func (d *decision) scores(to []float64, samples []sample, value string, sign float64) []float64 {
	for i := range samples {
		if v, ok := d.score(&samples[i], value); ok {
			to = append(to, sign*v)
		}
	}
	return to
}

func anySample(samples []sample, test func(*sample) bool) bool {
	for i := range samples {
		if test(&samples[i]) {
			return true
		}
	}
	return false
}
