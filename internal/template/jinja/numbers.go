package jinja

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/lazy"
)

// asNumber returns any number as an int, a *big.Int or a float64, and other values as they are.
func asNumber(v any) any {
	switch v := v.(type) {
	case bool:
		if v {
			return 1
		}
		return 0
	case dataFloat:
		return v.value
	}
	return v
}

func isNumber(v any) bool { return isInteger(v) || isFloat(v) }

func isInteger(v any) bool { return is[int](v) || is[bool](v) || is[*big.Int](v) }

func isFloat(v any) bool { return is[float64](v) || is[dataFloat](v) }

func needInt(v any) int {
	i, ok := asNumber(v).(int)
	if !ok && isInteger(v) {
		fail("the number %.30s is too large here", toBig(v).String())
	}
	if !ok {
		panic(wrongType("expected a whole number, not %s", v))
	}
	return i
}

func toBig(v any) *big.Int {
	if large, ok := v.(*big.Int); ok {
		return large
	}
	return big.NewInt(int64(needInt(v)))
}

func fromBig(n *big.Int) any {
	if n.BitLen() > maxBits {
		fail("a number may have at most %d digits", maxDigits)
	}
	if n.IsInt64() {
		return int(n.Int64())
	}
	return n
}

func needFloat(v any) float64 {
	switch n := asNumber(v).(type) {
	case float64:
		return n
	case int:
		return float64(n)
	case *big.Int:
		f, _ := n.Float64()
		return needFinite(f)
	}
	panic(wrongType("expected a number, not %s", v))
}

func isFinite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

func needFinite(f float64) float64 {
	if !isFinite(f) {
		fail("the number is too large, or is nan")
	}
	return f
}

// truncate returns the whole part of a float.
func truncate(f float64) any {
	integer, _ := big.NewFloat(needFinite(f)).Int(nil)
	return fromBig(integer)
}

// arithmetic applies an operator to two results of asNumber.
func (r *renderer) arithmetic(op string, a, b any) any {
	if (op == "/" || op == "//" || op == "%") && !isTruthy(b) {
		fail("cannot divide by zero")
	}
	if x, ok := a.(int); ok && x == int(int32(x)) {
		if y, ok := b.(int); ok && y == int(int32(y)) {
			switch op {
			case "+":
				return x + y
			case "-":
				return x - y
			case "*":
				return x * y
			}
		}
	}
	if isInteger(a) && isInteger(b) && (op != "**" || toBig(b).Sign() >= 0) {
		x, y := toBig(a), toBig(b)
		r.spend(1, x.BitLen()+y.BitLen())
		return r.integerArithmetic(op, x, y)
	}
	x, y := needFloat(a), needFloat(b)
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		r.spend(100, itemCost)
		return power(x, y)
	}
	remainder := math.Mod(x, y)
	quotient := (x - remainder) / y
	if remainder == 0 {
		remainder = math.Copysign(0, y)
	} else if remainder < 0 != (y < 0) {
		remainder, quotient = remainder+y, quotient-1
	}
	switch floor := math.Floor(quotient); {
	case op == "%":
		return remainder
	case quotient == 0:
		return math.Copysign(0, x/y)
	case quotient-floor > 0.5:
		return floor + 1
	default:
		return floor
	}
}

func (r *renderer) integerArithmetic(op string, x, y *big.Int) any {
	z := new(big.Int)
	switch op {
	case "+":
		return fromBig(z.Add(x, y))
	case "-":
		return fromBig(z.Sub(x, y))
	case "*":
		return fromBig(z.Mul(x, y))
	case "/":
		f, _ := new(big.Rat).SetFrac(x, y).Float64()
		if x.Sign() == 0 && y.Sign() < 0 {
			return math.Copysign(0, -1)
		}
		return needFinite(f)
	case "**":
		if x.BitLen() > 1 && (y.BitLen() > 20 || (x.BitLen()-1)*int(y.Int64()) > maxBits) {
			fail("a number may have at most %d digits", maxDigits)
		}
		r.spend(1, z.Exp(x, y, nil).BitLen())
		return fromBig(z)
	}
	quotient, remainder := z.QuoRem(x, y, new(big.Int))
	if remainder.Sign() != 0 && remainder.Sign() != y.Sign() {
		quotient.Sub(quotient, big.NewInt(1))
		remainder.Add(remainder, y)
	}
	if op == "%" {
		return fromBig(remainder)
	}
	return fromBig(quotient)
}

// power rounds once, as the C library under Python does in nearly all cases. math.Pow is often off in the last digits.
func power(x, y float64) float64 {
	rough := math.Pow(x, y)
	switch {
	case !isFinite(x) || !isFinite(y):
		return rough
	case x == 0 && y < 0:
		fail("cannot divide by zero")
	case math.IsNaN(rough):
		fail("a negative number has no fractional power")
	}
	if needFinite(rough) == 0 || math.Abs(x) == 1 {
		return rough
	}
	const precision = 192
	integer, fraction := math.Modf(math.Abs(y))
	result := big.NewFloat(1).SetPrec(precision)
	for square := big.NewFloat(math.Abs(x)).SetPrec(precision); integer > 0; integer = math.Floor(integer / 2) {
		if math.Mod(integer, 2) == 1 {
			result.Mul(result, square)
		}
		square.Mul(square, square)
	}
	for root, bits := big.NewFloat(math.Abs(x)).SetPrec(precision), 0; fraction > 0 && bits < 100; bits++ {
		root.Sqrt(root)
		if fraction *= 2; fraction >= 1 {
			result.Mul(result, root)
			fraction--
		}
	}
	if y < 0 {
		result.Quo(big.NewFloat(1), result)
	}
	f, _ := result.Float64()
	return math.Copysign(f, rough)
}

// round is Python's round with a number of digits: exact, with ties going to the even digit.
func (r *renderer) round(v any, digits int) any {
	exact := new(big.Rat)
	if isInteger(v) {
		if digits >= 0 {
			return asNumber(v)
		}
		exact.SetInt(toBig(v))
	} else if exact.SetFloat64(needFloat(v)) == nil || digits > 400 {
		return needFloat(v)
	}
	digits = max(digits, -maxDigits-1)
	r.spend(max(digits, -digits)+1, itemCost)
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(digits, -digits))), nil))
	if digits < 0 {
		scale.Inv(scale)
	}
	exact.Mul(exact, scale)
	nearest, remainder := new(big.Int).DivMod(exact.Num(), exact.Denom(), new(big.Int))
	if half := remainder.Lsh(remainder, 1).Cmp(exact.Denom()); half > 0 || half == 0 && nearest.Bit(0) == 1 {
		nearest.Add(nearest, big.NewInt(1))
	}
	exact.Quo(exact.SetInt(nearest), scale)
	if isInteger(v) {
		return fromBig(exact.Num())
	}
	f, _ := exact.Float64()
	return math.Copysign(needFinite(f), needFloat(v))
}

var (
	floatSyntax   = lazy.Regexp(`^[-+]?((\d+(_\d+)*(\.(\d+(_\d+)*)?)?|\.\d+(_\d+)*)(e[-+]?\d+(_\d+)*)?|inf|infinity|nan)$`)
	integerSyntax = lazy.Regexp(`^[0-9a-z]+(_[0-9a-z]+)*$`)
)

// normalizeDigits trims a text, puts it in lower case and converts its digits to ASCII, since Python reads digits of any script.
func normalizeDigits(text string) string {
	return strings.Map(func(c rune) rune {
		if c <= unicode.MaxASCII {
			return unicode.ToLower(c)
		}
		if !unicode.IsDigit(c) {
			return c
		}
		zero := c
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (c-zero)%10
	}, strings.TrimSpace(text))
}

// toFloat is Python's float.
func toFloat(v any) (float64, bool) {
	if isNumber(v) {
		return needFloat(v), true
	}
	if u, ok := v.(*undefined); ok {
		panic(u.error())
	}
	text, _ := asText(v)
	if text = normalizeDigits(text); !floatSyntax().MatchString(text) {
		return 0, false
	}
	if strings.HasSuffix(text, "nan") {
		return math.NaN(), true
	}
	f, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64) // too large a number is infinite, as in Python
	return f, true
}

// parseInteger is Python's int of a text.
func parseInteger(text string, base int) (any, bool) {
	text = normalizeDigits(text)
	sign := ""
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		sign, text = text[:1], text[1:]
	}
	for prefix, implied := range map[string]int{"0b": 2, "0o": 8, "0x": 16} {
		if digits, ok := strings.CutPrefix(text, prefix); ok && (base == 0 || base == implied) {
			text, base = strings.TrimPrefix(digits, "_"), implied
			break
		}
	}
	if base == 0 && !strings.HasPrefix(text, "0") {
		base = 10
	}
	if base < 2 || base > 36 || len(text) > maxDigits || !integerSyntax().MatchString(text) {
		return nil, false
	}
	integer, ok := new(big.Int).SetString(sign+strings.ReplaceAll(text, "_", ""), base)
	if !ok {
		return nil, false
	}
	return fromBig(integer), true
}
