package kernel

import "unsafe"

// The kernels work in whole tiles, so a matrix has room for one more beyond its
// last row, and each row is padded to a whole number of the widest.
const (
	tallestTile = 12
	widestTile  = 32
	cacheLine   = 16 // In elements.
)

// Matrix is a row-major matrix, or a view of part of one. What it holds outside
// its rows and columns is scratch space, which routines may overwrite: only a
// whole matrix, never a view, may be their destination.
type Matrix struct {
	Rows, Columns int

	data   []float32
	stride int
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, columns int) Matrix {
	var m Matrix
	m.Reshape(rows, columns)
	return m
}

// Reshape gives m a new shape, reusing its memory where it can. The contents
// are then undefined.
func (m *Matrix) Reshape(rows, columns int) {
	// An odd number of cache lines a row keeps a tile's rows in different sets of the cache.
	m.Rows, m.Columns, m.stride = rows, columns, roundUp(columns, widestTile)+cacheLine
	m.data = resize(m.data, (rows+tallestTile)*m.stride)
}

// Row returns the elements of row i.
func (m Matrix) Row(i int) []float32 { return m.data[i*m.stride:][:m.Columns:m.Columns] }

// View returns the part of m that starts at a row and a column.
func (m Matrix) View(row, column, rows, columns int) Matrix {
	if row+rows > m.Rows || column+columns > m.Columns {
		panic("kernel: view out of range")
	}
	return Matrix{Rows: rows, Columns: columns, data: m.data[row*m.stride+column:], stride: m.stride}
}

// CopyFrom copies src, which has m's shape. Here m may be a view.
func (m Matrix) CopyFrom(src Matrix) {
	for i := range m.Rows {
		copy(m.Row(i), src.Row(i))
	}
}

// Bytes is the memory that m holds.
func (m Matrix) Bytes() int { return 4 * cap(m.data) }

func (m Matrix) padded(i, multiple int) []float32 {
	return m.data[i*m.stride:][:roundUp(m.Columns, multiple)]
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// resize returns n elements that start on a cache line, in old if it has room.
func resize(old []float32, n int) []float32 {
	if n <= cap(old) {
		return old[:n]
	}
	data := make([]float32, n+cacheLine)
	skip := -int(uintptr(unsafe.Pointer(&data[0]))/4) & (cacheLine - 1)
	return data[skip : skip+n]
}
