package dataset

import (
	"strings"

	"github.com/assay/assay/internal/eval"
)

// Census counts what a golden set covers, and how its cases have fared. Add
// every case to it, then the results of any runs, then call Finish.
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
	// Runs counts the runs that scored any of the cases as they are now.
	Runs int `json:"runs"`
	// Each case scored in MinRuns runs or more is in one of these three.
	AlwaysFail []Record `json:"always_fail"`
	Mixed      []Record `json:"mixed"`
	NeverFail  []Record `json:"never_fail"`

	caseStats []*Record
	byID      map[string]*Record
	lastRunID string
}

// MinRuns is the fewest runs from which "always" or "never" is said.
const MinRuns = 2

// Record is how one case has fared.
type Record struct {
	Ref
	Runs    int `json:"runs"`
	Samples int `json:"samples"`
	Failed  int `json:"failed"`

	identity  *eval.Case
	lastRunID string
}

// Bar says when a sample counts as failed.
type Bar struct {
	// Value is the one value that counts, or "" for every metric's main value.
	Value string
	// Share is how far up its scale, from 0 to 1, a value must be.
	Share float64
}

// NewCensus starts an empty census.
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

// AddResult counts a sample; a run's results come together. A result for an
// earlier wording of its case says nothing, and nor does one with no score.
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

// Finish sorts the cases by how they fared, each list in the dataset's order.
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
