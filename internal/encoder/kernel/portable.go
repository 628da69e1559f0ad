package kernel

import (
	"math"
	"slices"
	"unsafe"
)

func portable() *Set {
	return &Set{
		Name: "portable", rows: 2, columns: 4, lanes: 1,
		tile: tilePortable, gelu: geluPortable, softmax: softmaxPortable, addNorm: addNormPortable,
	}
}

func tilePortable(depth int, a *float32, aStride int, panel, c *float32, cStride int, start *float32, startStride int, _ *float32) {
	rows, b := unsafe.Slice(a, aStride+depth), unsafe.Slice(panel, 4*depth)
	in, out := unsafe.Slice(start, startStride+4), unsafe.Slice(c, cStride+4)
	u0, u1, u2, u3 := in[0], in[1], in[2], in[3]
	v0, v1, v2, v3 := in[startStride], in[startStride+1], in[startStride+2], in[startStride+3]
	second := rows[aStride:][:depth]
	for k, x := range rows[:depth] {
		y, w := second[k], (*[4]float32)(b[4*k:])
		u0, v0 = u0+x*w[0], v0+y*w[0]
		u1, v1 = u1+x*w[1], v1+y*w[1]
		u2, v2 = u2+x*w[2], v2+y*w[2]
		u3, v3 = u3+x*w[3], v3+y*w[3]
	}
	out[0], out[1], out[2], out[3] = u0, u1, u2, u3
	out[cStride], out[cStride+1], out[cStride+2], out[cStride+3] = v0, v1, v2, v3
}

func geluPortable(x *float32, n int) {
	row := unsafe.Slice(x, n)
	for i, v := range row {
		row[i] = float32(0.5 * float64(v) * math.Erfc(-float64(v)/math.Sqrt2))
	}
}

func softmaxPortable(x *float32, n int, scale float32) {
	row := unsafe.Slice(x, n)
	top, sum := slices.Max(row), 0.0
	for i, v := range row {
		e := math.Exp(float64(scale * (v - top)))
		row[i] = float32(e)
		sum += e
	}
	for i := range row {
		row[i] /= float32(sum)
	}
}

func addNormPortable(x, residual, gain, bias *float32, n int, epsilon float32) {
	row, gains, biases := unsafe.Slice(x, n), unsafe.Slice(gain, n), unsafe.Slice(bias, n)
	var mean, variance float64
	for i, v := range unsafe.Slice(residual, n) {
		row[i] += v
		mean += float64(row[i])
	}
	mean /= float64(n)
	for _, v := range row {
		variance += (float64(v) - mean) * (float64(v) - mean)
	}
	scale := 1 / math.Sqrt(variance/float64(n)+float64(epsilon))
	for i, v := range row {
		row[i] = float32((float64(v)-mean)*scale)*gains[i] + biases[i]
	}
}
