package rouge

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

var suite = metrictest.Suite{Types: Types()}

type pair struct {
	ID, Expected, Output string
	Human                any
	Metrics              map[string]float64
}

func TestScores(t *testing.T) {
	suite.Run(t, []metrictest.Row{
		{"Korean against itself", "rouge", "expected: 기차는 아침에 출발한다", "기차는 아침에 출발한다", 1, ""},
		{"Chinese against itself", "rouge", "expected: 火车早上出发", "火车早上出发", 1, ""},
		{"Russian in another case", "rouge", "expected: Поезд уходит утром", "поезд УХОДИТ утром", 1, ""},
		{"Hindi keeps its vowel signs", "rouge", "expected: किताब नई", "किताब पुरानी", 0.5, ""},
		{"Thai by character", "rouge", "expected: รถไฟ", "รถ", 2.0 / 3, ""},
		{"Latin inside Korean", "rouge", "expected: API를", "api", 2.0 / 3, ""},
		{"decomposed", "rouge", "expected: 예산", "\u110b\u1168\u1109\u1161\u11ab", 1, ""},
		{"an emoji is no word", "rouge", "expected: thanks", "thanks ❤️", 1, ""},
		{"empty output", "rouge", "expected: a b", "", 0, "has 0 of the 2 expected tokens"},
		{"both empty", "rouge", `expected: ""`, "", 0, ""},
		{"best answer", "rouge", "expected: [x y, a b]", "a b", 1, ""},
		{"another main value", "{type: rouge, main: rouge_1, value: a b}", "", "b a", 1, ""},
		{"treebank", "{type: rouge, tokenize: treebank}", `expected: "don't stop, now."`, "do stop now", 2.0 / 3, ""},
		{"too long", "rouge", "expected: " + strings.Repeat("a ", 40_000), strings.Repeat("b ", 40_000), metrictest.Errored, "too long"},

		{"bleu of a short match", "bleu", "expected: yes", "yes", 1, ""},
		{"bleu empty", "bleu", "expected: yes", "", 0, "0 tokens"},
		{"bleu pools references", "bleu", "expected: [a b c d x, y b c d e]", "a b c d e", 1, ""},
		{"bleu unsmoothed", "{type: bleu, smooth: none}", "expected: a b c d", "a b d c", 0, ""},
		{"bleu hints at char", "bleu", "expected: 火车早上出发", "火车晚上出发", 0, "tokenize: char"},
		{"chrf empty", "chrf", "expected: yes", " ", 0, "no character"},
		{"chrf ignoring case", "{type: chrf, ignore_case: true}", "expected: [no, y es]", "YES", 1, ""},
	})
}

// column is a value of ours, and its name and scale in the reference data.
type column struct {
	entry, reference string
	index            int
	scale            float64
}

func compareWithReference(t *testing.T, rows []pair, columns ...column) {
	t.Helper()
	for _, c := range columns {
		built := suite.Build(t, c.entry)
		for _, row := range rows {
			got := suite.Score(t, built, metrictest.Pair(row.Expected, row.Output))[c.index].Value
			if want, ok := row.Metrics[c.reference]; !ok || math.Abs(got-want/c.scale) > 1e-6 {
				t.Errorf("%s: %s = %v, want %v", row.ID, c.reference, got, want/c.scale)
			}
		}
	}
}

func TestEqualsReferenceOnSummaries(t *testing.T) {
	t.Parallel()
	all := testkit.Rows[pair](t, "summaries/outputs.jsonl")
	var ascii []pair
	for _, row := range all {
		if !strings.ContainsFunc(row.Expected+row.Output, func(r rune) bool { return r > 127 }) {
			ascii = append(ascii, row)
		}
	}
	if t.Logf("%d of %d rows are ASCII", len(ascii), len(all)); len(ascii) < 700 {
		t.Fail()
	}
	compareWithReference(t, ascii, column{"rouge", "rougeL", 0, 1}, column{"rouge", "rouge1", 1, 1}, column{"rouge", "rouge2", 2, 1},
		column{"rouge", "rougeLsum", 3, 1}, column{"{type: rouge, stem: true}", "rougeL_stem", 0, 1})
	compareWithReference(t, all, column{"bleu", "bleu", 0, 100}, column{"chrf", "chrf", 0, 100})
}

func TestCorrelatesWithHumanRatingsInKoreanAndJapanese(t *testing.T) {
	t.Parallel()
	for language, least := range map[string]float64{"korean": 0.30, "japanese": 0.60} {
		rows := testkit.Rows[pair](t, "qa/"+language+".jsonl")
		compareWithReference(t, rows, column{"bleu", "bleu", 0, 100},
			column{"{type: bleu, tokenize: char}", "bleu_char", 0, 100}, column{"chrf", "chrf", 0, 100})
		for _, entry := range []string{"rouge", "chrf", "bleu", "{type: bleu, tokenize: char}"} {
			built := suite.Build(t, entry)
			var ours, people []float64
			for _, row := range rows {
				ours = append(ours, suite.Score(t, built, metrictest.Pair(row.Expected, row.Output))[0].Value)
				people = append(people, row.Human.(float64))
			}
			rho, _ := stats.Spearman(ours, people)
			if t.Logf("%s, %s: Spearman %.3f", language, entry, rho); entry == "rouge" && rho < least {
				t.Fail()
			}
		}
	}
}

func TestStem(t *testing.T) {
	// The stems are NLTK's.
	for word, want := range map[string]string{
		"caresses": "caress", "ponies": "poni", "ties": "tie", "died": "die", "agreed": "agre", "feed": "feed", "hopping": "hop",
		"hoping": "hope", "falling": "fall", "happy": "happi", "enjoy": "enjoy", "relational": "relat", "geology": "geolog",
		"conditionally": "condit", "adoption": "adopt", "controlling": "control", "dying": "die", "skies": "sky", "was": "was",
		"aged": "age", "hopefully": "hope", "cafés": "cafés",
	} {
		if got := stem(word); got != want {
			t.Errorf("stem(%q) = %q, want %q", word, got, want)
		}
	}
}

// The rows of the reference data seldom pass 64 tokens, where carries start to cross blocks.
func TestLCSEqualsThePlainTable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		alphabet := 1 + random.IntN(12)
		randomTokens := func() []int32 {
			tokens := make([]int32, random.IntN(260))
			for i := range tokens {
				tokens[i] = random.Int32N(int32(alphabet))
			}
			return tokens
		}
		want, got := randomTokens(), randomTokens()
		s := &scratch{masks: make([]uint64, alphabet)}
		length, above := s.lcs(want, got), make([]int, len(got)+1)
		for i := range want {
			row := make([]int, len(got)+1)
			for j := range got {
				if row[j+1] = max(row[j], above[j+1]); want[i] == got[j] {
					row[j+1] = above[j] + 1
				}
				if steps := s.columns[i/64*len(got)+j]>>(i%64)&1 == 0; steps != (row[j+1] > above[j+1]) {
					t.Fatalf("the table differs at %d, %d", i, j)
				}
			}
			above = row
		}
		if length != above[len(got)] {
			t.Fatalf("length %d, want %d", length, above[len(got)])
		}
	}
}

func BenchmarkSummaries(b *testing.B) {
	var samples []*eval.Sample
	for _, row := range testkit.Rows[pair](b, "summaries/outputs.jsonl") {
		samples = append(samples, metrictest.Pair(row.Expected, row.Output))
	}
	for name, entry := range map[string]string{"rouge": "rouge", "stemmed": "{type: rouge, stem: true}", "bleu": "bleu", "chrf": "chrf"} {
		b.Run(name, func(b *testing.B) {
			built := suite.Build(b, entry)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if _, err := built.Score(b.Context(), &metric.Input{Sample: samples[i%len(samples)]}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
