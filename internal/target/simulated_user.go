package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/llm"
)

// SimulatedUser is a model that plays the user of each case's scenario.
type SimulatedUser struct {
	Model        string         `json:"model" required:"true" doc:"The model that plays the user."`
	Params       map[string]any `json:"params,omitempty" doc:"Parameters that are sent to it with every call, such as temperature."`
	Instructions *eval.Source   `json:"instructions,omitempty" doc:"More instructions for the user of every case, such as a tone or a language."` //nolint:lll
}

// userInstructions is part of the fingerprint of every conversation with a simulated user.
const userInstructions = `You play a person who is chatting with an assistant. The scenario below says what you want and what you know.

- Write only your next message, in plain text, as that person would. Keep it short. Write in the scenario's language.
- Give a detail when you are asked for it, not everything at once. Do not invent facts: if the scenario does not say, you do not know.
- Never play the assistant, and never mention the scenario or these rules.
- When the assistant asks you to confirm something, answer, and then wait to hear that it has been done.
- When you have what you wanted, or it is clear that you cannot get it, write [DONE] to end the chat.`

const (
	// userOpening and userSilence stand in for a message of the assistant's, since a model needs one to answer.
	userOpening = "(The chat begins. Write your first message.)"
	userSilence = "(The assistant wrote nothing.)"
	// userMaxTokens caps a message of the simulated user, unless its params do.
	userMaxTokens = 1024
)

var userDoneMark = lazy.Regexp("(?i)[*_`]*\\[DONE\\][*_`]*")

// request asks for the user's next message. said holds the words of both sides so far, and nothing of the tools.
func (u *SimulatedUser) request(call Call, scenario string, said []eval.Message) llm.Request {
	system := userInstructions
	if u.Instructions != nil {
		system += "\n\n" + u.Instructions.Text
	}
	// To the model that plays the user, the assistant is the user.
	messages := []eval.Message{{Role: "user", Content: userOpening}}
	for _, m := range said {
		role, text := "assistant", m.TextWithPlaceholders()
		if m.Role == "assistant" {
			role, text = "user", cmp.Or(strings.TrimSpace(text), userSilence)
		}
		if last := &messages[len(messages)-1]; last.Role == role {
			last.Content += "\n\n" + text
		} else {
			messages = append(messages, eval.Message{Role: role, Content: text})
		}
	}
	return llm.Request{
		Model: u.Model, System: system + "\n\n<scenario>\n" + scenario + "\n</scenario>", Messages: messages,
		Params: u.Params, MaxTokens: userMaxTokens, Role: eval.UserRole, CaseID: call.Case.ID, Repeat: call.Repeat, Fresh: call.Fresh,
		Usable: func(reply llm.Reply) bool {
			_, _, err := readUserReply(reply, len(said) == 0)
			return err == nil
		},
	}
}

// next returns the user's next message, which may be empty if done is set.
func (u *SimulatedUser) next(ctx context.Context, call Call, scenario string, said []eval.Message) (text string, done bool, err error) {
	reply, err := call.Asker.Ask(ctx, u.request(call, scenario, said))
	if llm.MustPropagate(ctx, err) {
		return "", false, err
	}
	if err == nil {
		text, done, err = readUserReply(reply, len(said) == 0)
	}
	if err != nil {
		return "", false, fmt.Errorf("the simulated user failed: %w", err)
	}
	return text, done, call.journal().Flush(ctx)
}

// readUserReply separates the mark that ends a conversation from the words beside it.
func readUserReply(reply llm.Reply, isOpening bool) (text string, done bool, err error) {
	_, text = eval.SplitThoughts(reply.Text)
	if done = userDoneMark().MatchString(text); done {
		text = userDoneMark().ReplaceAllString(text, "")
		if !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsSpace(r) && !unicode.IsPunct(r) }) {
			text = ""
		}
	}
	switch text = strings.TrimSpace(text); {
	case reply.Finish == llm.CutOff:
		err = errors.New("its message hit the token limit; raise max_tokens in conversation.user.params")
	case reply.Finish == llm.Refused:
		err = errors.New("its provider refused to play the scenario")
	case text == "" && !done:
		err = errors.New("its message is empty")
	case text == "" && isOpening:
		err = errors.New("it ended the conversation before saying anything")
	}
	return text, done, err
}
