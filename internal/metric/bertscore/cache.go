package bertscore

import (
	"crypto/sha256"
	"sync"
)

// cacheBytes holds about 40,000 tokens of a base-sized model.
const cacheBytes = 128 << 20

// textKey is the hash of a text, which may be far longer than the part that is embedded.
type textKey [sha256.Size]byte

// embeddingCache keeps the embeddings that were used most recently, within a budget of bytes. It has two generations. When the young
// one reaches half the budget, it replaces the old one.
type embeddingCache struct {
	budget int

	mutex      sync.Mutex
	young, old map[textKey]*embedding
	youngBytes int
}

func (c *embeddingCache) get(key textKey) *embedding {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if e := c.young[key]; e != nil {
		return e
	}
	e := c.old[key]
	if e != nil {
		c.add(key, e)
	}
	return e
}

func (c *embeddingCache) put(key textKey, e *embedding) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.add(key, e)
}

func (c *embeddingCache) add(key textKey, e *embedding) {
	size := e.vectors.Bytes()
	if c.young == nil || c.youngBytes+size > c.budget/2 {
		c.old, c.young, c.youngBytes = c.young, map[textKey]*embedding{}, 0
	}
	c.young[key] = e
	c.youngBytes += size
}
