package dataset

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

// trickyTexts holds texts that a format or a spreadsheet is apt to change.
var trickyTexts = []string{
	"=2+3", "+82 10", "- it's a list\n- of two", "- the dogs' toys",
	"@everyone", "'-' is a hyphen", "\tindented", " padded ", "a, \"b\"; c|d",
	"환불이 가능합니다 😀", "no", "007", "1e400", "TRUE", "#N/A", "null", "key: value # note", "ends in a break\n",
	"two breaks\n\n", "a space \n", "a\n b\n", "<<", "two\n\n  lines", "_x000D_ \x1b[0m", "",
}

func trickyRows() (rows []map[string]any) {
	for i, text := range trickyTexts {
		rows = append(rows, map[string]any{
			"id": fmt.Sprint("new-", i), "input": text, "output": text,
			"expected": json.Number("1.50"), "tags": []string{"x"}, "context": []string{text, "p"},
		})
	}
	return append(rows, map[string]any{
		"id": "chat", "input": []eval.Message{{Role: "user", Content: "hi"}}, "source": map[string]any{"request_id": "r1"},
	})
}

func contentOf(path string) string { return string(testkit.Must(os.ReadFile(path))) }

func TestAppendedCasesReadBack(t *testing.T) {
	t.Parallel()
	for name, old := range map[string]string{
		"new.jsonl": "", "new.json": "", "new.csv": "", "new.tsv": "", "new.yaml": "", "new.xlsx": "",
		"unended.jsonl":  "\ufeff" + rowA + "\r\n" + rowB,
		"array.json":     "[\n  " + rowA + "\n]\n",
		"empty.json":     "[]",
		"wrapped.json":   `{"cases": [` + rowA + `], "notes": [1]}`,
		"clean.csv":      cleanCSV,
		"excel.csv":      "Title\r\nInput;Expected Output\r\n\"a\r\nb\";1\r\n;\r\nq;2",
		"padded.csv":     "id, input\na, q\n",
		"utf16.tsv":      encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "id\tinput\r\na\tq\r\n"),
		"list.yaml":      "# golden\n" + yamlRows,
		"empty.yaml":     "cases: []\n",
		"wrapped.yaml":   "cases:\n  -\n    input: q",
		"documents.yaml": "input: q\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "sets", name)
			var before []*eval.Case
			if old != "" {
				before, _ = readAll(testkit.Write(t, filepath.Dir(path), name, old), "")
			}
			added, err := (Source{Path: path}).Append(trickyRows())
			if err != nil || len(added) != len(trickyTexts)+1 {
				t.Fatalf("added %d: %v", len(added), err)
			}
			if got, want := summarize(mustRead(t, path, "")), summarize(append(before, added...)); got != want {
				t.Errorf("got\n%swant\n%s", got, want)
			}
			sameContent := map[string]any{"id": "other", "input": added[len(added)-1].Fields["input"]}
			if again, err := (Source{Path: path}).Append(append(trickyRows(), sameContent)); len(again) > 0 || err != nil {
				t.Errorf("the same rows again add %d: %v", len(again), err)
			}
			if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestAppendKeepsWhatWasWritten(t *testing.T) {
	t.Parallel()
	row := []map[string]any{{"input": "새 질문", "id": "n", "added_by": "kim"}}
	for _, c := range []struct{ name, encoding, old, want string }{
		{"a.jsonl", "", "{ \"input\":\"\\u0071\" }\r\n\r\n",
			"{ \"input\":\"\\u0071\" }\r\n\r\n{\"id\": \"n\", \"input\": \"새 질문\", \"added_by\": \"kim\"}\r\n"},
		{"a.yaml", "", "# note\n- {input: q} # why", "# note\n- {input: q} # why\n- id: n\n  input: 새 질문\n  added_by: kim\n"},
		{"a.csv", "cp949", encode(korean.EUCKR, "제목\nInput;ID\n\"질문\";a\n"),
			encode(korean.EUCKR, "제목\nInput;ID;added_by\n\"질문\";a;\n새 질문;n;kim\n")},
	} {
		path := testkit.Write(t, t.TempDir(), c.name, c.old)
		if _, err := (Source{Path: path, Encoding: c.encoding}).Append(row); err != nil || contentOf(path) != c.want {
			t.Errorf("%s is now %q, %v; want %q", c.name, contentOf(path), err, c.want)
		}
	}
}

func TestAppendThatFailsChangesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, encoding, old, input, want string }{
		{"a.jsonl", "", "{broken\n", "q", "a.jsonl:1: not valid JSON"},
		{"a.csv", "cp949", "input\nq\n", "😀", "a character that cp949 cannot hold"},
		{"a.yaml", "", "cases:\n- input: a\nowner: kim\n", "q", "cannot be added"},
		{"a.xlsx", "", "", strings.Repeat("x", 40_000), "holds at most 32767 characters"},
	} {
		path := testkit.Write(t, t.TempDir(), c.name, c.old)
		_, err := (Source{Path: path, Encoding: c.encoding}).Append([]map[string]any{{"input": c.input}})
		if _, ok := problem.As(err); !ok || !strings.Contains(err.Error(), c.want) || contentOf(path) != c.old {
			t.Errorf("%s: %v, and the file is %q", c.name, err, contentOf(path))
		}
	}
}

func TestConcurrentAppendsLoseNothing(t *testing.T) {
	t.Parallel()
	const writers = 16
	path := filepath.Join(t.TempDir(), "a.jsonl")
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() {
			if _, err := (Source{Path: path}).Append([]map[string]any{{"input": fmt.Sprint(i)}, {"input": "shared"}}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if got := len(mustRead(t, path, "")); got != writers+1 {
		t.Errorf("the file has %d cases", got)
	}
}

func TestSheetReadsBack(t *testing.T) {
	t.Parallel()
	sheet := Sheet{
		Title:   []string{"=Rate each output.", "Rubric:\ninput, output; \"fair\""},
		Columns: []string{"id", "input", "output", "context", "label"},
		Rows:    trickyRows()[:len(trickyTexts)], Choices: map[string][]string{"label": {"1", "2"}},
	}
	for _, name := range []string{"a.csv", "a.tsv", "a.xlsx"} {
		path := filepath.Join(t.TempDir(), name)
		if err := WriteSheet(path, sheet); err != nil {
			t.Fatal(err)
		}
		cases := mustRead(t, path, "")
		for i, text := range trickyTexts {
			if c := cases[i]; c.Fields["input"] != text || c.Fields["output"] != text || c.Context[0] != text || c.Has("label") {
				t.Errorf("%s: %q came back as %v", name, text, c.Fields)
			}
		}
		content := contentOf(path)
		if name == "a.csv" &&
			(!strings.HasPrefix(content, "\ufeff'=Rate") || !strings.Contains(content, ",'=2+3,") || strings.Contains(content, ",@")) {
			t.Errorf("Excel would misread or run\n%s", content)
		}
	}
}

// writeWorkbook saves the rows as a spreadsheet program would, typed, and then lets change at it.
func writeWorkbook(t *testing.T, change func(*excelize.File) error, rows ...[]any) string {
	t.Helper()
	book := excelize.NewFile()
	defer book.Close()
	for i, row := range rows {
		if err := book.SetSheetRow("Sheet1", cellName(0, i+1), &row); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "a.xlsx")
	if err := change(book); err != nil || book.SaveAs(path) != nil {
		t.Fatal("cannot make the workbook:", err)
	}
	return path
}

func TestWorkbookCellsAreReadAsShown(t *testing.T) {
	t.Parallel()
	path := writeWorkbook(t, func(book *excelize.File) error {
		code, _ := book.NewStyle(&excelize.Style{CustomNumFmt: new("000")})
		date, _ := book.NewStyle(&excelize.Style{NumFmt: 14})
		_, _ = book.NewSheet("Notes")
		_ = book.SetCellStr("Notes", "A1", "How to fill this in")
		_ = book.SetCellStyle("Sheet1", "B4", "B4", code)
		_ = book.SetCellStyle("Sheet1", "F4", "F4", date)
		return book.MergeCell("Sheet1", "E4", "E6")
	},
		[]any{"Golden set"}, []any{}, []any{nil, "ID", "Input", " Expected Output", "Tags", "added_at"},
		[]any{nil, 7, "q1", false, "a, b", time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)},
		[]any{}, []any{nil, 8, "q2", 123456789012}, []any{nil, 9, "q3", "FALSE"})
	want := []string{
		`4 {"added_at":"2026-03-01","expected":false,"id":"007","input":"q1","tags":["a","b"]}`,
		`6 {"expected":123456789012,"id":"8","input":"q2","tags":["a","b"]}`, `7 {"expected":"FALSE","id":"9","input":"q3"}`,
	}
	var got []string
	for _, c := range mustRead(t, path, "") {
		got = append(got, fmt.Sprint(c.Position.Line, " ", eval.Text(c.Fields)))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestWorkbookWithTwoTablesIsRefused(t *testing.T) {
	t.Parallel()
	path := writeWorkbook(t, func(book *excelize.File) error {
		_, _ = book.NewSheet("Old")
		return book.SetCellStr("Old", "A1", "input")
	}, []any{"input"}, []any{"q"})
	if _, problems := readAll(path, ""); !strings.Contains(problems, `the sheets "Sheet1" and "Old" both hold cases`) {
		t.Errorf("got %q", problems)
	}
}
