package app

import (
	"context"
	"errors"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// HandOverJudgeCalls lets a judge's call go on when its run is cancelled with this cause, and gives the reply to the next
// run that makes the same request. So a save under --watch neither waits for a judge nor pays it twice.
func (a *App) HandOverJudgeCalls(cause error) {
	dial, left := a.Dial, &sync.Map{}
	a.Dial = func(endpoint llm.Endpoint) (llm.Asker, error) {
		asker, err := dial(endpoint)
		if err != nil {
			return nil, err
		}
		return handOver{asker, endpoint, cause, left}, nil
	}
}

// handOver is the Asker of HandOverJudgeCalls. It has no batch API.
type handOver struct {
	asker    llm.Asker
	endpoint llm.Endpoint
	cause    error
	// left holds a *judgeCall for each request whose run was cancelled.
	left *sync.Map
}

// judgeCall has its reply or error once done is closed.
type judgeCall struct {
	done   chan struct{}
	cancel func()
	reply  llm.Reply
	err    error
}

func (h handOver) Ask(ctx context.Context, r llm.Request) (llm.Reply, error) {
	if r.Role != eval.JudgeRole || ctx.Err() != nil {
		return h.asker.Ask(ctx, r)
	}
	key := eval.Fingerprint(h.endpoint.BaseURL, r.Model, r.System, r.Messages, r.Params, r.MaxTokens, r.Greedy, r.Schema, r.Embed)
	if earlier, found := h.left.LoadAndDelete(key); found {
		if reply, err := h.await(ctx, key, earlier.(*judgeCall)); err == nil || ctx.Err() != nil {
			return reply, err
		}
	}
	detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
	call := &judgeCall{done: make(chan struct{}), cancel: cancel}
	go func() {
		defer close(call.done)
		defer cancel()
		call.reply, call.err = h.asker.Ask(detached, r)
	}()
	return h.await(ctx, key, call)
}

func (h handOver) await(ctx context.Context, key string, call *judgeCall) (llm.Reply, error) {
	select {
	case <-call.done:
		return call.reply, call.err
	case <-ctx.Done():
	}
	if errors.Is(context.Cause(ctx), h.cause) {
		h.left.Store(key, call)
	} else {
		call.cancel()
	}
	return llm.Reply{}, ctx.Err()
}
