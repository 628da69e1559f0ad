package runner

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/assay/assay/internal/eval"
)

// A sample is slow once it has taken at least slowAfter, and slowFactor times the average of the finished samples.
const (
	slowAfter  = 5 * time.Second
	slowFactor = 3
)

// Progress is how far a run has come.
type Progress struct {
	Done, Total, Errors int
	// CostUSD is nil where a price is unknown.
	CostUSD *float64
	// BatchRound numbers the batch round that the run is waiting for, from 1, and is 0 when there is none.
	// BatchTotal counts that round's requests, and BatchDone those that have finished.
	BatchRound, BatchDone, BatchTotal int
	Slow                              Slow
}

// Slow describes the samples in flight that are taking unusually long.
type Slow struct {
	Samples int
	// CaseID is the case of the oldest such sample, and Waited is how long it has taken so far.
	CaseID string
	Waited time.Duration
}

// Progress may be called at any time, from any goroutine.
func (x *Execution) Progress() Progress {
	p := Progress{
		Done: int(x.done.Load()), Total: x.job.Samples, Errors: int(x.failed.Load()), CostUSD: x.Calls.SpentUSD(),
		BatchRound: int(x.batchRound.Load()), BatchDone: int(x.batchDone.Load()), BatchTotal: int(x.batchTotal.Load()),
		Slow: x.inFlight.slow(time.Now()),
	}
	usage := x.sampler.Usage()
	for _, report := range x.workerReports() { // These may lag, which is good enough for progress.
		usage = append(usage, report.Usage...)
	}
	if _, app := eval.TotalUsage(usage); app == nil || p.CostUSD == nil {
		p.CostUSD = nil
	} else {
		p.CostUSD = new(*p.CostUSD + *app)
	}
	return p
}

// progressInterval is how often a run's progress is stored for the pages.
const progressInterval = time.Second

// storeProgress keeps the stored header's progress up to date until stop is called.
func (x *Execution) storeProgress(ctx context.Context) (stop func()) {
	header, ticker, done := *x.Run, time.NewTicker(progressInterval), make(chan struct{})
	var group sync.WaitGroup
	group.Go(func() {
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			p := x.Progress()
			now := &eval.Progress{Done: p.Done, Total: p.Total, CostUSD: p.CostUSD}
			if !reflect.DeepEqual(now, header.Progress) && x.checkLock() == nil {
				header.Progress = now
				_ = x.env.Store.SaveRun(context.WithoutCancel(ctx), &header) // If the store is down, storing the results says so.
			}
		}
	})
	return func() {
		close(done)
		group.Wait()
	}
}

// inFlightTimer times the tasks that are being done. The zero value is ready.
type inFlightTimer struct {
	mu        sync.Mutex
	started   map[*task]time.Time
	finished  int
	totalTime time.Duration // of the finished tasks
}

func (f *inFlightTimer) track(t *task) (done func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.started == nil {
		f.started = map[*task]time.Time{}
	}
	f.started[t] = time.Now()
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if !t.reused {
			f.finished, f.totalTime = f.finished+1, f.totalTime+time.Since(f.started[t])
		}
		delete(f.started, t)
	}
}

func (f *inFlightTimer) slow(now time.Time) (slow Slow) {
	f.mu.Lock()
	defer f.mu.Unlock()
	limit := max(slowAfter, slowFactor*f.totalTime/time.Duration(max(1, f.finished)))
	for t, began := range f.started {
		if waited := now.Sub(began); waited >= limit {
			if slow.Samples++; waited > slow.Waited {
				slow.CaseID, slow.Waited = t.c.ID, waited
			}
		}
	}
	return slow
}
