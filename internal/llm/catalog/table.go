package catalog

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"
)

// date is a day in a table. It starts at midnight UTC.
type date struct{ start time.Time }

func (d *date) UnmarshalText(text []byte) (err error) {
	d.start, err = time.Parse(time.DateOnly, string(text))
	return err
}

// table looks up the value of a provider's model by the model's exact name.
type table[T any] func(provider, name string) (T, bool)

// newTable reads a generated file, each line of which has a provider, a model's names and a JSON row, with tabs between them.
// To keep start-up fast, it indexes a provider's names at the first lookup of one, and decodes a row when it is first found.
func newTable[Row, T any](text string, convert func(Row) T) table[T] {
	lines := map[string][]string{}
	for line := range strings.Lines(text) {
		if provider, rest, isRow := strings.Cut(line, "\t"); isRow {
			lines[provider] = append(lines[provider], rest)
		}
	}
	indexes := map[string]func() map[string]func() T{}
	for provider := range lines {
		indexes[provider] = sync.OnceValue(func() map[string]func() T { return indexByName(lines[provider], convert) })
	}
	return func(provider, name string) (value T, found bool) {
		if index := indexes[provider]; index != nil && index()[name] != nil {
			return index()[name](), true
		}
		return value, false
	}
}

// indexByName maps each model name in a provider's lines to a function that decodes its row.
func indexByName[Row, T any](lines []string, convert func(Row) T) map[string]func() T {
	index := make(map[string]func() T, len(lines))
	for _, line := range lines {
		names, encoded, _ := strings.Cut(line, "\t")
		decode := sync.OnceValue(func() T {
			var row Row
			decoder := json.NewDecoder(strings.NewReader(encoded))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&row); err != nil {
				panic(fmt.Sprintf("the catalog's row for %s: %v", names, err)) // A test reads every row.
			}
			return convert(row)
		})
		for name := range strings.SplitSeq(names, " ") {
			index[name] = decode
		}
	}
	return index
}
