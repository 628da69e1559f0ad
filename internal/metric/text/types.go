// Package text compares an output's words with the expected ones. It also
// holds the rules for text that the other deterministic metrics share: how it
// is normalised, where its words end, and how a reason quotes it.
package text

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.Define("exact_match", "The output equals an expected answer, after trimming.", exactOptions{}, newExact),
		metric.Define("f1", "The share of words that the output and an expected answer have in common.", Reference{}, newF1),
		metric.Define("classify", "Accuracy, macro F1 and a confusion matrix over class labels.", struct{}{}, newClassify),
		metric.Define("contains", "The output contains a text, or all or any of several.", containsOptions{}, newContains),
		metric.Define("regex", "The output matches a regular expression.", regexOptions{}, newRegex),
	}
}
