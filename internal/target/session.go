package target

import "github.com/assay/assay/internal/eval"

// Session is one conversation with a target. Its turns come one after another, never at the same time.
type Session struct {
	// ID is the session_id. No two conversations share one, even in different runs.
	ID string
	// held is what the target keeps for itself between turns, such as a process. release frees it when the conversation ends.
	held    any
	release func()
	// mocks and added are a model's: the case's mocks as they have been used, and the messages of its latest answer.
	mocks *mockSet
	added []eval.Message
}

func (s *Session) end() {
	if s.release != nil {
		s.release()
	}
}

// turnFields returns the fields that an application gets in a conversation, messages and session_id, or nil outside one.
func (call Call) turnFields(q renderedPrompt) map[string]any {
	if call.Session == nil {
		return nil
	}
	return map[string]any{"messages": openAIMessages(q.messages), "session_id": call.Session.ID}
}

// environment returns the variables that give a command its session and the case's mocks.
func (call Call) environment() (env []string) {
	if call.Session != nil {
		env = append(env, "ASSAY_SESSION_ID="+call.Session.ID)
	}
	if mocks := call.Case.Text("mocks"); mocks != "" && len(mocks) <= maxMocksInEnvironment {
		env = append(env, "ASSAY_MOCKS="+mocks)
	}
	return env
}

// maxMocksInEnvironment keeps ASSAY_MOCKS below the 128 KiB that Linux allows for one variable.
const maxMocksInEnvironment = 120 << 10

// openAIMessages returns messages in the form of OpenAI's chat completions.
func openAIMessages(messages []eval.Message) []any {
	chat := make([]any, len(messages))
	for i, m := range messages {
		chat[i] = m.ChatMessage(m.ChatContent())
	}
	return chat
}
