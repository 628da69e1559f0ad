package judge

import (
	"fmt"
	"strconv"

	"github.com/assay/assay/internal/metric/judge/judgekit"
)

// verdict is a judge's yes or no on one of several numbered things, such as claims or passages.
type verdict struct {
	holds  bool
	reason string
}

// verdictsSchema describes a list of verdicts. thing is the key of each one's number, and question the key of its yes or no.
func verdictsSchema(thing, question string) []byte {
	item := judgekit.Schema(
		judgekit.Property{Name: thing, Schema: `{"type":"integer"}`}, judgekit.ReasonProperty,
		judgekit.Property{Name: question, Schema: `{"type":"boolean"}`},
	)
	return judgekit.Schema(judgekit.Property{Name: "verdicts", Schema: `{"type":"array","items":` + string(item) + `}`})
}

// parseVerdicts accepts nothing but exactly one verdict for each of n things, and returns them in order.
func parseVerdicts(text string, n int, thing, question string) ([]verdict, error) {
	object, err := judgekit.FindObject(text, "verdicts")
	if err != nil {
		return nil, err
	}
	entries, _ := object["verdicts"].([]any)
	if len(entries) != n {
		return nil, fmt.Errorf("it must have one verdict for each %s, and has %d for %d", thing, len(entries), n)
	}
	seen, verdicts := make([]bool, n), make([]verdict, n)
	for i, entry := range entries {
		item := judgekit.AsObject(entry)
		if number, err := strconv.Atoi(item.Text(thing)); err == nil {
			i = number - 1
		}
		if i < 0 || i >= n || seen[i] {
			return nil, fmt.Errorf("its verdicts do not name each %s once", thing)
		}
		holds, err := strconv.ParseBool(item.Text(question))
		if err != nil {
			return nil, fmt.Errorf("its verdict on %s %d is neither true nor false", thing, i+1)
		}
		seen[i], verdicts[i] = true, verdict{holds, item.Text("reason")}
	}
	return verdicts, nil
}
