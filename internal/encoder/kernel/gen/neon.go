package main

// neon spells routines for arm64. The pointers are in R0 onwards, n in R8, the
// table of constants in R9, the count left in R10 and the cursors in R11
// onwards. Go's assembler lacks most floating-point vector instructions, so
// those are written as machine words.
type neon struct {
	*file
	arguments arguments
	pointers  int
}

func (m *neon) word(name string, opcode uint32, d, n, k reg) {
	m.emit("WORD $0x%08x // %s v%d, v%d, v%d", opcode|uint32(k)<<16|uint32(n)<<5|uint32(d), name, d, n, k)
}

func (m *neon) begin(name string, pointers []string, scalars ...string) {
	var size int
	m.arguments, size = layOut(pointers, scalars)
	m.pointers = len(pointers)
	m.function(name+"NEON", size)
	for i, pointer := range pointers {
		m.emit("MOVD %s+%d(FP), R%d", pointer, 8*i, i)
	}
	m.emit("MOVD n+%d(FP), R8", m.arguments["n"])
	m.emit("MOVD $constants<>(SB), R9")
}

func (m *neon) end() { m.emit("RET") }

func (m *neon) each(body func()) {
	label := m.newLabel()
	m.emit("MOVD R8, R10")
	for i := range m.pointers {
		m.emit("MOVD R%d, R%d", i, 11+i)
	}
	m.mark(label)
	body()
	for i := range m.pointers {
		m.emit("ADD $16, R%d", 11+i)
	}
	m.emit("SUBS $4, R10")
	m.emit("BGT %s", label)
}

func (m *neon) load(dst reg, pointer string) {
	m.emit("FMOVQ (R%d), F%d", 11+m.arguments[pointer]/8, dst)
}

func (m *neon) store(pointer string, src reg) {
	m.emit("FMOVQ F%d, (R%d)", src, 11+m.arguments[pointer]/8)
}

func (m *neon) splat(dst reg, value float32) { m.emit("FMOVQ %d(R9), F%d", m.constant(value), dst) }

func (m *neon) splatArgument(dst reg, name string) {
	if name == "n" {
		m.emit("SCVTFS R8, F%d", dst)
	} else {
		m.emit("FMOVS %s+%d(FP), F%d", name, m.arguments[name], dst)
	}
	m.emit("VDUP V%d.S[0], V%[1]d.S4", dst)
}

func (m *neon) apply(o op, dst, a, b reg) {
	instruction := map[op]struct {
		name   string
		opcode uint32
	}{
		add: {"fadd", 0x4e20d400}, sub: {"fsub", 0x4ea0d400}, mul: {"fmul", 0x6e20dc00}, div: {"fdiv", 0x6e20fc00},
		greater: {"fmax", 0x4e20f400}, lesser: {"fmin", 0x4ea0f400}, addBits: {"add", 0x4ea08400},
	}[o]
	m.word(instruction.name, instruction.opcode, dst, a, b)
}

func (m *neon) fma(sum, a, b reg) { m.emit("VFMLA V%d.S4, V%d.S4, V%d.S4", b, a, sum) }

func (m *neon) sqrt(dst, src reg) {
	m.emit("WORD $0x%08x // fsqrt v%d, v%d", 0x6ea1f800|uint32(src)<<5|uint32(dst), dst, src)
}

func (m *neon) toExponent(r reg) { m.emit("VSHL $23, V%d.S4, V%[1]d.S4", r) }

func (m *neon) fold(o op, r, _ reg) {
	for range 2 {
		if o == add {
			m.word("faddp", 0x6e20d400, r, r, r)
		} else {
			m.word("fmaxp", 0x6e20f400, r, r, r)
		}
	}
}

// neonRows is the height of the tile, whose width is two registers.
const neonRows = 8

// tile keeps 8×8 sums in v0 to v15. It loads four elements from each row of a
// (v16 to v23, through R0 to R7) and multiplies the panel by one lane at a time.
func (m *neon) tile() {
	m.function("tileNEON", 72)
	m.emit("MOVD depth+0(FP), R8")
	m.emit("MOVD a+8(FP), R0")
	m.emit("MOVD aStride+16(FP), R9")
	m.emit("MOVD panel+24(FP), R10")
	m.emit("MOVD ahead+64(FP), R13")
	for row := 1; row < neonRows; row++ {
		m.emit("ADD R9<<2, R%d, R%d", row-1, row)
	}
	m.moveSums("start+48", "startStride+56", "VLD1 (R11), [V%d.S4, V%d.S4]")
	for _, loop := range []struct {
		steps int
		load  string
	}{{4, "FMOVQ"}, {1, "FMOVS"}} {
		label := m.newLabel()
		m.mark(label)
		m.emit("CMP $%d, R8", loop.steps)
		m.emit("BLT %sdone", label)
		for row := range neonRows {
			m.emit("%s.P %d(R%d), F%d", loop.load, 4*loop.steps, row, 16+row)
		}
		for lane := range loop.steps {
			m.tileStep(lane)
		}
		m.emit("PRFM (R13), PLDL2KEEP")
		m.emit("ADD $%d, R13", 4*loop.steps) // An eighth of the pace of the panel.
		m.emit("SUB $%d, R8", loop.steps)
		m.emit("B %s", label)
		m.mark(label + "done")
	}
	m.moveSums("c+32", "cStride+40", "VST1 [V%d.S4, V%d.S4], (R11)")
	m.end()
}

func (m *neon) tileStep(lane int) {
	left := reg(24 + 2*lane)
	m.emit("VLD1.P 32(R10), [V%d.S4, V%d.S4]", left, left+1)
	opcode := 0x4f801000 | uint32(lane&1)<<21 | uint32(lane>>1)<<11
	for sum := range reg(2 * neonRows) {
		m.word("fmla (by lane "+string(rune('0'+lane))+")", opcode, sum, left+sum%2, 16+sum/2)
	}
}

func (m *neon) moveSums(pointer, stride, move string) {
	m.emit("MOVD %s(FP), R11", pointer)
	m.emit("MOVD %s(FP), R12", stride)
	for row := range neonRows {
		m.emit(move, 2*row, 2*row+1)
		m.emit("ADD R12<<2, R11")
	}
}
