//go:build unix

package store

import (
	"bytes"
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit"
)

// benchmarkCPU reports the process's CPU time for each call of step, on a new SQLite store.
func benchmarkCPU(b *testing.B, setUp func(s *Store) (step func(i int))) {
	s := testkit.Must(Open(b.Context(), filepath.Join(b.TempDir(), "assay.db")))
	defer s.Close()
	cpu := func() time.Duration {
		var usage syscall.Rusage
		testkit.Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	step, start := setUp(s), cpu()
	for i := 0; b.Loop(); i++ {
		step(i)
	}
	b.ReportMetric(float64((cpu()-start).Microseconds())/float64(b.N), "cpu-µs/op")
}

func BenchmarkOpen(b *testing.B) {
	benchmarkCPU(b, func(s *Store) func(int) {
		return func(int) { testkit.Check(testkit.Must(Open(b.Context(), s.name)).Close()) }
	})
}

// BenchmarkJournal is what one model call costs: a miss, then a 300-byte reply.
func BenchmarkJournal(b *testing.B) {
	benchmarkCPU(b, func(s *Store) func(int) {
		j, reply := testkit.Must(s.Journal(b.Context(), "20260302-120000-abcdef", 10)), bytes.Repeat([]byte("x"), 300)
		return func(i int) {
			key := fmt.Sprintf("%032x", i)
			_, _, err := j.Get(b.Context(), key)
			testkit.Check(err)
			testkit.Check(j.Put(b.Context(), key, reply))
		}
	})
}

func BenchmarkResults(b *testing.B) {
	benchmarkCPU(b, func(s *Store) func(int) {
		w, line := testkit.Must(s.WriteResults(b.Context(), "run")), bytes.Repeat([]byte("x"), 500)
		return func(int) { testkit.Check(w.Add(b.Context(), line)) }
	})
}
