package composite

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
)

// gradeSummary gives 0 to a summary that is too long, and otherwise the share of the must_include phrases that it has.
func gradeSummary(in *metric.Input) (eval.Score, error) {
	lines := 0
	for line := range strings.FieldsFuncSeq(in.Text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.TrimSpace(line) != "" {
			lines++
		}
	}
	if limit, err := strconv.Atoi(in.Case.Text("max_lines")); err == nil && lines > limit {
		return metric.Fail(fmt.Sprintf("%d lines, and max_lines is %v", lines, limit)), nil
	}
	phrases := text.List(in.Case.Fields["must_include"])
	output := text.NFC(in.Text)
	var missing []string
	for _, phrase := range phrases {
		if !strings.Contains(output, text.NFC(phrase)) {
			missing = append(missing, phrase)
		}
	}
	if len(missing) == 0 {
		return metric.Pass(), nil
	}
	return metric.Partial(float64(len(phrases)-len(missing))/float64(len(phrases)), "missing "+text.QuoteAll(missing)), nil
}
