// Package suite turns a suite's YAML into checked settings, metrics and
// targets. It reports every problem together, each with its line.
package suite

import (
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/target"
)

// File is a suite as written, with defaults filled in.
type File struct {
	Name        string `json:"name,omitempty" doc:"Default: the file's name."`
	DatasetPath string `json:"dataset_path,omitempty" doc:"The golden set, relative to this file."`
	Encoding    string `json:"encoding,omitempty" doc:"The dataset's encoding, if not UTF-8."`
	target.Settings
	MaxConcurrency int                        `json:"max_concurrency,omitzero" min:"1" doc:"Calls in flight at once. Default: 10."`
	JudgeModel     string                     `json:"judge_model,omitempty" doc:"Best from another family than the model."`
	Cache          string                     `json:"cache,omitempty" enum:"none,judge,all" doc:"Which replies are kept across runs. Default: judge."`
	MaxErrorRate   float64                    `json:"max_error_rate,omitzero" min:"0" max:"1" doc:"Beyond this share of errors a run is incomplete. Default: 0.02."`
	Providers      map[string]model.Provider  `json:"providers,omitempty"`
	Prices         map[string]model.Price     `json:"prices,omitempty" doc:"USD per million tokens, by model."`
	Variants       map[string]target.Settings `json:"variants,omitempty"`
	Pairwise       Pairwise                   `json:"pairwise,omitzero"`
	Gate           eval.Gate                  `json:"gate,omitzero"`
	Export         Export                     `json:"export,omitzero"`
	Online         Online                     `json:"online,omitzero"`
}

// Pairwise configures the judge of compare and of the win_rate rule.
type Pairwise struct {
	Rubric      *eval.Source      `json:"rubric,omitempty"`
	Model       string            `json:"model,omitempty" doc:"Default: judge_model."`
	Prompt      *eval.Source      `json:"prompt,omitempty" doc:"Your own prompt, with first and second."`
	Choices     map[string]string `json:"choices,omitempty" doc:"The answers that your prompt asks for, each mapped to first, second or tie."`
	Params      map[string]any    `json:"params,omitempty"`
	Calibration string            `json:"calibration,omitempty"`
}

// Export names where each run's metrics are sent.
type Export struct {
	Pushgateway string    `json:"pushgateway,omitempty" doc:"The URL of a Prometheus Pushgateway."`
	InfluxDB    *InfluxDB `json:"influxdb,omitempty"`
}

// InfluxDB is a 2.x server (Org and Bucket) or a 1.x one (Database).
type InfluxDB struct {
	URL      string `json:"url" required:"true"`
	Org      string `json:"org,omitempty"`
	Bucket   string `json:"bucket,omitempty"`
	Database string `json:"database,omitempty"`
	TokenEnv string `json:"token_env,omitempty" doc:"The variable that holds the token; for 1.x, user:password."`
}
