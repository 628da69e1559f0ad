package monitor

import (
	"crypto/md5" //nolint:gosec // It spreads ids evenly and protects nothing.
	"encoding/binary"
	"math"
	"math/bits"
)

const buckets = 1_000_000

// Sampled reports whether a request is in the sample at rate, a share from 0
// to 1 that is rounded to millionths. The server and every client agree on it,
// and it is nested: a request sampled at one rate is sampled at every higher one.
//
// With h the MD5 of the id as a big-endian integer, the rule is
//
//	(h mod 100) × 10⁴ + (h div 100) mod 10⁴ < round(rate × 10⁶)
//
// which at whole percents is the common "h mod 100 < percent".
func Sampled(requestID string, rate float64) bool {
	sum := md5.Sum([]byte(requestID)) //nolint:gosec // See the import.
	low := bits.Rem64(binary.BigEndian.Uint64(sum[:8]), binary.BigEndian.Uint64(sum[8:]), buckets)
	return float64(low%100*10_000+low/100) < math.RoundToEven(rate*buckets)
}
