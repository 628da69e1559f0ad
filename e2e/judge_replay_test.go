package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// These tests replay what real judges once said, from the reference data, through the real commands.

// writeRows writes n rows as JSON Lines.
func (p *project) writeRows(name string, n int, row func(i int) map[string]any) {
	var lines strings.Builder
	for i := range n {
		lines.WriteString(eval.Text(row(i)) + "\n")
	}
	p.write(name, lines.String())
}

type llmbarPair struct {
	ID, Input string
	One       string `json:"output_1"`
	Two       string `json:"output_2"`
	Label     int
}

type llmbarReply struct {
	Reply  string
	Finish string `json:"finish_reason"`
}

// llmbar is a project with one run for each side of LLMBar's pairs. Its server
// plays the judge named by the model, such as GPT-4/CoT.
func llmbar(t *testing.T) (*project, []llmbarPair) {
	pairs := testkit.Rows[llmbarPair](t, "llmbar/pairs.jsonl")
	outputs := map[string]llmbarPair{}
	for _, pair := range pairs {
		outputs[pair.ID] = pair
	}
	replies := map[string]llmbarReply{}
	for _, r := range testkit.Rows[struct {
		PairID            string `json:"pair_id"`
		Judge, Prompt     string
		Original, Swapped llmbarReply
	}](t, "llmbar/replies.jsonl") {
		pair, key := outputs[r.PairID], r.Judge+"/"+r.Prompt+r.PairID
		replies[key+"\n"+pair.One+"\nor\n"+pair.Two], replies[key+"\n"+pair.Two+"\nor\n"+pair.One] = r.Original, r.Swapped
	}
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		reply, found := replies[c.Model+c.Prompt()]
		if !found {
			t.Errorf("nothing was recorded of %s for %q", c.Model, c.Prompt())
		}
		return fakellm.Reply{Text: reply.Reply, Finish: map[string]llm.Finish{"length": llm.CutOff}[reply.Finish]}
	})
	p := newProject(t, fake.Env()...)
	for side, name := range []string{"one", "two"} {
		p.writeRows("cases.jsonl", len(pairs), func(i int) map[string]any {
			return map[string]any{
				"id": pairs[i].ID, "input": pairs[i].Input, "expected": "", "output": []string{pairs[i].One, pairs[i].Two}[side],
			}
		})
		p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [exact_match]\n")
		p.assay(0, "run", "--config", "suite.yaml", "--output", name+".json")
	}
	return p, pairs
}

func llmbarSuite(judge string) string {
	ending := map[bool]string{true: " is better"}[strings.HasSuffix(judge, "CoT")]
	return fmt.Sprintf(`dataset_path: cases.jsonl
pairwise:
  model: openai/%s
  prompt: "{{ id }}\n{{ first }}\nor\n{{ second }}"
  choices: {"Output (a)%s": first, "Output (b)%[2]s": second}
`, judge, ending)
}

func TestCompareReproducesLLMBar(t *testing.T) {
	skipIfShort(t, "replays six judges")
	t.Parallel()
	p, pairs := llmbar(t)
	expected, err := os.ReadFile(testkit.Shared(t, "llmbar/expected.json"))
	if err != nil {
		t.Fatal(err)
	}
	var published struct {
		Subsets map[string]map[string]map[string]any
	}
	if err := json.Unmarshal(expected, &published); err != nil {
		t.Fatal(err)
	}
	for _, judge := range []string{"GPT-4/Vanilla", "GPT-4/CoT", "ChatGPT/Vanilla", "ChatGPT/CoT", "LLaMA2/Vanilla", "LLaMA2/CoT"} {
		p.write("suite.yaml", llmbarSuite(judge))
		said := p.assay(0, "compare", "--config", "suite.yaml", "one.json", "two.json", "--output", "compared.json")
		file := p.json("compared.json")
		pair, got := file.Get("pairs.0"), map[string]float64{}
		for i, c := range pair.Get("cases").Array() {
			right, original, swapped := []string{"a", "b"}[pairs[i].Label-1], c.Get("orders.0.winner").Str, c.Get("orders.1.winner").Str
			for name, holds := range map[string]bool{
				"correct_original": original == right, "correct_swapped": swapped == right,
				"correct_both": c.Get("winner").Str == right, "same_winner": original == swapped,
			} {
				got[name] += map[bool]float64{true: 1}[holds]
			}
		}
		got["decided"], got["unparsed_replies"] = pair.Get("wins").Num+pair.Get("losses").Num, file.Get("unreadable.#").Num
		got["always_first"], got["always_second"] = file.Get("bias.always_first").Num, file.Get("bias.always_second").Num
		got["n"] = got["decided"] + pair.Get("ties").Num + pair.Get("errored").Num
		for name, count := range got {
			want := published.Subsets["Natural"][judge][name].(float64) + published.Subsets["Neighbor"][judge][name].(float64)
			if count != want {
				t.Errorf("%s: %s is %g, published %g", judge, name, count, want)
			}
		}
		if flips := pair.Get("flips").Num; flips != got["always_first"]+got["always_second"] {
			t.Errorf("%s: %g flips", judge, flips)
		}
		for _, id := range file.Get("unreadable.#.case_id").Array() {
			said.says("could not be read", id.Str)
		}
		t.Logf("%s: %v", judge, got)
	}

	p.write("suite.yaml", llmbarSuite("GPT-4/Vanilla")+"  calibration: pairwise.json\n")
	t.Log(p.assay(0, "calibrate", "--config", "suite.yaml", "--labels", testkit.Shared(t, "llmbar/pairs.jsonl")).
		says("TRUSTED win_rate").stdout)
	p.wantNear("pairwise.json", "agreement", 0.829, 5e-4)
	p.wantNear("pairwise.json", "pairwise_bias.flip_rate", 1-0.940, 5e-4)
	p.assay(0, "compare", "--config", "suite.yaml", "one.json", "two.json").says("(trusted)", "0 calls")
}

type nqRow struct {
	ID, Input, Output string
	Question          int `json:"question_id"`
	Expected          []string
	Human             bool
	Reply             string `json:"judge_reply"`
	Judge             *bool
}

func TestCalibrateTrustsGPT4AndNotExactMatchOnNaturalQuestions(t *testing.T) {
	t.Parallel()
	rows, replies := testkit.Rows[nqRow](t, "qa/nq_judged.jsonl"), map[string]string{}
	for _, row := range rows {
		replies[row.Input+"\n"+row.Output] = row.Reply
	}
	// The recorded verdict is a reply's first word, and a choice counts where it stands last. Four
	// replies open with Yes and go on to "no law" or the like, so only the first clause is replayed.
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		clause, _, _ := strings.Cut(replies[c.Prompt()], ",")
		return fakellm.Reply{Text: clause}
	})
	p := newProject(t, fake.Env()...)
	p.writeRows("labels.jsonl", len(rows), func(i int) map[string]any {
		return map[string]any{
			"id": rows[i].ID, "input": rows[i].Input, "expected": rows[i].Expected, "output": rows[i].Output, "label": rows[i].Human,
		}
	})
	p.write("suite.yaml", `metrics:
  - {type: exact_match, normalize: squad}
  - {type: llm_judge, model: gpt-4, prompt: "{{ input }}\n{{ output }}", choices: {Yes: 1, No: 0}}
`)
	p.assay(0, "calibrate", "--config", "suite.yaml", "--labels", "labels.jsonl", "--output", "judge.json").
		says("TRUSTED judge_score", "6 errored")
	p.want("judge.json", "trusted", "true", "n", "887", "confusion.counts|@ugly", "[[351,54],[77,405]]")
	p.wantNear("judge.json", "kappa", 0.704, 5e-4)
	p.assay(1, "calibrate", "--config", "suite.yaml", "--labels", "labels.jsonl", "--metric", "exact_match", "--output", "exact.json").
		says("NOT TRUSTED")
	p.want("exact.json", "trusted", "false", "n", "893")
	p.wantNear("exact.json", "kappa", 0.356, 5e-4)

	// In full, those four read as No.
	fake.Handle(func(c fakellm.Call) fakellm.Reply { return fakellm.Reply{Text: replies[c.Prompt()]} })
	p.assay(0, "calibrate", "--config", "suite.yaml", "--labels", "labels.jsonl", "--output", "whole.json", "--store", "other.db")
	p.wantNear("whole.json", "kappa", 0.699, 5e-4)
}

func TestCalibrateDistrustsAndCorrectsChatGPTOnStories(t *testing.T) {
	t.Parallel()
	stories := testkit.Rows[struct {
		ID     string
		Human  struct{ Coherence [3]float64 }
		Judges map[string]struct{ Coherence float64 }
	}](t, "summaries/story_ratings.jsonl")
	scores, ratings, people := map[string]float64{}, map[string]float64{}, 0.0
	for _, s := range stories {
		scores[s.ID], ratings[s.ID] = s.Judges["ChatGPT"].Coherence, (s.Human.Coherence[0]+s.Human.Coherence[1]+s.Human.Coherence[2])/3
		people += ratings[s.ID] / float64(len(stories))
	}
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		return fakellm.Reply{Text: fmt.Sprintf(`{"reason": "as recorded", "score": %v}`, scores[promptBlock(c, "output")])}
	})
	p := newProject(t, fake.Env()...)
	// The data has no text, so a story's id stands for it.
	p.writeRows("stories.jsonl", len(stories), func(i int) map[string]any {
		return map[string]any{"id": stories[i].ID, "input": "Write a story.", "output": stories[i].ID, "label": ratings[stories[i].ID]}
	})
	p.write("suite.yaml",
		"dataset_path: stories.jsonl\nmetrics: [{type: llm_judge, model: gpt-3.5-turbo, rubric: Is the story coherent?}]\n")
	p.assay(1, "calibrate", "--config", "suite.yaml", "--labels", "stories.jsonl", "--output", "all.json")
	p.want("all.json", "trusted", "false", "n", "638")
	p.wantNear("all.json", "spearman", 0.4633, 5e-4)
	p.wantNear("all.json", "kendall", 0.3905, 5e-4)
	p.wantNear("all.json", "bias", -1.664, 5e-4)

	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.assay(0, "dataset", "sample", "run.json", "--n", "100", "--seed", "1", "--output", "sheet.csv")
	p.fillSheet("sheet.csv", func(_ int, row map[string]string) string { return fmt.Sprint(ratings[row["id"]]) })
	t.Log(p.assay(1, "calibrate", "--config", "suite.yaml", "--labels", "sheet.csv", "--run", "run.json", "--output", "part.json").
		says("PPI++").stdout)
	p.want("part.json", "corrected_mean.labelled", "100", "corrected_mean.unlabelled", "538")
	p.wantNear("part.json", "corrected_mean.judge_mean", people-1.664, 5e-4)
	if c := p.json("part.json").Get("corrected_mean"); c.Get("low").Num > people || c.Get("high").Num < people {
		t.Errorf("people's mean is %.3f, outside %s", people, c.Raw)
	}
	if fake.Count() != len(stories) {
		t.Errorf("%d calls, want one a story", fake.Count())
	}
}
