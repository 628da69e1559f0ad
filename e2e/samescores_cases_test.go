//go:build unix

package e2e

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// seededCase is a dataset row and what the target answers to it. Each kind of target gives as much of that as it can.
type seededCase struct {
	id     string
	row    map[string]any
	answer seededAnswer
	fails  bool
}

// seededAnswer is a function's result.
type seededAnswer struct {
	Output       string           `json:"output"`
	Context      []string         `json:"context,omitzero"`
	ToolCalls    []eval.ToolCall  `json:"tool_calls,omitzero"`
	Documents    []string         `json:"documents,omitzero"`
	Transcript   []map[string]any `json:"transcript,omitzero"`
	InputTokens  int              `json:"input_tokens,omitzero"`
	OutputTokens int              `json:"output_tokens,omitzero"`
	CostUSD      *float64         `json:"cost_usd,omitzero"`
}

func seededWords(r *rand.Rand, vocabulary string, n int) string {
	all, words := strings.Fields(vocabulary), make([]string, n)
	for i := range words {
		words[i] = all[r.IntN(len(all))]
	}
	return strings.Join(words, " ")
}

const seededEnglish = "the weather is cold today refund order shipped five days parcel late box open"

// caseShapes each turn a case with a right answer into an awkward one. The first essentialShapes are in every dataset.
var caseShapes = []func(*rand.Rand, *seededCase){
	func(_ *rand.Rand, c *seededCase) { // a free answer, which is not an unpriced one
		c.row["type"], c.answer.CostUSD = "classify", new(0.0)
	},
	func(_ *rand.Rand, c *seededCase) { // nothing was retrieved, and the case has a context
		c.answer.Context = []string{}
	},
	func(r *rand.Rand, c *seededCase) { // tool calls and no text
		c.row["expected"], c.answer.Output = []string{"lookup", "now"}, ""
		c.answer.ToolCalls = []eval.ToolCall{
			{ID: "a", Name: "lookup", Arguments: fmt.Appendf(nil, `{"order": 9007199254740993, "note": "<%d> caf\u00e9"}`, r.IntN(99))},
			{ID: "b", Name: "now", Arguments: []byte("{}")},
		}
	},
	func(_ *rand.Rand, c *seededCase) { // no context, tokens or cost
		delete(c.row, "context")
		c.answer = seededAnswer{Output: c.answer.Output + "\nSorry."}
	},
	func(_ *rand.Rand, c *seededCase) { c.fails = true },
	func(_ *rand.Rand, c *seededCase) { c.row["type"], c.answer.Output = "classify", "" },
	func(r *rand.Rand, c *seededCase) {
		const vocabulary = "환불이 가능합니다 返品 できます возврат استرداد 📦 cafe\u0301 <b>&\u2028"
		c.row["expected"], c.answer.Output = []string{seededWords(r, vocabulary, 5)}, seededWords(r, vocabulary, 6)
	},
	func(_ *rand.Rand, c *seededCase) { c.answer.Output = "<think>Sorry? No.</think>\n\n" + c.answer.Output },
	func(r *rand.Rand, c *seededCase) {
		delete(c.row, "input")
		c.row["messages"] = []map[string]any{
			{"role": "user", "content": seededWords(r, seededEnglish, 4)},
			{"role": "assistant", "tool_calls": []eval.ToolCall{{ID: "a", Name: "lookup", Arguments: []byte(`{"order":7}`)}}},
			{"role": "tool", "tool_call_id": "a", "content": "shipped"},
			{"role": "user", "content": c.id + " and now?"},
		}
	},
	func(_ *rand.Rand, c *seededCase) {
		c.row["type"], c.row["expected"], c.answer.Output = "extract", []string{"late"}, `["late"]`
		c.row["checks"] = []any{map[string]any{"type": "contains", "value": "late"}}
	},
	func(r *rand.Rand, c *seededCase) { // the target's own context
		c.answer.Output, c.answer.Context = seededWords(r, seededEnglish, 9), []string{seededWords(r, seededEnglish, 5), ""}
		c.row["checks"] = []any{map[string]any{"type": "exact_match"}, "helpfulness"}
	},
	func(_ *rand.Rand, c *seededCase) { // fails the required check, so no judge sees it
		c.answer.Output = "FORBIDDEN " + c.answer.Output
	},
	func(_ *rand.Rand, c *seededCase) {
		c.row["checks"] = []any{"exact_match", map[string]any{"type": "llm_judge", "rubric": "Answers {{ input }}", "min": 3}}
	},
}

const essentialShapes = 4

// seededCases returns n cases, each of another shape, in a random order.
func seededCases(r *rand.Rand, n int) []seededCase {
	shapes := slices.Clone(caseShapes)
	others := shapes[essentialShapes:]
	r.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	cases := make([]seededCase, n)
	for shape, place := range r.Perm(n) {
		id, expected := fmt.Sprint("case-", place), seededWords(r, seededEnglish, 4+r.IntN(4))
		cases[place] = seededCase{
			id: id,
			row: map[string]any{
				"id": id, "input": id + " " + seededWords(r, seededEnglish, 5), "expected": []string{expected},
				"context": []string{seededWords(r, seededEnglish, 8)}, "test": "assert answer == " + strconv.Quote(expected),
				"tags": []string{seededWords(r, "billing search", 1)}, "difficulty": seededWords(r, "easy hard", 1),
			},
			answer: seededAnswer{
				Output: expected, InputTokens: 1 + r.IntN(400), OutputTokens: 1 + r.IntN(400), CostUSD: new(r.Float64() / 100),
			},
		}
		shapes[shape](r, &cases[place])
	}
	return cases
}

// withFieldsAndDocuments makes a case one of extraction, retrieval and tool use. The first is right throughout, the second has a wrong
// field and a transcript, and the third misses its document.
func withFieldsAndDocuments(n int, c *seededCase) {
	c.row["total"], c.row["expected"] = n, map[string]any{"total": n, "city": "Oslo"}
	c.row["relevant"], c.row["expected_calls"], c.row["must_say"] = map[string]int{"a": 2, "b": 1}, []string{}, []string{"Oslo"}
	c.row["context"] = []string{c.id, "second passage", "third passage"}
	c.answer.Context, c.answer.Documents = nil, [][]string{{"a", "b"}, {"b", "x", "a"}, {"x", "a"}, {}}[n]
	c.answer.Output = []string{`{"total": 0, "city": "Oslo"}`, `{"total": "$7", "city": "Oslo"}`, `{"total": 2, "city": "Bergen"}`, "?"}[n]
	if n == 0 {
		c.answer.ToolCalls = nil
	}
	if n == 1 {
		c.answer.ToolCalls = []eval.ToolCall{
			{ID: "a", Name: "lookup", Arguments: []byte(`{"order":7}`)}, {ID: "b", Name: "now", Arguments: []byte("{}")},
		}
		c.answer.Transcript = []map[string]any{
			{"role": "user", "content": c.row["input"]}, {"role": "assistant", "tool_calls": c.answer.ToolCalls},
			{"role": "tool", "tool_call_id": "a", "content": "shipped"}, {"role": "tool", "tool_call_id": "b", "content": "noon"},
			{"role": "assistant", "content": c.answer.Output},
		}
	}
}

// seededJudge's verdict depends on every byte that it is shown, so a path that shows it anything else gets another score.
func seededJudge(seed uint64, c fakellm.Call) fakellm.Reply {
	shown := fnv.New64a()
	_, _ = fmt.Fprint(shown, c.Model, c.Text())
	r := rand.New(rand.NewPCG(seed, shown.Sum64()))
	if r.IntN(25) == 0 {
		return fakellm.Reply{Text: "No verdict."}
	}
	reply := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(gjson.Get(c.Schema, "properties").Map())) {
		switch key {
		case "reason":
			reply[key] = fmt.Sprint("reason ", r.Uint32())
		case "claims":
			reply[key] = []string{fmt.Sprint("first ", r.Uint32()), "second", "third"}
		case "verdicts":
			var verdicts []any
			question := "supported"
			if strings.Contains(c.Schema, `"passage"`) {
				question = "relevant"
			}
			for range 3 {
				verdicts = append(verdicts, map[string]any{"reason": "so it is", question: r.IntN(2) == 0})
			}
			reply[key] = verdicts
		case "step":
			reply[key] = 1
		default:
			reply[key] = 1 + r.IntN(5)
		}
	}
	if reply["step"] != nil { // A judge of a trace scores from 0 to 1.
		reply["score"] = r.Float64()
	}
	return fakellm.Reply{Text: eval.Text(reply)}
}
