// Package encoder runs the transformer encoders of the BERT, DistilBERT and
// RoBERTa families on the CPU, from the files that Hugging Face's libraries
// save. It gives a vector for each token; the caller decides what to do with them.
//
// Texts are laid end to end with no padding, and the vectors of one never depend
// on what it is batched with.
package encoder

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/assay/assay/internal/encoder/kernel"
	"github.com/assay/assay/internal/encoder/safetensors"
	"github.com/assay/assay/internal/encoder/tokenizer"
)

// Model is a loaded encoder. It is safe for concurrent use. Its file of weights
// stays open until Close, or until the model is collected.
type Model struct {
	Config
	Tokenizer *tokenizer.Tokenizer
	// Kernels does the model's arithmetic.
	Kernels *kernel.Set

	// wordVectors stays on disk: it can be most of a model, and a dataset reads few of its rows.
	wordVectors safetensors.Tensor
	file        *os.File
	// positionVectors holds each position's vector plus that of the first segment.
	positionVectors kernel.Matrix
	embeddingNorm   kernel.Norm
	layers          []layer
	// workspaces has one for each core. A goroutine must hold one to compute.
	workspaces chan *workspace
}

// layer is one block of attention and feed-forward.
type layer struct {
	// qkv gives queries, keys and values side by side.
	qkv, attentionOutput, expand, contract kernel.Weights
	attentionNorm, outputNorm              kernel.Norm
}

// Load reads the tokenizer, and the weights of the first config.Layers layers.
func Load(ctx context.Context, files Files, config Config, kernels *kernel.Set) (*Model, error) {
	m := &Model{Config: config, Kernels: kernels, workspaces: make(chan *workspace, runtime.GOMAXPROCS(0))}
	for range cap(m.workspaces) {
		m.workspaces <- &workspace{}
	}
	err := parseFile(ctx, files, TokenizerFile, func(data []byte) (err error) {
		m.Tokenizer, err = tokenizer.Parse(data)
		return err
	})
	if err != nil {
		return nil, err
	}
	path, err := files.Path(ctx, WeightsFile)
	if err != nil {
		return nil, err
	}
	if m.file, err = os.Open(path); err != nil {
		return nil, err
	}
	if err := m.readWeights(ctx); err != nil {
		_ = m.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Close releases the file of weights.
func (m *Model) Close() error { return m.file.Close() }
