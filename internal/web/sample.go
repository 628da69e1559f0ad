package web

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/store"
)

// samplePage is the data of a production sample's page.
type samplePage struct {
	Sample   production.Sample
	Suite    string
	Back     string
	Question question
	Answer   answer
	// Dataset is the golden set that the sample can be added to, or "" if the server does not know it.
	Dataset string
	// Typed is the right answer as it was sent, Added marks success, and Fault says why not.
	Typed string
	Added bool
	Fault string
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
	one, err := production.ReadSample(stored)
	result := eval.Result{Scores: one.Scores, Notes: one.Notes, Output: eval.Output{
		Text: one.Output, ToolCalls: one.ToolCalls, LatencyMS: one.LatencyMS, CostUSD: one.CostUSD,
		Tokens: one.Tokens, InputTokens: one.InputTokens, OutputTokens: one.OutputTokens,
	}}
	if own := s.own(m.Suite); own == nil || !own.KeepThoughts {
		result.SeparateThoughts()
	}
	p := &samplePage{
		Sample: one, Suite: m.Suite, Back: place{path: "/production"}.with("suite", m.Suite).String(), Added: query.Has("added"),
		Question: newQuestion(one.Input, one.Fields["expected"], one.Context), Answer: draws{results: []eval.Result{result}}.answers(m.Definitions)[0],
	}
	if p.Question.attachments() != nil { // The judges saw a transcript, and the store keeps none of these.
		p.Question = newQuestion(one.CaseFields()["input"], one.Fields["expected"], one.Context)
	}
	if own := s.own(m.Suite); own != nil {
		p.Dataset = own.Dataset
	}
	return &page{template: "sample", data: p, Title: one.RequestID + " · " + m.Suite, Section: "production"}, p, err
}

func (s *site) sample(r *http.Request) (*page, error) {
	shown, _, err := s.openSample(r)
	return shown, err
}

func (s *site) addSample(r *http.Request) (*page, error) {
	shown, p, err := s.openSample(r)
	if err != nil {
		return nil, err
	}
	if p.Dataset == "" {
		return nil, refusal{http.StatusConflict, "This server does not know the suite's dataset. Start it with --config SUITE."}
	}
	// A browser sends each line break as CRLF.
	p.Typed, p.Added = strings.TrimSpace(strings.ReplaceAll(r.PostForm.Get("expected"), "\r\n", "\n")), false
	if err := s.addToDataset(p.Sample, p.Typed); err != nil {
		shown.status, p.Fault = http.StatusConflict, err.Error()
		return shown, nil //nolint:nilerr // The page shows the fault, with what was typed.
	}
	return &page{redirect: placeOf(r).with("added", "1").String() + "#golden"}, nil
}

func (s *site) addToDataset(one production.Sample, expected string) error {
	known, err := production.KnownInputs(s.Suite.Dataset, s.Suite.Encoding)
	if err != nil {
		return err
	}
	var added []*eval.Case
	if known.AddSample(&one, s.Suite.SystemPrompt != nil) {
		added, err = dataset.Append(s.Suite.Dataset, s.Suite.Encoding, []map[string]any{one.Row(expected, "web", time.Now())})
	}
	if err == nil && len(added) == 0 {
		return fmt.Errorf("%s already has a case with this input", s.Suite.Dataset)
	}
	return err
}

// KnownTokens returns the answer's tokens, or 0, which a page leaves out, where they were not all counted.
func (a answer) KnownTokens() int {
	if total, _, _ := a.TokenCounts(); total != nil {
		return *total
	}
	return 0
}
