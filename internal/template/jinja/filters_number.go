package jinja

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
)

func numberFilters() builtinFuncs {
	return builtinFuncs{
		"abs()": func(c call) any {
			if isInteger(c.in) {
				return fromBig(new(big.Int).Abs(toBig(c.in)))
			}
			return math.Abs(needFloat(c.in))
		},
		"float(default=0.0)": func(c call) any {
			if f, ok := toFloat(c.in); ok {
				return f
			}
			return c.args[0]
		},
		"int(default=0, base=10)": func(c call) any {
			if isInteger(c.in) {
				return asNumber(c.in)
			}
			if text, ok := asText(c.in); ok {
				if integer, ok := parseInteger(text, c.int(1)); ok {
					return integer
				}
			}
			if f, ok := toFloat(c.in); ok && (isFinite(f) || isFloat(c.in) && !math.IsNaN(f)) {
				return truncate(f)
			}
			return c.args[0]
		},
		"round(precision=0, method='common')": roundFilter,
		"filesizeformat(binary=false)":        fileSize,
	}
}

func roundFilter(c call) any {
	method := c.text(1)
	switch {
	case !isNumber(c.in):
		panic(wrongType("round takes a number, not %s", c.in))
	case method == "common" && isNone(c.args[0]) && isFloat(c.in):
		return truncate(math.RoundToEven(needFloat(c.in)))
	case method == "common" && isNone(c.args[0]):
		return asNumber(c.in)
	case method == "common":
		return c.round(c.in, c.int(0))
	case method != "ceil" && method != "floor":
		panic(badCall(`the method of round is "common", "ceil" or "floor", not %.40q`, method))
	}
	scale := c.binary("**", 10, c.args[0])
	scaled := c.binary("*", c.in, scale)
	if f, ok := scaled.(float64); ok && method == "ceil" {
		scaled = truncate(math.Ceil(f))
	} else if ok {
		scaled = truncate(math.Floor(f))
	}
	return c.binary("/", scaled, scale)
}

func fileSize(c call) any {
	bytes, ok := toFloat(c.in)
	if !ok {
		fail("filesizeformat takes a number, not %s", c.shortRepr(c.in))
	}
	base, prefixes, suffix := 1000.0, "kMGTPEZY", "B"
	if c.bool(0) {
		base, prefixes, suffix = 1024, "KMGTPEZY", "iB"
	}
	switch {
	case needFinite(bytes) == 1:
		return "1 Byte"
	case bytes < base:
		return fmt.Sprintf("%d Bytes", truncate(bytes))
	}
	i := 0
	for i < len(prefixes)-1 && bytes >= power(base, float64(i+2)) {
		i++
	}
	return fmt.Sprintf("%.1f %c%s", base*bytes/power(base, float64(i+2)), prefixes[i], suffix)
}

func integerMethods() builtinFuncs {
	return builtinFuncs{
		"is_integer()":       func(call) any { return true },
		"as_integer_ratio()": func(c call) any { return tuple(asNumber(c.in), 1) },
		"bit_length()":       func(c call) any { return toBig(c.in).BitLen() },
		"bit_count()": func(c call) any {
			ones := 0
			for _, word := range toBig(c.in).Bits() {
				ones += bits.OnesCount(uint(word))
			}
			return ones
		},
	}
}

func floatMethods() builtinFuncs {
	return builtinFuncs{
		"is_integer()": func(c call) any { return math.Mod(needFloat(c.in), 1) == 0 },
		"as_integer_ratio()": func(c call) any {
			ratio := new(big.Rat).SetFloat64(needFinite(needFloat(c.in)))
			return tuple(fromBig(ratio.Num()), fromBig(ratio.Denom()))
		},
		"hex()": func(c call) any {
			f, sign := needFinite(needFloat(c.in)), ""
			if math.Signbit(f) {
				sign = "-"
			}
			if f == 0 {
				return sign + "0x0.0p+0"
			}
			exponent, fraction := int(math.Float64bits(f)>>52&0x7ff), math.Float64bits(f)&(1<<52-1)
			return fmt.Sprintf("%s0x%d.%013xp%+d", sign, min(exponent, 1), fraction, max(exponent, 1)-1023)
		},
	}
}
