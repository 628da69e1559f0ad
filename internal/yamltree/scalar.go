package yamltree

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// decodeScalar reads a value as its field's type, not the type that YAML would guess: name: 1.10 is the text "1.10", and confirm: no is
// false.
func (d *decodeState) decodeScalar(n *Node, f Field, v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String:
		return d.decodeText(n, f, v)
	case reflect.Bool:
		value, ok := eval.ParseBool(n.Text)
		if !ok {
			return d.fail(n.Position, "write true or false", "%s must be true or false, not %s", f.Key, n.describe())
		}
		v.SetBool(value)
		return true
	}
	return d.decodeNumber(n, f, v)
}

func (d *decodeState) decodeText(n *Node, f Field, v reflect.Value) bool {
	if n.Kind == List || n.Kind == Map || n.Kind == Null {
		return d.fail(n.Position, `put the text in quotes if it starts with [, { or #, or holds ": "`,
			"%s must be text, not %s", f.Key, n.describe())
	}
	if f.Enum == nil {
		v.SetString(n.Text)
		return true
	}
	for _, choice := range f.Enum {
		if strings.EqualFold(choice, strings.TrimSpace(n.Text)) {
			v.SetString(choice)
			return true
		}
	}
	return d.fail(n.Position, eval.Suggest(n.Text, f.Enum), "%s cannot be %s", f.Key, n.describe())
}

func (d *decodeState) decodeNumber(n *Node, f Field, v reflect.Value) bool {
	const exact = 1 << 53
	value, err := strconv.ParseFloat(strings.TrimSpace(n.Text), 64)
	switch {
	case err != nil || math.IsNaN(value) || math.IsInf(value, 0):
		return d.fail(n.Position, numberFix(n.Text), "%s must be a number, not %s", f.Key, n.describe())
	case f.Min != nil && value < *f.Min, f.Max != nil && value > *f.Max:
		return d.fail(n.Position, "write a number "+f.describeRange(), "%s cannot be %s", f.Key, n.Text)
	case v.CanFloat():
		v.SetFloat(value)
	case value != math.Trunc(value) || math.Abs(value) > exact:
		return d.fail(n.Position, "write a whole number, such as 10", "%s cannot be %s", f.Key, n.Text)
	default:
		v.Set(reflect.ValueOf(int64(value)).Convert(v.Type()))
	}
	return true
}

func (f Field) describeRange() string {
	switch {
	case f.Max == nil:
		return fmt.Sprintf("of %g or more", *f.Min)
	case f.Min == nil:
		return fmt.Sprintf("of %g or less", *f.Max)
	}
	return fmt.Sprintf("from %g to %g", *f.Min, *f.Max)
}

func numberFix(text string) string {
	switch {
	case strings.HasSuffix(text, "%"):
		return "write a percentage as a fraction: 0.05 for 5%"
	case strings.Contains(text, ","):
		return "write a point before decimals, and nothing between thousands: 1250.5"
	}
	return "write the number alone, with no unit"
}
