package pipeline

import (
	"testing"

	"github.com/assay/assay/internal/testkit"
)

func TestATinyAmountIsNotShownAsZero(t *testing.T) {
	for usd, want := range map[float64]string{0: "$0", 0.000023: "$0.000023", 0.0034: "$0.0034", 12.5: "$12.5000"} {
		testkit.Equal(t, "the amount", formatUSD(usd), want)
	}
}
