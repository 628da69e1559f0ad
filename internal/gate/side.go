package gate

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// side is what the gate keeps of one of the two runs.
type side struct {
	run   *eval.Run
	cases []*storedCase
	// anyCalls and anyTools say whether any output has tool calls, and whether any was offered tools.
	anyCalls, anyTools bool
	// hashedCalls means that some case has a hash for when its recorded outputs counted as content.
	hashedCalls bool
	// anyTrace says whether any output has or had a trace, and tracesDropped whether a baseline left any out.
	anyTrace, tracesDropped bool
	// scoredThoughts means that the run is from a version of assay that left thoughts in its outputs, and that some output has them.
	scoredThoughts bool
	// costs holds the answers' prices, where they are known.
	costs stats.Mean
	// corrections are applied to each result that fetch reads.
	corrections []func(*eval.Result)
}

// storedCase is one case of one run.
type storedCase struct {
	id, hash string
	hashes   *eval.Hashes
	// question is a hash of the input and the expected answer.
	question uint64
	tags     []string
	mustPass bool
	samples  []sample
	// history has an entry for each of a sample's marks. It holds the scores of the earlier recordings, with NaN after each recording.
	history [][]float64
}

var noHashes = &eval.Hashes{}

// readSide reads a run, which may be nil, in one pass.
func readSide(ctx context.Context, run *eval.Run, s *sampler) (*side, error) {
	read := &side{run: run}
	if run == nil {
		return read, nil
	}
	byID := map[string]*storedCase{}
	var c *storedCase
	for r, err := range run.EachResult(nil) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if c == nil || c.id != r.CaseID {
			if c = byID[r.CaseID]; c == nil {
				c = newStoredCase(r, s, run.Setup)
				byID[c.id], read.cases = c, append(read.cases, c)
			}
		}
		c.samples = append(c.samples, s.sample(r))
		read.note(r)
	}
	return read, nil
}

func (s *side) note(r *eval.Result) {
	s.anyCalls, s.hashedCalls = s.anyCalls || len(r.ToolCalls) > 0, s.hashedCalls || r.Hashes.WithCalls != ""
	s.scoredThoughts = s.scoredThoughts || s.run.Setup.Thoughts == "" && eval.HasThoughts(r.Text)
	s.anyTools, s.tracesDropped = s.anyTools || r.ToolsOffered, s.tracesDropped || r.TraceDropped
	if s.anyTrace = s.anyTrace || r.Trace != nil || r.TraceDropped; r.CostUSD != nil && r.Error == "" {
		s.costs.Add(*r.CostUSD)
	}
}

// correctAnswerCost gives info the cost of a whole answer, where an answer may take many calls.
func (s *side) correctAnswerCost(info *RunInfo) {
	if info != nil && info.AnswerCostUSD != nil && s.anyTrace {
		info.AnswerCostUSD = stats.OrNil(s.costs.Value())
	}
}

func newStoredCase(r *eval.Result, s *sampler, setup eval.Setup) *storedCase {
	c := &storedCase{id: r.CaseID, hash: r.CaseHash, hashes: noHashes, tags: r.Tags, mustPass: r.MustPass}
	c.question = xxhash.Sum64String(eval.Text(r.Input))*31 + xxhash.Sum64String(eval.Text(r.Expected))
	if h := r.Hashes; h.Fields != nil || cmp.Or(h.Target, h.Metrics, h.WithCalls, h.Read) != "" {
		c.hashes = new(h)
	}
	if setup.Kind != eval.RecordedTarget {
		c.samples = make([]sample, 0, min(max(setup.Repeats, 1), 10))
	}
	if r.History != nil {
		c.history = make([][]float64, len(s.plain))
		for i, value := range s.plain {
			for _, scores := range r.History[value.name] {
				c.history[i] = append(append(c.history[i], scores...), math.NaN())
			}
		}
	}
	return c
}

// earlier returns the case's scores for a value in each recording before the baseline's own, multiplied by sign.
func (c *storedCase) earlier(value string, sign float64) (recordings [][]float64) {
	i := slices.IndexFunc(c.samples[0].marks, func(m mark) bool { return m.name == value })
	if i < 0 || c.history == nil {
		return nil
	}
	recordings = make([][]float64, 0, maxRecordings)
	for rest := signed(c.history[i], sign); len(rest) > 0; {
		end := slices.IndexFunc(rest, math.IsNaN)
		recordings, rest = append(recordings, rest[:end:end]), rest[end+1:]
	}
	return recordings
}

func (c *storedCase) identity() *eval.Result {
	return &eval.Result{CaseHash: c.hash, Hashes: *c.hashes}
}

// readHash identifies the content that the run's target and metrics read.
func (c *storedCase) readHash() string { return cmp.Or(c.hashes.Read, c.hash) }

// sameAs reports whether nothing that either run read of the case differs.
func (c *storedCase) sameAs(other *storedCase) bool {
	if c.hash == "" || other.hash == "" { // another program's file
		return c.question == other.question
	}
	a, b := c.identity(), other.identity()
	if c.readHash() == other.readHash() {
		a.CaseHash = b.CaseHash
	}
	return a.SameCase(b)
}

// explicitID returns a case's id, or "" if the id was derived from its content.
func explicitID(id, hash string) string {
	if hash != "" && strings.HasPrefix(id, eval.DefaultID(hash)) {
		return ""
	}
	return id
}

// fetch reads the whole results of some of the run's cases again. each gets a copy of each result, with its sample.
func (s *side) fetch(ctx context.Context, cases []*storedCase, each func(*storedCase, *sample, *eval.Result)) error {
	if len(cases) == 0 {
		return nil
	}
	byID, seen := make(map[string]*storedCase, len(cases)), make(map[*storedCase]int, len(cases))
	for _, c := range cases {
		byID[c.id] = c
	}
	for r, err := range s.run.EachResult(func(id string) bool { return byID[id] != nil }) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		c, whole := byID[r.CaseID], *r
		for _, correct := range s.corrections {
			correct(&whole)
		}
		if n := seen[c]; n < len(c.samples) {
			each(c, &c.samples[n], &whole)
		}
		seen[c]++
	}
	return nil
}

// hasTimes reports whether any sample has the timing.
func (s *side) hasTimes(timing eval.Timing) bool {
	return slices.ContainsFunc(s.cases, func(c *storedCase) bool { return appendValues(nil, c.samples, timeOf(timing)) != nil })
}

// hasTrials reports whether the outputs are recorded, and some case has several that differ.
func (s *side) hasTrials() bool {
	return slices.ContainsFunc(s.cases, func(c *storedCase) bool {
		return s.run.Setup.Kind == eval.RecordedTarget &&
			anySample(c.samples, func(one *sample) bool { return !sameOutput(*one, c.samples[0]) })
	})
}
