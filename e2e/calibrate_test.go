package e2e

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// promptBlock returns the first block of this name in a built-in judge's prompt.
func promptBlock(c fakellm.Call, name string) string {
	_, rest, _ := strings.Cut(c.Prompt(), "\n<"+name+"-")
	mark, rest, _ := strings.Cut(rest, ">\n")
	text, _, _ := strings.Cut(rest, "\n</"+name+"-"+mark+">")
	return text
}

// fillSheet fills in the label column of a CSV sheet, as a colleague would.
func (p *project) fillSheet(name string, label func(i int, row map[string]string) string) {
	records, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(p.read(name), "\ufeff"))).ReadAll()
	if err != nil {
		p.t.Fatal(err)
	}
	for i, record := range records[1:] {
		row := map[string]string{}
		for column, name := range records[0] {
			row[name] = record[column]
		}
		record[slices.Index(records[0], "label")] = label(i, row)
	}
	var text strings.Builder
	writer := csv.NewWriter(&text)
	writer.UseCRLF = true
	_ = writer.WriteAll(records)
	p.write(name, text.String())
}

// gradeByLastDigit is a judge that reads its score off the output.
func gradeByLastDigit(c fakellm.Call) fakellm.Reply {
	output := promptBlock(c, "output")
	return fakellm.Reply{Text: fmt.Sprintf(`{"reason": "the judge's own words", "score": %s}`, output[len(output)-1:])}
}

// newGraded is a project of 60 recorded outputs, each ending in the grade that it deserves.
func newGraded(t *testing.T, metrics string) (*project, *fakellm.Server) {
	fake := fakellm.New(t, gradeByLastDigit)
	p := newProject(t, fake.Env()...)
	p.writeRows("cases.jsonl", 60, func(i int) map[string]any {
		return map[string]any{
			"id": fmt.Sprintf("%03d", i), "input": []any{map[string]any{"role": "user", "content": fmt.Sprint("질문 ", i)}}, "city": "Lyon",
			"context": []string{"one", "two"}, "output": fmt.Sprintf("=첫 줄, \"a\"\ngrade %d", 1+i%5),
		}
	})
	p.write("suite.yaml", "dataset_path: cases.jsonl\n"+metrics)
	return p, fake
}

const gradedJudge = "metrics: [{type: llm_judge, rubric: 'Is it true of {{ city }}?', calibration: trust/judge.json}]\n"

func correctLabel(_ int, row map[string]string) string { return row["output"][len(row["output"])-1:] }

func TestFromARunToATrustedJudgeAndBack(t *testing.T) {
	t.Parallel()
	p, fake := newGraded(t, gradedJudge)
	run := []string{"run", "--config", "suite.yaml", "--output", "run.json"}
	calibrate := []string{"calibrate", "--config", "suite.yaml", "--labels", "sheet.csv"}
	p.assay(0, run...).says("no calibration yet")
	p.assay(0, "dataset", "sample", "run.json", "--n", "40", "--output", "sheet.csv").says("40 random cases")
	output{t: t, stdout: p.read("sheet.csv")}.says("Is it true of {{ city }}?", "from 1 (worst) to 5", ",user: 질문 ").
		omits("own words", "claude", "judge_score", ",=첫", `"=첫`)
	p.assay(2, "dataset", "sample", "run.json", "--output", "sheet.csv").says("may hold someone's labels")
	p.assay(2, calibrate...).says("none of the 40 rows has a label")
	p.assay(0, "dataset", "sample", "run.json", "--n", "40", "--output", "sheet.csv", "--force", "--config", "suite.yaml")
	output{t: t, stdout: p.read("sheet.csv")}.says("Is it true of Lyon?")

	p.fillSheet("sheet.csv", func(i int, row map[string]string) string { return map[bool]string{true: correctLabel(i, row)}[i >= 5] })
	p.assay(0, calibrate...).says("TRUSTED", "35 labels", "5 blank")
	p.want("trust/judge.json", "metric", "judge_score", "weighted_kappa", "1", "blank", "5")
	if fake.Count() != 60 {
		t.Errorf("%d calls: the sheet's rows did not come back as the run's own questions", fake.Count())
	}
	p.assay(0, run...)
	p.want("run.json", "definitions.0.trust", "trusted")

	// An outage leaves the calibration as it was.
	fake.Handle(fakellm.Say("I cannot assess this"))
	p.assay(3, append(calibrate, "--store", "other.db")...).says("too many of the labelled outputs", "nothing was written")
	p.want("trust/judge.json", "trusted", "true")
	fake.Handle(gradeByLastDigit)
	p.assay(0, append(calibrate, "--store", "other.db")...)

	p.write("suite.yaml", strings.Replace(p.read("suite.yaml"), "true of", "fair to", 1))
	p.assay(2, append(calibrate, "--run", "run.json")...).says("not scored with the suite's present judge_score")
	p.assay(0, run...).says("stale")

	p.fillSheet("sheet.csv", func(i int, _ map[string]string) string { return fmt.Sprint(1 + i%2*4) })
	p.assay(1, append(calibrate, "--run", "run.json")...).says("NOT TRUSTED", "Worst disagreements", "the judge's own words", "PPI++")
	p.write("suite.yaml", p.read("suite.yaml")+"gate: {rules: [{metric: judge_score, min: 1}]}\n")
	p.assay(2, append(run, "--allow-missing-baseline")...).says("not trusted")
}

func TestCalibrateTheJudgeInsideByType(t *testing.T) {
	t.Parallel()
	p, _ := newGraded(t, "metrics: [{type: by_type, judge: {calibration: judge.json}}]\n")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.assay(0, "dataset", "sample", "run.json", "--n", "60", "--output", "sheet.csv")
	output{t: t, stdout: p.read("sheet.csv")}.says("from 1 (worst) to 5")
	p.fillSheet("sheet.csv", correctLabel)
	p.assay(0, "calibrate", "--config", "suite.yaml", "--labels", "sheet.csv", "--run", "run.json")
	p.want("judge.json", "agreement", "1", "corrected_mean.judge_mean", "3")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.want("run.json", "definitions.0.trust", "trusted")
}

func TestASheetSurvivesASpreadsheet(t *testing.T) {
	t.Parallel()
	p, _ := newGraded(t, "metrics: [helpfulness, safety]\n")
	p.runQuiz(0)
	p.assay(0, "dataset", "sample", "run.json", "--n", "40", "--output", "sheet.csv").
		says("will be compared with helpfulness", "--metric helpfulness")
	p.fillSheet("sheet.csv", correctLabel)
	// The ids lose their leading zeros, and the Korean comes back decomposed.
	p.write("sheet.csv", norm.NFD.String(strings.ReplaceAll(p.read("sheet.csv"), "\r\n0", "\r\n")))
	p.assay(0, "calibrate", "--config", "suite.yaml", "--metric", "helpfulness", "--labels", "sheet.csv",
		"--run", "run.json", "--output", "judge.json")
	p.want("judge.json", "agreement", "1", "corrected_mean.labelled", "40", "corrected_mean.unlabelled", "20")
}

func TestCalibrateReadsTheStoresLabels(t *testing.T) {
	t.Parallel()
	p, fake := newGraded(t, "metrics: [llm_judge]\n")
	calibrate := []string{"calibrate", "--config", "suite.yaml", "--store", "assay.db", "--output", "judge.json"}
	p.assay(2, calibrate...).says("no labels for judge_score")
	st, err := store.Open(t.Context(), p.path("assay.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	for i := range 30 {
		row := map[string]any{"id": i, "input": fmt.Sprint("q", i), "output": fmt.Sprint("grade ", 1+i%5), "label": i%5 >= 3}
		label := store.Label{Suite: "suite", Metric: "judge_score", Key: fmt.Sprint(i), Row: []byte(eval.Text(row))}
		if err := st.SaveLabel(t.Context(), label); err != nil {
			t.Fatal(err)
		}
	}
	p.assay(0, append(calibrate, "--dry-run")...).says("no call made", " 30 ")
	if fake.Count() != 0 || p.exists("judge.json") {
		t.Error("a dry run called the judge or wrote a file")
	}
	p.assay(0, append(calibrate, "--batch")...).says("a score of 4 or more is a pass", "at half price")
	p.want("judge.json", "kappa", "1", "n", "30")
	p.assay(1, append(calibrate, "--pass", "2")...)
}

func TestCalibrateProposesACascade(t *testing.T) {
	t.Parallel()
	p, fake := newGraded(t, "metrics: [{type: llm_judge, cascade: {model: gpt-small}, calibration: judge.json}]\n")
	// The small model takes every 2 for a 4.
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if c.Model == "gpt-small" && strings.HasSuffix(promptBlock(c, "output"), "2") {
			return fakellm.Reply{Text: `{"score": 4}`}
		}
		return gradeByLastDigit(c)
	})
	p.assay(0, "calibrate", "--config", "suite.yaml", "--cascade", "--output", "range.json").says("escalate: [3, 4]").omits("by cascade")
	p.want("range.json", "n", "60", "ranges.#.disagreements", "[0,0,0,12,12]")
	p.assay(0, "calibrate", "--config", "suite.yaml", "--cascade", "--n", "10").says("no range is proven")
	if fake.Count() != 120 || p.exists("judge.json") {
		t.Errorf("%d calls, want 120 and no calibration written", fake.Count())
	}
}

func TestCalibrateRefusesBadLabelsBeforeAnyCall(t *testing.T) {
	t.Parallel()
	p, fake := newGraded(t, "metrics: [groundedness, llm_judge]\n")
	calibrate := []string{"calibrate", "--config", "suite.yaml", "--labels", "labels.csv"}
	p.write("labels.csv", "input,output,label\nq,a,7\nq,b,great\n")
	p.assay(2, calibrate...).says("--metric", "groundedness, judge_score")
	p.assay(2, append(calibrate, "--metric", "judge_scor")...).says(`did you mean "judge_score"`)
	p.assay(2, append(calibrate, "--metric", "judge_score")...).says("labels.csv:2: the label 7", `labels.csv:3: the label "great"`)
	p.write("labels.csv", "input,output,label\nq,a,1\n")
	p.assay(2, append(calibrate, "--metric", "groundedness")...).says("labels.csv:2", `no "context"`)
	p.write("labels.csv", "input,answer_text,label\nq,a,1\n")
	p.assay(2, append(calibrate, "--metric", "judge_score")...).says(`no row has an "output"`)
	if fake.Count() != 0 {
		t.Errorf("%d calls", fake.Count())
	}
}
