// Package netns gives a test a network that has only loopback. Other
// evaluation tools send telemetry even when told not to, so tests run them here.
package netns

import (
	"net"
	"runtime"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

// Enter moves the calling goroutine to a new network for the rest of its life.
// The servers and processes that it starts from then on reach one another and
// nothing else. Other goroutines, subtests among them, stay outside.
func Enter(tb testing.TB) {
	tb.Helper()
	// A namespace belongs to a thread. One that stays locked ends with its goroutine, and is never reused.
	runtime.LockOSThread()
	if err := isolate(); err != nil {
		testkit.Missing(tb, "a network namespace takes root on Linux: %v", err)
	}
}

// Require ends the test unless loopback is all that the calling goroutine can reach.
func Require(tb testing.TB) {
	tb.Helper()
	devices, err := net.Interfaces()
	if err != nil {
		tb.Fatal(err)
	}
	for _, device := range devices {
		if device.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp {
			tb.Fatalf("the network device %s is up; call netns.Enter first", device.Name)
		}
	}
}
