package catalog

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// date is a date in a table. It starts at midnight UTC.
type date struct{ start time.Time }

func (d *date) UnmarshalText(text []byte) (err error) {
	d.start, err = time.Parse(time.DateOnly, string(text))
	return err
}

// table finds the value of a provider's model, by its whole name.
type table[T any] func(provider, name string) (T, bool)

// newTable reads a generated file only as far as it is asked: a provider's
// names when the first of them is looked up, and a row when it is found.
// A line has a provider, a model's names and a JSON row, with tabs between them.
func newTable[Row, T any](text string, convert func(Row) T) table[T] {
	index := func(lines []string) map[string]func() T {
		values := make(map[string]func() T, len(lines))
		for _, line := range lines {
			names, encoded, _ := strings.Cut(line, "\t")
			value := sync.OnceValue(func() T {
				var row Row
				if err := json.Unmarshal([]byte(encoded), &row, json.RejectUnknownMembers(true)); err != nil {
					panic(fmt.Sprintf("the catalog's row for %s: %v", names, err)) // A test reads every row.
				}
				return convert(row)
			})
			for name := range strings.SplitSeq(names, " ") {
				values[name] = value
			}
		}
		return values
	}
	providers := map[string]func() map[string]func() T{}
	lines := map[string][]string{}
	for line := range strings.Lines(text) {
		if provider, rest, isRow := strings.Cut(line, "\t"); isRow {
			lines[provider] = append(lines[provider], rest)
		}
	}
	for provider, own := range lines {
		providers[provider] = sync.OnceValue(func() map[string]func() T { return index(own) })
	}
	return func(provider, name string) (value T, found bool) {
		if names := providers[provider]; names != nil {
			if row := names()[name]; row != nil {
				return row(), true
			}
		}
		return value, false
	}
}
