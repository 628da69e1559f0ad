package web

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
)

const (
	// A ranking shows its top k, or defaultDocuments if there is no k, and folds the rest. It has no more than maxDocuments.
	defaultDocuments, maxDocuments = 10, 100
	// maxNamed is how many ids a sentence names.
	maxNamed = 10
)

// rankingView shows retrieved documents, best first.
type rankingView struct {
	Top, Rest []documentView
	// K is 0 if no metric scores the top k.
	K, Total, LeftOut int
	// Relevant counts the case's relevant documents, and Found those of them in the top K. Missed names those not retrieved at all.
	Relevant, Found int
	Missed          []string
}

type documentView struct {
	eval.Document
	Rank     int
	Relevant bool
	Passage  *excerpt
}

// newRankingView cuts the documents' texts to about room characters in all.
func newRankingView(documents []eval.Document, relevant []string, k, room int) *rankingView {
	v := &rankingView{K: k, Total: len(documents), LeftOut: max(len(documents)-maxDocuments, 0), Relevant: len(relevant)}
	retrieved := map[string]bool{} // by the id of each relevant document
	for _, id := range relevant {
		retrieved[id] = false
	}
	var all []documentView
	for i, d := range documents {
		repeated, isRelevant := retrieved[d.ID]
		if isRelevant {
			retrieved[d.ID] = true
		}
		if isRelevant && !repeated && i < k {
			v.Found++
		}
		if i < maxDocuments {
			all = append(all, documentView{d, i + 1, isRelevant, newExcerpt(d.Text, room/(v.Total-v.LeftOut), true)})
		}
	}
	top := min(cmp.Or(k, defaultDocuments), len(all))
	v.Top, v.Rest = all[:top], all[top:]
	v.Missed = slices.DeleteFunc(slices.Clone(relevant), func(id string) bool { return retrieved[id] })
	return v
}

// rankingOf returns what an output retrieved. Its text counts as a ranking only in a suite that scores retrieval.
func rankingOf(output *eval.Output, k int) []eval.Document {
	if k == 0 {
		return output.Documents
	}
	return output.Ranking()
}

// contextBesideDocuments returns an output's context, unless that only repeats the texts of its documents.
func contextBesideDocuments(output *eval.Output) []string {
	var texts []string
	for _, d := range output.Documents {
		if d.Text != "" {
			texts = append(texts, d.Text)
		}
	}
	if slices.Equal(texts, output.Context) {
		return nil
	}
	return output.Context
}

// detailsOf gathers what the metrics recorded about a sample. Of several retrieval metrics, the first says what is relevant.
func detailsOf(r *eval.Result, definitions []eval.Definition) (all eval.Details) {
	for _, score := range scoreViews(r, definitions) {
		if d := score.Details; d != nil {
			if all.TurnChecks = append(all.TurnChecks, d.TurnChecks...); all.Relevant == nil {
				all.Relevant = d.Relevant
			}
			if all.Fields == nil {
				all.Fields = map[string]any{}
			}
			maps.Copy(all.Fields, d.Fields)
		}
	}
	return all
}

// topKView shows which documents left and entered the top K.
type topKView struct {
	K     int
	Sides [2]movedDocuments
}

type movedDocuments struct {
	Verb      string
	Documents []movedDocument
	LeftOut   int
}

type movedDocument struct {
	eval.MovedDocument
	Relevant bool
}

// newTopKView returns nil if the same documents are in the top k.
func newTopKView(before, after *eval.Output, relevant []string, k int) *topKView {
	change := eval.CompareTopK(before, after, k)
	if change == nil || rankingOf(after, k) == nil {
		return nil
	}
	side := func(verb string, moved []eval.MovedDocument) movedDocuments {
		s := movedDocuments{Verb: verb, LeftOut: max(len(moved)-maxDocuments, 0)}
		for _, d := range moved[:len(moved)-s.LeftOut] {
			s.Documents = append(s.Documents, movedDocument{d, slices.Contains(relevant, d.ID)})
		}
		return s
	}
	return &topKView{change.K, [2]movedDocuments{side("Left", change.Left), side("Entered", change.Entered)}}
}

// blameStates names the filter for each half of a RAG application.
var blameStates = map[eval.Blame]string{eval.NotRetrieved: stateNotRetrieved, eval.RetrievedButWrong: stateRetrievedButWrong}

// wrongAnswersView says which half failed, with a link to the cases of each.
type wrongAnswersView struct {
	Header [2]string
	Rows   []link
	// BySample is set if the counts are of more samples than there are cases.
	BySample bool
}

func newWrongAnswersView(run *eval.Run, list *listing) *wrongAnswersView {
	header, rows := report.WrongAnswerRows(run.WrongAnswers)
	if rows == nil {
		return nil
	}
	v := &wrongAnswersView{Header: header, BySample: run.WrongAnswers.Samples > run.Cases}
	for _, row := range rows {
		l := link{Text: row.Text, Count: eval.Thousands(row.Count)}
		if row.Blame != "" && row.Count > 0 {
			l.Href = list.showHref(blameStates[row.Blame])
		}
		v.Rows = append(v.Rows, l)
	}
	return v
}
