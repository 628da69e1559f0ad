package logs

import (
	"maps"
	"regexp"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// PersonalData is one kind of text that may identify a person or open an account, and where it was found.
type PersonalData struct {
	What string
	// Pattern matches it, and suits redact.
	Pattern string
	Cases   []string
}

var personalPatterns = []PersonalData{
	{What: "an email address", Pattern: `[\w.+-]+@[\w-]+(\.[\w-]+)+`},
	{What: "a card number", Pattern: `\b[2-6]\d{3}([ -]?\d{4}){2}[ -]?\d{3,4}\b`},
	{What: "a phone number", Pattern: `\+\d[\d ()-]{7,16}\d|\(\d{3}\) ?\d{3}-\d{4}|\b(\d{3}[-.]\d{3}[-.]|0\d{1,3}-\d{2,4}-)\d{4}\b`},
	{What: "a national id number", Pattern: `\b(\d{3}-\d{2}-\d{4}|\d{6}-[1-4]\d{6})\b`},
	{What: "a bank account number", Pattern: `\b[A-Z]{2}\d{2}( ?[A-Z\d]{4}){3,7}( ?\d{1,3})?\b`},
	{What: "an IP address", Pattern: `\b(\d{1,3}\.){3}\d{1,3}\b`},
	{What: "an API key or a token", Pattern: `\b(sk-[\w-]{20,}|AKIA[A-Z\d]{16}|gh[pousr]_\w{30,}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]+)`},
}

// FindPersonalData looks through rows that Entry.Row made. It finds only what has a fixed form, and so no names or addresses.
func FindPersonalData(rows []map[string]any) (found []PersonalData) {
	texts := make([]string, len(rows))
	for i, row := range rows {
		logged := maps.Clone(row)
		maps.DeleteFunc(logged, func(name string, _ any) bool { return slices.Contains([]string{"id", "source", "notes"}, name) })
		var value any
		_ = eval.DecodeJSON([]byte(eval.Text(logged)), &value) // What was encoded can be decoded.
		eval.MapLeaves(value, func(leaf any) any {
			texts[i] += eval.Text(leaf) + "\n"
			return leaf
		})
	}
	for _, kind := range personalPatterns {
		// The digits after a decimal point are no card's.
		pattern := regexp.MustCompile(`(^|[^.\d]|\D\.)(` + kind.Pattern + `)`)
		for i, text := range texts {
			if pattern.MatchString(text) {
				kind.Cases = append(kind.Cases, eval.Text(rows[i]["id"]))
			}
		}
		if kind.Cases != nil {
			found = append(found, kind)
		}
	}
	return found
}
