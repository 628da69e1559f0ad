// Package suite turns a suite's YAML into checked settings, metrics and
// targets. It reports every problem together, each with its line.
package suite

import (
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/target"
)

// File is a suite as written, with defaults filled in.
type File struct {
	Name        string `json:"name,omitempty" doc:"Default: the file's name."`
	Description string `json:"description,omitempty" doc:"A note for readers; assay does not use it."`
	DatasetPath string `json:"dataset_path,omitempty" doc:"The golden set, relative to this file."`
	Encoding    string `json:"encoding,omitempty" doc:"The dataset's encoding, if not UTF-8, such as cp949."`
	target.Settings
	MaxConcurrency int                        `json:"max_concurrency,omitzero" min:"1" doc:"Calls in flight at once. Default: 10."`
	JudgeModel     string                     `json:"judge_model,omitempty" doc:"Best from another family than the model. Default: claude-opus-4-6."`
	Cache          string                     `json:"cache,omitempty" enum:"none,judge,all" doc:"Which replies are kept across runs. Default: judge."`
	MaxErrorRate   float64                    `json:"max_error_rate,omitzero" min:"0" max:"1" doc:"Beyond this share of errors a run is incomplete. Default: 0.02."`
	KeepThoughts   bool                       `json:"keep_thoughts,omitzero" doc:"Score each output with the <think> block or the like that it begins with."`
	Providers      map[string]llm.Provider    `json:"providers,omitempty" doc:"Your own servers, and settings for built-in providers, by the name before a model's slash."`
	Prices         map[string]llm.Price       `json:"prices,omitempty" doc:"USD per million tokens, by model."`
	Variants       map[string]target.Settings `json:"variants,omitempty" doc:"Other models, targets, prompts or params to try, by name."`
	Pairwise       Pairwise                   `json:"pairwise,omitzero" doc:"The judge of compare and of the win_rate rule."`
	Gate           eval.Gate                  `json:"gate,omitzero" doc:"When a run counts as worse than its baseline."`
	Export         Export                     `json:"export,omitzero" doc:"Where each run's metrics are sent."`
	Online         Online                     `json:"online,omitzero" doc:"The production monitor."`
}

// defaults returns a suite that says nothing but its name.
func defaults(name string) File {
	return File{
		Name: name, MaxConcurrency: 10, JudgeModel: "claude-opus-4-6", Cache: "judge", MaxErrorRate: 0.02,
		Online: Online{SampleRate: 0.05, Retention: eval.Duration(720 * time.Hour)},
	}
}

// Pairwise configures the judge of compare and of the win_rate rule.
type Pairwise struct {
	Rubric      *eval.Source      `json:"rubric,omitempty" doc:"What makes one output better, or {file: path}."`
	Model       string            `json:"model,omitempty" doc:"Default: judge_model."`
	Prompt      *eval.Source      `json:"prompt,omitempty" doc:"Your own prompt, with first and second."`
	Choices     map[string]string `json:"choices,omitempty" enum:"first,second,tie" doc:"The answers that your prompt asks for, each mapped to first, second or tie."`
	Params      map[string]any    `json:"params,omitempty" doc:"Sent to the judge as given."`
	Calibration string            `json:"calibration,omitempty" doc:"What assay calibrate wrote for this judge."`
}

// Export names where each run's metrics are sent.
type Export struct {
	Pushgateway string    `json:"pushgateway,omitempty" doc:"The URL of a Prometheus Pushgateway."`
	InfluxDB    *InfluxDB `json:"influxdb,omitempty" doc:"An InfluxDB server."`
}

// InfluxDB is a 2.x server (Org and Bucket) or a 1.x one (Database).
type InfluxDB struct {
	URL      string `json:"url" required:"true" doc:"The server's URL."`
	Org      string `json:"org,omitempty" doc:"For 2.x."`
	Bucket   string `json:"bucket,omitempty" doc:"For 2.x."`
	Database string `json:"database,omitempty" doc:"For 1.x."`
	TokenEnv string `json:"token_env,omitempty" doc:"The variable that holds the token; for 1.x, user:password."`
}
