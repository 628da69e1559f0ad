package bertscore

import (
	"fmt"
	"path/filepath"
	"strings"
)

// defaultLayers maps a model's name on the hub to the layer that the bert-score package uses. Its authors chose each layer by
// agreement with human ratings on WMT16.
func defaultLayers() map[string]int {
	layers := map[string]int{
		"google-bert/bert-base-uncased":                      9,
		"google-bert/bert-large-uncased":                     18,
		"google-bert/bert-base-cased-finetuned-mrpc":         9,
		"google-bert/bert-base-multilingual-cased":           9,
		"google-bert/bert-base-chinese":                      8,
		"FacebookAI/roberta-base":                            10,
		"FacebookAI/roberta-large":                           17,
		"FacebookAI/roberta-large-mnli":                      19,
		"FacebookAI/xlm-roberta-base":                        9,
		"FacebookAI/xlm-roberta-large":                       17,
		"openai-community/roberta-base-openai-detector":      7,
		"openai-community/roberta-large-openai-detector":     15,
		"distilbert/distilroberta-base":                      5,
		"distilbert/distilbert-base-uncased":                 5,
		"distilbert/distilbert-base-uncased-distilled-squad": 4,
		"distilbert/distilbert-base-multilingual-cased":      5,
		"allenai/scibert_scivocab_uncased":                   8,
		"allenai/scibert_scivocab_cased":                     9,
		"nfliu/scibert_basevocab_uncased":                    9,
		"SpanBERT/spanbert-base-cased":                       8,
		"SpanBERT/spanbert-large-cased":                      17,
		"ProsusAI/finbert":                                   10,
		"dbmdz/bert-base-turkish-cased":                      10,
		"dbmdz/distilbert-base-turkish-cased":                4,
		"princeton-nlp/unsup-simcse-bert-base-uncased":       10,
		"princeton-nlp/unsup-simcse-bert-large-uncased":      18,
		"princeton-nlp/unsup-simcse-roberta-base":            8,
		"princeton-nlp/unsup-simcse-roberta-large":           13,
		"princeton-nlp/sup-simcse-bert-base-uncased":         10,
		"princeton-nlp/sup-simcse-bert-large-uncased":        18,
		"princeton-nlp/sup-simcse-roberta-base":              10,
		"princeton-nlp/sup-simcse-roberta-large":             16,
	}
	// Google's small BERT models come in six depths and four widths.
	for depth, byWidth := range map[int][4]int{
		2: {1, 1, 1, 2}, 4: {3, 3, 3, 3}, 6: {5, 5, 5, 5}, 8: {7, 7, 6, 7}, 10: {8, 8, 9, 8}, 12: {10, 11, 10, 9},
	} {
		for i, width := range []int{128, 256, 512, 768} {
			layers[fmt.Sprintf("google/bert_uncased_L-%d_H-%d_A-%d", depth, width, width/64)] = byWidth[i]
		}
	}
	return layers
}

// lookUpModel finds a model by its name on the hub, with or without the owner. It
// returns the full name and the usual layer, or name and 0.
func lookUpModel(name string) (string, int) {
	for full, layer := range defaultLayers() {
		if full == name || strings.HasSuffix(full, "/"+name) {
			return full, layer
		}
	}
	return name, 0
}

// defaultLayerOfFolder returns the default layer of the model that a folder is named after, or 0. Git clones and snapshots in the
// hub's cache have such names.
func defaultLayerOfFolder(folder string) int {
	name := filepath.Base(folder)
	if parent := filepath.Dir(folder); filepath.Base(parent) == "snapshots" {
		name = strings.ReplaceAll(strings.TrimPrefix(filepath.Base(filepath.Dir(parent)), "models--"), "--", "/")
	}
	_, layer := lookUpModel(name)
	return layer
}
