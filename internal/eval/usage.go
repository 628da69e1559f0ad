package eval

import (
	"cmp"
	"slices"
	"time"
)

// Role is the part that a model call plays in a run.
type Role string

// The roles of model calls.
const (
	TargetRole    Role = "target"
	UserRole      Role = "user" // the simulated user of a conversation
	JudgeRole     Role = "judge"
	EmbeddingRole Role = "embedding"
)

// Usage is what a run spent on one model in one role.
type Usage struct {
	Role         Role   `json:"role"`
	Model        string `json:"model"`
	Calls        int    `json:"calls"`
	InputTokens  int    `json:"input_tokens"`
	OutputTokens int    `json:"output_tokens"`
	// UncountedCalls counts the calls to a priced model for which the server reported no token counts.
	UncountedCalls int `json:"uncounted_calls,omitzero"`
	// CostUSD is nil where the price is unknown, or a call was not counted.
	CostUSD *float64 `json:"cost_usd"`
	// KnownCostUSD is, where CostUSD is nil, the cost of those calls whose cost is known.
	KnownCostUSD float64 `json:"known_cost_usd,omitzero"`
	// UnreportedCalls counts the answers for which an application reported no cost.
	UnreportedCalls int `json:"unreported_calls,omitzero"`
	// LostCalls counts the attempts that gave no reply and may have been billed. They are in none of the figures above.
	LostCalls int `json:"lost_calls,omitzero"`
	// LostMaxUSD is the most that they can have cost, or nil if nothing bounds that.
	LostMaxUSD *float64 `json:"lost_max_usd,omitempty"`
}

// SavingKind is a way in which a run spent less.
type SavingKind string

// The four ways to spend less.
const (
	ByCache     SavingKind = "cache"
	ByPrefilter SavingKind = "prefilter"
	ByCascade   SavingKind = "cascade"
	ByBatch     SavingKind = "batch"
)

// Saving is how much a run saved in one way.
type Saving struct {
	By SavingKind `json:"by"`
	// Calls counts the calls avoided, or for a batch those that it held.
	Calls int `json:"calls"`
	// CostUSD is nil where a price is unknown. For a prefilter or cascade it is
	// an estimate, since those calls were never made.
	CostUSD *float64 `json:"cost_usd"`
}

// KnownUSD sums the parts of usage whose cost is known.
func KnownUSD(usage []Usage) (usd float64) {
	for _, u := range usage {
		usd += *cmp.Or(u.CostUSD, &u.KnownCostUSD)
	}
	return usd
}

// TotalUsage sums usage. The cost is nil if any part's is.
func TotalUsage(usage []Usage) (tokens int, costUSD *float64) {
	known := true
	for _, u := range usage {
		tokens += u.InputTokens + u.OutputTokens
		known = known && u.CostUSD != nil
	}
	if known {
		costUSD = new(KnownUSD(usage))
	}
	return tokens, costUSD
}

// AllTokensCounted reports whether every call in usage has its token counts, so that their total is complete.
func AllTokensCounted(usage []Usage) bool {
	return !slices.ContainsFunc(usage, func(u Usage) bool {
		return u.UncountedCalls > 0 || u.Calls > 0 && u.InputTokens+u.OutputTokens == 0
	})
}

// Reservation is money that is set aside, under a cost cap, for calls whose cost is not known yet.
type Reservation struct {
	ID    string
	At    time.Time
	Role  Role
	Model string
	Calls int
	USD   float64
	// Bounded means that the calls cannot cost more than USD, which is known only if they have a price and a token limit.
	Bounded bool
	// Batched reservations outlive their process, as a provider's batch does.
	Batched bool
}

// Balance is what counts against a cost cap.
type Balance struct {
	// SpentUSD is what the calls with a reply cost.
	SpentUSD float64
	// ReservedUSD is the sum of all reservations: in flight, batched and lost. InFlightUSD is the part that is in flight.
	ReservedUSD, InFlightUSD float64
	// ReservedAt is when the latest reservation was made.
	ReservedAt time.Time
	// MaxAnswerUSD is the highest cost that an application has reported for one answer.
	MaxAnswerUSD float64
}

// CapRoundingUSD allows for the rounding that adding and subtracting reservations leaves behind.
const CapRoundingUSD = 1e-10
