package headroom

import (
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"testing"
)

func read(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// The headroom is set up once, as a process starts, so the test starts one.
func TestHeadroomLastsAndGOGCComesBack(t *testing.T) {
	const percent, goal, cycles = "/gc/gogc:percent", "/gc/heap/goal:bytes", "/gc/cycles/total:gc-cycles"
	if os.Getenv("HEADROOM_CHILD") == "" {
		child := exec.Command(os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), "HEADROOM_CHILD=1", "GOGC=150", "GOMEMLIMIT=off")
		if printed, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, printed)
		}
		return
	}
	if read(cycles) != 0 || read(goal) < 2*ballastSize {
		t.Errorf("at start: %d collections, and a goal of %d bytes", read(cycles), read(goal))
	}
	// The cleanup runs on another goroutine, some time after a collection.
	for i := 0; i < 1000 && read(percent) != 150; i++ {
		runtime.GC()
	}
	runtime.GC()
	if read(percent) != 150 || read(goal) < 2*ballastSize {
		t.Errorf("after a collection: GOGC is %d, and the goal %d bytes", read(percent), read(goal))
	}
	const live = "/gc/heap/live:bytes"
	large := make([]byte, 2*ballastSize)
	for i := 0; i < 1000 && (i == 0 || read(live) > 3*ballastSize); i++ {
		runtime.GC()
	}
	if read(live) > 3*ballastSize {
		t.Errorf("beside a large heap the ballast stays: %d bytes are live", read(live))
	}
	runtime.KeepAlive(large)
}
