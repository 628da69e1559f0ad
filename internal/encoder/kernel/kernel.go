// Package kernel is the arithmetic of a transformer encoder, in float32: matrix
// products against packed weights, GELU, softmax and layer normalisation. It has
// versions for AVX-512, AVX2 and NEON, chosen at run time, and a portable one
// that is both the fallback and the reference in their tests.
//
// Every routine uses one core, and what it computes for a row never depends on
// the other rows. So a text gets the same bits whatever it is batched with.
package kernel

import "math"

//go:generate go run ./gen

// Set is the routines for one instruction set.
type Set struct {
	// Name is "avx512", "avx2", "neon" or "portable".
	Name string

	rows, columns int // The shape of a tile.
	lanes         int // The element-wise routines take positive multiples of this.

	// tile sets the tile at c to the one at start, plus a × panel. Strides count
	// elements. Meanwhile it prefetches an eighth of a panel from ahead.
	tile    func(depth int, a *float32, aStride int, panel, c *float32, cStride int, start *float32, startStride int, ahead *float32)
	gelu    func(x *float32, n int)
	softmax func(x *float32, n int, scale float32)
	addNorm func(x, residual, gain, bias *float32, n int, epsilon float32)
}

// Supported lists the sets that this processor can run, the fastest first and
// the portable one last.
func Supported() []*Set { return append(native(), portable()) }

// Best returns the fastest set that this processor can run.
func Best() *Set { return Supported()[0] }

// GELU applies the exact (erf) Gaussian error linear unit to m.
func (s *Set) GELU(m Matrix) {
	// The routine runs on into the padding of each row, which is there for this.
	for i := range m.Rows {
		row := m.padded(i, s.lanes)
		s.gelu(&row[0], len(row))
	}
}

// Softmax replaces each row x of m with softmax(scale × x); scale is positive.
func (s *Set) Softmax(m Matrix, scale float32) {
	for i := range m.Rows {
		row := m.padded(i, s.lanes)
		for j := m.Columns; j < len(row); j++ {
			row[j] = -math.MaxFloat32
		}
		s.softmax(&row[0], len(row), scale)
	}
}

// Norm is the parameters of a layer normalisation.
type Norm struct {
	Gain, Bias []float32
	Epsilon    float32
}

// AddNorm adds residual to m and normalises each row.
func (s *Set) AddNorm(m, residual Matrix, norm Norm) {
	n, run := m.Columns, s.addNorm
	if n%s.lanes != 0 {
		run = addNormPortable
	}
	for i := range m.Rows {
		run(&m.Row(i)[0], &residual.Row(i)[:n][0], &norm.Gain[:n][0], &norm.Bias[:n][0], n, norm.Epsilon)
	}
}
