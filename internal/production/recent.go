package production

import (
	"cmp"
	"sync"
)

// traceFate is what became of the spans of a trace that is outside the random sample.
type traceFate string

const (
	traceLeftOut traceFate = "left out"
	traceForced  traceFate = "forced"
)

const maxRecentTraces = 100_000

// recentTraces remembers the fates of at least the latest maxRecentTraces traces, and at most twice as many. The zero value is ready.
type recentTraces struct {
	mu           sync.Mutex
	newer, older map[string]traceFate
}

func (r *recentTraces) get(id string) traceFate {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.newer[id], r.older[id])
}

func (r *recentTraces) set(id string, fate traceFate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.newer == nil || len(r.newer) == maxRecentTraces {
		r.newer, r.older = map[string]traceFate{}, r.newer
	}
	r.newer[id] = fate
}
