package wire

import (
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
)

func TestASchemasPropertiesAreSentInTheOrderOfRequired(t *testing.T) {
	const schema = `[{"properties":{"why":{"properties":{"z":{"maximum":1.50},"a":{}},"required":["z"]},"answer":{},"b":{},"c":{}},` +
		`"required":["why","answer"]}]`
	var value any
	testkit.Check(eval.DecodeJSON([]byte(schema), &value))
	testkit.Equal(t, "the request", string(testkit.Must(Marshal(UserValue(value)))), schema)
}
