package model

import "cmp"

// Price is in USD per million tokens.
type Price struct {
	Input       float64  `json:"input" required:"true" min:"0"`
	CachedInput *float64 `json:"cached_input,omitempty" min:"0" doc:"Default: the input price."`
	CacheWrite  *float64 `json:"cache_write,omitempty" min:"0" doc:"Default: the input price."`
	Output      float64  `json:"output" min:"0"`
}

// Cost returns the list price of a call in USD.
func (p Price) Cost(t Tokens) float64 {
	read, write := *cmp.Or(p.CachedInput, &p.Input), *cmp.Or(p.CacheWrite, &p.Input)
	plain := max(0, t.Input-t.CacheRead-t.CacheWrite)
	return (float64(plain)*p.Input + float64(t.CacheRead)*read + float64(t.CacheWrite)*write + float64(t.Output)*p.Output) / 1e6
}
