package eval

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
	// DatasetHash covers the ids and content of the cases that ran.
	DatasetHash string   `json:"dataset_hash,omitempty"`
	Repeats     int      `json:"repeats"`
	Model       string   `json:"model,omitempty"` // --model
	Tags        []string `json:"tags,omitempty"`  // --tag
	Limit       int      `json:"limit,omitzero"`  // --limit
	NoJudge     bool     `json:"no_judge,omitzero"`
	Batch       bool     `json:"batch,omitzero"`
	MaxCostUSD  *float64 `json:"max_cost_usd,omitempty"` // --max-cost
	// Resumed counts the times that the run was resumed.
	Resumed int `json:"resumed,omitzero"`
	// OutputsOf is the run whose outputs were scored again.
	OutputsOf string `json:"outputs_of,omitempty"`
}
