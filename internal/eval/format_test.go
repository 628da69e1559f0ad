package eval

import (
	"testing"

	"github.com/assay/assay/internal/testkit"
)

func TestCount(t *testing.T) {
	got := []string{Count(1, "retry"), Count(0, "retry"), Count(2, "entry"), Count(2, "day"), Count(1200, "case")}
	testkit.Equal(t, "counts", got, []string{"1 retry", "0 retries", "2 entries", "2 days", "1,200 cases"})
}

func TestListFirst(t *testing.T) {
	names := []string{"a", "b", "c"}
	testkit.Equal(t, "over the limit", ListFirst(names, 2, Quote), `"a", "b" and 1 more`)
	testkit.Equal(t, "at the limit", ListFirst(names, 3, nil), "a, b, c")
}
