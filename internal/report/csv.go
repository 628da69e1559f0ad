package report

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// CSV writes a row for each sample. An unknown figure is an empty cell, as is a score with no value, whose note says why.
func (v View) CSV(w io.Writer) error {
	header := []string{"case_id", "draw", "tags", "difficulty", "input", "expected", "output", "error", "tokens", "latency_ms", "cost_usd"}
	streamed := slices.ContainsFunc(v.Run.Results, func(r eval.Result) bool { return r.FirstTokenMS != nil })
	if streamed {
		header = append(header, "first_token_ms")
	}
	var values []string
	for _, d := range v.Run.Definitions {
		if !d.AggregateOnly {
			values, header = append(values, d.Name), append(header, d.Name, d.Name+"_note")
		}
	}
	changes := map[string]string{}
	if v.Gate != nil {
		header = append(header, "change")
		for i, cases := range [][]gate.CaseChange{v.Gate.Flaky, v.Gate.Fixed, v.Gate.Broken} {
			for _, c := range cases {
				changes[c.CaseID] = []string{"flaky", "fixed", "broken"}[i]
			}
		}
	}
	records := [][]string{header}
	for i := range v.Run.Results {
		r := &v.Run.Results[i]
		tokens := ""
		if total, _, _ := r.TokenCounts(); total != nil {
			tokens = strconv.Itoa(*total)
		}
		record := []string{
			r.CaseID, strconv.Itoa(r.Repeat), strings.Join(r.Tags, ", "), r.Difficulty, eval.Text(r.Input), eval.Text(r.Expected),
			r.ReportText(), r.Error, tokens, formatExact(r.LatencyMS), formatExact(r.CostUSD),
		}
		if streamed {
			record = append(record, formatExact(r.FirstTokenMS))
		}
		for _, name := range values {
			record = append(record, formatExact(lookup(r.Scores, name)), noteText(r.Notes[name]))
		}
		record = append(record, changes[r.CaseID])[:len(header)]
		for column, text := range record {
			record[column] = EscapeControls(text)
		}
		records = append(records, record)
	}
	_, err := w.Write(dataset.EncodeCSV(records))
	return err
}

func formatExact(value *float64) string {
	if value == nil {
		return ""
	}
	return strconv.FormatFloat(*value, 'f', -1, 64)
}

func noteText(note eval.Note) string {
	if note.Status == eval.Scored || note.Status == "" {
		return note.Reason
	}
	return strings.TrimSuffix(string(note.Status)+": "+note.Reason, ": ")
}
