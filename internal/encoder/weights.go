package encoder

import (
	"context"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/encoder/kernel"
	"github.com/assay/assay/internal/encoder/safetensors"
)

// layerNames says what a family calls the tensors of a layer.
type layerNames struct {
	layer, query, key, value, attentionOutput, attentionNorm, expand, contract, outputNorm string
}

func (c Config) layerNames() layerNames {
	if c.family == "distilbert" {
		return layerNames{
			"transformer.layer.", "attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin",
			"sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm",
		}
	}
	return layerNames{
		"encoder.layer.", "attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense",
		"attention.output.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm",
	}
}

func (m *Model) readWeights(ctx context.Context) error {
	info, err := m.file.Stat()
	if err != nil {
		return err
	}
	tensors, err := safetensors.Open(m.file, info.Size())
	if err != nil {
		return err
	}
	// A model saved with a head, as most are, has its encoder under the family's name.
	root := m.family + "."
	if !tensors.Has(root + "embeddings.word_embeddings.weight") {
		root = ""
	}
	if err := m.readEmbeddings(&weightReader{Model: m, tensors: tensors, prefix: root + "embeddings."}); err != nil {
		return err
	}
	names := m.layerNames()
	prefix := func(i int) string { return root + names.layer + strconv.Itoa(i) + "." }
	// Check that the last layer exists, so that a wrong config.json cannot cause a huge allocation.
	if _, err := tensors.Tensor(prefix(max(0, m.Layers-1))+names.query+".weight", m.hidden, m.hidden); err != nil {
		return err
	}
	m.layers = make([]layer, m.Layers)
	var group errgroup.Group
	for i := range m.layers {
		group.Go(func() error {
			return m.withWorkspace(ctx, func(w *workspace) error {
				r := &weightReader{Model: m, tensors: tensors, prefix: prefix(i), scratch: &w.inner}
				return r.layer(&m.layers[i], names)
			})
		})
	}
	return group.Wait()
}

func (m *Model) readEmbeddings(r *weightReader) error {
	m.wordVectors = r.find("word_embeddings.weight", m.vocabulary, m.hidden)
	positions := r.find("position_embeddings.weight", m.positions, m.hidden)
	m.embeddingNorm = r.norm("LayerNorm")
	if r.err != nil {
		return r.err
	}
	segment := make([]float32, m.hidden)
	if m.segments > 0 {
		r.read(r.find("token_type_embeddings.weight", m.segments, m.hidden), segment, 0)
	}
	m.positionVectors = kernel.NewMatrix(m.positions, m.hidden)
	for i := range m.positions {
		row := m.positionVectors.Row(i)
		r.read(positions, row, i*m.hidden)
		for j := range row {
			row[j] += segment[j]
		}
	}
	return r.err
}

// weightReader reads the tensors under a prefix. After its first error it does nothing.
type weightReader struct {
	*Model
	tensors *safetensors.File
	prefix  string
	scratch *kernel.Matrix
	err     error
}

func (r *weightReader) layer(l *layer, names layerNames) error {
	r.linear(&l.qkv, r.hidden, r.hidden, names.query, names.key, names.value)
	r.linear(&l.attentionOutput, r.hidden, r.hidden, names.attentionOutput)
	r.linear(&l.expand, r.hidden, r.inner, names.expand)
	r.linear(&l.contract, r.inner, r.hidden, names.contract)
	l.attentionNorm, l.outputNorm = r.norm(names.attentionNorm), r.norm(names.outputNorm)
	return r.err
}

// linear packs the named linear layers as one, with their outputs side by side.
func (r *weightReader) linear(w *kernel.Weights, inputs, outputs int, names ...string) {
	var bias []float32
	for part, name := range names {
		weight := r.find(name+".weight", outputs, inputs)
		if bias = append(bias, r.vector(name+".bias", outputs)...); r.err != nil {
			return
		}
		r.scratch.Reshape(len(names)*outputs, inputs)
		for i := range outputs {
			r.read(weight, r.scratch.Row(part*outputs+i), i*inputs)
		}
	}
	r.Kernels.PackTransposed(w, *r.scratch, bias)
}

func (r *weightReader) norm(name string) kernel.Norm {
	gain, bias := ".weight", ".bias"
	if r.tensors.Has(r.prefix + name + ".gamma") { // Google's own checkpoints keep TensorFlow's names.
		gain, bias = ".gamma", ".beta"
	}
	return kernel.Norm{Gain: r.vector(name+gain, r.hidden), Bias: r.vector(name+bias, r.hidden), Epsilon: r.epsilon}
}

func (r *weightReader) vector(name string, size int) []float32 {
	tensor := r.find(name, size)
	if r.err != nil {
		return nil
	}
	values := make([]float32, size)
	r.read(tensor, values, 0)
	return values
}

func (r *weightReader) find(name string, shape ...int) (tensor safetensors.Tensor) {
	if r.err == nil {
		tensor, r.err = r.tensors.Tensor(r.prefix+name, shape...)
	}
	return tensor
}

func (r *weightReader) read(tensor safetensors.Tensor, dst []float32, first int) {
	if r.err == nil {
		r.err = tensor.Read(dst, first)
	}
}
