package pipeline

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/assay/assay/internal/llm"
)

// fromCache looks a call up. An entry that cannot be read, or that this request
// would not accept, is a miss, and the new reply replaces it.
func (s *Stack) fromCache(ctx context.Context, c *call) (reply llm.Reply, found bool, err error) {
	if c.cacheKey == "" {
		return reply, false, nil
	}
	data, found, err := s.config.Cache.Get(context.WithoutCancel(ctx), c.cacheKey)
	found = found && json.Unmarshal(data, &reply, lenient) == nil && c.usable(reply)
	return reply, found, storeFailure("reading the cache", err)
}

func (s *Stack) toCache(ctx context.Context, c *call, reply llm.Reply) error {
	if c.cacheKey == "" || !c.usable(reply) {
		return nil
	}
	// Prices change, so each run that reads the entry prices it anew.
	reply.CostUSD = nil
	data, err := encode(&reply)
	if err == nil {
		err = s.config.Cache.Put(context.WithoutCancel(ctx), c.cacheKey, c.Model, data)
	}
	return storeFailure("writing the cache", err)
}
