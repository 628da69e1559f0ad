package kernel

// Every arm64 processor has NEON.
func native() []*Set {
	return []*Set{{
		Name: "neon", rows: 8, columns: 8, lanes: 4,
		tile: tileNEON, gelu: geluNEON, softmax: softmaxNEON, addNorm: addNormNEON,
	}}
}

//go:noescape
func tileNEON(depth int, a *float32, aStride int, panel, c *float32, cStride int, start *float32, startStride int, ahead *float32)

//go:noescape
func geluNEON(x *float32, n int)

//go:noescape
func softmaxNEON(x *float32, n int, scale float32)

//go:noescape
func addNormNEON(x, residual, gain, bias *float32, n int, epsilon float32)
