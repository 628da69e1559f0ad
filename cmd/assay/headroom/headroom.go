// Package headroom spaces out garbage collections while the heap is small, as
// it is throughout a streamed run. A higher GOGC would do that too, but would
// also multiply a large heap, such as BERTScore's weights.
//
// It imports nothing, so that it is initialised before the libraries whose
// start-up would otherwise set off a collection.
package headroom

// Ballast counts as live heap. It is never touched, so it takes no memory itself.
var Ballast = make([]byte, 24<<20)
