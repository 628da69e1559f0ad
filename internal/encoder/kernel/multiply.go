package kernel

// A block of the left matrix stays in the second-level cache while panels of
// the weights stream past it.
const (
	blockDepth = 768
	blockRows  = 144
)

// Weights is the right-hand side of a product, with its bias, laid out in the
// order in which one Set's kernel reads it: blocks of depth, each cut into
// panels one tile wide. The zero value is ready for Pack, which reuses memory.
type Weights struct {
	set            *Set
	depth, columns int
	data, bias     []float32
}

// Pack makes w the matrix b, with no bias.
func (s *Set) Pack(w *Weights, b Matrix) {
	w.reshape(s, b.Rows, b.Columns)
	w.eachPanel(func(panel []float32, top, left, width int) {
		for k := 0; len(panel) > 0; k, panel = k+1, panel[s.columns:] {
			copy(panel, b.Row(top + k)[left:left+width])
		}
	})
}

// PackTransposed makes w the transpose of b, so that a product holds the dot
// products of rows, as a linear layer does. The bias may be nil.
func (s *Set) PackTransposed(w *Weights, b Matrix, bias []float32) {
	w.reshape(s, b.Columns, b.Rows)
	copy(w.bias, bias)
	w.eachPanel(func(panel []float32, top, left, width int) {
		step := s.columns
		depth := len(panel) / step
		row := func(j int) []float32 { return b.Row(left + j)[top:][:depth] }
		j := 0
		for ; j+4 <= width; j += 4 {
			r0, r1, r2, r3 := row(j), row(j+1), row(j+2), row(j+3)
			for k := range r0 {
				out := (*[4]float32)(panel[k*step+j:])
				out[0], out[1], out[2], out[3] = r0[k], r1[k], r2[k], r3[k]
			}
		}
		for ; j < width; j++ {
			for k, value := range row(j) {
				panel[k*step+j] = value
			}
		}
	})
}

func (w *Weights) reshape(s *Set, depth, columns int) {
	w.set, w.depth, w.columns = s, depth, columns
	padded := roundUp(columns, s.columns)
	w.data = resize(w.data, depth*padded)
	w.bias = resize(w.bias, padded)
	clear(w.bias)
}

// eachPanel has fill write every panel: width columns from left, rows from top.
func (w *Weights) eachPanel(fill func(panel []float32, top, left, width int)) {
	rest := w.data
	for top := 0; top < w.depth; top += blockDepth {
		size := min(blockDepth, w.depth-top) * w.set.columns
		for left := 0; left < w.columns; left += w.set.columns {
			width := min(w.set.columns, w.columns-left)
			if width < w.set.columns {
				clear(rest[:size])
			}
			fill(rest[:size], top, left, width)
			rest = rest[size:]
		}
	}
}

// Multiply makes c the product a × w plus w's bias, reshaping it. No dimension
// may be zero.
func Multiply(c *Matrix, a Matrix, w *Weights) {
	if a.Columns != w.depth {
		panic("kernel: the shapes of a product do not fit")
	}
	c.Reshape(a.Rows, w.columns)
	// Blocks of equal height, since a short one would not be worth reading the weights for.
	blocks := (a.Rows + blockRows - 1) / blockRows
	height := roundUp((a.Rows+blocks-1)/blocks, w.set.rows)
	for top := 0; top < w.depth; top += blockDepth {
		for first := 0; first < a.Rows; first += height {
			w.multiplyBlock(*c, a, top, first, min(first+height, a.Rows))
		}
	}
}

// multiplyBlock adds one block of depth, from top, to rows first to end of c.
func (w *Weights) multiplyBlock(c, a Matrix, top, first, end int) {
	s := w.set
	depth := min(blockDepth, w.depth-top)
	size := depth * s.columns
	offset := top * len(w.bias)
	for left := 0; left < w.columns; left, offset = left+s.columns, offset+size {
		// The first tiles that use a panel fetch the next from memory between them.
		ahead := offset + size
		for i := first; i < end; i += s.rows {
			out := &c.data[i*c.stride+left]
			start, startStride := out, c.stride
			if top == 0 {
				start, startStride = &w.bias[left], 0
			}
			if ahead >= min(offset+2*size, len(w.data)) {
				ahead = offset
			}
			s.tile(depth, &a.data[i*a.stride+top], a.stride, &w.data[offset], out, c.stride, start, startStride, &w.data[ahead])
			ahead += size / 8
		}
	}
}
