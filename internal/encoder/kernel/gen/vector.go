package main

import "math"

// reg is the number of a vector register.
type reg int

// op is a lane-wise operation on two registers.
type op int

const (
	add op = iota
	sub
	mul
	div
	greater
	lesser
	addBits // integer addition
)

// isa is an instruction set. A routine takes pointers to float32, then a count
// n that is a positive multiple of the lanes, then float32 scalars.
type isa interface {
	// tile writes the matrix kernel, which has a shape of its own on each set.
	tile()

	begin(name string, pointers []string, scalars ...string)
	end()
	// each runs body for every vector of the n elements.
	each(body func())
	load(dst reg, pointer string)
	store(pointer string, src reg)
	splat(dst reg, value float32)
	// splatArgument fills dst with a scalar argument, or with "n" as a float.
	splatArgument(dst reg, name string)

	apply(o op, dst, a, b reg)
	// fma adds a×b to sum.
	fma(sum, a, b reg)
	sqrt(dst, src reg)
	// toExponent shifts the low bits of each lane into the exponent's place.
	toExponent(r reg)
	// fold leaves the sum (add) or maximum (greater) of r's lanes in all of them.
	fold(o op, r, spare reg)
}

// polynomial evaluates coefficients (the constant term first) at x by Horner's
// rule. It overwrites a and b, and returns the one that holds the result.
func polynomial(m isa, x, a, b reg, coefficients ...float32) reg {
	last := len(coefficients) - 1
	m.splat(a, coefficients[last])
	for i := last - 1; i >= 0; i-- {
		m.splat(b, coefficients[i])
		m.fma(b, a, x)
		a, b = b, a
	}
	return a
}

// exp2 replaces y, between -126 and 127, with 2^y. It overwrites registers 8 to 10.
func exp2(m isa, y reg) {
	const whole, a, b reg = 8, 9, 10
	// Adding 1.5×2²³ rounds to an integer and leaves it in the low bits.
	m.splat(a, 1.5*(1<<23))
	m.apply(add, whole, y, a)
	m.apply(sub, a, whole, a)
	m.apply(sub, y, y, a)
	// The minimax fit of 2^f on [-½, ½]; its relative error is 8e-8.
	fraction := polynomial(m, y, a, b, 1.00000007, 0.693146967, 0.240221196, 0.0555071328, 0.0096755493, 0.00132764946)
	m.toExponent(whole)
	m.apply(addBits, y, fraction, whole)
}

// gelu uses x·Φ(x) = max(x, 0) − |x|·Φ(−|x|), which needs no branch or division.
func gelu(m isa) {
	const x, minusT, a, b, zero, limit reg = 0, 1, 2, 3, 4, 5
	m.begin("gelu", []string{"x"})
	m.splat(zero, 0)
	m.splat(limit, -6) // Beyond it the second term is below 1e-8.
	m.each(func() {
		m.load(x, "x")
		m.apply(sub, minusT, zero, x)
		m.apply(lesser, minusT, minusT, x)
		m.apply(greater, minusT, minusT, limit)
		// A fit of log₂ Φ on [-6, 0], weighted to keep the result within 1e-7.
		tail := polynomial(m, minusT, a, b,
			-0.999997626, 1.15116256, -0.458880474, 0.0532753548, 0.00799714957, 0.000744922926, 3.04202849e-05)
		exp2(m, tail)
		m.apply(greater, x, zero, x)
		m.fma(x, minusT, tail)
		m.store("x", x)
	})
	m.end()
}

func softmax(m isa) {
	const x, top, sum, scale, floor, spare reg = 0, 1, 2, 3, 4, 5
	m.begin("softmax", []string{"x"}, "scale")
	m.splat(top, -math.MaxFloat32)
	m.each(func() {
		m.load(x, "x")
		m.apply(greater, top, top, x)
	})
	m.fold(greater, top, spare)
	m.splatArgument(scale, "scale")
	m.splat(spare, math.Log2E)
	m.apply(mul, scale, scale, spare)
	m.splat(sum, 0)
	m.splat(floor, -64) // Far from subnormal numbers, on which processors crawl.
	m.each(func() {
		m.load(x, "x")
		m.apply(sub, x, x, top)
		m.apply(mul, x, x, scale)
		m.apply(greater, x, x, floor)
		exp2(m, x)
		m.apply(add, sum, sum, x)
		m.store("x", x)
	})
	m.fold(add, sum, spare)
	m.splat(scale, 1)
	m.apply(div, scale, scale, sum)
	m.each(func() {
		m.load(x, "x")
		m.apply(mul, x, x, scale)
		m.store("x", x)
	})
	m.end()
}

func addNorm(m isa) {
	const x, a, b, mean, spread, n reg = 0, 1, 2, 3, 4, 5
	m.begin("addNorm", []string{"x", "residual", "gain", "bias"}, "epsilon")
	m.splatArgument(n, "n")
	m.splat(mean, 0)
	m.each(func() {
		m.load(x, "x")
		m.load(a, "residual")
		m.apply(add, x, x, a)
		m.apply(add, mean, mean, x)
		m.store("x", x)
	})
	m.fold(add, mean, a)
	m.apply(div, mean, mean, n)
	m.splat(spread, 0)
	m.each(func() {
		m.load(x, "x")
		m.apply(sub, x, x, mean)
		m.fma(spread, x, x)
	})
	m.fold(add, spread, a)
	m.apply(div, spread, spread, n)
	m.splatArgument(a, "epsilon")
	m.apply(add, spread, spread, a)
	m.sqrt(spread, spread)
	m.splat(a, 1)
	m.apply(div, spread, a, spread)
	m.each(func() {
		m.load(x, "x")
		m.load(a, "gain")
		m.load(b, "bias")
		m.apply(sub, x, x, mean)
		m.apply(mul, x, x, spread)
		m.fma(b, x, a)
		m.store("x", b)
	})
	m.end()
}

// arguments is the layout of a routine's arguments, as offsets by name.
type arguments map[string]int

func layOut(pointers, scalars []string) (offsets arguments, size int) {
	offsets = arguments{}
	for _, name := range pointers {
		offsets[name] = size
		size += 8
	}
	offsets["n"] = size
	size += 8
	for _, name := range scalars {
		offsets[name] = size
		size += 4
	}
	return offsets, size
}
