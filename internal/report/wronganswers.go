package report

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
)

// WrongAnswerRow counts the wrong answers with one cause. Blame is empty where the cause is not known.
type WrongAnswerRow struct {
	Blame eval.Blame
	Text  string
	Count int
}

// WrongAnswerRows says which half of a RAG application failed, as a table. It has no rows if split is nil or no answer is wrong.
func WrongAnswerRows(split *eval.WrongAnswers) (header [2]string, rows []WrongAnswerRow) {
	if split.Wrong() == 0 {
		return header, nil
	}
	retrieved := split.Describe(eval.RetrievedButWrong)
	if split.PartlyRetrieved > 0 {
		retrieved += fmt.Sprintf(" (%s lacked some relevant documents)", eval.Thousands(split.PartlyRetrieved))
	}
	rows = []WrongAnswerRow{
		{eval.NotRetrieved, split.Describe(eval.NotRetrieved), split.NotRetrieved},
		{eval.RetrievedButWrong, retrieved, split.RetrievedButWrong},
	}
	if split.Unknown > 0 {
		rows = append(rows, WrongAnswerRow{"", "not known: " + split.Recall + " has no score", split.Unknown})
	}
	return [2]string{
		fmt.Sprintf("wrong answers (%s below %s)", split.Answer, Score(split.WrongBelow)),
		fmt.Sprintf("%s of %s", eval.Thousands(split.Wrong()), eval.Thousands(split.Samples)),
	}, rows
}

func (p *Page) addWrongAnswers(run *eval.Run) {
	header, counts := WrongAnswerRows(run.WrongAnswers)
	if counts != nil && run.WrongAnswers.Samples > run.Cases {
		header[1] += " samples"
	}
	rows := make([][]Cell, len(counts))
	for i, count := range counts {
		rows[i] = Row(count.Text, eval.Thousands(count.Count))
	}
	p.Table(header[:], rows)
}
