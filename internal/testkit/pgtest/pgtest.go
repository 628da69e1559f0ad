// Package pgtest gives tests PostgreSQL databases of their own.
package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/testkit"
)

// NewDatabase creates an empty database on the server that ASSAY_TEST_POSTGRES names,
// drops it when the test ends, and returns its URL.
func NewDatabase(tb testing.TB) string {
	tb.Helper()
	server := testkit.Env(tb, "ASSAY_TEST_POSTGRES", "a superuser's postgres:// URL")
	address, err := url.Parse(server)
	if err != nil {
		tb.Fatal("ASSAY_TEST_POSTGRES is not a URL")
	}
	name := "assay_test_" + strings.ToLower(rand.Text())
	Exec(tb, server, "CREATE DATABASE "+name)
	tb.Cleanup(func() { Exec(tb, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	address.Path = "/" + name
	return address.String()
}

// OnBothStores runs test in parallel on a new SQLite store and a new PostgreSQL one.
func OnBothStores(t *testing.T, test func(t *testing.T, location string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, filepath.Join(t.TempDir(), "assay.db"))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, NewDatabase(t))
	})
}

// Exec runs one statement on the database at a URL.
func Exec(tb testing.TB, address, statement string) {
	tb.Helper()
	ctx := context.Background() // The test's own context has ended when its clean-ups run.
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		tb.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		tb.Fatal(err)
	}
}
