package llm

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// Finish says why a reply ended.
type Finish string

// The ways a reply ends.
const (
	Finished Finish = "finished"
	CutOff   Finish = "cut_off"
	Refused  Finish = "refused"
	// ServerFailed and ModelFailed turn a call into an error, so no Reply has them. Only ServerFailed is worth a retry.
	ServerFailed Finish = "server_failed"
	ModelFailed  Finish = "model_failed"
)

// finishWords mixes the finish reasons of all protocols, since gateways pass one provider's on in another's protocol.
var finishWords = map[Finish][]string{
	Finished: {
		"stop", "end_turn", "stop_sequence", "completed", "complete", "eos", "eos_token",
		"tool_calls", "tool_call", "tool_use", "function_call",
	},
	CutOff: {"length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "pause_turn", "continuation"},
	Refused: {
		"content_filter", "content_filtered", "refusal", "guardrail_intervened", "sensitive", "safety", "recitation", "language",
		"blocklist", "prohibited_content", "spii", "model_armor", "escalation", "image_safety", "image_prohibited_content",
		"image_recitation",
	},
	ModelFailed: {
		"schema_enforcement_failed", "unexpected_tool_call", "too_many_tool_calls", "missing_thought_signature", "no_image", "image_other",
		"pup_limited_disabled", "cancelled", "canceled", "in_progress", "queued",
	},
}

// serverErrorWords match parts of finish reasons such as network_error and upstream_timeout.
var serverErrorWords = []string{"error", "fail", "abort", "timeout", "timed_out", "overload", "interrupt", "insufficient_system_resource"}

// maxUnknownEndingBytes bounds what a server can put in a warning.
const maxUnknownEndingBytes = 60

// ParseFinishReason interprets a server's finish reason. One that is missing or unknown
// gives Finished, and unknown is then the value for Reply.UnknownEnding.
func ParseFinishReason(word string) (finish Finish, unknown string) {
	normalized := strings.ReplaceAll(strings.ToLower(word), "-", "_")
	for finish, words := range finishWords {
		if slices.Contains(words, normalized) {
			return finish, ""
		}
	}
	switch {
	case word == "":
		return Finished, eval.NoEnding
	// Gemini writes OTHER for a reply that it aborted. In lower case it is the AI SDK's word for any ending that it does not know.
	case word == "OTHER", strings.HasPrefix(normalized, "malformed"):
		return ModelFailed, ""
	case slices.ContainsFunc(serverErrorWords, func(part string) bool { return strings.Contains(normalized, part) }):
		return ServerFailed, ""
	}
	return Finished, strings.ToValidUTF8(word[:min(len(word), maxUnknownEndingBytes)], "")
}

// Failed reports whether the ending makes the call an error.
func (f Finish) Failed() bool { return f == ServerFailed || f == ModelFailed }

// MarkEnding marks an output as cut off or refused if a case's or an event's finish_reason says so.
func MarkEnding(o *eval.Output, fields map[string]any) {
	if reason, given := fields["finish_reason"].(string); given {
		finish, _ := ParseFinishReason(reason)
		o.CutOff, o.Refused = finish == CutOff, finish == Refused
	}
}
