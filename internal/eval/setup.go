package eval

import (
	"fmt"
	"slices"
	"strings"
)

// TargetKind says where a run's outputs came from.
type TargetKind string

// The kinds of target.
const (
	ModelTarget    TargetKind = "model"
	AppTarget      TargetKind = "application"
	RecordedTarget TargetKind = "recorded" // the dataset's own output field
)

// What a run did with the thoughts that an output's text begins with.
const (
	ThoughtsSeparated = "apart"
	ThoughtsKept      = "kept"
)

// Setup is what was run, in enough detail to say what changed between two runs.
type Setup struct {
	Kind         TargetKind     `json:"kind"`
	SystemPrompt string         `json:"system_prompt,omitempty"`
	Prompt       string         `json:"prompt,omitempty"`
	Params       map[string]any `json:"params,omitempty"`
	// Fingerprint covers the rest of the target: its endpoint, its tools, an application's settings and entry file.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Commit is the git commit checked out when an application was called. It is a hint for people, and decides no result.
	Commit string `json:"commit,omitempty"`
	// Thoughts is ThoughtsSeparated or ThoughtsKept. It is empty in runs of older versions, which scored every output unchanged.
	Thoughts string `json:"thoughts,omitempty"`
	// RecordedFields names the dataset's fields that were taken as outputs, beside output and tool_calls. Older versions hashed
	// them as content. With "draw" among them, Repeats is the most trials that a case has, and other cases may have fewer.
	RecordedFields []string `json:"recorded_fields,omitempty"`
	// DatasetHash covers the ids and content of the cases that ran.
	DatasetHash string   `json:"dataset_hash,omitempty"`
	Repeats     int      `json:"repeats"`
	Model       string   `json:"model,omitempty"` // --model
	Tags        []string `json:"tags,omitempty"`  // --tag
	Limit       int      `json:"limit,omitzero"`  // --limit
	Pick        Pick     `json:"pick,omitzero"`
	NoJudge     bool     `json:"no_judge,omitzero"`
	Batch       bool     `json:"batch,omitzero"`
	MaxCostUSD  *float64 `json:"max_cost_usd,omitempty"` // --max-cost
	// Resumed counts the times that the run was resumed.
	Resumed int `json:"resumed,omitzero"`
	// OutputsOf is the run whose outputs were scored again.
	OutputsOf string `json:"outputs_of,omitempty"`
	// Group is an id that the runs of one command over several suites share, as they share its cost cap.
	Group string `json:"group,omitempty"`
}

// Pick is a choice of single cases, for a quick look. A run that has one can never be recorded as a baseline.
type Pick struct {
	// Cases holds the ids given to --case, or those that --failed found in the run FailedIn.
	Cases    []string `json:"cases,omitempty"`
	FailedIn string   `json:"failed_in,omitempty"`
	Sample   int      `json:"sample,omitzero"` // --sample
	Seed     uint64   `json:"seed,omitzero"`   // --seed
}

// IsZero reports whether nothing is picked, which leaves every case in.
func (p Pick) IsZero() bool { return len(p.Cases) == 0 && p.Sample == 0 }

// Partial reports whether the run was asked to cover only some of its dataset.
func (s Setup) Partial() bool { return len(s.Tags) > 0 || s.Limit > 0 || !s.Pick.IsZero() }

// TagsSelect reports whether the tags given to --tag select a case that has these. With none given, they select every case.
func TagsSelect(given, own []string) bool {
	return len(given) == 0 || slices.ContainsFunc(own, func(tag string) bool { return slices.Contains(given, tag) })
}

// Selection returns the flags that made the run partial, such as "--tag billing --sample 20", or "".
func (s Setup) Selection() string {
	const casesShown = 5
	var flags []string
	add := func(given bool, format string, args ...any) {
		if given {
			flags = append(flags, fmt.Sprintf(format, args...))
		}
	}
	for _, tag := range s.Tags {
		add(true, "--tag %s", tag)
	}
	add(s.Pick.FailedIn != "", "--failed")
	for i, id := range s.Pick.Cases {
		add(s.Pick.FailedIn == "" && i < casesShown, "--case %s", Clip(id, 60))
		add(s.Pick.FailedIn == "" && i == casesShown, "…")
	}
	add(s.Pick.Sample > 0, "--sample %d", s.Pick.Sample)
	add(s.Pick.Seed > 0, "--seed %d", s.Pick.Seed)
	add(s.Limit > 0, "--limit %d", s.Limit)
	return strings.Join(flags, " ")
}
