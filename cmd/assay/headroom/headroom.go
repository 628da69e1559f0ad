// Package headroom spaces out garbage collections while the heap is small, as
// it is throughout a streamed run. A higher GOGC would do that too, but would
// also multiply a large heap, such as BERTScore's weights. docs/evidence.md has what it saves.
package headroom

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	ballastSize = 24 << 20
	// firstGoal is the heap size at which Go first collects when GOGC is 100. It grows in proportion to GOGC.
	firstGoal = 4 << 20
)

// Ballast counts as live heap. It is never touched, so it takes no memory itself.
var Ballast []byte

// This package imports so little that Go initialises it before the libraries whose start-up would set off a collection.
func init() { reserve() }

// reserve adds the ballast after the first collection, and until then raises GOGC
// to give as much room. Allocating the ballast sets off a collection, which a
// short command is better off without.
func reserve() {
	percent := debug.SetGCPercent(-1)
	debug.SetGCPercent(percent * (2 * ballastSize / firstGoal))
	runtime.AddCleanup(new(*byte), func(percent int) {
		Ballast = make([]byte, ballastSize)
		debug.SetGCPercent(percent)
		releaseWhenLarge(struct{}{})
	}, percent)
}

// releaseWhenLarge looks at the heap after each collection, and drops the ballast once the rest is as large. Collections are
// then as far apart without it.
func releaseWhenLarge(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	if metrics.Read(live); live[0].Value.Uint64() > 2*ballastSize {
		Ballast = nil
		return
	}
	runtime.AddCleanup(new(*byte), releaseWhenLarge, struct{}{})
}
