package yamltree

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

func mustParse(t *testing.T, text string) *Node {
	t.Helper()
	n, err := Parse("a.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestValuesAreReadAsTyped(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"[no, 007, 0x1F, 12:30, 1_000, +82, 2026-03-01, .inf]": `["no","007","0x1F","12:30","1_000","+82","2026-03-01",".inf"]`,
		"[1.50, -0, 1e3, .5, 9007199254740993, True, ~]":       `[1.50,-0,1e3,0.5,9007199254740993,true,null]`,
		`["1", 'true', !!str 2, !!int 3]`:                      `["1","true","2",3]`,
		"a: x\ty\r\nb: |-\r\n  p\r\n  q  \r\n":                 `{"a":"x\ty","b":"p\nq  "}`,
		"a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}":                `{"a":{"x":1,"y":2},"b":{"y":3,"x":1}}`,
		"\ufeff---\n1: a\n...\n":                               `{"1":"a"}`,
		"# nothing":                                            "null",
	} {
		if got := mustParse(t, text).JSON(); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	t.Parallel()
	chain := "l0: &l0 [x]\n"
	for i := 1; i <= MaxDepth; i++ {
		chain += fmt.Sprintf("l%d: &l%d [*l%d]\n", i, i, i-1)
	}
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3":              `a.yaml:3: "a" is given twice, here and on line 1`,
		"a: 1\nprompt: {{ input }}":     "a.yaml:2: YAML reads this as a map",
		"a: 1\nb: Answer: briefly":      "a.yaml:2: not valid YAML",
		"a:\n\tb: 1":                    "not tabs",
		"a: 1\nb: \"open\nc: 1":         "starts on line 2",
		`a: "\d+"`:                      "single quotes",
		"a: 1\n---\nb: 2":               "a.yaml:3: a second YAML document",
		"a: &a [*a]":                    "*a is inside",
		"a: {<<: 1}":                    "<< takes a map",
		chain:                           "more than 200 levels",
		strings.Repeat("[", 1_000_000):  "more than 200 levels",
		strings.Repeat("- ", 1_000_000): "more than 200 levels",
	} {
		if _, err := Parse("a.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", text, err, want)
		}
	}
}

func TestAt(t *testing.T) {
	t.Parallel()
	n := mustParse(t, "a: 1\nprices:\n  gpt-6: 1\n  gpt-6.2:\n    input: 1\nrules:\n  - x\n  - metric: m\n    min: 1\n")
	for path, want := range map[string]int{
		"prices": 2, "prices.gpt-6.2.input": 5, "prices.gpt-6": 3, "rules.1.min": 9, "rules.1.max": 8, "absent": 1,
	} {
		if got := n.At(path).Line; got != want {
			t.Errorf("%s is on line %d, want %d", path, got, want)
		}
	}
}

type embeddedSettings struct {
	Name string `json:"name" required:"true"`
}

type settings struct {
	embeddedSettings
	Mode     string            `json:"mode" enum:"fail,warn"`
	Count    int               `json:"count" min:"1"`
	Rate     *float64          `json:"rate" min:"0" max:"1"`
	On       *bool             `json:"on"`
	Wait     eval.Duration     `json:"wait"`
	Prompt   *eval.Source      `json:"prompt"`
	Args     []string          `json:"args"`
	Range    [2]float64        `json:"range"`
	Env      map[string]string `json:"env"`
	Body     any               `json:"body"`
	Position problem.Position  `json:"-"`
}

func TestDecode(t *testing.T) {
	t.Parallel()
	decoder := Decoder{ReadSource: func(path string) (eval.Source, error) { return eval.Source{Text: "from " + path}, nil }}
	got := settings{Count: 10}
	problems := decoder.Decode(mustParse(t, "\nname: 1.10\nmode: WARN\ncount:\nrate: '0'\non: no\nwait: 90s\n"+
		"prompt: {file: p.md}\nargs: 007\nrange: [1, 5]\nenv: {A: true}\nbody: [1.0]"), "x", &got)
	const want = `{"name":"1.10","mode":"warn","count":10,"rate":0,"on":false,"wait":"1m30s","prompt":{"text":"from p.md"},` +
		`"args":["007"],"range":[1,5],"env":{"A":"true"},"body":[1.0]}`
	if problems != nil || eval.Text(got) != want || got.Position.Line != 2 || time.Duration(got.Wait) != 90*time.Second {
		t.Errorf("got %s at %v, %v", eval.Text(got), got.Position, problems)
	}
}

func TestDecodeReportsEveryProblem(t *testing.T) {
	t.Parallel()
	got := settings{Count: 10}
	problems := Decoder{}.Decode(mustParse(t,
		"nmae: a\nmode: wran\ncount: 0\nrate: 5%\non: perhaps\nwait: 10\nprompt: [a]\nrange: [1]\nenv: a\n"), "the test", &got)
	const want = `a.yaml:1: unknown key "nmae" in the test
  fix: did you mean "name"?
a.yaml:2: mode cannot be "wran"
  fix: did you mean "warn"?
a.yaml:3: count cannot be 0
  fix: write a number of 1 or more
a.yaml:4: rate must be a number, not "5%"
  fix: write a percentage as a fraction: 0.05 for 5%
a.yaml:5: on must be true or false, not "perhaps"
  fix: write true or false
a.yaml:6: wait: "10" is not a length of time
  fix: write a number and a unit, such as 30s, 5m or 720h
a.yaml:7: prompt must be text, not a list
  fix: put the text in quotes if it starts with [, { or #, or holds ": "
a.yaml:8: range must have 2 values, not 1
  fix: write them in brackets, with commas between
a.yaml:9: env must be a map, not "a"
  fix: write keys and values, such as name: …`
	if problems.Error() != want || got.Count != 10 || got.Rate != nil {
		t.Errorf("got %+v and\n%v", got, problems)
	}
}

func FuzzYAMLReadsBack(f *testing.F) {
	for _, text := range []string{
		"", "\n", "a\n", "a\n\n", "a \n", " a", "a\n b\n", "a\r\nb", "1e400", ".5", "007", "true", "~", "<<", `{"a": 1}`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		value := map[string]any{text: []any{text, json.Number("1.50"), true, nil}}
		encoded := testkit.Must(yaml.Dump(FromValue(value, problem.Position{}).YAML()))
		testkit.Equal[any](t, string(encoded), mustParse(t, string(encoded)).Value(), value)
	})
}
