package jinja

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

// formatSpec says how to format one value, in Python's terms. Both % and str.format fill it in.
type formatSpec struct {
	fill string
	// align is <, >, ^, or = to pad between the sign and the digits.
	align, sign, grouping, verb byte
	alternate, noNegativeZero   bool
	// precision is -1 when none is given.
	width, precision int
}

func (r *renderer) formatText(text string, s formatSpec) string {
	if n := utf8.RuneCountInString(text); s.precision >= 0 && s.precision < n {
		text = substring(text, n, 0, s.precision)
	}
	return r.pad(text, s.width, s.align, s.fill)
}

func charFromCode(code any) string {
	c := needInt(code)
	if c != int(rune(c)) || !utf8.ValidRune(rune(c)) {
		fail("there is no character %d", c)
	}
	return string(rune(c))
}

func (r *renderer) formatInteger(n *big.Int, s formatSpec) string {
	base, prefix, group := 10, "", 3
	if i := strings.IndexByte("boxX", s.verb); i >= 0 {
		base, group = []int{2, 8, 16, 16}[i], 4
		if s.alternate {
			prefix = "0" + string(s.verb)
		}
	}
	digits := r.pad(new(big.Int).Abs(n).Text(base), s.precision, '>', "0")
	if s.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return r.assembleNumber(n.Sign() < 0, prefix, digits, "", group, s)
}

func (r *renderer) formatFloat(f float64, s formatSpec) string {
	r.spend(s.precision, itemCost)
	suffix := ""
	if s.verb == '%' {
		f, suffix = f*100, "%"
	}
	text := floatText(math.Abs(f))
	if isFinite(f) {
		text = floatDigits(math.Abs(f), s)
	} else {
		s.grouping = 0
	}
	if strings.IndexByte("EFG", s.verb) >= 0 {
		text = strings.ToUpper(text)
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	negative := math.Signbit(f) && !math.IsNaN(f) && (!s.noNegativeZero || strings.Trim(mantissa, "0.") != "")
	rest := strings.TrimLeft(text, "0123456789")
	return r.assembleNumber(negative, "", text[:len(text)-len(rest)], rest+suffix, 3, s)
}

// floatDigits formats a finite number that is not negative.
func floatDigits(f float64, s formatSpec) string {
	precision := s.precision
	if precision < 0 {
		precision = 6
	}
	var text string
	general := false
	switch s.verb {
	case 'f', 'F', '%':
		text = strconv.FormatFloat(f, 'f', precision, 64)
	case 'e', 'E':
		text = strconv.FormatFloat(f, 'e', precision, 64)
	default:
		if s.verb == 0 && s.precision < 0 {
			text = floatText(f)
			break
		}
		general, precision = true, max(precision, 1)
		text = strconv.FormatFloat(f, 'e', precision-1, 64)
		exponent, _ := strconv.Atoi(text[strings.IndexByte(text, 'e')+1:])
		if exponent >= -4 && (exponent < precision-1 || exponent == precision-1 && s.verb != 0) {
			text = strconv.FormatFloat(f, 'f', precision-1-exponent, 64)
		}
	}
	mantissa, exponent, scientific := strings.Cut(text, "e")
	switch pointed := strings.Contains(mantissa, "."); {
	case s.alternate && !pointed:
		mantissa += "."
	case general && pointed && !s.alternate:
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if scientific {
		return mantissa + "e" + exponent
	}
	if s.verb == 0 && !strings.Contains(mantissa, ".") {
		return mantissa + ".0"
	}
	return mantissa
}

// assembleNumber puts a number's sign, prefix, whole digits and remainder together, grouped and padded.
func (r *renderer) assembleNumber(negative bool, prefix, digits, rest string, group int, s formatSpec) string {
	if negative {
		prefix = "-" + prefix
	} else if s.sign == '+' || s.sign == ' ' {
		prefix = string(s.sign) + prefix
	}
	if s.grouping != 0 {
		if room := s.width - len(prefix) - len(rest); s.align == '=' && s.fill == "0" { // the zeros are grouped too
			digits = r.pad(digits, room-(room-1)/(group+1), '>', "0")
		}
		var grouped []byte
		for i := range len(digits) {
			if i > 0 && (len(digits)-i)%group == 0 {
				grouped = append(grouped, s.grouping)
			}
			grouped = append(grouped, digits[i])
		}
		digits = string(grouped)
	}
	if s.align == '=' {
		return prefix + r.pad(digits+rest, s.width-len(prefix), '>', s.fill)
	}
	return r.pad(prefix+digits+rest, s.width, s.align, s.fill)
}

// convert applies Python's conversion s, r or a.
func (r *renderer) convert(v any, conversion byte) string {
	switch conversion {
	case 's':
		return r.str(v)
	case 'r':
		return r.repr(v)
	}
	var out strings.Builder
	for _, c := range r.repr(v) {
		if c < utf8.RuneSelf {
			out.WriteRune(c)
		} else {
			out.WriteString(escapeRune(c))
		}
	}
	return out.String()
}

// parseCount reads a width or a precision.
func parseCount(digits string) int {
	n, err := strconv.Atoi("0" + digits)
	if err != nil || n > maxWork {
		fail("the width or precision %.20s is too large", digits)
	}
	return n
}
