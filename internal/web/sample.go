package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// samplePage is the data of a production sample's page.
type samplePage struct {
	Sample production.Sample
	Suite  string
	Back   string
	Badges []badge
	Inputs inputsView
	Output sampleView
	// Dataset is the golden set that the sample can be added to, or "" if the server does not know it.
	Dataset string
	// InDataset is set if the golden set has the sample's input, and Added if it was added just now. AddError says why it was not.
	InDataset, Added bool
	AddError         string
	// Asked are the fields for the user to fill in, Stored those that the case gets as they are, and Optional those that it may get.
	Asked, Stored, Optional []caseField
}

// caseField is a field of the case that a sample would become.
type caseField struct {
	Name, Value string
	// Needed marks an asked field that the suite cannot do without, and Kept an optional one that the user chose.
	Needed, Kept bool
}

func (s *site) openSample(r *http.Request) (*page, *samplePage, error) {
	query := r.URL.Query()
	m, err := s.Store.Monitor(r.Context(), query.Get("suite"))
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("monitored suite %q: %w", query.Get("suite"), err)
	}
	if err != nil {
		return nil, nil, err
	}
	stored, err := s.Store.Event(r.Context(), m.Suite, query.Get("id"))
	if err != nil {
		return nil, nil, err
	}
	sample, err := production.DecodeSample(stored)
	result := eval.Result{Scores: sample.Scores, Notes: sample.Notes, Output: eval.Output{
		Text: sample.Output, ToolCalls: sample.ToolCalls, Trace: sample.Trace, LatencyMS: sample.LatencyMS, CostUSD: sample.CostUSD,
		Tokens: sample.Tokens, InputTokens: sample.InputTokens, OutputTokens: sample.OutputTokens,
	}}
	ownSuite := s.suiteNamed(m.Suite)
	if ownSuite == nil || !ownSuite.KeepThoughts {
		result.SeparateThoughts()
	}
	p := &samplePage{
		Sample: sample, Suite: m.Suite, Back: pageURL{path: "/production"}.with("suite", m.Suite).String(),
		Badges: sampleBadges(&sample, m.Definitions), Inputs: newInputsView(sample.Input, sample.Fields["expected"], sample.Context),
		Output: newSampleSet("", []eval.Result{result}, m.Definitions).views(detailsOf(&result, m.Definitions).Relevant, 1)[0],
	}
	if p.Inputs.attachments() != nil { // The store lacks these attachments, so show the transcript that the judges saw.
		p.Inputs = newInputsView(sample.CaseFields()["input"], sample.Fields["expected"], sample.Context)
	}
	if ownSuite != nil {
		p.Dataset, p.InDataset = ownSuite.Dataset, s.golden.of(ownSuite).HasSample(sample)
		p.Added = p.InDataset && query.Has("added")
	}
	return &page{template: "sample", data: p, Title: sample.RequestID + " · " + m.Suite, Section: "production"}, p, err
}

// handleSample shows a sample with the form that adds it to the golden set. If that form was posted, it adds the sample.
func (s *site) handleSample(r *http.Request) (*page, error) {
	response, p, err := s.openSample(r)
	posted := r.Method == http.MethodPost
	switch {
	case err != nil:
		return nil, err
	case posted && p.Dataset == "":
		return nil, httpError{http.StatusConflict, "This server does not know the suite's dataset. Start it with --config SUITE."}
	case p.Dataset == "" || p.InDataset && !posted:
		return response, nil
	}
	if err = s.fillCaseForm(r, p); err != nil {
		p.AddError = err.Error()
	} else if posted {
		return &page{redirect: requestURL(r).with("added", "1").String() + "#golden"}, nil
	}
	if posted {
		response.status = http.StatusConflict
	}
	return response, nil
}

// fillCaseForm sorts the fields of the sample's case into the page, with what the user typed. If the form was posted, it adds the case.
func (s *site) fillCaseForm(r *http.Request, p *samplePage) error {
	// A browser sends each line break as CRLF.
	typed := func(name string) string {
		return strings.TrimSpace(strings.ReplaceAll(r.PostForm.Get(name), "\r\n", "\n"))
	}
	p.Asked = []caseField{{Name: "expected", Value: typed("expected")}}
	set, err := app.OpenGoldenSet(s.Suite.DatasetSource(), s.Suite)
	if err != nil {
		return err
	}
	defer set.Close()
	sample := p.Sample
	isNew := set.Inputs.AddSample(&sample, s.Suite.SystemPrompt != nil)
	row := set.Row(&sample, "", "web")
	if !r.PostForm.Has("expected") {
		p.Asked[0].Value = eval.Text(row["expected"])
	}
	reads, missing := set.Needs(row)
	for _, name := range missing {
		if name == "expected" {
			p.Asked[0].Needed = true
		} else {
			p.Asked = append(p.Asked, caseField{Name: name, Value: typed(name), Needed: true})
		}
	}
	p.sortFields(row, reads, r.PostForm["keep"])
	switch {
	case r.Method != http.MethodPost:
		return nil
	case !isNew:
		return fmt.Errorf("%s already has a case with this input; to change its answer, edit that file", s.Suite.Dataset)
	}
	for _, field := range p.Asked {
		if field.Value != "" && field.Value != eval.Text(row[field.Name]) {
			row[field.Name] = field.Value
		}
	}
	_, err = set.Add(row)
	return err
}

// sortFields lists a row's fields, and takes out of the row each of the event's own that the suite does not read, unless it is kept.
func (p *samplePage) sortFields(row map[string]any, reads, kept []string) {
	for _, name := range slices.Sorted(maps.Keys(row)) {
		field := caseField{Name: name, Value: eval.Text(row[name]), Kept: slices.Contains(kept, name)}
		read := slices.ContainsFunc(reads, func(other string) bool { return eval.Fold(other) == eval.Fold(name) })
		switch _, fromEvent := p.Sample.Fields[name]; {
		case name == "expected":
		case !fromEvent || read || slices.Contains([]string{"source", "added_by", "added_at"}, name):
			p.Stored = append(p.Stored, field)
		default:
			if p.Optional = append(p.Optional, field); !field.Kept {
				delete(row, name)
			}
		}
	}
}

// goldenInputs keeps the inputs of the server's dataset for as long as its file stays the same.
type goldenInputs struct {
	mu      sync.Mutex
	version string
	inputs  production.InputSet
}

// of returns the inputs of those cases that can be read. The caller must not change them.
func (g *goldenInputs) of(s *suite.Suite) production.InputSet {
	info, err := os.Stat(s.Dataset)
	if err != nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if version := fmt.Sprint(info.Size(), info.ModTime()); version != g.version {
		g.version, g.inputs = version, production.InputSet{}
		_ = s.DatasetSource().Each(func(c *eval.Case) { g.inputs.Add(c.Fields["input"]) }) // The form names any problem.
	}
	return g.inputs
}
