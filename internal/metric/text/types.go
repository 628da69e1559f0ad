// Package text compares an output's words with the expected ones. It also
// holds the rules for text that the other deterministic metrics share: how it
// is normalised, where its words end, and how a reason quotes it.
package text

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.WithValueTemplate(metric.Define("exact_match", "Passes if the output equals an expected answer, by default after trimming.",
			exactOptions{}, newExact)),
		metric.WithValueTemplate(metric.Graded(metric.Define("f1",
			"Measures the words that the output shares with an expected answer, as an F1 score from 0 to 1.", Reference{}, newF1))),
		metric.WithValueTemplate(metric.Define("number", "Passes if the last number in the output equals the expected one.",
			numberOptions{}, newNumber)),
		metric.Define("classify", "Compares class labels, and reports accuracy, macro F1 and a confusion matrix.",
			classifyOptions{}, newClassify),
		metric.WithValueTemplate(metric.Define("contains", "Passes if the output contains a text, or all or any of several.",
			containsOptions{}, newContains)),
		metric.Define("regex", "Passes if the output matches a regular expression.", regexOptions{}, newRegex),
	}
}
