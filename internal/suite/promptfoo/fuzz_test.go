package promptfoo

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/problem"
)

// twoFiles holds a config, and one text under every other name.
type twoFiles struct{ config, other string }

func (f twoFiles) open(path string) (io.ReadCloser, error) {
	if path == "config.yaml" {
		return io.NopCloser(strings.NewReader(f.config)), nil
	}
	return io.NopCloser(strings.NewReader(f.other)), nil
}

func (twoFiles) glob(pattern string) ([]string, error) {
	return []string{"match" + filepath.Ext(pattern)}, nil
}

// FuzzImport holds that any config is either refused with a place, or gives a suite and checks that load.
func FuzzImport(f *testing.F) {
	f.Add(baseConfig+"tests: file://t.csv",
		"q,__expected1,__expected2,__threshold,__metadata:k\n\"a,b\",similar(0.9): x,\"contains-any: a,\"\"b\"\"\",0.5,v\n")
	f.Add(baseConfig+"tests: [file://t.jsonl]",
		`{"vars": {"q": ["a", "b"], "id": 1}, "providerOutput": "c", "assert": [{"type": "not-regex", "value": "[\\s]\\S"}]}`)
	f.Add("prompts: [file://p.json]\nproviders: [echo]\ntests: [{vars: {q: a}}]",
		`[{"role": "user", "content": "a"}, {"role": "assistant", "content": "{{ q | dump }}"}]`)
	f.Add("prompts: {p.txt: one}\nproviders: [echo, 'ollama:m']\ntests: [{vars: {type: file://v.md}, options: {prefix: '{{ type }}'}}]",
		"{{ type }}\n---\n{% if a.length %}b{% endif %}")
	f.Add("providers:\n- {id: 'openai:chat:m', label: a, config: {apiBaseUrl: 'http://h', apiKeyEnvar: K, headers: {a: b}, top_p: "+
		"1, tools: [file://t.yaml]}}\n"+
		"- {id: http, config: {url: 'http://h', method: GET, queryParams: {a: '{{ prompt }}'}, body: {b: [1]}, transformResponse: "+
		"'json.a[0]'}}", "{name: f, input_schema: {}}")
	f.Add(baseConfig+"assertionTemplates: {a: {type: is-json, value: {required: [a]}}}\ndefaultTest: file://d.yaml\ntests:\n"+
		"- threshold: 0.5\n  assert:\n  - $ref: '#/assertionTemplates/a'\n"+
		"  - {type: assert-set, assert: [{type: python, value: 'True', weight: 2}, {type: cost, threshold: 1}]}\n"+
		"  - {type: bleu, value: [a, b], metric: m}",
		"{options: {provider: 'anthropic:m'}, assert: [{type: factuality, value: a}, {type: equals, value: {a: 1}}, {type: "+
			"rouge-n, value: a}]}")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, config, other string) {
		files := twoFiles{config, other}
		result, err := (&converter{open: files.open, glob: files.glob}).convert("config.yaml", "suite.yaml")
		if err != nil {
			if problems, ok := problem.As(err); !ok || problems[0].File == "" {
				t.Fatalf("a refusal with no place: %v", err)
			}
			return
		}
		// A check that names a scorer's file would be looked for on the disk.
		if strings.Contains(string(result.Dataset), `"function":`) {
			return
		}
		if err := loadImported(dir, result); err != nil {
			t.Fatalf("%v\n%s\n%s", err, result.Suite, result.Dataset)
		}
	})
}
