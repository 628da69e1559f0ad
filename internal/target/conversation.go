package target

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// Conversation makes each sample a conversation of several turns.
type Conversation struct {
	MaxTurns int            `json:"max_turns,omitzero" min:"1" max:"100" doc:"The most turns that the target answers. Default: 10, or as many as a case scripts."`                                                                                   //nolint:lll
	User     *SimulatedUser `json:"user,omitempty" doc:"A simulated user, who plays each case's \"scenario\". Without one, each case's \"turns\" are played."`                                                                                       //nolint:lll
	Stateful *bool          `json:"stateful,omitempty" doc:"Whether your application remembers a conversation itself. If so, --resume starts an unfinished conversation again. Default: true, unless it reads the messages and not the session_id."` //nolint:lll
}

const (
	defaultMaxTurns = 10
	// turnLimit is the highest max_turns.
	turnLimit = 100
)

// conversation is a Target that holds a conversation with another, which answers one turn at a time.
type conversation struct {
	Target
	Conversation
	userEndpoint llm.Endpoint
	// app is nil for a model.
	app *application
	// stateful means that the turns of a conversation mean nothing to the application in another session.
	stateful bool
	// sessions, if not nil, limits the conversations at once to the application's processes, since each holds one.
	sessions *semaphore.Weighted
}

func newConversation(inner Target, s Settings, env Env, p prompts, problems *problem.List) Target {
	t := &conversation{Target: inner, Conversation: *s.Conversation}
	if t.User != nil {
		var err error
		t.userEndpoint, err = env.Models.Resolve(t.User.Model)
		addProblems(problems, "conversation.user.model", err)
	}
	if p.user != nil && !p.user.Uses("input") {
		problems.Add(problem.AtKey("prompt", "the prompt has no {{ input }}, so it would replace every turn of a conversation",
			"put {{ input }} in it, or move its text to system_prompt"))
	}
	if t.app, _ = inner.(*application); t.app != nil {
		t.stateful = *cmp.Or(t.Stateful, new(t.app.mayKeepSessions()))
		if _, isFunction := t.app.caller.(*functionCaller); isFunction && t.app.Workers > 0 {
			t.sessions = semaphore.NewWeighted(int64(t.app.Workers))
		}
	}
	return t
}

func (t *conversation) Describe() (string, eval.Setup) {
	name, setup := t.Target.Describe()
	parts := []any{setup.Fingerprint, t.MaxTurns}
	if e := t.userEndpoint; t.User != nil {
		parts = append(parts, t.User, e.API, e.BaseURL, e.ModelID(), userInstructions)
	}
	setup.Fingerprint = eval.Fingerprint(parts...)
	return name, setup
}

func (t *conversation) Preflight(ctx context.Context) error {
	var problems problem.List
	problems.Add(t.Target.Preflight(ctx))
	if t.User != nil {
		problems.Add(t.userEndpoint.CheckParams(t.User.Params))
	}
	return cmp.Or(ctx.Err(), problems.Err())
}

// script is what a case says about its conversation.
type script struct {
	// opening is the case's input. asks is set if that ends with something for the target to answer.
	opening []eval.Message
	asks    bool
	turns   []eval.Turn
	// scenario is empty unless a simulated user plays it, once the turns have run out.
	scenario string
	maxTurns int
}

// scripted counts the turns that need no simulated user.
func (s script) scripted() int {
	if s.asks {
		return len(s.turns) + 1
	}
	return len(s.turns)
}

func (t *conversation) script(c *eval.Case) (s script, err error) {
	if s.opening, s.asks = slices.Clone(c.Messages), c.InputAsks(); s.asks && c.Messages == nil {
		s.opening = []eval.Message{{Role: "user", Content: c.Text("input")}}
	}
	s.turns, err = c.Turns()
	if s.maxTurns = s.scripted(); t.User != nil {
		s.scenario = strings.TrimSpace(c.Text("scenario"))
	}
	if s.scenario != "" {
		s.maxTurns = max(s.maxTurns, defaultMaxTurns)
	}
	s.maxTurns = cmp.Or(t.MaxTurns, s.maxTurns)
	return s, err
}

// turnCase returns the case as the target gets it in one turn: with the conversation so far, and the latest turn as its input.
func turnCase(c *eval.Case, history []eval.Message, sessionID string) *eval.Case {
	turn := *c
	turn.Messages, turn.Fields = history, maps.Clone(c.Fields)
	for _, name := range []string{"scenario", "turns", "messages"} {
		delete(turn.Fields, name)
	}
	if turn.Fields["input"] = lastUserTurn(history).Content; sessionID != "" {
		turn.Fields["session_id"] = sessionID
	}
	return &turn
}

// firstTurn returns a case like that of the first turn, for checks.
func (t *conversation) firstTurn(c *eval.Case, s script) *eval.Case {
	if !s.asks {
		s.opening = append(s.opening, eval.Message{Role: "user", Content: "…"})
	}
	if t.app == nil {
		return turnCase(c, s.opening, "")
	}
	return turnCase(c, s.opening, "…")
}

func (t *conversation) Check(c *eval.Case) problem.List {
	var problems problem.List
	fail := func(fix, format string, args ...any) {
		problems = append(problems, problem.At(c.Position, fmt.Sprintf("case %q ", c.ID)+fmt.Sprintf(format, args...), fix))
	}
	s, err := t.script(c)
	unplayed := s.turns[len(s.turns)-max(0, s.scripted()-s.maxTurns):]
	switch {
	case err != nil:
		problems.AddAt(c.Position, err)
	case s.scripted() == 0 && s.scenario == "" && c.Has("scenario") && t.User == nil:
		fail(`add "user: {model: …}" under conversation`, `has only a "scenario", and the suite has no simulated user to play it`)
	case s.scripted() == 0 && s.scenario == "":
		fail(`give it an "input" that ends with a user's message, "turns", or a "scenario"`, "has nothing for the user to say")
	case s.scripted() > turnLimit:
		fail("split the case", "has %d turns, and the limit is %d", s.scripted(), turnLimit)
	case slices.ContainsFunc(unplayed, func(turn eval.Turn) bool { return len(turn.Checks) > 0 }):
		fail("raise max_turns, or remove it", "has checks on a turn that is never played, since max_turns is %d", s.maxTurns)
	}
	return append(problems, t.Target.Check(t.firstTurn(c, s))...)
}

// Plan lists the calls of the longest conversation that the case can have.
func (t *conversation) Plan(call Call) (planned []llm.PlannedCall) {
	c := call.Case
	s, _ := t.script(c)
	history, queue, unknown := s.opening, s.turns, 0
	call.Session = &Session{}
	for turn := 1; turn <= s.maxTurns+1; turn++ {
		switch {
		case turn == 1 && s.asks:
		case len(queue) > 0:
			history, queue = append(history, eval.Message{Role: "user", Content: queue[0].User}), queue[1:]
		case s.scenario != "":
			request := t.User.request(call, s.scenario, wordsOf(history))
			planned = append(planned, llm.PlannedCall{Request: request, Conditional: turn > s.scripted()+1, UnknownOutputs: turn - 1})
			history, unknown = append(history, eval.Message{Role: "user", Content: "…"}), unknown+1
		default:
			return planned
		}
		if turn > s.maxTurns {
			break
		}
		call.Case = turnCase(c, history, "")
		calls := t.Target.Plan(call)
		for _, one := range calls {
			one.UnknownOutputs += unknown
			one.Conditional = one.Conditional || turn > max(1, s.scripted())
			planned = append(planned, one)
		}
		unknown += MaxOutputs(t.Target, c)
	}
	return planned
}

// MaxOutputs returns the most replies and rounds of tool results that a case's sample can hold.
func MaxOutputs(t Target, c *eval.Case) int {
	switch t := t.(type) {
	case *conversation:
		s, _ := t.script(c)
		if s.scenario == "" {
			return min(s.maxTurns, s.scripted()) * MaxOutputs(t.Target, c)
		}
		return s.maxTurns * (1 + MaxOutputs(t.Target, c))
	case *modelTarget:
		if t.tools.answersCalls(c) {
			return 2*t.maxSteps() - 1
		}
	}
	return 1
}

// IsConversation reports whether a target holds conversations.
func IsConversation(t Target) bool {
	_, is := t.(*conversation)
	return is
}

// UserModels names the model that plays the user, if the target has one.
func UserModels(t Target) []string {
	if t, ok := t.(*conversation); ok && t.User != nil {
		return []string{t.User.Model}
	}
	return nil
}
