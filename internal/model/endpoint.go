package model

import "github.com/assay/assay/internal/eval"

// API is a wire protocol.
type API string

// The protocols that assay speaks.
const (
	Anthropic API = "anthropic"
	OpenAI    API = "openai"
	Google    API = "google"
)

// Provider is a server that a suite defines, or its settings for a built-in one.
type Provider struct {
	API               API               `json:"api,omitempty" enum:"openai,anthropic" doc:"The protocol that the server speaks."`
	BaseURL           string            `json:"base_url,omitempty"`
	APIKeyEnv         string            `json:"api_key_env,omitempty" doc:"The variable that holds the key."`
	Headers           map[string]string `json:"headers,omitempty" doc:"Sent with every call. ${NAME} is read from the environment."`
	RequestsPerMinute float64           `json:"requests_per_minute,omitzero" min:"0"`
	Timeout           eval.Duration     `json:"timeout,omitzero" doc:"How long one attempt may take."`
}

// Endpoint is where a model's name leads.
type Endpoint struct {
	// ProviderName is anthropic, openai, google, or a name from the suite.
	ProviderName string
	// Provider has its API set, and its BaseURL as the suite or the environment gives it.
	Provider
	// Builtin marks a provider whose key comes from its SDK's usual variables.
	Builtin bool
	// Model is the name on the wire.
	Model string
	// BaseModel is the model behind that name. It differs from Model only for a deployment that the suite maps to a model.
	BaseModel string
	// Family groups the models that a judge may favour as its own, such as "claude".
	Family string
}

// Dial connects to an endpoint, with no traffic yet. A missing credential is an
// eval.Problem. The command supplies it, which keeps the SDKs out of every other package.
// The Asker makes one attempt a call, and is also a Batcher where the API has batches.
type Dial func(Endpoint) (Asker, error)
