package web

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/web/index"
)

// fileCases holds every case of an HTML file. The browser keeps them as data and shows
// fifty at a time, so that a large run opens as fast as a small one.
type fileCases struct {
	PageSize int        `json:"pageSize"`
	WorstKey string     `json:"worstKey"`
	Items    []fileCase `json:"items"`
	// Markup is gzipped JSON: for each item, its row and its page.
	Markup []byte `json:"markup"`
	// Attachments are keyed by their SHA-256.
	Attachments map[string]embeddedAttachment `json:"attachments"`
}

// fileCase is what the file's script searches, filters and sorts by.
type fileCase struct {
	ID     string             `json:"id"`
	Text   string             `json:"text"`
	Groups []string           `json:"groups,omitempty"`
	Keys   map[string]float64 `json:"keys"`

	row         listRow
	attachments []*eval.Attachment
}

// WriteFile writes a run, with its results, as one HTML file that needs no network. baseline and gateReport may be nil.
func WriteFile(w io.Writer, run, baseline *eval.Run, gateReport *gate.Report, embed Embedder) (err error) {
	if gateReport, err = withHistories(gateReport, baseline, run); err != nil {
		return err
	}
	p, found := &runPage{Run: run, Verdict: newVerdict(gateReport, run), List: caseListing(pageURL{}, run)}, gateReport
	if baseline != nil {
		if p.Difference, found, err = diffRuns(context.Background(), baseline, run, gateReport); err != nil {
			return err
		}
	}
	counts := newScoreCounts(run.Definitions)
	counts.add(run.Definitions, run.Results)
	p.Summary, p.Listed = newRunSummary(run, counts, p.List), p.Verdict.caseSections(run, p.List)
	cases, err := packCases(p, baseline, pairCases(baseline, run, cmp.Or(found, gateReport)))
	if err == nil {
		err = cases.embedAttachments(embed)
	}
	if err != nil {
		return err
	}
	p.List.fillFirstPage(cases.Items)
	body, err := (&page{template: "run", data: p, Title: run.Suite + " · run " + run.ID, Cases: cases}).render()
	if err == nil {
		_, err = w.Write(body)
	}
	return err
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

func packCases(p *runPage, baseline *eval.Run, all []caseData) (*fileCases, error) {
	list, run := p.List, p.Run
	cases := &fileCases{PageSize: pageSize, WorstKey: worstKey, Items: []fileCase{}}
	markup := [][2]template.HTML{}
	for _, c := range all {
		item := c.indexItem(run, false)
		r := item.Row.(listRow)
		view := c.newPage(baseline, run, p.Verdict.recordings(), r.States)
		view.BackText, view.Neighbours.List, view.Inputs.InFile = "Run "+run.ID, list.href(), true
		listed, err := renderTemplate("row", list.viewRow(r, -1))
		detail, detailErr := renderTemplate("case", view)
		if err := errors.Join(err, detailErr); err != nil {
			return nil, err
		}
		slices.Sort(item.Text)
		text := index.Fold(strings.Join(slices.Compact(item.Text), "\n"))
		cases.Items = append(cases.Items, fileCase{item.ID, text, item.Groups, item.Keys, r, view.Inputs.attachments()})
		markup = append(markup, [2]template.HTML{listed, detail})
	}
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	encoder := json.NewEncoder(compressor)
	encoder.SetEscapeHTML(false)
	err := errors.Join(encoder.Encode(markup), compressor.Close())
	cases.Markup = packed.Bytes()
	return cases, err
}

// fillFirstPage lists the worst cases. A browser without JavaScript shows only these.
func (l *listing) fillFirstPage(items []fileCase) {
	groups := map[string]int{}
	var rows []listRow
	for _, item := range worstFirst(items) {
		for _, group := range slices.Compact(slices.Sorted(slices.Values(item.Groups))) {
			groups[group]++
		}
		if len(rows) < pageSize {
			rows = append(rows, item.row)
		}
	}
	l.fill(rows, len(items), len(items), groups)
}
