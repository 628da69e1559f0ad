package otlp

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// redactedText is what OpenInference sends in place of text that it was told to hide, and elidedText what Google ADK sends.
const (
	redactedText = "__REDACTED__"
	elidedText   = "<elided>"
)

// firstMessages returns the messages of the first source that has any, or nil if their text was hidden.
func firstMessages(sources ...func() []eval.Message) []eval.Message {
	for _, source := range sources {
		messages := source()
		if slices.ContainsFunc(messages, func(m eval.Message) bool { return m.Content == redactedText || m.Content == elidedText }) {
			return nil
		}
		if messages != nil {
			return messages
		}
	}
	return nil
}

// plainMessage returns the text of the first of keys as one message.
func (r record) plainMessage(role string, keys ...string) []eval.Message {
	if text := r.text(keys...); text != "" {
		return []eval.Message{{Role: role, Content: text}}
	}
	return nil
}

// prompt returns the messages that a model was sent, from whichever convention's key has them.
func (r record) prompt() []eval.Message {
	system := r.first("gen_ai.system_instructions")
	messages := firstMessages(
		func() []eval.Message {
			return r.chatMessages(r.first("gen_ai.input.messages", "ai.prompt.messages"), "user")
		},
		func() []eval.Message { return r.openLLMetryMessages(r.indexed("gen_ai.prompt"), "user") },
		func() []eval.Message { return r.openInferenceMessages(r.indexed("llm.input_messages")) },
		func() []eval.Message {
			return r.chatMessages(r.first("gen_ai.prompt", "langfuse.observation.input"), "user")
		},
		func() []eval.Message {
			request := r.jsonDecoder.object(r.first("gcp.vertex.agent.llm_request"))
			if instruction := request.object("config").first("system_instruction"); instruction != nil {
				system = instruction
			}
			return r.chatMessages(request["contents"], "user")
		},
		func() []eval.Message {
			return r.plainMessage("user", "input.value", "gen_ai.prompt", "langfuse.observation.input")
		},
	)
	instructions := r.newTurn("system", "")
	if instructions.addContent(system); messages == nil || instructions.Content == "" || messages[0].Content == instructions.Content {
		return messages
	}
	return append(instructions.messages(), messages...)
}

// reply returns what a model answered, from whichever convention's key has it.
func (r record) reply() *eval.Message {
	return mergeReply(firstMessages(
		func() []eval.Message { return r.chatMessages(r.first("gen_ai.output.messages"), "assistant") },
		func() []eval.Message { return r.openLLMetryMessages(r.indexed("gen_ai.completion"), "assistant") },
		func() []eval.Message { return r.openInferenceMessages(r.indexed("llm.output_messages")) },
		func() []eval.Message { return r.chatMessages(r.first("gen_ai.completion"), "assistant") },
		r.vercelReply, r.adkReply, r.anyAgentReply,
		func() []eval.Message {
			if message := r.jsonDecoder.object(r.first("langfuse.observation.output")); message["role"] == "assistant" {
				return r.chatMessage(message, "assistant")
			}
			return r.plainMessage("assistant", "output.value", "gen_ai.completion", "gen_ai.output", "langfuse.observation.output")
		},
	))
}

// mergeReply returns one message of a model's output: the first text, and the tool calls. It returns nil for no output.
// A second message with text is another choice, which ends the reply.
func mergeReply(messages []eval.Message) *eval.Message {
	if messages == nil {
		return nil
	}
	reply := &eval.Message{Role: "assistant"}
	for _, m := range messages {
		if m.Role == "tool" {
			continue
		}
		if reply.Content != "" && m.Content != "" {
			break
		}
		reply.Content, reply.ToolCalls = reply.Content+m.Content, append(reply.ToolCalls, m.ToolCalls...)
	}
	return reply
}

func (r record) vercelReply() []eval.Message {
	t := r.newTurn("assistant", "")
	t.addText(r.text("ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object"))
	for _, call := range r.objects(r.first("ai.response.toolCalls", "ai.result.toolCalls")) {
		t.addCallObject(call)
	}
	if t.Content == "" && t.ToolCalls == nil && r.attributes["ai.response.text"] == nil {
		return nil
	}
	return t.messages()
}

func (r record) adkReply() []eval.Message {
	if content := r.jsonDecoder.object(r.first("gcp.vertex.agent.llm_response")).object("content"); content != nil {
		return r.chatMessage(content, "assistant")
	}
	return nil
}

// anyAgentReply reads the tool calls that the library any-agent puts in gen_ai.output.
func (r record) anyAgentReply() []eval.Message {
	t := r.newTurn("assistant", "")
	for _, call := range r.objects(r.first("gen_ai.output")) {
		if call["tool.name"] != nil {
			t.addCallObject(call)
		}
	}
	if t.ToolCalls == nil {
		return nil
	}
	return t.messages()
}

// question returns what an agent or a chain was asked, if that is messages or plain text. JSON there is a framework's own state.
func (r record) question() []eval.Message {
	return firstMessages(
		func() []eval.Message { return r.chatMessages(r.first("gen_ai.input.messages"), "user") },
		func() []eval.Message { return r.openInferenceMessages(r.indexed("llm.input_messages")) },
		func() []eval.Message {
			if text := r.text("input.value"); strings.HasPrefix(text, "{") || json.Valid([]byte(text)) {
				return nil
			}
			return r.plainMessage("user", "input.value")
		},
	)
}
