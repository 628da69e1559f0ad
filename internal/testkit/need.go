// Package testkit holds what the tests of several packages share. Only tests
// may import it or its subpackages.
package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Strict reports whether a missing prerequisite fails a test instead of
// skipping it. CI sets ASSAY_TEST_STRICT, so a skip there cannot hide a gap.
func Strict() bool { return os.Getenv("ASSAY_TEST_STRICT") != "" }

// Missing ends a test that lacks a prerequisite: it skips, or fails when Strict.
func Missing(tb testing.TB, format string, args ...any) {
	tb.Helper()
	reason := fmt.Sprintf(format, args...)
	if Strict() {
		tb.Fatalf("missing prerequisite: %s", reason)
	}
	tb.Skip(reason)
}

// Program returns the path of the first of names that is on PATH.
func Program(tb testing.TB, names ...string) string {
	tb.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(tb, "%s is not on PATH", names[0])
	return ""
}

// Env returns a variable that names a prerequisite, such as a server's address.
func Env(tb testing.TB, name, what string) string {
	tb.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(tb, "%s is not set (%s)", name, what)
	}
	return value
}

// root is found before any test can change the working folder, which starts as the folder of the test's package.
var root = func() string {
	dir := Must(os.Getwd())
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Root returns the path of a file of the project, or with no argument its top folder.
func Root(elem ...string) string {
	return filepath.Join(append([]string{root}, elem...)...)
}
