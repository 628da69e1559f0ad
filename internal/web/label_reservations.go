package web

import (
	"maps"
	"sync"
	"time"
)

// reservationLength is how long an output on one labeller's screen is kept from the others.
const reservationLength = 10 * time.Minute

// reservations holds the output that each labeller of a metric was last shown. Servers that share a store do not share these,
// so there two people may now and then label the same output. Both labels are kept.
type reservations struct {
	mu    sync.Mutex
	shown map[labellerOfMetric]reservation
}

type labellerOfMetric struct{ suite, metric, labeller string }

type reservation struct {
	key   string
	until time.Time
}

// reserve gives an output to a queue's labeller, in place of their last one. It returns false if someone else has it.
func (r *reservations) reserve(q *labelQueue, key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	own, now := labellerOfMetric{q.Suite, q.Name, q.Labeller}, time.Now()
	maps.DeleteFunc(r.shown, func(_ labellerOfMetric, one reservation) bool { return now.After(one.until) })
	for who, one := range r.shown {
		if one.key == key && who != own && who.suite == own.suite && who.metric == own.metric {
			return false
		}
	}
	if r.shown == nil {
		r.shown = map[labellerOfMetric]reservation{}
	}
	r.shown[own] = reservation{key, now.Add(reservationLength)}
	return true
}
