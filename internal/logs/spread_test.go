package logs_test

import (
	"io"
	"strings"
	"testing"

	"github.com/assay/assay/internal/encoder"
	"github.com/assay/assay/internal/logs"
	"github.com/assay/assay/internal/metric/bertscore"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/encodertest"
)

// skewedLog has every question of the first three articles ten times, and eight questions of each other article once.
func skewedLog(t *testing.T, add func(*logs.Entry)) (articles int) {
	rank, taken := map[string]int{}, map[string]int{}
	for _, row := range testkit.Rows[struct {
		Input string
		Tags  []string
	}](t, "qa/squad_bert-ensemble.jsonl") {
		article := row.Tags[0]
		if taken[article]++; taken[article] == 1 {
			rank[article] = len(rank)
		}
		for n := 0; rank[article] < 3 && n < 10 || n == 0 && taken[article] <= 8; n++ {
			e := entry(row.Input)
			e.Source = article
			add(e)
		}
	}
	return len(rank)
}

func countArticles(entries []*logs.Entry) int {
	articles := map[string]bool{}
	for _, e := range entries {
		articles[e.Source] = true
	}
	return len(articles)
}

func TestASpreadCoversMoreArticlesThanARandomSample(t *testing.T) {
	if testing.Short() {
		t.Skip("runs a real model")
	}
	const model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
	encodertest.File(t, model, encoder.WeightsFile)
	t.Parallel()
	const n, seeds = 48, 20
	sampler := logs.NewSampler(logs.PoolSize(n), 0, true, nil)
	articles, pool := skewedLog(t, sampler.Add), sampler.Entries()
	var texts []string
	for _, e := range pool {
		texts = append(texts, e.TopicText())
	}
	vectors := testkit.Must(bertscore.EmbedSentences(t.Context(), model, texts, io.Discard, func(int) {}))
	picked, topics := logs.Spread(pool, vectors, n)
	random := 0.0
	for seed := range uint64(seeds) {
		sampler := logs.NewSampler(n, seed, false, nil)
		skewedLog(t, sampler.Add)
		random += float64(countArticles(sampler.Entries())) / seeds
	}
	t.Logf("%d requests; of %d articles, the spread has %d and a random sample %.1f", sampler.Requests, articles, countArticles(picked),
		random)
	if float64(countArticles(picked)) < 1.5*random {
		t.Error("the spread covers less than 1.5 times as many")
	}
	cases, share := 0, 0.0
	for _, topic := range topics {
		t.Log(topic)
		cases, share = cases+topic.Cases, share+topic.Share
	}
	testkit.Within(t, "cases and share of all topics", 1e-9, []float64{float64(cases), share}, n, 1)
	if !strings.Contains(topics[0].Tag+topics[1].Tag+topics[2].Tag, "rainforest") {
		t.Errorf("no large topic is named for the article on the rainforest: %v", topics[:3])
	}
}
