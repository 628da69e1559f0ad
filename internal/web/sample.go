package web

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/store"
)

// samplePage is the data of a production sample's page.
type samplePage struct {
	Sample production.Sample
	Suite  string
	Back   string
	Inputs inputsView
	Output sampleView
	// Dataset is the golden set that the sample can be added to, or "" if the server does not know it.
	Dataset string
	// Expected is the answer that the user typed. Added is set once the sample is in the dataset, and AddError says why it is not.
	Expected string
	Added    bool
	AddError string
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
		Sample: sample, Suite: m.Suite, Back: pageURL{path: "/production"}.with("suite", m.Suite).String(), Added: query.Has("added"),
		Inputs: newInputsView(sample.Input, sample.Fields["expected"], sample.Context),
		Output: newSampleSet("", []eval.Result{result}, m.Definitions).views(detailsOf(&result, m.Definitions).Relevant, 1)[0],
	}
	if p.Inputs.attachments() != nil { // The store lacks these attachments, so show the transcript that the judges saw.
		p.Inputs = newInputsView(sample.CaseFields()["input"], sample.Fields["expected"], sample.Context)
	}
	if ownSuite != nil {
		p.Dataset = ownSuite.Dataset
	}
	return &page{template: "sample", data: p, Title: sample.RequestID + " · " + m.Suite, Section: "production"}, p, err
}

func (s *site) handleSample(r *http.Request) (*page, error) {
	response, _, err := s.openSample(r)
	return response, err
}

func (s *site) handleAddSample(r *http.Request) (*page, error) {
	response, p, err := s.openSample(r)
	if err != nil {
		return nil, err
	}
	if p.Dataset == "" {
		return nil, httpError{http.StatusConflict, "This server does not know the suite's dataset. Start it with --config SUITE."}
	}
	// A browser sends each line break as CRLF.
	p.Expected, p.Added = strings.TrimSpace(strings.ReplaceAll(r.PostForm.Get("expected"), "\r\n", "\n")), false
	if err := s.addToDataset(p.Sample, p.Expected); err != nil {
		response.status, p.AddError = http.StatusConflict, err.Error()
		return response, nil //nolint:nilerr // The page shows the error, and keeps what the user typed.
	}
	return &page{redirect: requestURL(r).with("added", "1").String() + "#golden"}, nil
}

func (s *site) addToDataset(sample production.Sample, expected string) error {
	known, err := app.KnownInputs(s.Suite.DatasetSource())
	if err != nil {
		return err
	}
	var added []*eval.Case
	if known.AddSample(&sample, s.Suite.SystemPrompt != nil) {
		added, err = s.Suite.DatasetSource().Append([]map[string]any{sample.DatasetRow(expected, "web", time.Now())})
	}
	if err == nil && len(added) == 0 {
		return fmt.Errorf("%s already has a case with this input", s.Suite.Dataset)
	}
	return err
}
