package eval

import "time"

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
