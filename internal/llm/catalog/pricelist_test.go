package catalog

import (
	"bytes"
	"encoding/json"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
)

func parseTime(text string) time.Time {
	return testkit.Must(time.Parse("2006-01-02 15:04", (text + " 00:00")[:16]))
}

func nearRelative(a, b float64) bool { return math.Abs(a-b) <= 1e-9*math.Abs(b) }

// tableModels yields the provider and name of every model in a table.
func tableModels(file string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(file) {
			if columns := strings.Split(line, "\t"); len(columns) == 3 {
				for name := range strings.FieldsSeq(columns[1]) {
					if !yield(columns[0], name) {
						return
					}
				}
			}
		}
	}
}

func TestListPriceIsOfExactlyThisModel(t *testing.T) {
	t.Parallel()
	const unknown = -1
	for full, want := range map[string]float64{
		"anthropic/claude-sonnet-5-5": 2, "openai/gpt-6.2-sol": 2, "openai/gpt-5.6-luna": 0.2, "google/gemini-3.8-flash": 0.75,
		"openai/text-embedding-3-small": 0.02, "google/gemini-embedding-001": 0.15, "openai/ft:gpt-4o-mini-2024-07-18:acme::a1B2": 0.3,

		"openai/gpt-6.2-sol-2026-11-17": 2, "anthropic/claude-haiku-4-5-20251001": 1,
		"openai/gpt-4o-2024-08-06": 2.5, "openai/gpt-4o-2024-05-13": 5, "openai/gpt-4o-2027-01-01": unknown,

		"vertex/claude-haiku-4-5@20251001": 1, "vertex/claude-sonnet-5-5": 2, "vertex/gemini-3.8-flash": 0.75,
		"azure/gpt-6.2-sol": 2, "azure/claude-opus-4-6": 5, "azure/my-deployment": unknown,
		"bedrock/global.anthropic.claude-haiku-4-5-20251001-v1:0": 1, "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0": 1.1,
		"bedrock/eu.anthropic.claude-opus-4-6-v1": 5.5, "bedrock/anthropic.claude-sonnet-5-5": 2.2, "bedrock/us.amazon.nova-pro-v1:0": 0.8,
		"bedrock/arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-6-v1": 5.5,

		"groq/llama-3.3-70b-versatile": 0.59, "xai/grok-3": 3, "openrouter/anthropic/claude-opus-4.6": 5,
		"ollama/qwen3:8b": 0, "lmstudio/qwen/qwen3-8b": 0, "ollama/gpt-oss:120b-cloud": unknown, "ollama/glm-4.6:cloud": unknown,

		// genai-prices would give each of these the price of another model.
		"anthropic/claude-opus-4-6-mini": unknown, "anthropic/claude-haiku-4-55": unknown, "openai/gpt-5-nano-pro": unknown,
		"google/gemini-3.8-flash-lite": unknown, "azure/o4-mini-deep-research": unknown, "bedrock/us.amazon.nova-pro-v2:0": unknown,
		"deepseek/deepseek-v4-pro-max": unknown, "bedrock/us-gov.anthropic.claude-opus-4-6-v1": unknown,

		"anthropic/claude-opus-4-6-DATE": unknown, "anthropic/claude-opus-4-6-20261399": unknown, "groq/gpt-6.2-sol": unknown,
		"cerebras/qwen-3-coder-480b": unknown, "openai/whisper-1": unknown, "openai/": unknown, "acme/gpt-6.2-sol": unknown,
	} {
		provider, name, _ := strings.Cut(full, "/")
		price, known := listPrice(provider, name)
		if got := price.At(parseTime("2026-12-01")).Input; known != (want != unknown) || known && got != want {
			t.Errorf("%s: got %v, %v; want %v", full, got, known, want)
		}
	}
}

func TestCosts(t *testing.T) {
	t.Parallel()
	million, cached := llm.Tokens{Input: 1e6}, llm.Tokens{Input: 6000, CacheRead: 2000, CacheWrite: 3000, Output: 100}
	for name, tc := range map[string]struct {
		model, at string
		tokens    llm.Tokens
		batched   bool
		want      float64
	}{
		"the cache":         {"anthropic/claude-opus-4-6", "2026-12-01", cached, false, 0.005 + 0.001 + 0.01875 + 0.0025},
		"at a tier's edge":  {"openai/gpt-6.2-sol", "2026-12-01", llm.Tokens{Input: 272_000, Output: 1000}, false, 0.544 + 0.01},
		"past it":           {"openai/gpt-6.2-sol", "2026-12-01", llm.Tokens{Input: 272_001, Output: 1000}, false, 1.088004 + 0.015},
		"a tier in a batch": {"openai/gpt-6.2-sol", "2026-12-01", million, true, 2},
		"reads not halved":  {"openai/gpt-4o", "2026-12-01", llm.Tokens{Input: 2e6, CacheRead: 1e6}, true, 1.25 + 1.25},
		"no batch rate":     {"anthropic/claude-opus-4-1", "2026-12-01", million, true, 15},
		"before a change":   {"google/gemini-3.8-flash", "2026-12-31 23:59", million, false, 0.75},
		"after it":          {"google/gemini-3.8-flash", "2027-01-01", million, false, 1.5},
	} {
		provider, wireName, _ := strings.Cut(tc.model, "/")
		price, _ := listPrice(provider, wireName)
		if price = price.At(parseTime(tc.at)); tc.batched {
			price = price.Batched()
		}
		if got := price.Cost(tc.tokens); !nearRelative(got, tc.want) {
			t.Errorf("%s: got $%v, want $%v", name, got, tc.want)
		}
	}
}

func TestTheSuitesPricesAndServers(t *testing.T) {
	t.Parallel()
	own := llm.Provider{API: llm.OpenAI, BaseURL: "http://127.0.0.1:1/v1"}
	d := New(map[string]llm.Provider{"local": own, "groq": own, "ollama": own, "openai": own},
		map[string]llm.Price{"local/acme-2": {Input: 7}, "acme-3": {Input: 8}, "openai/gpt-5": {Input: 9}, "gpt-4o": {Input: 10}})
	for name, want := range map[string]float64{
		"local/acme-2": 7, "local/acme-3": 8, "gpt-5": 9, "openai/gpt-4o": 10,
		"claude-haiku-4-5": 1, "gpt-4o-2024-05-13": 5, "us.anthropic.claude-haiku-4-5-20251001-v1:0": 1.1,
		"local/acme-2-mini": 0, "local/gpt-4o": 0, "local/claude-opus-4-6": 0,
		"groq/llama-3.3-70b-versatile": 0, "ollama/qwen3": 0, "acme-4": 0,
	} {
		if price, ok := d.Price(name); price.At(parseTime("2026-12-01")).Input != want || ok != (want > 0) {
			t.Errorf("%s: got %v, %v; want %v", name, price.Input, ok, want)
		}
	}
}

func TestOllamasOwnHostIsNotFree(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]bool{"http://127.0.0.1:11434/v1": true, "https://ollama.com/v1": false} {
		if usesListPrices(llm.Endpoint{ProviderName: ollama, Builtin: true, Provider: llm.Provider{BaseURL: address}}) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}

// pricedCall is a call to a listed model.
type pricedCall struct {
	Provider string     `json:"provider"`
	Name     string     `json:"name"`
	At       time.Time  `json:"at"`
	Batched  bool       `json:"batched"`
	Tokens   llm.Tokens `json:"tokens"`
	price    llm.Price
}

func (c pricedCall) cost() float64 {
	if c.Batched {
		return c.price.At(c.At).Batched().Cost(c.Tokens)
	}
	return c.price.At(c.At).Cost(c.Tokens)
}

// pricedCalls calls every name in the table on both sides of each of its tiers and changes of price, live and in a batch.
func pricedCalls(t *testing.T) (all []pricedCall) {
	random := rand.New(rand.NewPCG(1, 2))
	for provider, name := range tableModels(pricesFile) {
		price, known := listPrice(provider, strings.Replace(name, "-DATE", "-20270102", 1))
		if !known {
			t.Errorf("%s/%s is in the table, but is not found", provider, name)
		}
		for _, period := range price.Periods {
			start := period.From
			if start.IsZero() {
				start = parseTime("2026-12-01")
			}
			times, inputs := []time.Time{start.Add(period.Start - time.Second), start.Add(period.Start)}, []int{1 + random.IntN(5000)}
			if period.End > 0 {
				times = append(times, start.Add(period.End-time.Second), start.Add(period.End))
			}
			for _, tier := range period.Price.Tiers {
				inputs = append(inputs, tier.Above, tier.Above+1)
			}
			for i := range len(times) * len(inputs) {
				input := inputs[i/len(times)]
				tokens := llm.Tokens{Input: input, Output: random.IntN(5000)}
				tokens.CacheRead, tokens.CacheWrite = random.IntN(input/2+1), random.IntN(input/2+1)
				at := times[i%len(times)]
				all = append(all, pricedCall{provider, name, at, false, tokens, price}, pricedCall{provider, name, at, true, tokens, price})
			}
		}
	}
	return all
}

func TestCostsAgreeWithGenAIPrices(t *testing.T) {
	if testing.Short() {
		t.Skip("it prices over 10,000 calls in Python")
	}
	t.Parallel()
	python := testkit.Env(t, "ASSAY_TEST_GENAI_PRICES", "a Python with genai-prices; see .ci/setup.d/prices.sh")
	// genai-prices takes only some spellings of a date or a Bedrock id for each model, so it is asked in each, and its first answer counts.
	var asked []pricedCall
	var ends []int
	calls := pricedCalls(t)
	for _, call := range calls {
		spellings := []string{call.Name}
		if stem, dated := strings.CutSuffix(call.Name, "-DATE"); dated {
			spellings = []string{stem + "@20270102", stem + "-20270102", stem + "-2027-01-02"}
		}
		if call.Provider == bedrock {
			spellings = append(spellings, spellings[0]+"-v1:0", "us."+spellings[0]+"-v1:0", "us."+spellings[0])
		}
		for _, call.Name = range spellings {
			asked = append(asked, call)
		}
		ends = append(ends, len(asked))
	}
	input, _ := json.Marshal(asked)
	cmd := exec.Command(python, "testdata/genai_costs.py")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	var costs []*float64
	if err != nil || json.Unmarshal(output, &costs) != nil || len(costs) != len(asked) || len(calls) < 10_000 {
		t.Fatalf("%d costs of %d calls: %v", len(costs), len(asked), err)
	}
	first, wrong := 0, map[string]bool{}
	for i, call := range calls {
		answers, name := costs[first:ends[i]], call.Provider+"/"+call.Name
		first = ends[i]
		switch at := slices.IndexFunc(answers, func(usd *float64) bool { return usd != nil }); {
		case wrong[name]:
		case at < 0:
			wrong[name] = true
			t.Errorf("genai-prices has no price for %s", name)
		case !nearRelative(call.cost(), *answers[at]):
			wrong[name] = true
			t.Errorf("%s at %s, batched %v, %+v: got $%v, want $%v", name, call.At, call.Batched, call.Tokens, call.cost(), *answers[at])
		}
	}
	t.Logf("%d calls", len(calls))
}

func TestNoCallCostsMoreThanItsCeiling(t *testing.T) {
	t.Parallel()
	for _, call := range pricedCalls(t) {
		// It began a minute before it was billed, and might have had a little more input.
		worst := llm.Tokens{Input: call.Tokens.Input + 1, Output: call.Tokens.Output}
		ceiling := call.price.Ceiling(call.At.Add(-time.Minute), call.Batched, worst.Input).Cost(worst)
		if call.cost() > ceiling+1e-12 {
			t.Fatalf("%s/%s at %s, %+v: $%v is above $%v", call.Provider, call.Name, call.At, call.Tokens, call.cost(), ceiling)
		}
	}
}

func TestRetiring(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ model, at, want string }{
		{"openai/gpt-4o", "2026-10-15 23:59", ""},
		{"openai/gpt-4o", "2026-10-16", "retires on 2027-01-14"},
		{"openai/gpt-4o", "2027-01-14", "reached its retirement date on 2027-01-14"},
		{"openai/gpt-4o-max", "2027-01-14", ""},
		{"openai/ft:gpt-4o-2024-08-06:acme::a1", "2026-12-01", "retires on 2027-01-14"},
		{"anthropic/claude-opus-4-6", "2026-12-01", "may be retired as early as 2027-02-05"},
		{"anthropic/claude-opus-4-6", "2027-03-01", "was guaranteed only until 2027-02-05, and may be retired at any time"},
		{"azure/claude-opus-4-6", "2026-12-01", "retires on 2027-02-02"},
		{"vertex/claude-sonnet-4-5@20250929", "2026-12-01", "reached its retirement date on 2026-11-30"},
		{"bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", "2026-12-01", ""},
		{"bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", "2027-02-01", "retires on 2027-04-08"},
		{"google/gemini-embedding-001", "2028-05-01", "retires on 2028-05-14"},
	} {
		provider, name, _ := strings.Cut(tc.model, "/")
		endpoint := llm.Endpoint{ProviderName: provider, Builtin: true, Model: "a-deployment", BaseModel: name}
		if got := RetirementNotice(endpoint, parseTime(tc.at)); got != tc.want {
			t.Errorf("%s on %s: got %q, want %q", tc.model, tc.at, got, tc.want)
		}
	}
	if got := RetirementNotice(llm.Endpoint{ProviderName: "azure", BaseModel: "claude-opus-4-6"}, parseTime("2030-01-01")); got != "" {
		t.Errorf("a model on the suite's own server %s", got)
	}
	for provider, name := range tableModels(retirementsFile) {
		if RetirementNotice(llm.Endpoint{ProviderName: provider, Builtin: true, BaseModel: name}, parseTime("2200-01-01")) == "" {
			t.Errorf("%s/%s is in the table, but is not found", provider, name)
		}
	}
}

// BenchmarkFirstLookup is all that a run with two models spends on reading the tables.
func BenchmarkFirstLookup(b *testing.B) {
	for b.Loop() {
		prices, dates := newTable(pricesFile, newPrice), newTable(retirementsFile, func(r retirement) retirement { return r })
		for provider, name := range map[string]string{"anthropic": "claude-opus-4-6", "openai": "gpt-6.2-sol"} {
			prices(provider, name)
			dates(provider, name)
		}
	}
}
