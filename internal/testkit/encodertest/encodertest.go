// Package encodertest finds models for tests. Only tests may import it.
package encodertest

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/internal/encoder/hub"
	"github.com/assay/assay/internal/testkit"
)

// Tiny returns the folder of a small random model: bert, distilbert, roberta or
// sentences. scripts/bertscore/tiny_models.py makes them.
func Tiny(name string) string { return testkit.Root("internal", "encoder", "testdata", name) }

// File returns a file of a tiny model or, for a name with a slash, of a model on
// the hub. Only a strict run downloads; any other skips what is not in the cache.
func File(tb testing.TB, model, file string) string {
	tb.Helper()
	if !strings.Contains(model, "/") {
		return Tiny(model + "/" + file)
	}
	client := hub.FromEnvironment(os.Getenv, io.Discard)
	client.Offline = client.Offline || !testkit.Strict()
	repository, err := client.Repository(model)
	if err != nil {
		tb.Fatal(err)
	}
	path, err := repository.Path(tb.Context(), file)
	if err != nil {
		testkit.Missing(tb, "a real model is needed, which ASSAY_TEST_STRICT=1 downloads: %v", err)
	}
	return path
}

// Copy returns a copy of a tiny model, in which each edit (a file, a text in
// it, and a replacement) has been made.
func Copy(tb testing.TB, name string, edits ...[3]string) string {
	tb.Helper()
	// Not tb.TempDir, which fails a test on Windows if a model still has its weights open.
	folder, err := os.MkdirTemp("", "model")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = os.RemoveAll(folder) })
	if err := os.CopyFS(folder, os.DirFS(Tiny(name))); err != nil {
		tb.Fatal(err)
	}
	for _, edit := range edits {
		data, err := os.ReadFile(folder + "/" + edit[0])
		if err != nil || !strings.Contains(string(data), edit[1]) {
			tb.Fatalf("%s has no %q (%v)", edit[0], edit[1], err)
		}
		testkit.Write(tb, folder, edit[0], strings.Replace(string(data), edit[1], edit[2], 1))
	}
	return folder
}
