package headroom

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

func read(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestHeadroomLastsAndGOGCComesBack(t *testing.T) {
	const percent, goal, cycles = "/gc/gogc:percent", "/gc/heap/goal:bytes", "/gc/cycles/total:gc-cycles"
	defer debug.SetGCPercent(debug.SetGCPercent(150))
	before := read(cycles)
	reserve()
	if read(cycles) != before || read(goal) < 2*ballastSize {
		t.Errorf("at start: %d collections, and a goal of %d bytes", read(cycles)-before, read(goal))
	}
	// The cleanup runs on another goroutine, some time after a collection.
	for i := 0; i < 1000 && read(percent) != 150; i++ {
		runtime.GC()
	}
	runtime.GC()
	if read(percent) != 150 || read(goal) < 2*ballastSize {
		t.Errorf("after a collection: GOGC is %d, and the goal %d bytes", read(percent), read(goal))
	}
}
