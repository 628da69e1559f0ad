package llm

// Directory knows a suite's models.
type Directory interface {
	// Resolve finds a model's endpoint. Its error is an problem.Problem.
	Resolve(name string) (Endpoint, error)
	// Price returns the price of exactly this model, as it is now. A caller that keeps it uses Price.At.
	Price(name string) (Price, bool)
}
