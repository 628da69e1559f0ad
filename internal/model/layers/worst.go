package layers

import "github.com/assay/assay/internal/model"

// WorstCost returns the most that a request can cost at a price, for a budget
// that is kept outside a Stack. An open reply is taken to end at the default cap.
func WorstCost(request model.Request, price model.Price) float64 {
	tokens := (&call{Request: request, route: new(route)}).worstTokens()
	if price.CacheWrite != nil && *price.CacheWrite > price.Input {
		tokens.CacheWrite = tokens.Input
	}
	return price.Cost(tokens)
}
