package bertscore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
	"github.com/assay/assay/internal/problem"
)

type similarityOptions struct {
	text.Reference
	Model string `json:"model,omitempty" doc:"A model's folder, a provider's embedding model such as openai/text-embedding-3-small, or a name on the Hugging Face hub. Default: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."` //nolint:lll
}

func newSimilarity(o similarityOptions, env metric.Env) (metric.Metric, error) {
	source, err := findSource(o.Model, env)
	if isFolder := source.files != nil && !source.onHub; !isFolder && !strings.HasPrefix(o.Model, hubPrefix) {
		endpoint, resolveErr := env.Models.Resolve(o.Model)
		if resolveErr == nil {
			return newRemoteScorer(o, endpoint)
		}
		// If the provider is defined but misconfigured, report that and do not look for the name on the hub.
		if invalid, _ := errors.AsType[problem.Problem](resolveErr); invalid.Key != "" {
			invalid.Key = "model"
			return nil, invalid
		}
	}
	if err != nil {
		return nil, err
	}
	return &localScorer{
		name: env.Name("similarity"), reference: o.Reference, values: similarityValues(source.identity, o.Value),
		embedder: sharedEmbedder(source, embedSettings{Sentences: true}),
		compare: func(output, reference *embedding) []float64 {
			return []float64{cosine(output.vectors.Row(0), reference.vectors.Row(0))}
		},
	}, nil
}

func similarityValues(settings ...any) []eval.Definition {
	return []eval.Definition{{Name: "similarity", Min: -1, Max: 1, Fingerprint: eval.Fingerprint("similarity", settings)}}
}

func cosine(a, b []float32) float64 { return max(-1, dot(a, b)/math.Sqrt(dot(a, a)*dot(b, b))) }

// remoteScorer computes similarity from a provider's embeddings.
type remoteScorer struct {
	similarityOptions
	values []eval.Definition
}

func newRemoteScorer(o similarityOptions, endpoint llm.Endpoint) (metric.Metric, error) {
	if endpoint.API == llm.Anthropic {
		return nil, problem.AtKey("model", o.Model+" uses the Anthropic API, which has no embeddings",
			"name an embedding model such as openai/text-embedding-3-small, or leave model out to use a local one")
	}
	return &remoteScorer{o, similarityValues(endpoint.ProviderName, endpoint.ModelID(), o.Value)}, nil
}

func (m *remoteScorer) Values() []eval.Definition { return m.values }

// Needs requires the case's references and names the model.
func (m *remoteScorer) Needs(*eval.Case) metric.Needs {
	return metric.Needs{Fields: m.Fields(), Models: []string{m.Model}}
}

// requests returns one request for the output and another for the references, so that every repeat and every later run finds
// the references in the cache. It leaves out blank texts, which providers refuse.
func (m *remoteScorer) requests(in *metric.Input) (output, references llm.Request) {
	request := func(texts ...string) llm.Request {
		r := llm.Request{Model: m.Model, Role: eval.EmbeddingRole}
		for _, s := range texts {
			if s = normalize(s); s != "" && !slices.Contains(r.Embed, s) {
				r.Embed = append(r.Embed, s)
			}
		}
		r.Usable = func(reply llm.Reply) bool { return checkVectors(reply.Vectors, len(r.Embed)) == nil }
		return r
	}
	return request(in.Text), request(m.Answers(in.Case)...)
}

// Plan lists the calls for one sample. If the output is not known yet, the first reference stands in for it.
func (m *remoteScorer) Plan(in *metric.Input) []llm.PlannedCall {
	output, references := m.requests(in)
	if in.Earlier == nil && output.Embed == nil && references.Embed != nil {
		output.Embed, output.Repeat, output.CaseID = references.Embed[:1], in.Repeat, in.Case.ID
	}
	if output.Embed == nil || references.Embed == nil {
		return nil
	}
	return []llm.PlannedCall{{Request: output}, {Request: references}}
}

// Score gives the cosine with the nearest reference.
func (m *remoteScorer) Score(ctx context.Context, in *metric.Input) ([]eval.Score, error) {
	output, references := m.requests(in)
	var best bestScore
	switch {
	case output.Embed == nil:
		best.update([]float64{0}, blankOutput, false)
	case references.Embed == nil:
		best.update([]float64{0}, blankReference, false)
	default:
		vectors, err := embed(ctx, in.Asker, output, references)
		if err != nil {
			return nil, err
		}
		for _, vector := range vectors[1:] {
			best.update([]float64{cosine(vectors[0], vector)}, "", false)
		}
	}
	return best.scores(1), nil
}

// embed returns a vector for each text of the requests. It sends them all even if one is pending, so that they join the same
// batch.
func embed(ctx context.Context, asker llm.Asker, requests ...llm.Request) ([][]float32, error) {
	var vectors [][]float32
	var pending error
	for _, request := range requests {
		reply, err := asker.Ask(ctx, request)
		if errors.Is(err, llm.ErrPending) {
			pending = err
			continue
		}
		if err = cmp.Or(err, checkVectors(reply.Vectors, len(request.Embed))); err != nil {
			return nil, err
		}
		vectors = append(vectors, reply.Vectors...)
	}
	return vectors, cmp.Or(pending, checkVectors(vectors, len(vectors)))
}

func checkVectors(vectors [][]float32, want int) error {
	if len(vectors) != want {
		return fmt.Errorf("the provider gave %d embeddings for %d texts", len(vectors), want)
	}
	for _, vector := range vectors {
		if len(vector) != len(vectors[0]) || dot(vector, vector) == 0 {
			return errors.New("the provider gave embeddings that are empty, zero or of different sizes")
		}
	}
	return nil
}
