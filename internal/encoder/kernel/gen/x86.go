package main

import "fmt"

// x86 spells routines in AVX2 or AVX-512, which differ only in width. The
// pointers are in R8 onwards, n in CX and the current index in AX.
type x86 struct {
	*file
	name, prefix string
	width, rows  int // Lanes of a register; rows of a tile.
	arguments    arguments
}

func (m *x86) v(r reg) string { return fmt.Sprint(m.prefix, int(r)) }

func (m *x86) element(pointer string) string {
	return fmt.Sprintf("(R%d)(AX*4)", 8+m.arguments[pointer]/8)
}

func (m *x86) begin(name string, pointers []string, scalars ...string) {
	var size int
	m.arguments, size = layOut(pointers, scalars)
	m.function(name+m.name, size)
	for i, pointer := range pointers {
		m.emit("MOVQ %s+%d(FP), R%d", pointer, 8*i, 8+i)
	}
	m.emit("MOVQ n+%d(FP), CX", m.arguments["n"])
}

func (m *x86) end() {
	m.emit("VZEROUPPER")
	m.emit("RET")
}

func (m *x86) each(body func()) {
	label := m.newLabel()
	m.emit("XORQ AX, AX")
	m.mark(label)
	body()
	m.emit("ADDQ $%d, AX", m.width)
	m.emit("CMPQ AX, CX")
	m.emit("JLT %s", label)
}

func (m *x86) load(dst reg, pointer string) { m.emit("VMOVUPS %s, %s", m.element(pointer), m.v(dst)) }

func (m *x86) store(pointer string, src reg) { m.emit("VMOVUPS %s, %s", m.v(src), m.element(pointer)) }

func (m *x86) splat(dst reg, value float32) {
	m.emit("VBROADCASTSS constants<>+%d(SB), %s", m.constant(value), m.v(dst))
}

func (m *x86) splatArgument(dst reg, name string) {
	if name == "n" {
		m.emit("VCVTSI2SSQ CX, X%d, X%[1]d", dst)
	} else {
		m.emit("VMOVSS %s+%d(FP), X%d", name, m.arguments[name], dst)
	}
	m.emit("VBROADCASTSS X%d, %s", dst, m.v(dst))
}

func (m *x86) apply(o op, dst, a, b reg) {
	name := map[op]string{
		add: "VADDPS", sub: "VSUBPS", mul: "VMULPS", div: "VDIVPS", greater: "VMAXPS", lesser: "VMINPS", addBits: "VPADDD",
	}[o]
	m.emit("%s %s, %s, %s", name, m.v(b), m.v(a), m.v(dst))
}

func (m *x86) fma(sum, a, b reg) { m.emit("VFMADD231PS %s, %s, %s", m.v(b), m.v(a), m.v(sum)) }

func (m *x86) sqrt(dst, src reg) { m.emit("VSQRTPS %s, %s", m.v(src), m.v(dst)) }

func (m *x86) toExponent(r reg) { m.emit("VPSLLD $23, %s, %[1]s", m.v(r)) }

func (m *x86) fold(o op, r, spare reg) {
	swaps := []string{"VPERM2F128 $1, %[1]s, %[1]s, %[2]s"}
	if m.width == 16 {
		swaps = []string{"VSHUFF32X4 $0x4e, %[1]s, %[1]s, %[2]s", "VSHUFF32X4 $0xb1, %[1]s, %[1]s, %[2]s"}
	}
	for _, swap := range append(swaps, "VPERMILPS $0x4e, %s, %s", "VPERMILPS $0xb1, %s, %s") {
		m.emit(swap, m.v(r), m.v(spare))
		m.apply(o, r, r, spare)
	}
}

// tile keeps rows × 2 vectors of sums in registers. Each step loads one row of
// the packed panel and broadcasts one element from each row of a.
func (m *x86) tile() {
	const unroll = 4
	bases := []string{"R8", "R9", "R10", "R11"}[:(m.rows+2)/3] // Each addresses three rows of a.
	m.function("tile"+m.name, 72)
	m.emit("MOVQ depth+0(FP), CX")
	m.emit("MOVQ a+8(FP), R8")
	m.emit("MOVQ aStride+16(FP), DX")
	m.emit("MOVQ panel+24(FP), SI")
	m.emit("MOVQ ahead+64(FP), R12")
	m.emit("SHLQ $2, DX")
	m.emit("LEAQ (DX)(DX*2), AX")
	for i := 1; i < len(bases); i++ {
		m.emit("LEAQ (%s)(AX*1), %s", bases[i-1], bases[i])
	}
	m.moveSums("start+48", "startStride+56", "VMOVUPS %[1]s, %[2]s")
	for _, steps := range []int{unroll, 1} {
		label := m.newLabel()
		m.emit("CMPQ CX, $%d", steps)
		m.emit("JLT %sdone", label)
		m.emit("PCALIGN $32")
		m.mark(label)
		for step := range steps {
			m.tileStep(step, bases)
		}
		if steps == unroll {
			m.emit("PREFETCHT1 (R12)")
			m.emit("ADDQ $%d, R12", steps*m.width) // An eighth of the pace of the panel.
		}
		for _, base := range bases {
			m.emit("ADDQ $%d, %s", 4*steps, base)
		}
		m.emit("ADDQ $%d, SI", 8*m.width*steps)
		m.emit("SUBQ $%d, CX", steps)
		m.emit("CMPQ CX, $%d", steps)
		m.emit("JGE %s", label)
		m.mark(label + "done")
	}
	m.moveSums("c+32", "cStride+40", "VMOVUPS %[2]s, %[1]s")
	m.end()
}

func (m *x86) tileStep(step int, bases []string) {
	left, right := reg(2*m.rows), reg(2*m.rows+1)
	offset := 8 * m.width * step
	// The hardware alone fetches the panel too late: asking gains about a fifth.
	for line := 0; line < 8*m.width; line += 64 {
		m.emit("PREFETCHT0 %d(SI)", offset+line+1024)
	}
	m.emit("VMOVUPS %d(SI), %s", offset, m.v(left))
	m.emit("VMOVUPS %d(SI), %s", offset+4*m.width, m.v(right))
	for row := range m.rows {
		element := right + 1 + reg(row%2)
		index := []string{"", "(DX*1)", "(DX*2)"}[row%3]
		m.emit("VBROADCASTSS %d(%s)%s, %s", 4*step, bases[row/3], index, m.v(element))
		m.fma(reg(2*row), left, element)
		m.fma(reg(2*row+1), right, element)
	}
}

// moveSums loads or stores the tile; move takes the address, then the register.
func (m *x86) moveSums(pointer, stride, move string) {
	m.emit("MOVQ %s(FP), DI", pointer)
	m.emit("MOVQ %s(FP), BX", stride)
	for row := range m.rows {
		m.emit(move, "(DI)", m.v(reg(2*row)))
		m.emit(move, fmt.Sprintf("%d(DI)", 4*m.width), m.v(reg(2*row+1)))
		m.emit("LEAQ (DI)(BX*4), DI")
	}
}
