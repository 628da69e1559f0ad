package report

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
)

// addWrongAnswers says which half of a RAG application failed. split may be nil.
func (p *Page) addWrongAnswers(split *eval.WrongAnswers) {
	if split.Wrong() == 0 {
		return
	}
	retrieved := split.Describe(eval.RetrievedButWrong)
	if split.PartlyRetrieved > 0 {
		retrieved += fmt.Sprintf(" (%s lacked some relevant documents)", eval.Thousands(split.PartlyRetrieved))
	}
	rows := [][]Cell{
		Row(split.Describe(eval.NotRetrieved), eval.Thousands(split.NotRetrieved)),
		Row(retrieved, eval.Thousands(split.RetrievedButWrong)),
	}
	if split.Unknown > 0 {
		rows = append(rows, Row("not known: "+split.Recall+" has no score", eval.Thousands(split.Unknown)))
	}
	p.Table([]string{
		fmt.Sprintf("wrong answers (%s below %s)", split.Answer, Score(split.WrongBelow)),
		fmt.Sprintf("%s of %s", eval.Thousands(split.Wrong()), eval.Thousands(split.Samples)),
	}, rows)
}
