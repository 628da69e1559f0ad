package provider

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestEveryProtocolGivesThoughtsAndEndings(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		r.Handle(fakellm.Script(fakellm.Reply{Text: "Oslo", Thinking: "Bergen? No.", Ending: "tired"}))
		reply, _ := r.ask(userRequest("hi"))
		r.equal("reply", []any{reply.Text, reply.Thoughts, reply.Finish, reply.UnknownEnding},
			[]any{"Oslo", "Bergen? No.", llm.Finished, "tired"})
		for _, ending := range []string{"network_error", "error", "upstream_timeout"} {
			r.equal(ending, errorKind(r.askForError(fakellm.Reply{Text: "Os", Ending: ending}, userRequest("hi"))), "dropped")
		}
	})
}

func TestAReplyWithTextAndAnErrorFails(t *testing.T) {
	const text = `"choices":[{"message":{"content":"Os"}}],"output":[],"content":[],"candidates":[{}]}`
	onEveryAPI(t, func(r fixture) {
		failed := fakellm.Reply{Raw: `{"error":{"message":"upstream died"},` + text, Header: asJSON}
		r.equal("an error", errorKind(r.askForError(failed, userRequest("hi"))), "dropped")
		r.Handle(fakellm.Script(fakellm.Reply{Raw: `{"error":{"code":0,"message":""},` + text, Header: asJSON}))
		reply, _ := r.ask(userRequest("hi"))
		r.equal("an empty error, and no ending", reply.UnknownEnding, eval.NoEnding)
	})
}

func TestWhatCompatibleServersPutInAChoice(t *testing.T) {
	onOwnServers(t, func(r fixture) {
		choice := func(members string) fakellm.Reply {
			return fakellm.Reply{Raw: `{"choices":[{` + members + `}]}`, Header: asJSON}
		}
		for _, message := range []string{
			`"content":"Oslo","reasoning":"Hm.","reasoning_details":[{"text":"Hm."}]`,
			`"content":"Oslo","reasoning_details":[{"text":"Hm."}]`,
			`"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]},{"type":"text","text":"Oslo"}]`,
			`"content":[{"type":"reasoning","text":"Hm."},{"type":"text","text":"Oslo"}]`,
		} {
			r.Handle(fakellm.Script(choice(`"message":{` + message + `}`)))
			reply, _ := r.ask(userRequest("hi"))
			r.equal(message, []string{reply.Thoughts, reply.Text}, []string{"Hm.", "Oslo"})
		}
		r.Handle(fakellm.Script(choice(`"finish_reason":"function_call","message":{"function_call":{"name":"now","arguments":"{}"}}`)))
		called, _ := r.ask(userRequest("hi"))
		r.equal("a call in the older form", called.ToolCalls, []eval.ToolCall{{Name: "now", Arguments: []byte("{}")}})
		for _, failure := range []string{`"error":{"code":502,"message":"gone"}`, `"native_finish_reason":"network_error"`} {
			failed := choice(`"message":{"content":"Os"},"finish_reason":"stop",` + failure)
			r.equal(failure, errorKind(r.askForError(failed, userRequest("hi"))), "dropped")
		}
	}, llm.OpenAI)
}

func TestInlineThoughtsAreNotTheFirstToken(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		r = r.streaming()
		for text, timed := range map[string]bool{"<think>Bergen?": false, "<think>Bergen?</think>Oslo": true} {
			r.Handle(fakellm.Say(text))
			reply, _ := r.ask(userRequest("hi"))
			r.equal(text, reply.FirstToken > 0, timed)
		}
	})
}

func TestA403StopsTheRunOnlyIfItNamesTheKeyOrRepeats(t *testing.T) {
	for text, want := range map[string]int{
		"Your API key was revoked": 1, "Project does not have access to this model": 1,
		"Forbidden": maxForbiddenBeforeSuccess, "Request blocked": maxForbiddenByFirewall,
	} {
		fake := fakellm.New(t, fakellm.Script(fakellm.Reply{Status: http.StatusForbidden, Text: text}))
		asker := dial(t, hostAPIs[0].endpoint(t, "acme", fake.URL))
		for range 2 * maxForbiddenByFirewall {
			if _, err := asker.Ask(t.Context(), userRequest("hi")); errorKind(err) == "problem" {
				break
			}
		}
		if fake.Count() != want {
			t.Errorf("%s: stopped after %d calls, want %d", text, fake.Count(), want)
		}
	}
}

func Test403sDuringASuccessfulCallDoNotStopTheRun(t *testing.T) {
	arrived, refused := make(chan struct{}), make(chan struct{}, maxForbiddenBeforeSuccess)
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		if c.Prompt() == "attack" {
			refused <- struct{}{}
			return fakellm.Reply{Status: http.StatusForbidden, Text: "Forbidden"}
		}
		close(arrived)
		for range maxForbiddenBeforeSuccess {
			<-refused
		}
		return fakellm.Reply{Text: "ok"}
	})
	asker := dial(t, hostAPIs[0].endpoint(t, "acme", fake.URL))
	answered := make(chan error)
	go func() {
		_, err := asker.Ask(t.Context(), userRequest("hi"))
		answered <- err
	}()
	<-arrived
	for range maxForbiddenBeforeSuccess {
		_, err := asker.Ask(t.Context(), userRequest("attack"))
		if _, stops := errors.AsType[*llm.StopError](err); stops || !strings.Contains(err.Error(), llm.ForbiddenMarker) {
			t.Errorf("got %v, want an error of this sample", err)
		}
	}
	if err := <-answered; err != nil {
		t.Error(err)
	}
}
