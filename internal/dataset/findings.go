package dataset

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/eval"
)

// CaseRef identifies a case by its id and line.
type CaseRef struct {
	ID   string `json:"id"`
	Line int    `json:"line"`
}

func refOf(c *eval.Case) CaseRef { return CaseRef{ID: c.ID, Line: c.Position.Line} }

// Duplicate is a case with the same question as an earlier one, ignoring letter case, spacing and final punctuation.
type Duplicate struct {
	CaseRef
	Of CaseRef `json:"of"`
	// Conflict means that the two expect different answers.
	Conflict bool `json:"conflict"`
}

// DatedCase is a case with the date of its last review, as written.
type DatedCase struct {
	CaseRef
	Date string `json:"date"`
}

// Misspelling is an unknown field whose name is one or two edits away from one of assay's own.
type Misspelling struct {
	CaseRef
	Field string `json:"field"`
	Known string `json:"known"`
	Cases int    `json:"cases"`
}

// Findings lists likely mistakes in a dataset: duplicates, stale cases and misspelt fields. Add each case in order.
type Findings struct {
	// Since is the cut-off: a case is stale if it was last reviewed before this time.
	Since      time.Time   `json:"since"`
	Cases      int         `json:"cases"`
	Duplicates []Duplicate `json:"duplicates"`
	// Stale cases have a reviewed_at before Since, or have none and an added_at before Since.
	Stale []DatedCase `json:"stale"`
	// BadDates have a date that is ambiguous or invalid.
	BadDates     []DatedCase   `json:"bad_dates"`
	Undated      []CaseRef     `json:"undated"`
	Misspellings []Misspelling `json:"misspellings"`

	byQuestion map[string]firstCase
}

// firstCase is the first case that had a given question, with a hash of the answer that it expects.
type firstCase struct {
	CaseRef
	answer string
}

// Add checks the next case.
func (f *Findings) Add(c *eval.Case) {
	f.Cases++
	f.checkDuplicate(c)
	f.checkAge(c)
	for _, field := range slices.Sorted(maps.Keys(c.Fields)) {
		if i := slices.IndexFunc(f.Misspellings, func(m Misspelling) bool { return m.Field == field }); i >= 0 {
			f.Misspellings[i].Cases++
		} else if known := intendedField(field); known != "" && !c.Has(known) {
			f.Misspellings = append(f.Misspellings, Misspelling{CaseRef: refOf(c), Field: field, Known: known, Cases: 1})
		}
	}
}

func (f *Findings) checkDuplicate(c *eval.Case) {
	question, answer := map[string]string{}, map[string]string{}
	for name, value := range c.Fields {
		if name == "input" {
			value = c.InputIdentity()
		}
		switch text := NormalizeText(eval.Text(value)); {
		case text == "" || eval.IsBookkeeping(name):
		case slices.Contains([]string{"expected", "must_include", "max_lines", "test", "checks"}, name):
			answer[name] = text
		default:
			question[name] = text
		}
	}
	key, this := eval.Fingerprint(question), firstCase{refOf(c), eval.Fingerprint(answer)}
	if first, repeated := f.byQuestion[key]; repeated {
		f.Duplicates = append(f.Duplicates, Duplicate{CaseRef: this.CaseRef, Of: first.CaseRef, Conflict: first.answer != this.answer})
		return
	}
	if f.byQuestion == nil {
		f.byQuestion = map[string]firstCase{}
	}
	f.byQuestion[key] = this
}

// NormalizeText folds case and spacing and trims final punctuation. It keeps other punctuation, since 1+1 and 1-1 are different.
func NormalizeText(text string) string {
	text = strings.Join(strings.Fields(cases.Fold().String(norm.NFKC.String(text))), " ")
	if trimmed := strings.TrimRight(text, " .?!。"); trimmed != "" {
		return trimmed
	}
	return text
}

func (f *Findings) checkAge(c *eval.Case) {
	written := cmp.Or(strings.TrimSpace(c.Text("reviewed_at")), strings.TrimSpace(c.Text("added_at")))
	switch day, ok := parseDate(written); {
	case written == "":
		f.Undated = append(f.Undated, refOf(c))
	case !ok:
		f.BadDates = append(f.BadDates, DatedCase{refOf(c), written})
	case !day.AddDate(0, 0, 1).After(f.Since):
		f.Stale = append(f.Stale, DatedCase{refOf(c), written})
	}
}

// parseDate reads a date whose year comes first or whose month is a word, and ignores any time after it. It rejects 01/02/2026, which
// could mean two different days.
func parseDate(text string) (time.Time, bool) {
	parts := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) && !unicode.Is(unicode.Latin, r) })
	if len(parts) > 2 {
		parts = parts[:3]
		parts[2], _, _ = strings.Cut(parts[2], "T")
	}
	for _, layout := range []string{"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"} {
		if day, err := time.Parse(layout, strings.Join(parts, " ")); err == nil {
			return day, true
		}
	}
	return time.Time{}, false
}

// intendedField returns the known field that a name is probably a misspelling of, or "".
func intendedField(field string) string {
	known := eval.KnownFields()
	if len(field) < 3 || slices.Contains(known, field) || field == "text" || field == "content" { // real words, not typos
		return ""
	}
	nearest := eval.Nearest(field, known)
	if distance := levenshtein.ComputeDistance(field, nearest); distance > 2 || distance == 2 && len(field) < 7 {
		return ""
	}
	return nearest
}
