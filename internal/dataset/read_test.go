package dataset

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/yamltree"
)

// readAll returns a file's cases, and its problems with the folder left out.
func readAll(path, encoding string) (cases []*eval.Case, problems string) {
	for c, err := range (Source{Path: path, Encoding: encoding}).Cases() {
		if err != nil {
			problems += strings.ReplaceAll(err.Error(), filepath.Dir(path)+string(filepath.Separator), "") + "\n"
			continue
		}
		cases = append(cases, c)
	}
	return cases, problems
}

func mustRead(t *testing.T, path, encoding string) []*eval.Case {
	t.Helper()
	cases, problems := readAll(path, encoding)
	if problems != "" {
		t.Fatal(problems)
	}
	return cases
}

func summarize(cases []*eval.Case) (text string) {
	for _, c := range cases {
		text += fmt.Sprintln(c.ID, c.Hash, eval.Text(c.Fields))
	}
	return text
}

func encode(charset encoding.Encoding, text string) string {
	return testkit.Must(charset.NewEncoder().String(text))
}

const (
	rowA     = `{"id": "a", "input": "환불 되나요?", "expected": 1250, "tags": ["x", "y"], "must_pass": true}`
	rowB     = `{"id": "b", "input": "one,\ntwo \"2\"", "expected": "no"}`
	cleanCSV = "id,input,expected,tags,must_pass\na,환불 되나요?,1250,\"x, y\",true\nb,\"one,\ntwo \"\"2\"\"\",no,,\n"
	yamlRows = "- id: a\n  input: 환불 되나요?\n  expected: 1250\n  tags: [x, y]\n  must_pass: yes\n- id: b\n  input: |-\n    one,\n" +
		"    two \"2\"\n  expected: no\n"
)

func TestEveryWayOfSavingGivesTheSameCases(t *testing.T) {
	t.Parallel()
	jsonl := rowA + "\n" + rowB + "\n"
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	tsv := "id\tinput\texpected\ttags\tmust_pass\na\t환불 되나요?\t1250\tx;y\tTRUE\nb\t\"one,\ntwo \"\"2\"\"\"\tno\t\t\n"
	_, body, _ := strings.Cut(cleanCSV, "\n")
	want := summarize(mustRead(t, testkit.Write(t, t.TempDir(), "clean.jsonl", jsonl), ""))
	for name, content := range map[string]string{
		"bom.jsonl":       "\ufeff" + jsonl,
		"joined.jsonl":    "\ufeff" + rowA + "\n\ufeff" + rowB,
		"crlf.jsonl":      crlf(jsonl),
		"cr.jsonl":        rowA + "\r" + rowB + "\r",
		"blank.jsonl":     "\n" + rowA + "\n \n\n" + rowB,
		"utf16.jsonl":     encode(utf16, crlf(jsonl)),
		"array.jsonl":     "[" + rowA + ",\n" + rowB + "]",
		"indented.jsonl":  strings.ReplaceAll(jsonl, `{"id"`, "{\n  \"id\""),
		"spelling.ndjson": strings.NewReplacer(`"input"`, `"Input"`, `"expected"`, `"expectedOutput"`).Replace(jsonl),
		"array.json":      "[\n" + rowA + ",\n" + rowB + "\n]\n",
		"lines.json":      jsonl,
		"wrapped.json":    `{"version": 2, "cases": [` + rowA + "," + rowB + `], "notes": []}`,
		"clean.csv":       cleanCSV,
		"excel.CSV":       "\ufeff" + crlf(cleanCSV),
		"mac.csv":         strings.ReplaceAll(cleanCSV, "\n", "\r"),
		"unended.csv":     strings.TrimSuffix(cleanCSV, "\n"),
		"semicolons.csv":  "sep=;\nid;input;expected;tags;must_pass\na;환불 되나요?;1250;x, y;yes\nb;\"one,\ntwo \"\"2\"\"\";no;;\n",
		"titled.csv":      "Golden set, \"March\n,,,,\n\n" + cleanCSV + ",,,,\n\n  \n",
		"headers.csv":     "ID,Input, Expected Output,TAGS,Must-Pass \n" + body,
		"padded.csv":      "id, input, expected, tags, must_pass\na, 환불 되나요?, 1250, \"x, y\", 1\nb, \"one,\ntwo \"\"2\"\"\", no, ,\n",
		"quoted.csv": `"id","input","expected","tags","must_pass"` + "\n" +
			`"a","환불 되나요?","1250","[""x"",""y""]","true"` + "\n\"b\",\"one,\ntwo \"\"2\"\"\",\"no\",\"\",\"\"\n",
		"pandas.csv":     ",id,input,expected,tags,must_pass,\n0,a,환불 되나요?,1250,\"['x', 'y']\",True,\n1,b,\"one,\ntwo \"\"2\"\"\",no,,,\n",
		"joined.csv":     strings.Replace(cleanCSV, "\nb,", "\n\ufeffid,input,expected,tags,must_pass\nb,", 1),
		"clean.tsv":      tsv,
		"unicode.txt":    encode(utf16, crlf(tsv)),
		"list.yaml":      yamlRows,
		"windows.yml":    "\ufeff" + crlf(yamlRows),
		"wrapped.yaml":   "cases:\n" + yamlRows,
		"documents.yaml": "---\n" + rowA + "\n---\n" + rowB + "\n---\n",
	} {
		cases, problems := readAll(testkit.Write(t, t.TempDir(), name, content), "")
		if got := summarize(cases); got != want || problems != "" {
			t.Errorf("%s gives\n%s%swant\n%s", name, got, problems, want)
		}
	}
	cp949 := testkit.Write(t, t.TempDir(), "cp949.csv", encode(korean.EUCKR, cleanCSV))
	if got := summarize(mustRead(t, cp949, "CP949")); got != want {
		t.Errorf("cp949 gives\n%s", got)
	}
}

func TestValuesSurviveAsWritten(t *testing.T) {
	t.Parallel()
	want := []string{`0`, `false`, `""`, `null`, `9007199254740993`, `1.50`, `"007"`, `["a","b"]`, `{"total":48500.0}`}
	var hashes string
	for name, content := range map[string]string{
		"a.jsonl": `{"input":"1","expected":0}` + "\n" + `{"input":"2","expected":false}` +
			"\n" + `{"input":"3","expected":""}` + "\n" + `{"input":"4"}` + "\n" +
			`{"input":"5","expected":9007199254740993}` + "\n" +
			`{"input":"6","expected":1.50}` + "\n" + `{"input":"7","expected":"007"}` + "\n" +
			`{"input":"8","expected":["a","b"]}` + "\n" + `{"input":"9","expected":{"total":48500.0}}`,
		"a.csv": "input,expected\n1,0\n2,false\n3,\"\"\n4,\n5,9007199254740993\n6,1.50\n7,007\n8,\"[\"\"a\"\", \"\"b\"\"]\"\n" +
			"9,{\"total\": 48500.0}\n",
		"a.yaml": "- {input: 1, expected: 0}\n- {input: 2, expected: false}\n- {input: 3, expected: ''}\n" +
			"- {input: 4, expected: }\n- {input: 5, expected: 9007199254740993}\n" +
			"- {input: 6, expected: 1.50}\n- {input: 7, expected: 007}\n- {input: 8, expected: [a, b]}\n" +
			"- {input: 9, expected: {total: 48500.0}}\n",
	} {
		got, all := []string{}, ""
		for _, c := range mustRead(t, testkit.Write(t, t.TempDir(), name, content), "") {
			got, all = append(got, yamltree.ToJSON(c.Fields["expected"])), all+c.Hash
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s gives %v, want %v", name, got, want)
		}
		if hashes != "" && all != hashes {
			t.Errorf("%s gives other hashes", name)
		}
		hashes = all
	}
}

func TestCells(t *testing.T) {
	t.Parallel()
	for _, row := range []struct{ field, cell, want string }{
		{"input", ` Explain {{ total }} and {# in a < b & "c" `, `" Explain {{ total }} and {# in a < b & \"c\" "`},
		{"input", `[1, 2]`, `"[1, 2]"`},
		{"input", `{"b": 1,  "a": 2}`, `"{\"b\": 1,  \"a\": 2}"`},
		{"input", `[{"role": "user", "content": "hi"}]`, `[{"content":"hi","role":"user"}]`},
		{"input", `[{'role': 'user', 'content': "it's"}]`, `[{"content":"it's","role":"user"}]`},
		{"input", `'-' is a hyphen`, `"'-' is a hyphen"`},
		{"input", `'=2+3`, `"=2+3"`},
		{"id", `007`, `"007"`},
		{"output", `{"a":  1}`, `"{\"a\":  1}"`},
		{"output", `""`, `""`},
		{"expected", `[citation needed]`, `"[citation needed]"`},
		{"expected", `Paris, France`, `"Paris, France"`},
		{"expected", `TRUE`, `"TRUE"`},
		{"must_include", `refund, 1,250 won`, `["refund","1,250 won"]`},
		{"must_include", `Paris, France; 30 days;`, `["Paris, France","30 days"]`},
		{"must_include", "a; b\nc", `["a; b","c"]`},
		{"must_include", `[a, b]`, `["a","b"]`},
		{"must_include", `42`, `["42"]`},
		{"tags", `[a | b]`, `["a","b"]`},
		{"context", "one, passage\nof two lines", `"one, passage\nof two lines"`},
		{"context", `["a", "b"]`, `["a","b"]`},
		{"checks", `json_equal, rouge`, `["json_equal","rouge"]`},
		{"checks", `{type: contains, value: 30}`, `[{"type":"contains","value":30}]`},
		{"checks", "- rouge\n- type: regex\n  pattern: a+", `["rouge",{"pattern":"a+","type":"regex"}]`},
		{"max_lines", `3.0`, `3`},
		{"difficulty", ` Hard`, `"hard"`},
		{"City", ``, `""`},
		{"price", `19.90`, `19.90`},
		{"phone", `+821012345678`, `"+821012345678"`},
		{"choices", `["a", 1]`, `["a",1]`},
	} {
		records := [][]string{{"input", row.field}, {"q", row.cell}}
		if row.field == "input" {
			records[0][0] = "notes"
		}
		var text strings.Builder
		testkit.Check(csv.NewWriter(&text).WriteAll(records))
		cases := mustRead(t, testkit.Write(t, t.TempDir(), "a.csv", text.String()), "")
		if got := yamltree.ToJSON(cases[0].Fields[row.field]); got != row.want {
			t.Errorf("%s %q gives %s, want %s", row.field, row.cell, got, row.want)
		}
	}
}

func TestInvalidFilesAreReportedWithTheirLine(t *testing.T) {
	t.Parallel()
	deep := strings.Repeat("[", 201) + strings.Repeat("]", 201)
	bomb := "- &l0 {input: x}\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("- &l%d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 9))
	}
	for _, row := range []struct {
		name, content, encoding string
		kept                    int
		want                    []string
	}{
		{"a.csv", "id,input,expected\nr1,Price of the desk?,1,250\nr2,q,a\n", "", 1,
			[]string{"a.csv:2: this row has 4 fields, but the header on line 1 has 3"}},
		{"a.csv", "id,input,expected\nr1,\"two\nlines\",a\n\nr2,q\n", "", 1, []string{"a.csv:5: this row has 2 fields"}},
		{"a.csv", "id,input\nr1,27\" screen\nr2,\"open\nr3,q\n", "", 1, []string{"a.csv:3: cell 2 starts with a quote"}},
		{"a.csv", encode(korean.EUCKR, cleanCSV), "", 0, []string{"a.csv:2: this line is not UTF-8", "encoding: cp949"}},
		{"a.csv", cleanCSV, "cp949", 0, []string{"a.csv:2: this line is not cp949"}},
		{"a.csv", cleanCSV, "cp494", 0, []string{`did you mean "cp949"?`}},
		{"a.csv", encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), cleanCSV), "", 0, []string{"encoding: utf-16le"}},
		{"a.csv", "\nquestion,answer\nq,a\n", "", 0, []string{`a.csv:3: this row has no "input"; its columns are "question", "answer"`}},
		{"a.csv", "input,Input\nq,q\n", "", 0, []string{`two columns are named "input"`}},
		{"a.csv", "input,\nq,stray\n", "", 0, []string{`a.csv:2: column 2 holds "stray" but has no name`}},
		{"a.csv", "id,input\nr1,\n", "", 0, []string{`a.csv:2: case "r1" has no "input"`}},
		{"a.tsv", "input\ttags\nq\t[“a”, “b”]\n[{\"role\": \"user\"\t\n", "", 0,
			[]string{"a.tsv:2: tags looks like a JSON list", "a.tsv:3: the input starts as a list of chat"}},
		{"a.csv", "id,input\n", "", 0, []string{"a.csv: the dataset has no cases"}},
		{"a.jsonl", "\n", "", 0, []string{"a.jsonl: the dataset has no cases"}},
		{"a.json", "[]", "", 0, []string{"a.json: the dataset has no cases"}},
		{"a.yaml", "# soon\n", "", 0, []string{"a.yaml: the dataset has no cases"}},
		{"a.jsonl", rowA + "\n" + rowB + "\n\n" + rowA, "", 2, []string{`a.jsonl:4: the id "a" is used twice, on lines 1 and 4`}},
		{"a.json", "[\n" + rowA + ",\n\n" + rowA + "]", "", 1, []string{"on lines 2 and 4"}},
		{"a.jsonl", "{\"id\": 1, \"input\": \"a\"}\n{\"id\": \"1\", \"input\": \"b\"}", "", 1, []string{"on lines 1 and 2"}},
		{"a.csv", "input,output\nq,a\nq,b\nq,a\nq,b\n", "", 2,
			[]string{"the same case appears twice, on lines 2 and 4", "on lines 3 and 5"}},
		{"a.jsonl", "{'input': 'a'}\n{\"input\": \"a\n" + rowA + ",\n42\n{\"input\": 1, \"input\": 2}\n" + rowB, "", 1, []string{
			"a.jsonl:1: not valid JSON", "a.jsonl:2: not valid JSON: it ends before", "a.jsonl:3: not valid JSON: there is more",
			"a.jsonl:4: a case must be a map", `a.jsonl:5: the field "input" is given twice`,
		}},
		{"a.jsonl", rowB + "\n" + encode(korean.EUCKR, rowA), "", 1, []string{"a.jsonl:2: this line is not UTF-8"}},
		{"a.json", "[" + rowB + ",\n" + encode(korean.EUCKR, rowA) + "]", "", 1, []string{"a.json:2: this line is not UTF-8"}},
		{"a.json", "[" + rowA + ",\n" + rowB + ",\n]", "", 2, []string{"a.json:2: not valid JSON"}},
		{"a.json", "[" + rowA + ",\n" + rowB, "", 2, []string{"a.json:2: not valid JSON: it ends before"}},
		{"a.jsonl", `{"input": "q", "x": ` + deep + "}", "", 0, []string{"a.jsonl:1: lists and maps are nested more than 200"}},
		{"a.json", `[{"input": "q", "x": ` + deep + "}]", "", 0, []string{"a.json:1: lists and maps are nested more than 200"}},
		{"a.csv", "input,expected\nq," + deep, "", 0, []string{"a.csv:2: lists and maps are nested more than 200"}},
		{"a.yaml", "- input: q\n  x: " + deep, "", 0, []string{"a.yaml:2: lists and maps are nested more than 200"}},
		{"a.yaml", bomb, "", 0, []string{"would grow the file past 16 MiB"}},
		{"a.xlsx", cleanCSV, "", 0, []string{"a.xlsx: this workbook cannot be read"}},
		{"a.xls", "x", "", 0, []string{`a dataset cannot be a ".xls" file`}},
	} {
		cases, problems := readAll(testkit.Write(t, t.TempDir(), row.name, row.content), row.encoding)
		for _, want := range row.want {
			if !strings.Contains(problems, want) || len(cases) != row.kept {
				t.Errorf("%.60q gives %d cases and\n%swant %d and %q", row.content, len(cases), problems, row.kept, want)
			}
		}
	}
	if _, problems := readAll(filepath.Join(t.TempDir(), "gone.jsonl"), ""); !strings.Contains(problems, "cannot read gone.jsonl") {
		t.Errorf("a missing file gives %q", problems)
	}
}

func TestACaseOverTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	for name, format := range map[string]string{
		"a.jsonl": "\n{\"input\": \"%s\"}", "a.json": "[\n{\"input\": \"%s\"}]", "a.csv": "input\n\"%s\"",
	} {
		for _, size := range []int{yamltree.MaxSize + 1, yamltree.MaxSize + 1<<20} {
			_, problems := readAll(testkit.Write(t, t.TempDir(), name, fmt.Sprintf(format, strings.Repeat("x", size))), "")
			if !strings.Contains(problems, name+":2: this case is larger than 16 MiB") {
				t.Errorf("%s gives %q", name, problems)
			}
		}
	}
}

func TestReadStopsWhenTheCallerDoes(t *testing.T) {
	t.Parallel()
	for name, content := range map[string]string{
		"a.jsonl": rowA + "\n" + rowB, "a.json": "[" + rowA + "," + rowB + "]", "a.csv": cleanCSV, "a.yaml": yamlRows,
	} {
		calls := 0
		Source{Path: testkit.Write(t, t.TempDir(), name, content)}.Cases()(func(*eval.Case, error) bool { calls++; return false })
		if calls != 1 {
			t.Errorf("%s went on for %d rows", name, calls)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		rowA + "\n" + rowB, `{"cases": [` + rowA + "]}", cleanCSV, yamlRows, "input\tchecks\nq\t{type: a}\n",
		"- &a {input: [{role: user, content: [{text: a}]}]}\n- {<<: *a, id: 2}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range []string{"a.jsonl", "a.json", "a.csv", "a.yaml"} {
			r := Source{Path: name}.newReader(nil)
			before, err := r.readKeys(data, nil)
			if err != nil {
				continue
			}
			// Whatever can be read can be added to without a panic.
			added, _ := r.newCases([]map[string]any{{"id": "new", "input": "q", "notes": "n"}}, before)
			if _, err := r.appendCases(data, added); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const count = 2000
	rows := make([]map[string]any, count)
	for i := range rows {
		rows[i] = map[string]any{
			"id": fmt.Sprint("case-", i), "input": fmt.Sprint(i, strings.Repeat(" The desk arrived a week late.", 20)),
			"expected": strings.Repeat("Sorry, 환불해 드립니다. ", 11), "tags": []string{"refunds"},
		}
	}
	for _, name := range []string{"jsonl", "json", "csv", "yaml", "xlsx"} {
		path := filepath.Join(b.TempDir(), "a."+name)
		if _, err := (Source{Path: path}).Append(rows); err != nil {
			b.Fatal(err)
		}
		b.Run(name, func(b *testing.B) {
			info, _ := os.Stat(path)
			b.SetBytes(info.Size())
			for b.Loop() {
				for _, err := range (Source{Path: path}).Cases() {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/case")
		})
	}
}
