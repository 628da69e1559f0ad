package llm

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// API is a wire protocol.
type API string

// The protocols that assay speaks. Their values are part of cache keys.
const (
	OpenAI    API = "openai" // chat completions
	Responses API = "responses"
	Anthropic API = "anthropic" // Messages
	Google    API = "google"    // Gemini
	Converse  API = "converse"
)

// SuiteName returns the protocol's name as a suite writes it.
func (a API) SuiteName() string {
	if a == Google {
		return "gemini"
	}
	return string(a)
}

// Cloud is a host that has its own scheme of addresses and credentials.
type Cloud string

// The clouds. Each value is also the provider's name in a suite.
const (
	Azure   Cloud = "azure"
	Bedrock Cloud = "bedrock"
	Vertex  Cloud = "vertex"
)

// Provider is a server that a suite defines, or its settings for a built-in one.
type Provider struct {
	API API `json:"api,omitempty" enum:"openai,responses,anthropic,gemini,converse" doc:"The protocol that the server speaks."` //nolint:lll

	BaseURL           string            `json:"base_url,omitempty" doc:"The server's URL. ${NAME} is read from the environment."`
	APIKeyEnv         string            `json:"api_key_env,omitempty" doc:"The environment variable that holds the API key."`
	TokenCommand      []string          `json:"token_command,omitempty" doc:"A command that prints a bearer token, for use in place of an API key. It runs without a shell."`                     //nolint:lll
	Headers           map[string]string `json:"headers,omitempty" doc:"Headers that are sent with every call. ${NAME} in a value is read from the environment."`                                  //nolint:lll
	Deployments       map[string]string `json:"deployments,omitempty" doc:"Maps the name of an Azure deployment or a Bedrock ARN to the model behind it, so that assay knows the model's price."` //nolint:lll
	Region            string            `json:"region,omitempty" doc:"The region of bedrock, or the location of vertex. Default: AWS_REGION or GOOGLE_CLOUD_LOCATION."`                           //nolint:lll
	Project           string            `json:"project,omitempty" doc:"The Google Cloud project of vertex. Default: GOOGLE_CLOUD_PROJECT."`
	Stream            bool              `json:"stream,omitzero" doc:"If true, replies are streamed, and the time to the first token is measured. Default: false."`                                                   //nolint:lll
	RequestsPerMinute float64           `json:"requests_per_minute,omitzero" min:"0" doc:"The most requests a minute that assay sends to this provider. Default: the rate that assay learns from HTTP 429 replies."` //nolint:lll
	Timeout           eval.Duration     `json:"timeout,omitzero" doc:"How long one attempt at a call may take in all. If this is not set, an attempt fails when the server has sent nothing for 10 minutes."`        //nolint:lll
	// Dir is the suite's folder, where TokenCommand runs.
	Dir string `json:"-"`
}

// Service is what assay knows of a built-in provider.
type Service struct {
	// Cloud is "" for a service that has one address and takes a key.
	Cloud Cloud
	// DefaultURL is the address of a service that is not a cloud.
	DefaultURL string
	// KeyVariables lists where a key is looked for, in order.
	KeyVariables []string
	// KeyOptional marks a service that can be called without a key.
	KeyOptional bool
}

// Endpoint is the server, protocol and model that a model name in a suite resolves to.
type Endpoint struct {
	// ProviderName is that of a built-in provider, or a name from the suite.
	ProviderName string
	// Provider always has its API set. Its BaseURL comes from the suite or the environment, with
	// variables filled in, and is "" for a service at its default address.
	Provider
	// WrittenURL is the suite's base_url before its variables were filled in.
	WrittenURL string
	// Builtin marks a built-in provider that the suite has not pointed elsewhere. Only then is Service set.
	Builtin bool
	Service
	// Model is the name that is sent to the server.
	Model string
	// BaseModel is the model behind that name. It differs from Model only for a deployment that the suite maps to a model.
	BaseModel string
	// Family groups the models that a judge may favour as its own, such as "claude".
	Family string
	// IsReasoning marks a known reasoning model, whose reasoning counts towards the token cap.
	IsReasoning bool
}

// ModelID names the model in cache keys and fingerprints, so that a deployment which is given another model counts as changed.
func (e Endpoint) ModelID() string {
	if e.BaseModel == "" || e.BaseModel == e.Model {
		return e.Model
	}
	return e.Model + "=" + e.BaseModel
}

// Dial connects to an endpoint and gets its credentials, without calling the model. A missing credential is a
// problem.Problem. The Asker does not retry, and is also a Batcher if the API has batches.
type Dial func(Endpoint) (Asker, error)

// Catalog looks up the endpoints and prices of a suite's models.
type Catalog interface {
	// Resolve finds a model's endpoint. Its error is a problem.Problem.
	Resolve(name string) (Endpoint, error)
	// Price returns the current price of exactly this model. A caller that keeps the result should use Price.At, since prices change.
	Price(name string) (Price, bool)
}

// CheckParams refuses params that would make every reply unreadable to assay. The error is a problem.Problem.
func (e Endpoint) CheckParams(params map[string]any) error {
	if params["stream"] == true {
		return problem.New("params asks for a stream, but streaming is a setting of the provider",
			fmt.Sprintf("remove stream from params, and add providers: {%s: {stream: true}}", e.ProviderName))
	}
	for _, name := range [...]string{"model", "messages", "contents", "input"} {
		if params[name] != nil {
			return problem.New("params would replace the request's "+name, "remove "+name+" from params")
		}
	}
	return nil
}
