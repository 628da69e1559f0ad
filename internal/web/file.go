package web

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/web/index"
)

// A browser holds all of a file's cases in memory, so a file has at most this many, with at most this much text. The worst are kept.
const maxFileCases, maxFileText = 10_000, 32 << 20

// fileCase is one case of an HTML file: what its script searches, filters and sorts by, and its markup.
type fileCase struct {
	ID string `json:"id"`
	// Words has each of the case's words once, after a space.
	Words  string             `json:"words"`
	Groups []string           `json:"groups,omitempty"`
	Keys   map[string]float64 `json:"keys"`
	Row    template.HTML      `json:"row"`
	Page   template.HTML      `json:"page"`
}

// packedCases is a file's cases as gzipped JSON, and what else the file needs of each. The browser shows fifty at a time, so that
// a large run opens as fast as a small one.
type packedCases struct {
	data  bytes.Buffer
	cases []packedCase
}

type packedCase struct {
	worst       float64
	row         listRow
	groups      []string
	attachments []*eval.Attachment
}

// WriteFile writes a run as one HTML file that needs no network. The runs may stream their results. baseline and gateReport may be nil.
func WriteFile(w io.Writer, run, baseline *eval.Run, gateReport *gate.Report, embed Embedder) (err error) {
	if gateReport, err = withHistories(gateReport, baseline, run); err != nil {
		return err
	}
	p := &runPage{Run: run, State: report.StateOf(run, false), Verdict: newVerdict(gateReport, run), List: caseListing(pageURL{}, run)}
	p.OtherVerdict = report.View{Run: run, Gate: gateReport}.OtherVerdict()
	found := gateReport
	if baseline != nil {
		if p.Difference, found, err = diffRuns(context.Background(), baseline, run, gateReport); err != nil {
			return err
		}
		found = cmp.Or(found, gateReport)
	}
	counts := newScoreCounts(run.Definitions)
	kept, err := p.chooseCases(found, counts)
	if err != nil {
		return err
	}
	p.Summary, p.Listed = newRunSummary(run, counts, p.List), p.Verdict.caseSections(run, p.List)
	packed, err := p.packCases(baseline, found, kept)
	if err != nil {
		return err
	}
	p.List.fillFirstPage(packed.cases)
	body, err := (&page{template: "run", data: p, Title: run.Suite + " · run " + run.ID, InFile: true}).render()
	if err != nil {
		return err
	}
	// The data goes before the script that reads it, and past the templates, which would hold it all in memory.
	at := bytes.LastIndex(body, []byte("</main>"))
	_, headErr := w.Write(body[:at])
	err = cmp.Or(headErr, packed.write(w, embed))
	_, tailErr := w.Write(body[at:])
	return cmp.Or(err, tailErr)
}

// withHistories returns the report with each case's history. Only a report from the store has that already.
func withHistories(r *gate.Report, baseline, run *eval.Run) (_ *gate.Report, err error) {
	if r == nil || r.Histories != nil || r.Baseline == nil || baseline == nil || r.Baseline.RunID != baseline.ID {
		return r, nil
	}
	r = new(*r)
	r.Histories, err = gate.ReadHistories(baseline, run.Definitions)
	return r, err
}

// chooseCases returns the ids of the cases that fit in the file, and has the page say what does not. It also fills in counts.
func (p *runPage) chooseCases(found *gate.Report, counts scoreCounts) (map[string]bool, error) {
	type candidate struct {
		id     string
		worst  float64
		size   int
		broken bool
	}
	var all []candidate
	known := changesByCase(found)
	for d, err := range eachCase(p.Run.EachResult(nil)) {
		if err != nil {
			return nil, err
		}
		c := known(d.results[0].CaseID)
		c.now = d
		counts.add(p.Run.Definitions, d.results)
		all = append(all, candidate{d.results[0].CaseID, c.worstKey(p.Run.Definitions, false), d.textSize(), c.state == stateBroken})
	}
	for i := 0; found != nil && i < len(found.Dataset.Removed); i++ {
		all = append(all, candidate{id: found.Dataset.Removed[i], worst: 1})
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(a.worst, b.worst) })
	kept, size := map[string]bool{}, 0
	for _, id := range p.Verdict.namedCases() { // The page links to these.
		kept[id] = true
	}
	leftOut, broken := 0, 0
	for _, c := range all {
		if size += c.size; kept[c.id] || len(kept) == 0 || len(kept) < maxFileCases && size <= maxFileText {
			kept[c.id] = true
		} else if leftOut++; c.broken {
			broken++
		}
	}
	if leftOut > 0 {
		p.List.Notice = fmt.Sprintf("This file lists only the worst %s of %s, since it holds at most %s cases and %d MiB of their text. "+
			"It leaves out %s, of which %s broke. The figures above cover every case, and assay serve lists them all.",
			eval.Thousands(len(all)-leftOut), eval.Count(len(all), "case"), eval.Thousands(maxFileCases), maxFileText>>20,
			eval.Thousands(leftOut), eval.Thousands(broken))
	}
	return kept, nil
}

// textSize is about how many bytes of text the samples have.
func (d caseSamples) textSize() (size int) {
	for i := range d.results {
		r := &d.results[i]
		size += len(r.Prompt) + len(r.Text) + len(r.Thoughts) + len(strings.Join(r.Context, "")) + r.Trace.Size()
		for _, note := range r.Notes {
			size += len(note.Reason)
		}
	}
	return size + len(eval.Text(d.results[0].Input)) + len(eval.Text(d.results[0].Expected))
}

func (p *runPage) packCases(baseline *eval.Run, found *gate.Report, kept map[string]bool) (*packedCases, error) {
	list, run, packed := p.List, p.Run, &packedCases{}
	compressor := gzip.NewWriter(&packed.data)
	encoder := json.NewEncoder(compressor)
	encoder.SetEscapeHTML(false)
	err := pairCases(baseline, run, found, func(id string) bool { return kept[id] }, func(c caseData) error {
		item := c.indexItem(run, false)
		r := item.Row.(listRow)
		view := c.newPage(baseline, run, p.Verdict.recordings(), r.States)
		view.BackText, view.Inputs.InFile = "Run "+run.ID, true
		view.Neighbours = neighbours{List: list.href(), Previous: "#", Next: "#", Total: 1}
		row, err := renderTemplate("row", list.viewRow(r, -1))
		detail, detailErr := renderTemplate("case", view)
		words := slices.Compact(slices.Sorted(index.Words(strings.Join(item.Text, "\n"))))
		packed.cases = append(packed.cases, packedCase{item.Keys[worstKey], r, item.Groups, view.Inputs.attachments()})
		encoded := fileCase{item.ID, " " + strings.Join(words, " "), item.Groups, item.Keys, row, detail}
		return errors.Join(err, detailErr, encoder.Encode(encoded))
	})
	slices.SortStableFunc(packed.cases, func(a, b packedCase) int { return cmp.Compare(a.worst, b.worst) })
	return packed, errors.Join(err, compressor.Close())
}

// write writes the elements that the file's script reads.
func (p *packedCases) write(w io.Writer, embed Embedder) error {
	if err := writeData(w, "cases", map[string]any{"pageSize": pageSize, "worstKey": worstKey, "cases": p.data.Bytes()}); err != nil {
		return err
	}
	return writeAttachments(w, p.cases, embed)
}

// writeData writes a value as JSON in a script element. The encoder escapes <, so no text can end that element.
func writeData(w io.Writer, id string, value any) error {
	_, startErr := fmt.Fprintf(w, `<script type="application/json" id="%s">`, id)
	err := json.NewEncoder(w).Encode(value)
	_, endErr := io.WriteString(w, "</script>\n")
	return cmp.Or(startErr, err, endErr)
}

// fillFirstPage lists the first of cases, which are the worst. A browser without JavaScript shows only these.
func (l *listing) fillFirstPage(cases []packedCase) {
	groups := map[string]int{"": len(cases)}
	var rows []listRow
	for _, c := range cases {
		for _, group := range slices.Compact(slices.Sorted(slices.Values(c.groups))) {
			groups[group]++
		}
		if len(rows) < pageSize {
			rows = append(rows, c.row)
		}
	}
	l.fill(rows, len(cases), groups, groups)
}
