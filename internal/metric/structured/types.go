// Package structured scores outputs that are data: JSON, tool calls, agents' traces, and
// expressions over them.
package structured

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.WithValueTemplate(metric.Define("json_equal", "Passes if the output is the expected JSON value.", equalOptions{}, newEqual)),
		metric.Define("json_fields", "Measures the share of the expected object's fields that the output has right, and each by itself.",
			fieldsOptions{}, newFields),
		metric.Define("json_schema", "Passes if the output is JSON that meets a schema.", schemaOptions{}, newSchema),
		metric.Define("expr", "Scores the output with an expression that can use the case, the output, its latency and its cost.",
			exprOptions{}, newExpr),
		metric.Define("tool_calls", "Passes if the model called the expected tools with the expected arguments.",
			toolOptions{}, newToolCalls),
		metric.Define("outcome", "Passes if an agent's writes that took effect are the expected ones, "+
			"it said what it must, and it finished.",
			outcomeOptions{}, newOutcome),
		metric.Define("trace_counts", "Counts an agent's steps, turns, calls, failed calls and repeated calls, "+
			"and checks them against limits.",
			countOptions{}, newCounts),
	}
}
