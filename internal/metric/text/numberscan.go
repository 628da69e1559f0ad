package text

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/lazy"
)

// number is a number that was found in a text.
type number struct {
	text  string
	value *big.Rat
	// scale is the power of ten of a word such as million that follows the digits. value leaves it out.
	scale int
}

func (n number) scaled() *big.Rat {
	return new(big.Rat).Mul(n.value, power(big.NewRat(10, 1), n.scale))
}

// searchedBytes is how much of a text's end is searched, counted back from its last digit. It bounds the size of the arithmetic.
const searchedBytes = 4096

// lastNumber returns the last number in a text's last \boxed{}, or else in the whole text. Digits that are part of a word, as in CO2,
// GPT-4 or m^2, count only if there are no others.
func lastNumber(s string, decimalComma bool) (last number, found bool) {
	if boxed := lastBoxed(s); strings.ContainsFunc(boxed, unicode.IsNumber) {
		s = boxed
	}
	s = plainNotation(s)
	s = s[max(0, strings.LastIndexAny(s, "0123456789")-searchedBytes):]
	scan := numberScanner{text: s, point: '.', separator: ','}
	if decimalComma {
		scan.point, scan.separator = ',', '.'
	}
	lastInWord := true
	for scan.findStart() {
		before := s[:scan.at]
		inWord := endsInWord(before)
		n := scan.number(inWord)
		if !inWord && endsWithMinus(before) {
			n.text = "-" + n.text
			n.value.Neg(n.value)
		}
		if !inWord || lastInWord {
			last, found, lastInWord = n, true, inWord
		}
	}
	return last, found
}

// numberScanner reads the numbers of a text in plain notation, without their signs.
type numberScanner struct {
	text             string
	at               int
	point, separator byte
}

// peek returns the byte this far ahead, or 0 outside the text.
func (s *numberScanner) peek(ahead int) byte {
	if i := s.at + ahead; i >= 0 && i < len(s.text) {
		return s.text[i]
	}
	return 0
}

// countDigits returns how many digits there are in a row, from this far ahead.
func (s *numberScanner) countDigits(ahead int) (n int) {
	for c := s.peek(ahead); '0' <= c && c <= '9'; c = s.peek(ahead + n) {
		n++
	}
	return n
}

func (s *numberScanner) take(n int) string {
	s.at += n
	return s.text[s.at-n : s.at]
}

// findStart moves to the next digit, or to the point of a number such as .5.
func (s *numberScanner) findStart() bool {
	for ; s.at < len(s.text); s.at++ {
		startsWord := s.at == 0 || strings.IndexByte(" \t\n\r([{$-+=*~", s.peek(-1)) >= 0
		if s.countDigits(0) > 0 || s.peek(0) == '.' && s.point == '.' && startsWord && s.countDigits(1) > 0 {
			return true
		}
	}
	return false
}

// decimal reads digits, with their thousands separators and their fractional part.
func (s *numberScanner) decimal() *big.Rat {
	digits := s.take(s.countDigits(0))
	if mark := s.peek(0); len(digits) > 0 && len(digits) <= 3 && digits[0] != '0' && (mark == s.separator || mark == ' ' || mark == '\'') {
		digits += s.groups(mark)
	}
	// Where a point cannot separate thousands it is a decimal point, in any language.
	if mark := s.peek(0); (mark == s.point || mark == '.') && s.countDigits(1) > 0 {
		s.at++
		digits += "." + s.take(s.countDigits(0))
	}
	value, _ := new(big.Rat).SetString(digits)
	return value
}

// groups reads the groups of three digits that each follow a mark. In India's 12,34,567 groups of two come first.
func (s *numberScanner) groups(mark byte) (digits string) {
	pairs := 0
	for mark == ',' && s.peek(3*pairs) == mark && s.countDigits(3*pairs+1) == 2 {
		pairs++
	}
	if s.peek(3*pairs) == mark && s.countDigits(3*pairs+1) == 3 {
		digits = s.take(3 * pairs)
	}
	for s.peek(0) == mark && s.countDigits(1) == 3 && (mark != ' ' || s.peek(4) != '/') {
		digits += s.take(4)
	}
	return strings.ReplaceAll(digits, string(mark), "")
}

var (
	exponentPart = lazy.Regexp(`^(?:[eE]|\s?[×x*]\s?10\^)([-+]?\d{1,3})\b`)
	powerPart    = lazy.Regexp(`^\^(-?\d{1,2})\b`)
	mixedPart    = lazy.Regexp(`^ (\d{1,3})/(\d{1,3})(?:[^\d/]|$)`)
	scalePart    = lazy.Regexp(`^(?i)[ }]?(?:\\text\{ ?)?(thousand|million|billion|trillion)\b`)
)

// number reads one number. One that is part of a word is only a decimal.
func (s *numberScanner) number(inWord bool) number {
	start, afterSlash := s.at, s.peek(-1) == '/'
	n := number{value: s.decimal()}
	if !inWord {
		s.applySuffix(n.value, afterSlash)
		if word := scalePart().FindStringSubmatch(s.text[s.at:]); word != nil {
			s.at += len(word[0])
			n.scale = 3 + 3*slices.Index([]string{"thousand", "million", "billion", "trillion"}, strings.ToLower(word[1]))
		}
	}
	n.text = s.text[start:s.at]
	return n
}

// applySuffix reads an exponent, a power or a fraction that follows a decimal.
func (s *numberScanner) applySuffix(value *big.Rat, afterSlash bool) {
	rest := s.text[s.at:]
	whole := func(digits string) int { n, _ := strconv.Atoi(digits); return n } // The patterns allow only a few digits.
	if m := exponentPart().FindStringSubmatch(rest); m != nil {
		s.at += len(m[0])
		value.Mul(value, power(big.NewRat(10, 1), whole(m[1])))
	} else if m := powerPart().FindStringSubmatch(rest); m != nil && value.Sign() != 0 {
		s.at += len(m[0])
		value.Set(power(value, whole(m[1])))
	} else if m := mixedPart().FindStringSubmatch(rest); m != nil && value.IsInt() && whole(m[1]) < whole(m[2]) {
		s.at += len(m[1]) + len(m[2]) + 2
		value.Add(value, big.NewRat(int64(whole(m[1])), int64(whole(m[2]))))
	} else if s.peek(0) == '/' && s.countDigits(1) > 0 && !afterSlash {
		ahead := *s
		ahead.at++
		// 12/05/2024 is a date.
		if divisor := ahead.decimal(); divisor.Sign() != 0 && (ahead.peek(0) != '/' || ahead.countDigits(1) == 0) {
			s.at = ahead.at
			value.Quo(value, divisor)
		}
	}
}

func power(base *big.Rat, exponent int) *big.Rat {
	times := big.NewInt(int64(max(exponent, -exponent)))
	result := new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), times, nil), new(big.Int).Exp(base.Denom(), times, nil))
	if exponent < 0 {
		return result.Inv(result)
	}
	return result
}
