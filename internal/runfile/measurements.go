package runfile

import (
	"bufio"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
)

// measurementsKey is where a baseline keeps what was measured of each sample.
const measurementsKey = "per_sample"

var measurementNames = [...]string{"latency_ms", "first_token_ms", "cost_usd", "tokens"}

// measurements holds a list for each of measurementNames, with an entry for each row. NaN stands for unknown.
type measurements [len(measurementNames)][]float64

// take moves an output's measurements to the end of the lists.
func (m *measurements) take(o *eval.Output) {
	var tokens *float64
	if o.Tokens != 0 {
		tokens = new(float64(o.Tokens))
	}
	for i, value := range [...]*float64{o.LatencyMS, o.FirstTokenMS, o.CostUSD, tokens} {
		if value == nil {
			value = new(math.NaN())
		}
		m[i] = append(m[i], *value)
	}
	o.LatencyMS, o.FirstTokenMS, o.CostUSD, o.Tokens = nil, nil, nil, 0
}

// give returns to an output the measurements of its row.
func (m *measurements) give(o *eval.Output, row int) {
	var tokens *float64
	for i, field := range [...]**float64{&o.LatencyMS, &o.FirstTokenMS, &o.CostUSD, &tokens} {
		if row < len(m[i]) && !math.IsNaN(m[i][row]) {
			*field = new(m[i][row])
		}
	}
	if tokens != nil {
		o.Tokens = int(*tokens)
	}
}

// write adds the lists to a file, each on one line. It leaves out a list in which nothing is known.
func (m *measurements) write(w *bufio.Writer) error {
	separator := ",\n  \"" + measurementsKey + "\": {"
	for i, list := range m {
		if !slices.ContainsFunc(list, func(v float64) bool { return !math.IsNaN(v) }) {
			continue
		}
		fmt.Fprintf(w, "%s\n    %q: [", separator, measurementNames[i])
		for row, v := range list {
			text := "null"
			if !math.IsNaN(v) {
				text = strconv.FormatFloat(v, 'f', -1, 64)
			}
			if row > 0 {
				_ = w.WriteByte(',')
			}
			_, _ = w.WriteString(text)
		}
		separator = ","
		_ = w.WriteByte(']')
	}
	if separator != "," {
		return nil
	}
	_, err := w.WriteString("\n  }")
	return err
}

// readMeasurements finds the lists in a baseline's text. Its error is a rowError.
func readMeasurements(file []byte, rows int) (m measurements, err error) {
	lists := gjson.GetBytes(file, measurementsKey)
	for i, name := range measurementNames {
		list := lists.Get(name)
		if !list.Exists() {
			continue
		}
		m[i] = make([]float64, 0, rows)
		for _, entry := range list.ForEach {
			value := math.NaN()
			if entry.Type == gjson.Number {
				value = entry.Num
			}
			m[i] = append(m[i], value)
		}
		if len(m[i]) != rows {
			return m, rowError{fmt.Sprintf(`%q has %d entries in %q, but "per_case_results" has %d rows`,
				measurementsKey, len(m[i]), name, rows), -1}
		}
	}
	return m, nil
}
