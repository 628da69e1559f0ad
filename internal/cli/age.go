package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// parseOlderThan reads --older-than, and gives it in words too.
func parseOlderThan(text string) (age time.Duration, words string, _ error) {
	if number, ok := strings.CutSuffix(text, "M"); ok && number != "" && strings.Trim(number, "0123456789.") == "" {
		return 0, "", problem.New(fmt.Sprintf("--older-than %q could mean minutes or months", text),
			fmt.Sprintf("write %[1]sm for %[1]s minutes, or %[1]smo for %[1]s months", number))
	}
	age, ok := eval.ParseDuration(text)
	if !ok {
		return 0, "", problem.New(fmt.Sprintf("--older-than %q is not a length of time", text),
			"write a number and a unit: s, m (minutes), h, d, w, mo (months) or y, as in 12h or 6mo")
	}
	units := map[string]string{"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}
	var terms []string
	for _, term := range regexp.MustCompile(`([0-9.]+)([^0-9.]*)`).FindAllStringSubmatch(text, -1) {
		switch n, _ := strconv.ParseFloat(term[1], 64); {
		case units[term[2]] == "":
			terms = append(terms, term[0])
		case n == 1:
			terms = append(terms, term[1]+" "+units[term[2]])
		default:
			terms = append(terms, term[1]+" "+units[term[2]]+"s")
		}
	}
	return age, strings.Join(terms, " "), nil
}

// parseMaxAge reads --max-age, with days as the default unit and no minutes, since 6m would be taken for half a year.
func parseMaxAge(text string) (time.Duration, error) {
	spelled := text
	if _, err := strconv.Atoi(text); err == nil {
		spelled += "d"
	}
	if age, ok := eval.ParseDuration(spelled); ok && !strings.HasSuffix(text, "m") && !strings.HasSuffix(text, "s") {
		return age, nil
	}
	return 0, problem.New("--max-age is "+eval.Quote(text), "give hours, days, weeks, months or years, such as 90d or 6mo")
}
