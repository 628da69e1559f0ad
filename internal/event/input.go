package event

import (
	"cmp"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// caseInput returns an input in a form that a case can hold. A case's conversation must be fit to send to a model, but
// production's may have audio, or tool results with no id. Such a conversation becomes a transcript, which can still be
// scored. So does one with attachments: redaction cannot see into them, and a path from the network must not reach a
// dataset, where it would name a local file.
func caseInput(input any) any {
	turns, isChat := input.([]any)
	if c, err := eval.NewCase(map[string]any{"input": input}, problem.Position{}); !isChat || err == nil && c.Attachments() == nil {
		return input
	}
	messages := make([]eval.Message, len(turns))
	for i, turn := range turns {
		fields, _ := turn.(map[string]any)
		if fields["content"] == nil && fields["tool_calls"] == nil {
			fields = map[string]any{"role": fields["role"], "content": eval.Text(turn)}
		}
		messages[i] = eval.Message{
			Role:    cmp.Or(eval.Text(fields["role"]), "user"),
			Content: strings.TrimSpace(contentText(fields["content"]) + "\n" + eval.Text(fields["tool_calls"])),
		}
	}
	return eval.Transcript(messages)
}

// contentText names a part that is not text in place of quoting it, since an image may be megabytes.
func contentText(content any) string {
	parts, isList := content.([]any)
	if !isList {
		return eval.Text(content)
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		fields, _ := part.(map[string]any)
		switch kind := eval.Text(fields["type"]); {
		case fields["text"] != nil:
			texts[i] = eval.Text(fields["text"])
		case kind == "" || strings.HasPrefix(kind, "tool_"):
			texts[i] = eval.Text(part)
		default:
			texts[i] = "[" + kind + "]"
		}
	}
	return strings.Join(texts, "\n")
}
