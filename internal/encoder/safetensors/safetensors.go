// Package safetensors reads tensors from a file in the safetensors format, a
// part at a time, as float32. Nothing in the header is trusted: a tensor is
// handed out only if its shape, its type and its place in the file agree.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"unsafe"
)

// maxHeaderBytes is the format's own limit, in bytes.
const maxHeaderBytes = 100_000_000

// File is the table of contents of a file.
type File struct {
	data    *io.SectionReader
	entries map[string]entry
}

type entry struct {
	Type    string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

// Open reads the header of a file of the given size. Tensors read from r later,
// and may do so concurrently.
func Open(r io.ReaderAt, size int64) (*File, error) {
	var start [8]byte
	if _, err := r.ReadAt(start[:], 0); err != nil {
		return nil, fmt.Errorf("not a safetensors file: %w", err)
	}
	if bytes.Equal(start[:], []byte("version ")) {
		return nil, errors.New("a Git LFS pointer, not the weights (git lfs pull fetches them)")
	}
	length := binary.LittleEndian.Uint64(start[:])
	if length > maxHeaderBytes || int64(length) > size-8 {
		return nil, errors.New("not a safetensors file, or one that is cut short")
	}
	end := 8 + int64(length)
	f := &File{data: io.NewSectionReader(r, end, size-end), entries: map[string]entry{}}
	var header map[string]json.RawMessage
	text, err := io.ReadAll(io.NewSectionReader(r, 8, int64(length)))
	if err := cmp.Or(err, json.Unmarshal(text, &header)); err != nil {
		return nil, fmt.Errorf("the header is damaged: %w", err)
	}
	delete(header, "__metadata__")
	for name, value := range header {
		var e entry
		if err := json.Unmarshal(value, &e); err != nil {
			return nil, fmt.Errorf("the header is damaged: %w", err)
		}
		if len(e.Offsets) != 2 {
			return nil, fmt.Errorf("the header is damaged: the data_offsets of %q are not a start and an end", name)
		}
		if e.Offsets[1] > f.data.Size() {
			return nil, errors.New("the file is cut short")
		}
		f.entries[name] = e
	}
	return f, nil
}

// Has reports whether the file holds a tensor of this name.
func (f *File) Has(name string) bool {
	_, ok := f.entries[name]
	return ok
}

// Tensor is a tensor's place in its file.
type Tensor struct {
	data *io.SectionReader
	// widen converts a 16-bit element. It is nil for float32.
	widen func(uint16) float32
}

// Tensor finds a tensor, which must have the given shape.
func (f *File) Tensor(name string, shape ...int) (Tensor, error) {
	e, ok := f.entries[name]
	if !ok {
		return Tensor{}, fmt.Errorf("there is no tensor %q", name)
	}
	if !slices.Equal(e.Shape, shape) {
		return Tensor{}, fmt.Errorf("the tensor %q has the shape %v, not %v", name, e.Shape, shape)
	}
	var t Tensor
	size := 2.0 // A float cannot overflow, and is exact for any real file.
	switch e.Type {
	case "F32":
		size = 4
	case "F16":
		t.widen = fromHalf
	case "BF16":
		t.widen = func(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) }
	default:
		return Tensor{}, fmt.Errorf("the tensor %q has the type %s; only F32, F16 and BF16 are supported", name, e.Type)
	}
	for _, n := range shape {
		size *= float64(max(n, 0))
	}
	start, end := e.Offsets[0], e.Offsets[1]
	if start < 0 || end <= start || float64(end-start) != size {
		return Tensor{}, fmt.Errorf("the bytes of the tensor %q do not fit its shape", name)
	}
	t.data = io.NewSectionReader(f.data, start, end-start)
	return t, nil
}

// Read fills dst with the tensor's elements in row-major order, from index first.
func (t Tensor) Read(dst []float32, first int) error {
	// Both the format and every supported processor are little-endian, so bytes go straight in.
	raw := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(dst))), 4*len(dst))
	if t.widen == nil {
		_, err := t.data.ReadAt(raw, 4*int64(first))
		return err
	}
	if _, err := t.data.ReadAt(raw[:2*len(dst)], 2*int64(first)); err != nil {
		return err
	}
	for i := range slices.Backward(dst) { // From the end, so as not to overwrite what is unread.
		dst[i] = t.widen(binary.LittleEndian.Uint16(raw[2*i:]))
	}
	return nil
}

// fromHalf converts an IEEE 754 binary16 number.
func fromHalf(bits uint16) float32 {
	const exponent = 0x7C00
	sign, rest := uint32(bits&0x8000)<<16, uint32(bits&0x7FFF)<<13
	if bits&exponent == exponent {
		return math.Float32frombits(sign | 0x7F800000 | rest)
	}
	return math.Float32frombits(sign|rest) * 0x1p112 // The difference of the two biases.
}
