package dataset

import (
	"strings"

	"github.com/assay/assay/internal/eval"
)

// Stats counts a dataset's cases by tag, difficulty and so on, and how often each failed in past runs. Add every case, then the
// results of any runs, then call Finish.
type Stats struct {
	Cases         int `json:"cases"`
	Conversations int `json:"conversations"`
	MustPass      int `json:"must_pass"`
	// Tags, Difficulty and Types count the cases that have none under "".
	Tags       map[string]int `json:"tags"`
	Difficulty map[string]int `json:"difficulty"`
	Types      map[string]int `json:"types"`
	Fields     map[string]int `json:"fields"`

	// Attachments counts the cases' attachments by kind: image or PDF.
	Attachments map[string]int `json:"attachments,omitempty"`
	// Runs counts the runs that scored the current version of any case.
	Runs int `json:"runs"`
	// Each case scored in MinRuns runs or more is in one of these three.
	AlwaysFail []CaseStats `json:"always_fail"`
	Mixed      []CaseStats `json:"mixed"`
	NeverFail  []CaseStats `json:"never_fail"`

	caseStats []*CaseStats
	byID      map[string]*CaseStats
	lastRunID string
}

// MinRuns is how many runs must have scored a case before it counts as always failing, never failing or mixed.
const MinRuns = 2

// CaseStats counts one case's runs, samples and failed samples.
type CaseStats struct {
	CaseRef
	Runs    int `json:"runs"`
	Samples int `json:"samples"`
	Failed  int `json:"failed"`

	identity  *eval.Case
	lastRunID string
}

// PassThreshold is the score below which a sample counts as failed.
type PassThreshold struct {
	// Metric names the one metric value to check. "" checks every metric's main value.
	Metric string
	// Fraction is the lowest passing score as a fraction of its scale, from 0 to 1.
	Fraction float64
}

// NewStats returns statistics with nothing counted yet.
func NewStats() *Stats {
	return &Stats{
		Tags: map[string]int{}, Difficulty: map[string]int{}, Types: map[string]int{}, Fields: map[string]int{},
		Attachments: map[string]int{}, byID: map[string]*CaseStats{},
	}
}

// Add counts a case.
func (s *Stats) Add(c *eval.Case) {
	s.Cases++
	if c.Messages != nil {
		s.Conversations++
	}
	for _, a := range c.Attachments() {
		s.Attachments[a.Kind()]++
	}
	if c.MustPass {
		s.MustPass++
	}
	if len(c.Tags) == 0 {
		s.Tags[""]++
	}
	for _, tag := range c.Tags {
		s.Tags[tag]++
	}
	s.Difficulty[c.Difficulty]++
	s.Types[strings.ToLower(strings.TrimSpace(c.Text("type")))]++
	for name := range c.Fields {
		if c.Has(name) {
			s.Fields[name]++
		}
	}
	record := &CaseStats{CaseRef: refOf(c), identity: c.ForMatching()}
	s.caseStats, s.byID[c.ID] = append(s.caseStats, record), record
}

// AddResult counts a sample. Add all of one run's results before the next run's. It ignores a result that has no score, or that belongs
// to an earlier version of its case.
func (s *Stats) AddResult(run *eval.Run, result *eval.Result, threshold PassThreshold) {
	record := s.byID[result.CaseID]
	if record == nil || !result.MatchesCase(record.identity) {
		return
	}
	scored, failed := false, false
	for _, d := range run.Definitions {
		if value, ok := result.Scores[d.Name]; ok && (d.Name == threshold.Metric || threshold.Metric == "" && d.Main) {
			scored, failed = true, failed || d.Normalize(value) < threshold.Fraction-1e-9
		}
	}
	if !scored {
		return
	}
	record.Samples++
	if failed {
		record.Failed++
	}
	if record.lastRunID != run.ID {
		record.lastRunID, record.Runs = run.ID, record.Runs+1
	}
	if s.lastRunID != run.ID {
		s.lastRunID, s.Runs = run.ID, s.Runs+1
	}
}

// Finish fills AlwaysFail, Mixed and NeverFail, each in the dataset's order.
func (s *Stats) Finish() {
	for _, r := range s.caseStats {
		switch {
		case r.Runs < MinRuns:
		case r.Failed == 0:
			s.NeverFail = append(s.NeverFail, *r)
		case r.Failed == r.Samples:
			s.AlwaysFail = append(s.AlwaysFail, *r)
		default:
			s.Mixed = append(s.Mixed, *r)
		}
	}
}
