package pipeline

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/assay/assay/internal/llm"
)

// readCache looks a call up. An entry that cannot be read, or that this request
// would not accept, is a miss, and the new reply replaces it.
func (s *Stack) readCache(ctx context.Context, c *call) (reply llm.Reply, found bool, err error) {
	if c.cacheKey == "" {
		return reply, false, nil
	}
	data, found, err := s.config.Cache.Get(context.WithoutCancel(ctx), c.cacheKey)
	found = found && json.Unmarshal(data, &reply, lenientJSON) == nil && c.usable(reply)
	return reply, found, storeError("reading the cache", err)
}

func (s *Stack) writeCache(ctx context.Context, c *call, reply llm.Reply) error {
	if c.cacheKey == "" || !c.usable(reply) {
		return nil
	}
	// Prices change, so each run that reads the entry prices it anew.
	reply.CostUSD = nil
	data, err := json.Marshal(&reply, lenientJSON)
	if err == nil {
		err = s.config.Cache.Put(context.WithoutCancel(ctx), c.cacheKey, c.Model, data)
	}
	return storeError("writing the cache", err)
}
