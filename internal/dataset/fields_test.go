package dataset

import (
	"bytes"
	"cmp"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/yamltree"
)

// readSource writes a file and returns the fields of each of its cases, one a line, followed by its problems.
func readSource(t *testing.T, source Source, content string) string {
	t.Helper()
	source.Path = testkit.Write(t, t.TempDir(), source.Path, content)
	var lines []string
	if problems := source.Each(func(c *eval.Case) { lines = append(lines, eval.Text(c.Fields)) }); problems != nil {
		lines = append(lines, problems.Error())
	}
	return strings.Join(lines, "\n")
}

func gzipped(text string) string { return string(compress([]byte(text))) }

func asParquet[T any](rows ...T) string {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1)); err != nil {
		panic(err)
	}
	return file.String()
}

func TestAMappedFileGivesTheCasesOfARenamedOne(t *testing.T) {
	t.Parallel()
	type row struct {
		Question string   `parquet:"question"`
		Answer   []string `parquet:"answer,list"`
	}
	const jsonl = `{"question": "Où?", "answer": ["l'a", "b"]}` + "\n" + `{"question": "2,\n3", "answer": ["c"]}`
	const table = "question,answer\nOù?,\"[\"\"l'a\"\", \"\"b\"\"]\"\n\"2,\n3\",['c']\n"
	want := `{"expected":["l'a","b"],"input":"Où?"}` + "\n" + `{"expected":["c"],"input":"2,\n3"}`
	for name, content := range map[string]string{
		"a.jsonl": jsonl, "a.JSONL.GZ": gzipped(jsonl), "joined.jsonl.gz": gzipped(jsonl[:20]) + gzipped(jsonl[20:]),
		"a.csv": table, "a.csv.gz": gzipped(table), "titled.csv": "Question\n\n" + table,
		"numpy.csv":   "Question ;ANSWER\r\nOù?;\"['l\\'a'\n 'b']\"\r\n\"2,\n3\";['c']\r\n",
		"capital.yml": "- {Question: 'Où?', Answer: [l'a, b]}\n- {Question: \"2,\\n3\", Answer: [c]}",
		"a.parquet":   asParquet(row{"Où?", []string{"l'a", "b"}}, row{"2,\n3", []string{"c"}}),
	} {
		source := Source{Path: name, Fields: Fields{"Input": "question", "expected_output": "answer"}}
		if got := readSource(t, source, content); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestPaths(t *testing.T) {
	t.Parallel()
	const chat = `{"messages": [{"role": "user", "content": "q"}, {"role": "assistant", "content": [{"type": "text", "text": "a"}]}]}`
	const nested = `{"data": [{"title": "T", "ps": [{"text": "p1", "qs": [{"q": "1", "a": [{"t": "x"}, {"t": "y"}]}, {"q": "2", "a": []}]},
		{"text": "p2", "qs": [{"q": "3", "a": [{"t": "z"}]}]}]}]}`
	const cases = `{"context":"p1","expected":["x","y"],"input":"1","title":"T"}` + "\n" +
		`{"context":"p1","input":"2","title":"T"}` + "\n" +
		`{"context":"p2","expected":["z"],"input":"3","title":"T"}`
	split := Fields{"input": "messages.0:-1", "expected": "messages.-1.content"}
	for _, c := range []struct {
		file, content string
		fields        Fields
		want          string
	}{
		{"", `{"input": "q", "as": [{"text": "a", "more": "b"}]}`, Fields{"expected": "as[0].text"}, `{"expected":"a","input":"q"}`},
		{"", `{"m": {"q": "q", "city": "Oslo"}}`, Fields{"input": "m.q"}, `{"input":"q","m":{"city":"Oslo","q":"q"}}`},
		{"", `{"a.b": "q"}`, Fields{"input": "a.b"}, `{"input":"q"}`},
		{"", `{"input": "a", "expected": "b"}`, Fields{"input": "expected", "expected": "input"}, `{"expected":"a","input":"b"}`},
		{"", `{"task": "t", "input": "more"}`, Fields{"input": "task"}, `{"input":"t","original_input":"more"}`},
		{"", `{"input": "q", "as": [{"ok": false, "t": "a"}, {"ok": true, "t": 1.50}]}`, Fields{"expected": "as.#(ok==true).t"},
			`{"expected":1.50,"input":"q"}`},
		{"a.csv", "input,output,new\nq,old,", Fields{"output": "new"}, `{"input":"q"}`},
		{"", `{"input": "q", "output": "old"}` + "\n" + `{"input": "r", "output": "old", "new": "x"}`, Fields{"output": "new"},
			`{"input":"q"}` + "\n" + `{"input":"r","output":"x"}`},
		{"", chat, split, `{"expected":"a","input":[{"content":"q","role":"user"}]}`},
		{"", `{"messages": [{"role": "system", "content": "s"}, {"role": "user", "content": "q"}]}`, split, `whose role is "user"`},
		{"a.json", nested, Fields{"input": "ps.#.qs.#.q", "expected": "ps.#.qs.#.a.#.t", "context": "ps.#.text"}, cases},
		{"a.json", nested, Fields{"input": "data.#.ps.#.qs.#.q", "expected": "data.#.ps.#.qs.#.a.#.t", "context": "data.#.ps.#.text"},
			cases},
		{"a.csv", "q,as\nq,\"{'text': array(['a', 'b'], dtype=object), 'x': None}\"", Fields{"input": "q", "expected": "as.text"},
			`{"expected":["a","b"],"input":"q"}`},
		{"a.csv", "\"a; b\nc\",007\nd,8", Fields{"input": "0", "id": "1"},
			`{"id":"007","input":"a; b\nc"}` + "\n" + `{"id":"8","input":"d"}`},
		{"a.csv", "q,answer\nq,a", Fields{"input": "q", "expected": "anwser"},
			"a.csv:1: fields reads expected from \"anwser\", which no row has"},
		{"", `{"q": "q", "as": {"text": "a"}}`, Fields{"input": "q", "expected": "as.0"}, `"as" holds {"text":"a"}`},
		{"", `{"question": "q", "answer": "a"}`, Fields{"question": "input"}, "fields: {input: question, expected: answer}"},
	} {
		got := readSource(t, Source{Path: cmp.Or(c.file, "a.jsonl"), Fields: c.fields}, c.content)
		if got != c.want && (strings.HasPrefix(c.want, "{") || !strings.Contains(got, c.want)) {
			t.Errorf("%s with %s gives\n%s\nwant\n%s", c.content, c.fields, got, c.want)
		}
	}
}

func TestCellsOfTheFieldsThatASuiteUses(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"Relevant", `d1, d2`, `["d1","d2"]`}, {"relevant", `1,250`, `["1","250"]`}, {"relevant", `007`, `["007"]`},
		{"relevant", `[d1, d2]`, `["d1","d2"]`}, {"relevant", `Oslo, Norway; Bergen`, `["Oslo, Norway","Bergen"]`},
		{"relevant", `[]`, `[]`},
		{"relevant", `{"d1": 2}`, `{"d1":2}`}, {"relevant", `{'d1': 2, 7: 0}`, `{"7":0,"d1":2}`}, {"relevant", `{d1: 2}`, `{"d1":2}`},
		{"relevant", `[1 2]`, `[1,2]`}, {"documents", "d2\nd1", `["d2","d1"]`}, {"must_say", `1,250, refund`, `["1,250","refund"]`},
		{"Expected Calls", `[{'name': 'f', 'arguments': {'ok': True, 'to': None}}]`, `[{"arguments":{"ok":true,"to":null},"name":"f"}]`},
		{"relevant", `"d1", "d, 2"`, `["d1","d, 2"]`}, {"relevant", `('d1',)`, `["d1"]`}, {"relevant", `d1，d2、d3`, `["d1","d2","d3"]`},
		{"relevant", "- d1\n- d2", `["d1","d2"]`}, {"documents", "1. d2\n2. d1", `["d2","d1"]`}, {"relevant", `1. Intro`, `["1. Intro"]`},
		{"relevant", `-1；-2`, `["-1","-2"]`}, {"relevant", `N/A`, `"N/A", which seems to stand for no value`},
		{"turns", `Yes, please.`, `["Yes, please."]`}, {"relevant", `["d1", "d2`, "not valid JSON"},
		{"relevant", `[“d1”]`, "not valid JSON"},
	} {
		table := formatRecords(',', [][]string{{"input", c[0]}, {"q", c[1]}})
		source := Source{Path: "a.csv", Recorded: true, Uses: []string{"relevant", "must_say", "expected_calls", "turns"}}
		if got := readSource(t, source, table); !strings.Contains(got, `"`+eval.Fold(c[0])+`":`+c[2]) &&
			!strings.Contains(got, "is "+c[2]) {
			t.Errorf("%s %s gives %s, want %s", c[0], c[1], got, c[2])
		}
	}
	const own = `{"Relevant":"d1, d2","input":"q"}`
	if got := readSource(t, Source{Path: "a.csv"}, "input,Relevant\nq,\"d1, d2\""); got != own {
		t.Errorf("a suite that does not use the field gets %s", got)
	}
}

func TestParquetValuesKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	type turn struct {
		Role    string `parquet:"role"`
		Content string `parquet:"content"`
	}
	type row struct {
		Input  []turn           `parquet:"input,list"`
		Price  int32            `parquet:"price,decimal(2:9)"`
		Day    int32            `parquet:"day,date"`
		At     time.Time        `parquet:"at,timestamp(millisecond)"`
		Share  float32          `parquet:"share"`
		Absent float64          `parquet:"absent"`
		Grades map[string]int32 `parquet:"grades"`
		Note   *string          `parquet:"note,optional"`
	}
	file := asParquet(row{[]turn{{"user", "q"}}, -123456790, 19783, time.Unix(86400, 0), 0.1, math.NaN(), map[string]int32{"d1": 2}, nil})
	const want = `{"absent":null,"at":"1970-01-02T00:00:00Z","day":"2024-03-01","grades":{"d1":2},` +
		`"input":[{"content":"q","role":"user"}],"note":null,"price":-1234567.90,"share":0.1}`
	if got := readSource(t, Source{Path: "a.parquet"}, file); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestParquetsPaddingIsNoArgumentOfACall(t *testing.T) {
	t.Parallel()
	type arguments struct {
		ID   *string `parquet:"id,optional"`
		City *string `parquet:"city,optional"`
	}
	type call struct {
		Name      string    `parquet:"name"`
		Arguments arguments `parquet:"arguments"`
	}
	type row struct {
		Input string `parquet:"input"`
		Calls []call `parquet:"expected_calls,list"`
	}
	file := asParquet(row{"q", []call{{"f", arguments{ID: new("7")}}}})
	got := readSource(t, Source{Path: "a.parquet", Uses: []string{"expected_calls"}}, file)
	if want := `{"expected_calls":[{"arguments":{"id":"7"},"name":"f"}],"input":"q"}`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestDamagedAndOversizedArchivesAreRefused(t *testing.T) {
	t.Parallel()
	type row struct {
		Input string `parquet:"input"`
	}
	huge, zipped, table := strings.Repeat("x", yamltree.MaxSize+10), gzipped(rowA+"\n"+rowB), asParquet(row{"q"})
	for _, c := range [][3]string{
		{"a.jsonl.gz", zipped[:len(zipped)-12], "cut short"}, {"a.json.gz", zipped[:len(zipped)-4], "cut short"},
		{"a.csv.gz", gzipped(cleanCSV)[:40], "cut short"}, {"a.jsonl.gz", rowA, "not gzipped"}, {"a.jsonl", zipped, "add .gz"},
		{"a.jsonl.gz", gzipped(`{"input": "` + huge + `"}`), "larger than 16 MiB"},
		{"a.parquet", asParquet(row{huge}), "larger than 16 MiB"},
		{"a.parquet", table[:len(table)-9], "cannot be read"}, {"a.parquet", "PAR1\xff\xff\xff\xff" + table[8:], "cannot be read"},
		{"a.parquet", "version https://git-lfs", "git lfs pull"}, {"a.gz", zipped, "save it as"},
	} {
		if got := readSource(t, Source{Path: c[0]}, c[1]); !strings.Contains(got, c[2]) {
			t.Errorf("%s gives %.300s, want %q", c[0], got, c[2])
		}
	}
}

func TestAppendWritesTheFilesOwnColumns(t *testing.T) {
	t.Parallel()
	rows := []map[string]any{{"input": "new", "expected": "b", "source": "production"}}
	const jsonl = `{"question": "old", "answer": "a", "source": "passage"}` + "\n"
	for name, content := range map[string]string{
		"a.jsonl": jsonl, "a.jsonl.gz": gzipped(jsonl), "a.csv": "Question,Answer,Source\nold,a,passage\n",
		"a.yaml": "- {question: old, answer: a, source: passage}\n",
	} {
		path := testkit.Write(t, t.TempDir(), name, content)
		source := Source{Path: path, Fields: Fields{"input": "question", "expected": "answer", "context": "source"}}
		if _, err := source.Append(rows); err != nil {
			t.Fatal(err)
		}
		source.Path, source.Fields = name, Fields{"input": "question", "ideal": "answer", "context": "source"}
		const want = `{"context":"passage","ideal":"a","input":"old"}` + "\n" + `{"ideal":"b","input":"new"}`
		if got := readSource(t, source, string(testkit.Must(os.ReadFile(path)))); got != want {
			t.Errorf("%s gives\n%s", name, got)
		}
	}
	for name, fields := range map[string]Fields{"a.jsonl": {"input": "q.text"}, "a.parquet": nil} {
		const content = `{"q": {"text": "old"}}`
		source := Source{Path: testkit.Write(t, t.TempDir(), name, content), Fields: fields}
		if _, err := source.Append(rows); err == nil || !strings.Contains(err.Error(), "cannot be added") ||
			string(testkit.Must(os.ReadFile(source.Path))) != content {
			t.Errorf("%s: %v", name, err)
		}
	}
}
