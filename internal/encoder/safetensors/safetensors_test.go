package safetensors

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"
)

func file(header string, values any) []byte {
	data := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	data, _ = binary.Append(data, binary.LittleEndian, values)
	return data
}

// read returns the tensor x, of the shape 2×3, from its second element on.
func read(data []byte) ([]float32, error) {
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	tensor, err := f.Tensor("x", 2, 3)
	if err != nil {
		return nil, err
	}
	values := make([]float32, 5)
	return values, tensor.Read(values, 1)
}

func samples() map[string][]byte {
	return map[string][]byte{
		"F32": file(`{"__metadata__":{"format":"pt"},"x":{"dtype":"F32","shape":[2,3],"data_offsets":[4,28]}}  `,
			[]float32{9, 9, 1, -2.5, 0, 0x1p-24, float32(math.Inf(-1))}),
		"F16":  file(`{"x":{"dtype":"F16","shape":[2,3],"data_offsets":[0,12]}}`, []uint16{9, 0x3C00, 0xC100, 0, 1, 0xFC00}),
		"BF16": file(`{"x":{"dtype":"BF16","shape":[2,3],"data_offsets":[0,12]}}`, []uint16{9, 0x3F80, 0xC020, 0, 0x3380, 0xFF80}),
	}
}

func TestEachTypeBecomesFloat32(t *testing.T) {
	t.Parallel()
	want := []float32{1, -2.5, 0, 0x1p-24, float32(math.Inf(-1))}
	for name, data := range samples() {
		if got, err := read(data); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestDamagedFilesAreRefused(t *testing.T) {
	t.Parallel()
	with := func(entry string) []byte { return file(`{"x":{`+entry+`}}`, make([]float32, 6)) }
	whole := samples()["F32"]
	for _, row := range []struct {
		data []byte
		want string
	}{
		{nil, "not a safetensors file"},
		{[]byte("<!DOCTYPE html><html>"), "not a safetensors file"},
		{[]byte("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"},
		{whole[:20], "cut short"},
		{whole[:len(whole)-1], "cut short"},
		{file(`{"x":`, []byte{}), "header is damaged"},
		{file(`{}`, []byte{}), `no tensor "x"`},
		{with(`"dtype":"I32","shape":[2,3],"data_offsets":[0,24]`), "type I32"},
		{with(`"dtype":"F32","shape":[3,2],"data_offsets":[0,24]`), "shape [3 2], not [2 3]"},
		{with(`"dtype":"F32","shape":[2,3],"data_offsets":[0,20]`), "do not fit"},
		{with(`"dtype":"F32","shape":[2,3],"data_offsets":[-4,20]`), "do not fit"},
		{with(`"dtype":"F32","shape":[2,3],"data_offsets":[0,24,24]`), "header is damaged"},
		{with(`"dtype":"F32","shape":[2,3],"data_offsets":[24]`), "header is damaged"},
		{with(`"dtype":"F32","shape":[2,3]`), "header is damaged"},
	} {
		if _, err := read(row.data); err == nil || !strings.Contains(err.Error(), row.want) {
			t.Errorf("%q: got %v, want %q", row.data, err, row.want)
		}
	}
}

// Whatever the header says, a tensor that is handed out can be read to its end.
func FuzzOpen(f *testing.F) {
	for _, data := range samples() {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		opened, err := Open(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		for name, e := range opened.entries {
			tensor, err := opened.Tensor(name, e.Shape...)
			if err != nil {
				continue
			}
			count := 1
			for _, n := range e.Shape {
				count *= n
			}
			if count < 1 || 2*count > len(data) {
				t.Fatalf("%d elements in %d bytes", count, len(data))
			}
			if err := tensor.Read(make([]float32, count), 0); err != nil {
				t.Fatal(err)
			}
		}
	})
}
