package bertscore

import (
	"crypto/sha256"
	"sync"
)

// recentBytes holds about 40,000 tokens of a base-sized model.
const recentBytes = 128 << 20

// textKey is the hash of a text, which may be far longer than the part that is embedded.
type textKey [sha256.Size]byte

// recent keeps the embeddings that were used most recently, within a budget of bytes. It has two generations. When the young
// one reaches half the budget, it replaces the old one.
type recent struct {
	budget int

	mutex      sync.Mutex
	young, old map[textKey]*embedded
	youngBytes int
}

func (r *recent) get(key textKey) *embedded {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if e := r.young[key]; e != nil {
		return e
	}
	e := r.old[key]
	if e != nil {
		r.add(key, e)
	}
	return e
}

func (r *recent) put(key textKey, e *embedded) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.add(key, e)
}

func (r *recent) add(key textKey, e *embedded) {
	size := e.vectors.Bytes()
	if r.young == nil || r.youngBytes+size > r.budget/2 {
		r.old, r.young, r.youngBytes = r.young, map[textKey]*embedded{}, 0
	}
	r.young[key] = e
	r.youngBytes += size
}
