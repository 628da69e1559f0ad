// Package suite loads a suite's YAML file: it validates the settings, builds the metrics and creates the targets. It reports all
// problems together, each with its line. The struct tags in keys.go and online.go define the keys, and give the JSON Schema.
package suite

import (
	"time"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/target"
)

// File is a suite as written, with defaults filled in.
type File struct {
	Name        string         `json:"name,omitempty" doc:"The name under which the suite's runs are grouped in the store. Default: the suite file's name without its extension."` //nolint:lll
	Description string         `json:"description,omitempty" doc:"A note for people who read the suite. assay does not use it."`
	DatasetPath string         `json:"dataset_path,omitempty" doc:"The file that holds the cases, relative to the suite's folder. assay serve does not need it."` //nolint:lll
	Encoding    string         `json:"encoding,omitempty" doc:"The dataset's text encoding, such as cp949. Default: UTF-8."`
	Fields      dataset.Fields `json:"fields,omitempty" doc:"Maps a case's fields to the dataset's own columns, or to paths such as answers.0.text. For example, {input: question, expected: answer}."` //nolint:lll
	Hidden      []string       `json:"hidden,omitempty" doc:"Fields of a case that the target and its prompts never see. Metrics and judges still do."`                                                 //nolint:lll
	Baseline    string         `json:"baseline,omitempty" doc:"The suite's baseline file, relative to the suite's folder. Default: ../baselines/FILE.json for a suite FILE.yaml."`                      //nolint:lll
	target.Settings
	MaxConcurrency int                        `json:"max_concurrency,omitzero" min:"1" doc:"The most calls that may be in progress at once. Default: 10."`                                                                                                      //nolint:lll
	JudgeModel     string                     `json:"judge_model,omitempty" doc:"The model that judges use unless they name their own. It is best chosen from another family than the model under test. Default: claude-opus-4-6."`                             //nolint:lll
	Cache          string                     `json:"cache,omitempty" enum:"none,judge,all" doc:"Which model replies are reused in later runs: \"none\", only the judges' (\"judge\"), or \"all\". An application's outputs are never cached. Default: judge."` //nolint:lll
	MaxErrorRate   float64                    `json:"max_error_rate,omitzero" min:"0" max:"1" doc:"The fraction of samples, and of each metric's scores, that may end in an error. Above it the run is incomplete and exits 3. Default: 0.02."`                 //nolint:lll
	KeepThoughts   bool                       `json:"keep_thoughts,omitzero" doc:"If true, a <think> block or the like at the start of an output is scored with it instead of being removed. Default: false."`                                                  //nolint:lll
	Providers      map[string]llm.Provider    `json:"providers,omitempty" doc:"Defines your own model servers and changes the settings of built-in providers. Each key is the name before the slash in PROVIDER/MODEL."`                                        //nolint:lll
	Prices         map[string]llm.Price       `json:"prices,omitempty" doc:"Sets or overrides the price of each named model, in USD per million tokens."`                                                                                                       //nolint:lll
	Variants       map[string]target.Settings `json:"variants,omitempty" doc:"Named alternatives to the suite's model, target, prompts, params or tools. A variant inherits what it does not set, and --variant NAME runs it."`                                 //nolint:lll
	Pairwise       Pairwise                   `json:"pairwise,omitzero" doc:"Configures the judge that picks the better of two outputs, for assay compare and for a win_rate rule."`                                                                            //nolint:lll
	Gate           eval.Gate                  `json:"gate,omitzero" doc:"Defines when a run counts as worse than its baseline."`
	Export         Export                     `json:"export,omitzero" doc:"Names the servers that each run's metrics are sent to."`
	Online         Online                     `json:"online,omitzero" doc:"Configures the production monitor, assay serve."`
}

// defaults returns a suite with this name and every other key at its default.
func defaults(name string) File {
	return File{
		Name: name, MaxConcurrency: 10, JudgeModel: DefaultJudge, Cache: "judge", MaxErrorRate: 0.02,
		Online: Online{SampleRate: 0.05, Retention: eval.Duration(720 * time.Hour)},
	}
}

// Pairwise configures the judge of compare and of the win_rate rule.
type Pairwise struct {
	Rubric      *eval.Source      `json:"rubric,omitempty" doc:"A template that tells the judge what makes one output better, as text or {file: path}. Default: a built-in rubric."` //nolint:lll
	Model       string            `json:"model,omitempty" doc:"The model that judges each pair. Default: the suite's judge_model."`
	Prompt      *eval.Source      `json:"prompt,omitempty" doc:"A template that replaces the built-in prompt, as text or {file: path}. It gets the two outputs as \"first\" and \"second\"."` //nolint:lll
	Choices     map[string]string `json:"choices,omitempty" enum:"first,second,tie" doc:"Maps each answer that your prompt asks for to \"first\", \"second\" or \"tie\"."`                    //nolint:lll
	Params      map[string]any    `json:"params,omitempty" doc:"Parameters that are sent to the judge's model unchanged, such as temperature."`                                               //nolint:lll
	Calibration string            `json:"calibration,omitempty" doc:"The file that assay calibrate wrote for this judge, relative to the suite's folder."`                                    //nolint:lll
}

// Export names where each run's metrics are sent.
type Export struct {
	Pushgateway string    `json:"pushgateway,omitempty" doc:"The URL of a Prometheus Pushgateway that receives each run's metrics."`
	InfluxDB    *InfluxDB `json:"influxdb,omitempty" doc:"An InfluxDB server that receives each run's metrics. Give \"org\" and \"bucket\" for version 2.x, or \"database\" for 1.x."` //nolint:lll
}

// InfluxDB is a 2.x server (Org and Bucket) or a 1.x one (Database).
type InfluxDB struct {
	URL      string `json:"url" required:"true" doc:"The URL of the InfluxDB server."`
	Org      string `json:"org,omitempty" doc:"The organization to write to, in InfluxDB 2.x."`
	Bucket   string `json:"bucket,omitempty" doc:"The bucket to write to, in InfluxDB 2.x."`
	Database string `json:"database,omitempty" doc:"The database to write to, in InfluxDB 1.x."`
	TokenEnv string `json:"token_env,omitempty" doc:"The environment variable that holds the token. For InfluxDB 1.x it holds user:password."` //nolint:lll
}

// DefaultJudge is the judge_model of a suite that names none.
const DefaultJudge = "claude-opus-4-6"
