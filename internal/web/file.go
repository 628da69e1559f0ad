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

// fileCases is every case of a file. The browser holds them as data and shows
// fifty at a time, so that a large run opens as fast as a small one.
type fileCases struct {
	PageSize int        `json:"pageSize"`
	WorstKey string     `json:"worstKey"`
	Items    []fileCase `json:"items"`
	// Markup is gzipped JSON: for each item, its row and its page.
	Markup []byte `json:"markup"`
	// Attachments are by their SHA-256.
	Attachments map[string]embedded `json:"attachments"`
}

// fileCase is what the file's script searches, filters and sorts by.
type fileCase struct {
	ID     string             `json:"id"`
	Text   string             `json:"text"`
	Groups []string           `json:"groups,omitempty"`
	Keys   map[string]float64 `json:"keys"`

	row         row
	attachments []*eval.Attachment
}

// WriteFile writes a run, with its results, as one HTML file that needs no network. baseline and gated may be nil.
func WriteFile(w io.Writer, run, baseline *eval.Run, gated *gate.Report, embed Embedder) (err error) {
	p, found := &runPage{Run: run, Verdict: newVerdict(gated), List: caseListing(place{}, run)}, gated
	if baseline != nil {
		if p.Difference, found, err = compare(context.Background(), baseline, run, gated); err != nil {
			return err
		}
	}
	whole := newLevels(run.Definitions)
	whole.count(run.Definitions, run.Results)
	p.Figures, p.Breakage = newFigures(run, whole, p.List), p.Verdict.breakage(p.List)
	cases, err := packCases(p.List, baseline, run, subjects(baseline, run, cmp.Or(found, gated)))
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

func packCases(list *listing, baseline, run *eval.Run, all []subject) (*fileCases, error) {
	cases := &fileCases{PageSize: pageSize, WorstKey: worstKey, Items: []fileCase{}}
	markup := [][2]template.HTML{}
	for _, c := range all {
		item := c.item(run, false)
		r := item.Row.(row)
		own := c.page(baseline, run, r.States)
		own.Back, own.Around.List, own.Question.InFile = "Run "+run.ID, list.href(), true
		listed, err := fragment("row", list.listed(r, -1))
		detail, later := fragment("case", own)
		if err := errors.Join(err, later); err != nil {
			return nil, err
		}
		slices.Sort(item.Text)
		text := index.Fold(strings.Join(slices.Compact(item.Text), "\n"))
		cases.Items = append(cases.Items, fileCase{item.ID, text, item.Groups, item.Keys, r, own.Question.attachments()})
		markup = append(markup, [2]template.HTML{listed, detail})
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	encoder := json.NewEncoder(zipper)
	encoder.SetEscapeHTML(false)
	err := errors.Join(encoder.Encode(markup), zipper.Close())
	cases.Markup = packed.Bytes()
	return cases, err
}

// fillFirstPage shows the worst cases, which is all that a viewer with no JavaScript gets.
func (l *listing) fillFirstPage(items []fileCase) {
	groups := map[string]int{}
	var rows []row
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
