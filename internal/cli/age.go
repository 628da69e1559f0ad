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

// ageUnits gives each unit's name, and the hours of those that time.ParseDuration lacks.
var ageUnits = map[string]struct {
	name  string
	hours float64
}{
	"s": {"second", 0}, "m": {"minute", 0}, "h": {"hour", 0},
	"d": {"day", 24}, "w": {"week", 7 * 24}, "mo": {"month", 30 * 24}, "y": {"year", 365 * 24},
}

// parseAge reads a duration, which may also be in days, weeks, months or years, and gives it in words too.
func parseAge(text string) (age time.Duration, words string, _ error) {
	if number, ok := strings.CutSuffix(text, "M"); ok && number != "" && strings.Trim(number, "0123456789.") == "" {
		return 0, "", problem.New(fmt.Sprintf("--older-than %q could mean minutes or months", text),
			fmt.Sprintf("write %[1]sm for %[1]s minutes, or %[1]smo for %[1]s months", number))
	}
	var parts []string
	spelled := regexp.MustCompile(`[0-9.]+[^0-9.]*`).ReplaceAllStringFunc(text, func(part string) string {
		suffix := strings.TrimLeft(part, "0123456789.")
		number := strings.TrimSuffix(part, suffix)
		n, err := strconv.ParseFloat(number, 64)
		unit, known := ageUnits[suffix]
		switch {
		case !known || err != nil:
			parts = append(parts, part)
			return part
		case n != 1:
			unit.name += "s"
		}
		if parts = append(parts, number+" "+unit.name); unit.hours > 0 {
			return fmt.Sprintf("%fh", n*unit.hours)
		}
		return part
	})
	age, err := time.ParseDuration(spelled)
	if err != nil || age < 0 {
		return 0, "", problem.New(fmt.Sprintf("--older-than %q is not a length of time", text),
			"write a number and a unit: s, m (minutes), h, d, w, mo (months) or y, as in 12h or 6mo")
	}
	return age, strings.Join(parts, " "), nil
}

// parseMaxAge is parseAge with days as the default unit and no minutes, since 6m would be taken for half a year.
func parseMaxAge(text string) (time.Duration, error) {
	spelled := text
	if _, err := strconv.Atoi(text); err == nil {
		spelled += "d"
	}
	if age, _, err := parseAge(spelled); err == nil && !strings.HasSuffix(text, "m") && !strings.HasSuffix(text, "s") {
		return age, nil
	}
	return 0, problem.New("--max-age is "+eval.Quote(text), "give hours, days, weeks, months or years, such as 90d or 6mo")
}
