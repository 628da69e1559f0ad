package template

import (
	"encoding/json"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

const tricky = "Explain {{ total }} and {# in a < b & \"c\" \r\n  "

func newCase(tb testing.TB, row string) *eval.Case {
	tb.Helper()
	decoder := json.NewDecoder(strings.NewReader(row))
	decoder.UseNumber()
	var fields map[string]any
	testkit.Check(decoder.Decode(&fields))
	return testkit.Must(eval.NewCase(fields, problem.Position{File: "qa.jsonl", Line: 7}))
}

func sampleCase(tb testing.TB) *eval.Case {
	c := newCase(tb, `{"id": "a", "input": "", "city": "서울", "price": 19.90, "count": 3, "big": 12345678901234567890123, "ok": false,
		"expected": 0, "context": "one passage", "none_given": null, "Order Number": "A-1", "raw": "{\"k\": [1.0]}",
		"items": ["<a>", 1.50, {"b": true}], "one": ["only"], "meta": {"lang": "ko", "rate": 0.10}}`)
	c.Fields["input"] = tricky
	return c
}

func parse(tb testing.TB, text string) *Template {
	tb.Helper()
	parsed, err := Parse(eval.Source{Text: text, Position: problem.Position{File: "suite.yaml", Line: 4}})
	if err != nil {
		tb.Fatal(err)
	}
	return parsed
}

func TestRender(t *testing.T) {
	t.Parallel()
	c := sampleCase(t)
	for text, want := range map[string]string{
		"":                                                              "",
		"{{ input }}":                                                   tricky,
		"Q: {{input}}\n\n":                                              "Q: " + tricky + "\n\n",
		"a\r\nb {\"json\": {\"k\": 1}}":                                 "a\nb {\"json\": {\"k\": 1}}",
		"{{ price }} {{ big }} {{ ok }}":                                "19.90 12345678901234567890123 false",
		"{{ expected }}{{ expected_output }}":                           "00",
		"{{ items }} {{ meta }}":                                        `["<a>",1.50,{"b":true}] {"lang":"ko","rate":0.10}`,
		"{{ order_number }} {{ City }}":                                 "A-1 서울",
		"{{ output }} {{ passages }}":                                   `said ["p","q"]`,
		"{{ price * 2 }} {{ count + 1 }}":                               "39.8 4",
		"{{ price > 9 }} {{ '$' ~ price }}":                             "true $19.90",
		"{{ meta.rate }} {{ items[1] }}":                                "0.10 1.50",
		"{{ items[:2] }} {{ [city, 1] }}":                               `["<a>",1.50] ["서울",1]`,
		"{{ one[-1] }} {{ city[0] }}":                                   "only 서",
		"{{ items | tojson }}":                                          `["<a>",1.50,{"b":true}]`,
		"{{ one | tojson(indent=1) }}":                                  "[\n \"only\"\n]",
		"{{ (raw | fromjson).k }}":                                      "[1.0]",
		"{{ context | join('-') }}":                                     "one passage",
		"{{ passages | join('-') }}":                                    "p-q",
		"{{ hint | default('none') }}":                                  "none",
		"{{ none_given | default('none') }}":                            "none",
		"{{ hint or city }}":                                            "서울",
		"{{ hint if hint else 'no' }}":                                  "no",
		"{% raw %}{{ x }}{% endraw %}":                                  "{{ x }}",
		"{% if hint %}{{ hint }}{% endif %}.":                           ".",
		"{% if not meta.x %}y{% endif %}":                               "y",
		"{% if hint == 'a' %}y{% endif %}":                              "",
		"{% if hint is defined %}y{% endif %}":                          "",
		"{% if 'a' in hints %}y{% endif %}":                             "",
		"{% if hint and hint | length > 1 %}y{% endif %}":               "",
		"{% for p in context %}[{{ loop.index }} {{ p }}]{% endfor %}":  "[1 one passage]",
		"{% for k, v in meta | dictsort %}{{ k }}={{ v }} {% endfor %}": "lang=ko rate=0.10 ",
		"{% for i in range(1, 3) %}{{ i }}{% endfor %}":                 "12",
		"{% with x = one %}{{ x }}{% endwith %}":                        `["only"]`,
		"{% set x = meta.lang %}{{ x.upper() }}":                        "KO",
		"{% macro q(x) %}<{{ x }}>{% endmacro %}{{ q(price) }}":         "<19.90>",
	} {
		// A comment makes the same template go through the interpreter.
		for _, text := range []string{text, "{# #}" + text} {
			parsed := parse(t, text)
			got, err := parsed.Render(c, map[string]any{"output": "said", "passages": []string{"p", "q"}})
			if got != want || err != nil {
				t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
			}
			if problems := parsed.Check(c, "output", "passages"); problems != nil {
				t.Errorf("%q: Check finds %v", text, problems)
			}
		}
	}
}

func TestSimpleTemplatesSkipTheInterpreter(t *testing.T) {
	t.Parallel()
	if parse(t, "Answer {{ input }} in {{도시}} as {\"a\": {\"b\": 1}}").jinja != nil {
		t.Error("the engine was used")
	}
}

func TestConversation(t *testing.T) {
	t.Parallel()
	c := newCase(t, `{"input": [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "hello"}]}`)
	for text, want := range map[string]string{"{{ input }}": "user: hi\n\nassistant: hello", "{{ messages[-1].content }}": "hello"} {
		if got, err := parse(t, text).Render(c, nil); got != want {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}

func TestTemplateCannotChangeTheCase(t *testing.T) {
	t.Parallel()
	c := sampleCase(t)
	got, err := parse(t, `{% set meta.lang = "en" %}{{ meta.lang }}`).Render(c, nil)
	if got != "en" || c.Fields["meta"].(map[string]any)["lang"] != "ko" {
		t.Errorf("got %q, %v, and the case has %v", got, err, c.Fields["meta"])
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	c := sampleCase(t)
	const typo = "qa.jsonl:7: case \"a\" has no \"ctiy\", which the template at suite.yaml:5 uses\n  fix: did you mean \"city\"?"
	for text, want := range map[string]string{
		"\n{{ ctiy }}":                                    typo,
		"\n{{ ctiy | upper }}":                            typo,
		"\n{{ ['a', ctiy] | join }}":                      typo,
		"\n{% if ctiy %}{{ ctiy }}{% endif %}":            typo,
		"\n{{ ctiy | default('') }}":                      typo,
		"\n{% for p in output %}{{ ctiy }}{% endfor %}":   typo,
		"{{ ouput }}":                                     `did you mean "output"?`,
		"{{ none_given }}":                                `has no "none_given"`,
		"{{ region | trim }} {{ zone }}":                  `has no "zone"`,
		"{% if count %}{{ region }}{% endif %}":           `has no "region"`,
		"{{ meta.lnag }}":                                 "attribute 'lnag' not found",
		"{{ output }} {{ meta.lnag }}":                    "attribute 'lnag' not found",
		"{{ count % 0 }}":                                 "divide by zero",
		"{{ range(9999999999) }}":                         "more than 100000 numbers",
		"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}": "macro calls",
	} {
		parsed := parse(t, text)
		if got := parsed.Check(c, "output").Error(); !strings.Contains(got, want) {
			t.Errorf("%q: Check finds %q, want %q", text, got, want)
		}
	}
	if _, err := parse(t, "\n{{ ctiy }}").Render(c, nil); err == nil || err.Error() != typo {
		t.Errorf("Render gives %v", err)
	}
	if problems := parse(t, "{{ output.split()[3] }} {{ output[5] }}").Check(c, "output"); problems != nil {
		t.Errorf("Check reports an error for a value that is not known yet: %v", problems)
	}
}

func TestParseRefuses(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a\n{{ input":         "suite.yaml:5: this template is not valid Jinja",
		"{% if a %}":          "not valid Jinja",
		"\n\n{{ a | uper }}":  "suite.yaml:6: there is no filter \"uper\"\n  fix: did you mean \"upper\"?",
		"{{ a is defnied }}":  `did you mean "defined"?`,
		"{{ output.uper() }}": `did you mean "upper"?`,
		"\n{% if no %}{{ a | truncate(lenght=3) }}{% endif %}": `suite.yaml:5: truncate has no argument "lenght"`,
		"{% include 'suite.yaml' %}":                           "reads no other file",
		"{% extends 'suite.yaml' %}":                           "reads no other file",
		"{% from 'a' import b %}":                              "reads no other file",
	} {
		_, err := Parse(eval.Source{Text: text, Position: problem.Position{File: "suite.yaml", Line: 4}})
		if _, ok := problem.As(err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

// TestDifferencesFromJinja pins what docs/reference/templates.md lists.
func TestDifferencesFromJinja(t *testing.T) {
	t.Parallel()
	c := newCase(t, `{"input": "one", "gone": null, "m": {"b": 1, "Z": 2, "a": null, "items": "x"}, "l": ["é<", true]}`)
	for text, want := range map[string]string{
		"{{ (1, none) }} {{ {'b': 1, 'a': 2} }} {{ l | reverse }} {{ range(2) }}": `[1,null] {"a":2,"b":1} [true,"é<"] [0,1]`,
		"{{ l ~ '' }} {{ l | list ~ '' }} {{ l[1] ~ '' }} {{ m.a | tojson }}":     `["é<",true] ['é<', True] True null`,
		"{{ m | join }} {{ m.keys() | join }} {{ m.items }}":                      "abitemsZ Zabitems x",
		"{% for k, v in m if v %}{{ k }}{{ v }}{% endfor %}":                      "b1itemsxZ2",
		"{{ m.a | default('-') }} {{ m.a is defined }} {{ gone is none }}":        "- false true",
		"{% if hint is none and not hint.a.b %}absent{% endif %}":                 "absent",
		"{{ l | select | length }} {{ (l | reverse)[0] }}":                        "2 true",
		"{% set x = input %}{{ x | join('-') }} {{ (hint or 'no') | join('-') }}": "one no",
		"{{ hint | default('no') | join('-') }} {{ [input][0] | join('-') }}":     "no one",
		"{{ input | list | join('-') }} {{ input.split()[0] | join('-') }}":       "o-n-e o-n-e",
	} {
		if got := renderChecked(t, text, c); got != (rendering{Text: want}) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	if got := renderChecked(t, "{{ m.a }}", c); !strings.Contains(got.Error, "null, which counts as absent") {
		t.Errorf("printing null gives %q", got)
	}
}

func TestCheckBeforeTheOutputIsKnown(t *testing.T) {
	t.Parallel()
	c := sampleCase(t)
	for text, want := range map[string]string{
		"{{ output + 1 }}":                                        "cannot compute a text + a whole number",
		"{{ '%.2f' | format(output) }}":                           "expected a number, not a text",
		"{% if output > 3 %}{% endif %}":                          "cannot compare a text with a whole number",
		"{{ output.append(1) }}":                                  "a text has no method 'append'",
		"{{ output ~ meta.lnag }}":                                "attribute 'lnag' not found",
		"{{ (output | fromjson).a }}\n{{ 1 / 0 }}":                "suite.yaml:5 fails on case \"a\": cannot divide by zero",
		"{% set a = output | fromjson %}{{ a.b + 1 }}":            "",
		"{% set a, b = output.split(':') %}{{ b | upper }}":       "",
		"{{ 1 / (output | int) }} {{ meta[output] }}":             "",
		"{{ meta.get(output).upper() }}":                          "",
		"{{ (output.split('x') | select | first).upper() }}":      "",
		"{{ messages[-1].content }} {{ messages[3].role }}":       "",
		"{% for a, b in output.split() %}{% endfor %}":            "",
		"{% if 'y' in output %}{% set y = 1 %}{% endif %}{{ y }}": "",
		"{% for l in output.split() %}{{ l[5] }}{% endfor %}":     "",
	} {
		problems := parse(t, text).Check(c, "output", "messages")
		if (problems == nil) != (want == "") || want != "" && !strings.Contains(problems.Error(), want) {
			t.Errorf("%q: Check finds %v, want %q", text, problems, want)
		}
	}
	chat := newCase(t, `{"input": [{"role": "user", "content": "hi"}]}`)
	if problems := parse(t, "{{ input.split()[1] }}").Check(chat, "input"); problems == nil {
		t.Error("the last user turn is known, and has no second word")
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	c := sampleCase(t)
	const (
		tooMuch  = "more than 256 MB"
		doubling = "{% set n = namespace(v=(1,)) %}{% for i in range(60) %}{% set n.v = (n.v, n.v) %}{% endfor %}"
	)
	for text, want := range map[string]string{
		"{% for a in range(999) %}{% for b in range(999) %}{% endfor %}{% endfor %}": "loop iterations",
		"{% for a in one %}{% do one.append(a) %}{% endfor %}":                       "loop iterations",
		"{% do one.append(one) %}{{ one }}":                                          "nested too deeply",
		doubling + "{{ n.v == n.v }}":                                                tooMuch,
		"{{ 'a' * 10 ** 12 }}":                                                       tooMuch,
		"{{ [1] * 2 ** 62 }}":                                                        tooMuch,
		"{{ city | center(2 ** 62) }}":                                               tooMuch,
		"{{ one | batch(10 ** 12, 0) }}":                                             tooMuch,
		"{{ one | slice(10 ** 12) }}":                                                tooMuch,
		"{{ one | tojson(10 ** 12) }}":                                               tooMuch,
		"{{ ('a' * 99999).replace('a', 'b' * 99999) }}":                              tooMuch,
		"{{ range(99999) | join('a' * 99999) }}":                                     tooMuch,
		"{{ '%.99999999f' % 1 }}":                                                    tooMuch,
		"{{ '{:999999999999}'.format(1) }}":                                          "too large",
		"{{ 9 ** (9 ** 9) }}":                                                        "at most 4300 digits",
		"{{ " + strings.Repeat("-", 9999) + "1 }}":                                   "nested more than 200",
		strings.Repeat("{% if ok %}", 9999):                                          "nested more than 200",
		"{{ 1" + strings.Repeat(" + 1", 40_000) + " }}":                              "nested too deeply",
	} {
		if got := renderChecked(t, text, c); !strings.Contains(got.Error, want) {
			t.Errorf("%.100q gives %.300q, want %q", text, got, want)
		}
	}
}

// FuzzRender also checks that a simple template renders the same with and without the interpreter.
func FuzzRender(f *testing.F) {
	for _, seed := range []string{
		"a {{ city }} }} {",
		"{% for p in items %}{{ p | tojson }}{% endfor %}",
		"{% if a.b or not c[0] %}{{ (1, price) }}{% endif %}",
		"{% macro f(a=1) %}{{ a }}{% endmacro %}{% set x %}{{ f() }}{% endset %}",
		"{{ '%5.1f {:>{}}'.format(1, 2) % price }}",
		"{{ input | wordwrap(3) | urlize | striptags }} {{ city[::-2] }}",
	} {
		f.Add(seed)
	}
	c := sampleCase(f)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(eval.Source{Text: text})
		if err != nil {
			if strings.Contains(err.Error(), "internal error: runtime") {
				t.Fatal(err)
			}
			return
		}
		problems := parsed.Check(c)
		got, err := parsed.Render(c, nil)
		if err != nil && strings.Contains(err.Error(), "internal error: runtime") {
			t.Fatal(err)
		}
		if err != nil && problems == nil {
			t.Fatalf("Check missed %v", err)
		}
		if engine, _ := Parse(eval.Source{Text: "{# #}" + text}); err == nil && parsed.jinja == nil && engine != nil {
			if want, _ := engine.Render(c, nil); got != want {
				t.Fatalf("got %q, and the engine %q", got, want)
			}
		}
	})
}

func BenchmarkCheckAndRender(b *testing.B) {
	c := sampleCase(b)
	for name, text := range map[string]string{
		"plain": "In {{ city }}: {{ input }}",
		"jinja": "{% if city %}In {{ city }}: {% endif %}{{ input }}",
	} {
		b.Run(name, func(b *testing.B) {
			parsed := parse(b, text)
			for b.Loop() {
				if _, err := parsed.Render(c, nil); err != nil || parsed.Check(c) != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestPythonIdiomsGetASpecificFix(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][2]string{
		"{{ len(items) }}":     {"there is no function 'len'", "| length"},
		"{{ 'Age ' + count }}": {"a text + a whole number", "write ~ in place of +"},
	} {
		problems := parse(t, text).Check(sampleCase(t))
		if len(problems) != 1 || !strings.Contains(problems[0].Cause, want[0]) || !strings.Contains(problems[0].Fix, want[1]) {
			t.Errorf("%s: got %v", text, problems)
		}
	}
}

// A stack overflow cannot be recovered from, and a template may be as large as a suite.
func TestALongChainOfElifsIsParsedOnASmallStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(4 << 20))
	text := "{% if 1 %}first" + strings.Repeat("{% elif 0 %}", 50_000) + "{% endif %}"
	parsed := testkit.Must(Parse(eval.Source{Text: text}))
	testkit.Equal(t, "the text", testkit.Must(parsed.Render(&eval.Case{}, nil)), "first")
}
