package testkit

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"
)

// Shared returns the path of a reference data file, which lives in
// ../shared/data beside the project and is never copied into it.
func Shared(tb testing.TB, name string) string {
	tb.Helper()
	path := Root("..", "shared", "data", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Missing(tb, "the reference data ../shared/data/%s is absent", name)
	}
	return path
}

// Rows decodes every row of a JSON Lines file of the reference data, which may be gzipped.
func Rows[T any](tb testing.TB, name string) []T {
	tb.Helper()
	file, err := os.Open(Shared(tb, name))
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	var text io.Reader = file
	if filepath.Ext(name) == ".gz" {
		text = Must(gzip.NewReader(file))
	}
	var rows []T
	for decoder := json.NewDecoder(text); decoder.More(); {
		var row T
		if err := decoder.Decode(&row); err != nil {
			tb.Fatalf("%s: %v", name, err)
		}
		rows = append(rows, row)
	}
	return rows
}

// Write puts content in a file under dir, making folders as needed, and returns its path.
func Write(tb testing.TB, dir, name, content string) string {
	tb.Helper()
	path := filepath.Join(dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		tb.Fatal(err)
	}
	return path
}
