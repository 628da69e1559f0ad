package kernel

import "golang.org/x/sys/cpu"

func native() []*Set {
	var sets []*Set
	if cpu.X86.HasAVX512F {
		sets = append(sets, &Set{
			Name: "avx512", rows: 12, columns: 32, lanes: 16,
			tile: tileAVX512, gelu: geluAVX512, softmax: softmaxAVX512, addNorm: addNormAVX512,
		})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, &Set{
			Name: "avx2", rows: 6, columns: 16, lanes: 8,
			tile: tileAVX2, gelu: geluAVX2, softmax: softmaxAVX2, addNorm: addNormAVX2,
		})
	}
	return sets
}

//go:noescape
func tileAVX512(depth int, a *float32, aStride int, panel, c *float32, cStride int, start *float32, startStride int, ahead *float32)

//go:noescape
func geluAVX512(x *float32, n int)

//go:noescape
func softmaxAVX512(x *float32, n int, scale float32)

//go:noescape
func addNormAVX512(x, residual, gain, bias *float32, n int, epsilon float32)

//go:noescape
func tileAVX2(depth int, a *float32, aStride int, panel, c *float32, cStride int, start *float32, startStride int, ahead *float32)

//go:noescape
func geluAVX2(x *float32, n int)

//go:noescape
func softmaxAVX2(x *float32, n int, scale float32)

//go:noescape
func addNormAVX2(x, residual, gain, bias *float32, n int, epsilon float32)
