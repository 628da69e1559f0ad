package promptfoo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/yamltree"
)

// baseConfig is lines 1 and 2 of most configs here.
const baseConfig = "prompts: ['Q: {{ q }}']\nproviders: [openai:gpt-4o-mini]\n"

// importConfig imports a config beside files, given as pairs of a name and its content.
func importConfig(t *testing.T, config string, files ...string) (*Result, error) {
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		testkit.Write(t, ".", files[i], files[i+1])
	}
	return Import(testkit.Write(t, ".", "config.yaml", config), "suite.yaml")
}

// mustImport is try for a config that must give a suite which can run.
func mustImport(t *testing.T, config string, files ...string) *Result {
	t.Helper()
	result, err := importConfig(t, config, files...)
	if err == nil {
		err = loadImported(".", result)
	}
	if err != nil {
		t.Fatalf("%v\nin\n%s", err, config)
	}
	return result
}

// loadImported finds what a run would refuse in an import's suite and checks.
func loadImported(dir string, result *Result) error {
	for name, content := range map[string][]byte{"suite.yaml": result.Suite, "suite.jsonl": result.Dataset} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	s, err := suite.Load(filepath.Join(dir, "suite.yaml"), nil)
	if err != nil {
		return err
	}
	defer s.Close()
	var problems problem.List
	for c, err := range (dataset.Source{Path: s.Dataset}).Cases() {
		if problems.Add(err); err == nil {
			problems = append(problems, s.Metrics[0].Metric.Needs(c).Problems...)
		}
	}
	return problems.Err()
}

// asJSONDocument returns the suite's keys, with the dataset's rows under "cases".
func asJSONDocument(t *testing.T, result *Result) gjson.Result {
	root, err := yamltree.Parse("suite.yaml", result.Suite)
	if err != nil {
		t.Fatal(err)
	}
	rows := strings.ReplaceAll(strings.TrimSpace(string(result.Dataset)), "\n", ",")
	return gjson.Parse(`{"cases":[` + rows + "]," + root.JSON()[1:])
}

func TestWhatIsWritten(t *testing.T) {
	providers := func(list string) string { return "prompts: [hi]\nproviders: [" + list + "]" }
	for name, row := range map[string]struct{ config, path, want string }{
		"promptfoo's defaults are spelled out": {
			baseConfig, "[model,params,max_concurrency]", `["openai/gpt-4o-mini",{"temperature":0,"max_tokens":1024},4]`,
		},
		"a reasoning model gets none": {
			providers("openai:gpt-5, openai:o3"), "params", "",
		},
		"a variant drops what it lacks": {
			providers("openai:gpt-4o, google:gemini-3.8-flash"), `variants.gemini-3\.8-flash`,
			`{"model":"google/gemini-3.8-flash","params":{"temperature":null,"max_tokens":null}}`,
		},
		"two of one model": {
			providers("echo, openai:a, openai:a"), "variants.@keys", `["a","a-2"]`,
		},
		"a hosted service": {
			providers("ollama:chat:llama3:8b"), "[model,providers]",
			`["ollama/llama3:8b"]`,
		},
		"a compatible service": {
			providers("github:openai/gpt-4o"), "[model,providers.github.api_key_env]", `["github/openai/gpt-4o","GITHUB_TOKEN"]`,
		},
		"Bedrock": {
			providers("{id: 'bedrock:us.amazon.nova-pro-v1:0', config: {region: us-west-2, interfaceConfig: {max_new_tokens: 9}}}"),
			"[model,params,providers]",
			`["bedrock/us.amazon.nova-pro-v1:0",{"max_tokens":9,"temperature":0},{"bedrock":{"region":"us-west-2"}}]`,
		},
		"Bedrock's choice of a tool": {
			providers("{id: 'bedrock:converse:a', config: {toolChoice: any}}, {id: 'bedrock:b', config: {tool_choice: {name: f}}}"),
			"[params.toolConfig,variants.b.params.toolConfig]", `[{"toolChoice":{"any":{}}},{"toolChoice":{"tool":{"name":"f"}}}]`,
		},
		"Vertex AI": {
			providers("{id: 'vertex:gemini-3.8-flash', config: {projectId: acme, systemInstruction: {parts: [{text: Be brief.}]}, " +
				"tools: [{functionDeclarations: [{name: f, parameters: {type: OBJECT}}]}]}}"),
			"[providers,system_prompt,tools]", `[{"vertex":{"project":"acme"}},"Be brief.",[{"name":"f","parameters":{"type":"object"}}]]`,
		},
		"Azure": {
			providers("{id: 'azure:chat:mine', config: {apiHost: acme.openai.azure.com}}"), "[model,providers.server]",
			`["server/mine",{"api":"openai","base_url":"https://acme.openai.azure.com/openai/v1","api_key_env":"AZURE_API_KEY"}]`,
		},
		"a provider with its own prompt": {
			"prompts: [{raw: a, label: one}, {raw: b, label: two}]\n" +
				"providers: [{id: echo, prompts: [two]}, {id: 'ollama:m', prompts: [one]}]",
			"[prompt,variants]", `["b",{"m.one":{"model":"ollama/m","prompt":"a"}}]`,
		},
		"a grader beside its embedder": {
			baseConfig + "defaultTest: {options: {provider: {id: 'mistral:a', embedding: 'mistral:embedding:b'}}, " +
				"assert: [{type: llm-rubric, value: a}, {type: similar, value: a}]}",
			"[judge_model,cases.0.checks.1.model]", `["mistral/a","mistral/b"]`,
		},
		"a strict schema": {
			providers("{id: 'openai:responses:gpt-5', config: {response_format: {type: json_schema, name: a, schema: {}}}}"),
			"params.response_format.json_schema", `{"name":"a","schema":{},"strict":true}`,
		},
		"a provider's own tool": {
			providers("{id: 'openai:responses:gpt-5', config: {tools: [{type: web_search}], reasoning: {effort: low}}}"),
			"[params,providers]",
			`[{"tools":[{"type":"web_search"}],"reasoning":{"effort":"low"}},{"openai":{"api":"responses"}}]`,
		},
		"a cloud's grader and a local embedder": {
			baseConfig + "defaultTest: {options: {provider: 'vertex:gemini-3.8-pro'}, assert: [{type: answer-relevance}, " +
				"{type: similar, value: a, provider: 'huggingface:sentence-similarity:acme/small'}]}",
			"[judge_model,cases.0.checks.#.[min,model]]", `["vertex/gemini-3.8-pro",[[3],[0.75,"acme/small"]]]`,
		},
		"a key from the environment": {
			providers("{id: 'openai:m', config: {apiBaseUrl: 'http://127.0.0.1:1/v1', apiKey: '{{ env.MINE }}'}}"),
			"providers.server.api_key_env", `"MINE"`,
		},
		"tools": {
			providers("{id: 'openai:m', config: {tools: [{type: function, function: {name: f, parameters: {type: object}}}]}}"),
			"tools", `[{"name":"f","parameters":{"type":"object"}}]`,
		},
		"the default grader": {
			baseConfig + "defaultTest: {options: {provider: 'openai:g'}, assert: [{type: llm-rubric, value: kind}]}",
			"[judge_model,cases.0.checks]", `["openai/g",[{"type":"llm_judge","rubric":"kind"}]]`,
		},
		"recorded outputs": {
			baseConfig + "tests: [{vars: {q: a}, providerOutput: b}]", "[model,cases.0.output]", `["b"]`,
		},
		"a long number": {
			baseConfig + "tests: [{vars: {q: 9007199254740993}}]", "cases.0.q", "9007199254740993",
		},
		"a variable that is not a template": {
			baseConfig + "tests: [{vars: {q: 'a {{ b }} {# c'}}]", "cases.0.q", `"a {{ b }} {# c"`,
		},
		"a prompt that YAML would retype": {
			"prompts: ['007', ' x', 'true']\nproviders: [echo]",
			"[prompt,variants.prompt-2.prompt,variants.prompt-3.prompt]", `["007"," x","true"]`,
		},
		"unset variables are empty": {
			"providers: [echo]\nprompts: ['{% for d in docs %}{{ d }}{% endfor %}{{ a | trim }}{{ b | default(1) }}']",
			"cases.0.[docs,d,a,b]", `[[],""]`,
		},
		"messages in a variable": {
			"providers: [echo]\nprompts: ['{{ chat | dump }}']\ntests: [{vars: {chat: [{role: user, content: a}]}}]",
			"[prompt,cases.0.input]", `[[{"role":"user","content":"a"}]]`,
		},
		"one message for an application": {
			`prompts: ['[{"role": "user", "content": "a"}]']` + "\nproviders: [exec:./app]",
			"[prompt,cases.0.input]", `[[{"role":"user","content":"a"}]]`,
		},
		"a history that is read from each earlier prompt": {
			"providers: [openai:m]\ntests: [{vars: {q: a}}, {vars: {q: b}}]\n" +
				`prompts: ['[{% for t in _conversation %}{"role": "user", "content": "{{ t.prompt[t.prompt.length - 1].content }}"}, ` +
				`{"role": "assistant", "content": "{{ t.output }}"}, {% endfor %}{"role": "user", "content": "{{ q }}"}]']`,
			"cases.#.turns", `[[{"user":"a"},{"user":"b"}]]`,
		},
		"a simulated user": {
			baseConfig + "tests: [{provider: 'promptfoo:simulated-user', vars: {q: a, instructions: Be Kim.}}]",
			"[prompt,system_prompt,conversation,cases.0.input,cases.0.scenario]",
			`["Q: {{ q }}",{"max_turns":10,"user":{"model":"openai/gpt-4o-mini"}},"Be Kim."]`,
		},
		"a lost check marks its case": {
			baseConfig + "tests: [{assert: [{type: moderation}]}, {assert: []}]", "cases.#.[tags,checks]", `[[["incomplete-import"]],[[]]]`,
		},
	} {
		if got := asJSONDocument(t, mustImport(t, row.config)).Get(row.path).Raw; got != row.want {
			t.Errorf("%s: %s is %s, want %s", name, row.path, got, row.want)
		}
	}
}

func TestEverythingLeftOutIsNoted(t *testing.T) {
	assert := func(one string) string { return baseConfig + "tests:\n- vars: {q: a}\n  assert:\n  - " + one }
	for config, want := range map[string]string{
		baseConfig + "redteam: {plugins: [pii]}": "3: redteam has no equivalent in assay",
		baseConfig + "evaluateOptions:\n  repeat: 3": "4: evaluateOptions.repeat " +
			"has no equivalent in assay; pass --repeats",
		baseConfig + "tests:\n- vars: {q: a}\n- file://make.py:tests":         "5: the tests in make.py:tests are left out",
		baseConfig + "tests:\n- {vars: {q: a}, provider: echo}":               "4: the test's provider has no equivalent in assay",
		baseConfig + "tests:\n- options:\n    transform: context.metadata.a":  "5: the transform is left out",
		"prompts: ['{{ _conversation | length }}']\nproviders: [echo]":        "1: _conversation is empty",
		baseConfig + "tests:\n- vars:\n    q: file://a.png":                   "1: this prompt has an image's path",
		"prompts: [a]\nproviders:\n- echo\n- {id: echo, transform: output.a}": `4: the provider "echo" is left out: its transform`,
		baseConfig + "tests:\n- vars:\n    q: file://scan.pdf":                "5: this variable is left empty",
		baseConfig + "tests:\n- provider: promptfoo:simulated-user\n- {}":     "4: the simulated user is left out",
		"providers: [echo]\nprompts:\n- {raw: a, config: {seed: 1}}":          "3: the prompt's config is left out",
		"providers: [openai:m]\nprompts:\n- {raw: a, config: {tools: []}}":    "3: the prompt's config.tools is left out",
		assert("{type: moderation}"):                                          `6: the assertion "moderation" is left out`,
		assert("{type: contains}"):                                            `6: the assertion "contains" is left out: it has no value`,
		assert("{type: context-faithfulness}"):                                `6: the assertion "context-faithfulness" is left out`,
		assert("{type: llm-rubric, value: a, rubricPrompt: b}"):               "6: the assertion's rubricPrompt has no equivalent in assay",
		assert("{type: javascript, value: 'context.logProbs.length > 0'}"): `6: the assertion "javascript" is left out: ` +
			`assay's context has no logProbs`,
		assert("{type: is-json, value: {type: integr}}"): `6: the assertion "is-json" is left out: ` +
			`the schema cannot be used`,
		"prompts: [a]\nproviders:\n- echo\n- sagemaker:mine":                 `4: the provider "sagemaker:mine" is left out`,
		"prompts: [a]\nproviders:\n- id: openai:m\n  config:\n    region: x": "5: config.region has no equivalent in assay",
		"providers: [echo]\nprompts:\n- a\n- file://make.py:prompt":          `4: the prompt "file://make.py:prompt" is a program`,
		"providers: [echo]\nprompts:\n- a\n- '{% asyncEach a in b %}'":       "4: this prompt is left out",
	} {
		result := mustImport(t, config)
		matches := func(n Note) bool { return n.Omitted && strings.HasPrefix(n.String(), "config.yaml:"+want) }
		if !slices.ContainsFunc(result.Notes, matches) {
			t.Errorf("%s\nnotes %q, want one with %q", config, result.Notes, want)
		}
		if !strings.Contains(string(result.Suite), "#   config.yaml:"+want) {
			t.Errorf("the suite's header lacks %q:\n%s", want, result.Suite)
		}
	}
}

func TestWhatWorksDifferentlyIsNoted(t *testing.T) {
	for config, want := range map[string]string{
		"prompts: [a]\nproviders: ['anthropic:messages:m']":                             "drops its indentation",
		`prompts: ['[{"role": "user", "content": "a"}]']` + "\nproviders: [echo]":       "echo does not return",
		"prompts: [a]\nproviders: [{id: 'openai:m', config: {functions: [{name: f}]}}]": "functions are sent as tools",
	} {
		notes := mustImport(t, config).Notes
		if !slices.ContainsFunc(notes, func(n Note) bool { return !n.Omitted && strings.Contains(n.Text, want) }) {
			t.Errorf("%s\nnotes %q, want one with %q", config, notes, want)
		}
	}
}

func TestNoKeyIsCopied(t *testing.T) {
	const key = "sk-0123456789abcdef"
	t.Setenv("SERVICE_TOKEN", key)
	for _, provider := range []string{
		"{id: 'openai:m', config: {apiKey: " + key + "}}",
		"{id: 'openai:m', config: {headers: {Authorization: Bearer " + key + "}}}",
		"{id: 'openai:m', config: {apiBaseUrl: 'http://127.0.0.1:1/{{ env.SERVICE_TOKEN }}'}}",
		"{id: 'file://app.py', config: {apiKey: " + key + "}}",
		"{id: 'http://127.0.0.1:1', config: {headers: {X-Api-Key: " + key + "}}}",
		"{id: 'http://127.0.0.1:1', config: {headers: {X-Api-Key: '{{ env.SERVICE_TOKEN }}'}}}",
	} {
		result, err := importConfig(t, "prompts: [a]\nproviders: ["+provider+"]")
		if err != nil && strings.Contains(err.Error(), key) || err == nil && strings.Contains(string(result.Suite), key) {
			t.Errorf("%s: the key got out", provider)
		}
	}
}

func TestInvalidConfigsAreReportedWithTheirLine(t *testing.T) {
	list := "[" + strings.Repeat("a,", 99) + "a]"
	for _, row := range []struct{ config, csv, want string }{
		{"name: a", "", "config.yaml: this is not a promptfoo config"},
		{"prompts: [file://empty.txt]", "", "empty.txt: this prompt file is empty"},
		{baseConfig + "tests: [", "", "config.yaml:"},
		{baseConfig + "tests: file://absent.csv", "", "config.yaml:3: "},
		{baseConfig + "tests: file://none/*.yaml", "", "config.yaml:3: no file matches"},
		{baseConfig + "tests: [{$ref: '#/tests/0'}]", "", "config.yaml:3: this reference leads back to itself"},
		{baseConfig + "tests: [{assert: [{$ref: '#/absent'}]}]", "", "config.yaml:3: $ref"},
		{baseConfig + "tests: [{vars: {a: " + list + ", b: " + list + ", c: " + list + "}}]",
			"", "config.yaml:3: the lists in this test's vars make more than"},
		{baseConfig + "tests: file://t.csv", "q,__expected\nPrice?,1,250\n", "t.csv:2: this row has 3 fields, but the header has 2"},
		{baseConfig + "tests: file://t.csv", "q,__expected\n\"open,a\n", "t.csv:2: a cell starts with a quote"},
		{baseConfig + "tests: file://t.csv", "q,q\na,b\n", "t.csv:1: two columns"},
		{baseConfig + "tests: file://t.csv", "q\n\xc8\xaf\xba\xd2\n", "t.csv:2: this line is not UTF-8"},
		{baseConfig + "tests: file://t.csv", "q\n", "no test can be imported"},
		{baseConfig + "tests: huggingface://datasets/acme/questions", "", "since the import reads only files; download them"},
	} {
		_, err := importConfig(t, row.config, "t.csv", row.csv, "empty.txt", "\n")
		if err == nil || !strings.Contains(err.Error(), row.want) {
			t.Errorf("%s\n%s\nerror %v, want %q", row.config, row.csv, err, row.want)
		}
	}
}

func TestACSVAsSpreadsheetsSaveIt(t *testing.T) {
	const config, clean = baseConfig + "tests: file://t.csv", "q,__expected\n환불,contains: 환\n\"a\nb\",42\n"
	want := string(mustImport(t, config, "t.csv", clean).Dataset)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for name, csv := range map[string]string{
		"byte-order mark": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons": strings.ReplaceAll(clean, ",", ";"), "UTF-16 with tabs": utf16, "empty rows": "\n" + clean + ",\n\n",
		"a title": "Support tests,\nas of March\n\n" + clean, "Excel's hint": "sep=,\n" + clean,
		"capitals":            strings.Replace(clean, "__expected", "__Expected", 1),
		"no final line break": strings.TrimSpace(clean), "a padded header": strings.Replace(clean, "q,", " q , ", 1),
	} {
		if got := string(mustImport(t, config, "t.csv", csv).Dataset); got != want {
			t.Errorf("%s: got\n%swant\n%s", name, got, want)
		}
	}
}
