package dataset

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/assay/assay/internal/eval"
)

// exactNode is a schema whose decimals are read as they are stored. The library would turn them into floats, which drops digits.
type exactNode struct{ parquet.Field }

func exactSchema(schema *parquet.Schema) *parquet.Schema {
	return parquet.NewSchema(schema.Name(), exactRoot{schema})
}

type exactRoot struct{ parquet.Node }

func (n exactRoot) Fields() (fields []parquet.Field) {
	for _, field := range n.Node.Fields() {
		fields = append(fields, exactNode{field})
	}
	return fields
}

func (n exactNode) Fields() []parquet.Field { return exactRoot{n.Field}.Fields() }

func (n exactNode) Type() parquet.Type {
	stored := n.Field.Type()
	if logical := stored.LogicalType(); logical != nil {
		if _, decimal := logical.Value.(*pqformat.DecimalType); decimal {
			return cmp.Or(map[parquet.Kind]parquet.Type{parquet.Int32: parquet.Int32Type, parquet.Int64: parquet.Int64Type}[stored.Kind()],
				parquet.ByteArrayType)
		}
	}
	return stored
}

// fromParquet converts a value that the library has read to the form that JSON has. node is its column, or nil if that is unknown.
func fromParquet(value any, node parquet.Node) any {
	if value == nil {
		return nil
	}
	if stamp, ok := value.(deprecated.Int96); ok { // Spark's timestamp: nanoseconds, and then a Julian day
		const unixEpoch = 2_440_588
		return time.Unix((int64(stamp[2])-unixEpoch)*24*60*60, int64(stamp[1])<<32|int64(stamp[0])).UTC().Format(time.RFC3339Nano)
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Map:
		fields := make(map[string]any, v.Len())
		for entries := v.MapRange(); entries.Next(); {
			key := eval.Text(fromParquet(entries.Key().Interface(), nil))
			fields[key] = fromParquet(entries.Value().Interface(), childOf(node, key))
		}
		return fields
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = fromParquet(v.Index(i).Interface(), childOf(node, ""))
		}
		return list
	case v.Kind() == reflect.Pointer && !v.IsNil():
		return fromParquet(v.Elem().Interface(), node)
	case v.Kind() == reflect.Pointer:
		return nil
	case node != nil && node.Leaf() && node.Type().LogicalType() != nil:
		return fromScalar(withLogicalType(value, node.Type().LogicalType().Value))
	}
	return fromScalar(value)
}

// childOf returns the column of a list's entries, of a map's values, or of a group's field with this name.
func childOf(node parquet.Node, name string) parquet.Node {
	if node == nil || node.Leaf() {
		return node
	}
	if logical := node.Type().LogicalType(); logical != nil {
		switch entry := node.Fields()[0]; logical.Value.(type) {
		case *pqformat.MapType:
			return childOf(parquet.Required(entry), "value")
		case *pqformat.ListType:
			if entry.Leaf() || len(entry.Fields()) != 1 {
				return entry
			}
			return entry.Fields()[0]
		}
	}
	for _, field := range node.Fields() {
		if field.Name() == name {
			return field
		}
	}
	return node
}

// withLogicalType gives a stored number or bytes their meaning: 19783 may be a date, and 1250 the decimal 12.50.
func withLogicalType(value any, logical pqformat.LogicalTypeValue) any {
	v, whole := reflect.ValueOf(value), new(big.Int)
	raw, isBytes := value.([]byte)
	if text, isText := value.(string); isText {
		switch logical.(type) {
		case *pqformat.DecimalType, *pqformat.Float16Type, *pqformat.UUIDType:
			raw, isBytes = []byte(text), true
		default:
			return value
		}
	}
	switch {
	case v.CanInt():
		whole.SetInt64(v.Int())
	case isBytes && len(raw) > 0 && raw[0] >= 0x80: // two's complement
		whole.Sub(whole.SetBytes(raw), new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	case isBytes:
		whole.SetBytes(raw)
	default:
		return value
	}
	switch t := logical.(type) {
	case *pqformat.DecimalType:
		scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(min(t.Scale, 100))), nil)
		return json.Number(new(big.Rat).SetFrac(whole, scale).FloatString(int(min(t.Scale, 100))))
	case *pqformat.DateType:
		return time.Unix(whole.Int64()*24*60*60, 0).UTC().Format(time.DateOnly)
	case *pqformat.TimeType:
		return time.Time{}.Add(time.Duration(whole.Int64()) * t.Unit.Value.Duration()).Format("15:04:05.999999999")
	case *pqformat.TimestampType:
		unit := t.Unit.Value.Duration()
		at := time.Unix(whole.Int64()/int64(time.Second/unit), whole.Int64()%int64(time.Second/unit)*int64(unit)).UTC()
		if !t.IsAdjustedToUTC {
			return strings.TrimSuffix(at.Format(time.RFC3339Nano), "Z")
		}
		return at.Format(time.RFC3339Nano)
	case *pqformat.IntType:
		if !t.IsSigned && whole.Sign() < 0 {
			return json.Number(whole.Add(whole, new(big.Int).Lsh(big.NewInt(1), uint(t.BitWidth))).String())
		}
	case *pqformat.Float16Type:
		sign, exponent, fraction := 1-2*float64(raw[1]>>7), int(raw[1]>>2&0x1f), float64(int(raw[1]&3)<<8|int(raw[0]))
		if exponent == 0x1f {
			return nil
		}
		return float32(sign * math.Ldexp(fraction+float64(min(exponent, 1)<<10), max(exponent, 1)-25))
	case *pqformat.UUIDType:
		return fmt.Sprintf("%x-%x-%x-%x-%x", raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:])
	}
	return value
}

func fromScalar(value any) any {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.String && !utf8.ValidString(v.String()):
		return base64.StdEncoding.EncodeToString([]byte(v.String()))
	case v.Kind() == reflect.String, v.Kind() == reflect.Bool:
		return value
	case v.Kind() == reflect.Slice:
		return fromScalar(string(v.Bytes()))
	case v.CanInt(), v.CanUint():
		return json.Number(fmt.Sprint(value))
	case v.CanFloat() && math.IsNaN(v.Float()): // how pandas marks a missing number
		return nil
	case v.CanFloat() && !math.IsInf(v.Float(), 0):
		return json.Number(strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()))
	}
	return fmt.Sprint(value)
}
