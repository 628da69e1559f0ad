package eval

import (
	"strings"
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

func TestLongTextsAreShownWhereTheyDiffer(t *testing.T) {
	opening := strings.Repeat("같은 ", 500)
	before, after := ClipPair(opening+"yes", opening+"no, and so on and on", 12)
	testkit.Equal(t, "clipped", []string{before, after}, []string{"…같은 yes", "…같은 no, and …"})
	testkit.Equal(t, "quoted", Mismatch(opening+"yes", opening+"no"), `expected "…같은 같은 같은 같은 같은 yes", got "…같은 같은 같은 같은 같은 no"`)
	before, after = ClipPair("it is a yes", "it is a yen", 12)
	testkit.Equal(t, "texts that fit", []string{before, after}, []string{"it is a yes", "it is a yen"})
}
