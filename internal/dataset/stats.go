package dataset

import (
	"strings"

	"github.com/assay/assay/internal/eval"
)

// Census counts a dataset's cases by tag, difficulty and so on, and how often each failed in past runs. Add every case, then the
// results of any runs, then call Finish.
type Census struct {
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
	AlwaysFail []Record `json:"always_fail"`
	Mixed      []Record `json:"mixed"`
	NeverFail  []Record `json:"never_fail"`

	caseStats []*Record
	byID      map[string]*Record
	lastRunID string
}

// MinRuns is how many runs must have scored a case before it counts as always failing, never failing or mixed.
const MinRuns = 2

// Record counts one case's runs, samples and failed samples.
type Record struct {
	Ref
	Runs    int `json:"runs"`
	Samples int `json:"samples"`
	Failed  int `json:"failed"`

	identity  *eval.Case
	lastRunID string
}

// Bar is the score below which a sample counts as failed.
type Bar struct {
	// Value names the one metric value to check. "" checks every metric's main value.
	Value string
	// Share is the lowest passing score as a fraction of its scale, from 0 to 1.
	Share float64
}

// NewCensus returns statistics with nothing counted yet.
func NewCensus() *Census {
	return &Census{
		Tags: map[string]int{}, Difficulty: map[string]int{}, Types: map[string]int{}, Fields: map[string]int{},
		Attachments: map[string]int{}, byID: map[string]*Record{},
	}
}

// Add counts a case.
func (s *Census) Add(c *eval.Case) {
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
	record := &Record{Ref: refOf(c), identity: c.Identity()}
	s.caseStats, s.byID[c.ID] = append(s.caseStats, record), record
}

// AddResult counts a sample. Add all of one run's results before the next run's. It ignores a result that has no score, or that belongs
// to an earlier version of its case.
func (s *Census) AddResult(run *eval.Run, result *eval.Result, bar Bar) {
	record := s.byID[result.CaseID]
	if record == nil || !result.Answers(record.identity) {
		return
	}
	scored, failed := false, false
	for _, d := range run.Definitions {
		if value, ok := result.Scores[d.Name]; ok && (d.Name == bar.Value || bar.Value == "" && d.Main) {
			scored, failed = true, failed || d.Goodness(value) < bar.Share-1e-9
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
func (s *Census) Finish() {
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
