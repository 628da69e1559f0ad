package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// sampleView shows one sample with its scores.
type sampleView struct {
	*eval.Result
	Heading string
	// OutputText leaves out what Timeline and Ranking show. It is nil if nothing remains.
	OutputText *string
	Timeline   *timeline
	Ranking    *rankingView
	// Blame says which half of a RAG application a wrong answer is due to.
	Blame string
	// ExplainedScores come with a reason or an unreadable reply, and OtherScores with neither.
	ExplainedScores, OtherScores []scoreView
	// OwnContext is the context that this sample retrieved, if it differs from the first sample's.
	OwnContext []string
}

// KnownTokens returns the sample's token count, or 0 if some tokens were not counted. Pages leave out a 0.
func (a sampleView) KnownTokens() int {
	if total, _, _ := a.TokenCounts(); total != nil {
		return *total
	}
	return 0
}

// scoreView shows one score of a sample.
type scoreView struct {
	eval.Score
	// Max is the top of the scale, or 0 where that is unknown.
	Max float64
	// StepAnchor is the id of the step that the reason is about, if the page shows it.
	StepAnchor string
}

// scoreViews returns a sample's scores: those of definitions in their order, and then the others by name.
func scoreViews(r *eval.Result, definitions []eval.Definition) (all []scoreView) {
	others := maps.Clone(r.Scores)
	for _, d := range definitions {
		if s := r.Score(d.Name); s.Status != "" {
			all = append(all, scoreView{Score: s, Max: d.Max})
		}
		delete(others, d.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		all = append(all, scoreView{Score: r.Score(name)})
	}
	return all
}

// sampleSet is the samples of one run that a page shows, with what is to be marked in them.
type sampleSet struct {
	results     []eval.Result
	definitions []eval.Definition
	// anchor starts the ids of the set's elements.
	anchor string
	// headings and marks are keyed by the sample's index, and marks then by the step's number.
	headings map[int]string
	marks    map[int]map[int][]stepMark
}

func newSampleSet(anchor string, results []eval.Result, definitions []eval.Definition) *sampleSet {
	s := &sampleSet{slices.Clip(results), definitions, anchor, map[int]string{}, map[int]map[int][]stepMark{}}
	for i, r := range results {
		if len(results) > 1 {
			s.headings[i] = fmt.Sprint("Repeat ", r.Repeat+1)
		}
	}
	return s
}

// addFromReport adds an output that only a gate report has, and returns its index.
func (s *sampleSet) addFromReport(heading string, output *eval.Output) int {
	s.headings[len(s.results)], s.results = heading, append(s.results, eval.Result{Output: *output})
	return len(s.results) - 1
}

func (s *sampleSet) mark(sample, step int, m stepMark) {
	if s.marks[sample] == nil {
		s.marks[sample] = map[int][]stepMark{}
	}
	s.marks[sample][step] = append(s.marks[sample][step], m)
}

// relevant returns the ids of the case's relevant documents, or nil if no sample's scores name them.
func (s *sampleSet) relevant() []string {
	for i := range s.results {
		if ids := detailsOf(&s.results[i], s.definitions).Relevant; ids != nil {
			return ids
		}
	}
	return nil
}

// views lays the samples out for a page that has onPage samples in all.
func (s *sampleSet) views(relevant []string, onPage int) (all []sampleView) {
	split, k, unmarked := eval.NewWrongAnswers(s.definitions), eval.TopK(s.definitions), len(s.marks) == 0
	for i := range s.results {
		r, anchor, marked := &s.results[i], fmt.Sprint(s.anchor, i+1, "-"), s.marks[i] != nil
		a := sampleView{Result: r, Heading: cmp.Or(s.headings[i], "Output"), OutputText: new(r.TextWithCalls())}
		if blame := split.Blame(r); blame != "" {
			a.Blame = split.Describe(blame)
		}
		hasSteps := r.Trace != nil || marked || r.TraceDropped && len(r.ToolCalls) > 0
		for _, score := range scoreViews(r, s.definitions) {
			// The step of a baseline's score is one of a trace that the baseline has dropped.
			if hasSteps && !r.TraceDropped && score.Step > 0 && score.Step <= len(r.Steps()) {
				s.mark(i, score.Step, stepMark{Tone: toneUnsure, Label: score.Name + ":", Text: eval.Clip(score.Reason, 1000)})
				score.StepAnchor = stepAnchor(anchor, score.Step)
			}
			if score.Reason == "" && score.Raw == "" {
				a.OtherScores = append(a.OtherScores, score)
			} else {
				a.ExplainedScores = append(a.ExplainedScores, score)
			}
		}
		if hasSteps {
			checks := detailsOf(r, s.definitions).TurnChecks
			a.Timeline = newTimeline(&r.Output, timelineOptions{anchor, s.marks[i], checks, relevant, onPage})
			a.Timeline.Open = marked || i == 0 && unmarked
			if a.OutputText = &r.Text; r.Text == "" && len(r.ToolCalls) > 0 {
				a.OutputText = nil
			}
		}
		if documents := rankingOf(&r.Output, k); documents != nil {
			if a.Ranking = newRankingView(documents, relevant, k, pageCharacters/onPage); r.Documents == nil {
				a.OutputText = nil
			}
		}
		if !slices.Equal(r.Context, s.results[0].Context) {
			a.OwnContext = contextBesideDocuments(&r.Output)
		}
		all = append(all, a)
	}
	return all
}
