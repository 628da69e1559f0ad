package model

// Directory knows a suite's models.
type Directory interface {
	// Resolve finds a model's endpoint. Its error is an eval.Problem.
	Resolve(name string) (Endpoint, error)
	// Price returns the price of exactly this model.
	Price(name string) (Price, bool)
}
