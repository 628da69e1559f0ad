package structured

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/text"
)

// comparison compares JSON values: objects in any key order, numbers by exact
// value, strings after NFC, and never a value of one kind with one of another.
type comparison struct {
	// subset lets an object have keys beyond the expected ones.
	subset bool
	// matchers loosen the comparison of some arguments of a tool call. active is the one that covers the value being compared.
	matchers argumentMatchers
	active   *argumentMatcher
}

// difference names the first place at or under path where got is not want. It is "" when there is none.
func (c comparison) difference(path string, want, got any) string {
	c = c.at(path)
	if found, decided := c.loosely(path, want, got); decided {
		return found
	}
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			return c.objects(path, withNFCKeys(want), withNFCKeys(got))
		}
	case []any:
		if got, ok := got.([]any); ok {
			return c.arrays(path, want, got)
		}
	case string:
		if got, ok := got.(string); ok && text.NFC(want) == text.NFC(got) {
			return ""
		}
	case bool, nil:
		if want == got {
			return ""
		}
	default:
		if got, ok := got.(json.Number); ok && canonicalNumber(eval.Text(want)) == canonicalNumber(string(got)) {
			return ""
		}
	}
	return fmt.Sprintf("%s is %s, expected %s", path, formatValue(got), formatValue(want))
}

func (c comparison) objects(path string, want, got map[string]any) string {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		value, ok := got[key]
		if !ok && !c.at(path+"."+key).ignores() {
			return path + "." + key + " is missing"
		}
		if found := c.difference(path+"."+key, want[key], value); found != "" {
			return found
		}
	}
	if c.matchers == nil && (c.subset || len(got) == len(want)) {
		return ""
	}
	var extra []string
	for _, key := range slices.Sorted(maps.Keys(got)) {
		if _, expected := want[key]; expected {
			continue
		}
		if found := c.brokenPattern(path+"."+key, got[key]); found != "" {
			return found
		}
		if inner := c.at(path + "." + key); !c.subset && !inner.ignores() && !inner.hasPattern() {
			extra = append(extra, key)
		}
	}
	if extra == nil {
		return ""
	}
	return path + " has the unexpected " + text.QuoteAll(extra)
}

func (c comparison) arrays(path string, want, got []any) string {
	if len(want) != len(got) {
		return fmt.Sprintf("%s has length %d, expected %d", path, len(got), len(want))
	}
	for i := range want {
		if found := c.difference(fmt.Sprintf("%s[%d]", path, i), want[i], got[i]); found != "" {
			return found
		}
	}
	return ""
}

// withNFCKeys returns an object with its keys in NFC.
func withNFCKeys(object map[string]any) map[string]any {
	out := make(map[string]any, len(object))
	for key, value := range object {
		out[text.NFC(key)] = value
	}
	return out
}

// canonicalNumber writes a JSON number as its significant digits and an exponent, so that equal numbers give equal text. Floats
// would equate 2^53+1 with 2^53, and rationals would expand 1e999999999.
func canonicalNumber(number string) string {
	mantissa, power, _ := strings.Cut(strings.ToLower(number), "e")
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	exponent := big.NewInt(int64(len(digits) - len(significant) - len(fraction)))
	if written, ok := new(big.Int).SetString(power, 10); ok {
		exponent.Add(exponent, written)
	}
	return fmt.Sprint(negative, " ", significant, "e", exponent)
}

// formatValue formats a JSON value for a reason, shortened if it is long.
func formatValue(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return eval.Quote(v)
	}
	return eval.Clip(eval.Text(value), 60)
}
